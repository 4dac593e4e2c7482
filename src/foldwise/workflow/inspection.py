"""How a dataset is read, and its audit, for the terminal."""

from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.datasets import audit
from foldwise.datasets.download import fetch
from foldwise.datasets.read import read_dataset
from foldwise.datasets.spec import Dataset
from foldwise.errors import FoldwiseError, raise_all, unknown
from foldwise.settings import parse, read_yaml
from foldwise.study.schema import DatasetEntry
from foldwise.study.sources import catalogue_datasets, own_datasets

MOST_COLUMNS = 60


def _named_dataset(name: str, config: Path) -> Dataset:
    entries = (read_yaml(config).get("datasets") or {}) if config.exists() else {}
    if name not in entries and name not in catalogue_datasets():
        raise FoldwiseError(
            unknown(
                "file or dataset",
                name,
                [*entries, *map(str, Path(name).parent.glob("*.*")), *catalogue_datasets()],
            )
        )
    problems: list[str] = []
    entry = parse(DatasetEntry, entries[name], f"datasets.{name}", problems) if name in entries else None
    raise_all(problems)
    found = own_datasets(name, entry) if entry else catalogue_datasets()[name]
    if len(found) > 1:
        raise FoldwiseError(
            f"{name} stands for {len(found)} datasets. Inspect one, "
            f"such as {found[0].source.path or found[0].name}."
        )
    return found[0]


def inspect_dataset(name: str, config: Path, options: dict[str, Any]) -> str:
    path, caveats = Path(name), []
    if not path.is_file():
        dataset = _named_dataset(name, config)
        path, caveats = fetch(dataset.source), dataset.caveats
        options = {**dataset.options.model_dump(), "positive": dataset.positive, **options}
    data = read_dataset(path, **options)
    about = audit.audit(data)
    columns = pd.DataFrame(about["columns"]).T[["kind", "distinct", "missing"]]
    columns["first values"] = [
        ", ".join(str(value)[:20] for value in column.head(3)) for _, column in data.X.items()
    ]
    classes = ", ".join(f"{label} {count:,}" for label, count in about["classes"].items())
    return "\n".join(
        [
            f"{name}: " + ", ".join(f"{what} {value:,}" for what, value in audit.summary(about).items()),
            f"Target {about['target']}: {classes}"
            + (f" (positive: {data.positive})" if data.positive else ""),
            "",
            columns.to_string(max_rows=MOST_COLUMNS),
            "",
            *(f"Note: {note}" for note in [*about["notes"], *caveats]),
            *(
                [f"Warning: {warning}" for warning in audit.warnings(about)]
                or ["The audit found nothing to warn about."]
            ),
        ]
    )
