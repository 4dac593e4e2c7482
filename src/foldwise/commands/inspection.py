"""`foldwise inspect`: how a dataset is read, and its audit."""

from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.api.datasets import find_dataset, read_found
from foldwise.stages.table import audited

MOST_COLUMNS = 60


def inspect_dataset(
    name: str, config: Path | None, problem: str | None, positive: str | None, options: dict[str, Any]
) -> str:
    dataset, data = read_found(find_dataset(name, config), problem, positive, options)
    audit = audited(data, dataset.problem)
    columns = pd.DataFrame([vars(facts) for facts in audit.columns.values()], list(audit.columns))[
        ["kind", "distinct", "missing"]
    ]
    columns["first values"] = [
        ", ".join(str(value)[:20] for value in column.head(3)) for _, column in data.X.items()
    ]
    target = "No target"
    if audit.target:
        classes = ", ".join(f"{label} {count:,}" for label, count in audit.target.classes.items())
        target = (
            f"Target {audit.target.name}: {classes or 'numbers'}"
            + f" (positive: {data.positive})" * bool(data.positive)
        )
    return "\n".join(
        [
            f"{name}: " + ", ".join(f"{what} {value:,}" for what, value in audit.summary.items()),
            target,
            "",
            columns.to_string(max_rows=MOST_COLUMNS),
            "",
            *(f"Note: {note}" for note in [*audit.notes, *dataset.caveats]),
            *(
                [f"Warning: {warning}" for warning in audit.warnings]
                or ["The audit found nothing to warn about."]
            ),
        ]
    )
