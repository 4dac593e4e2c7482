"""Resolve dataset names: the config's entries, globs, the catalogue and its collections."""

import glob
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

from foldwise import catalogue
from foldwise.datasets.download import url_file_name
from foldwise.datasets.names import find, tested_values
from foldwise.datasets.pins import pin_openml, pin_url
from foldwise.datasets.spec import MAX_FILE_BYTES, Dataset, ReadOptions, Source, Split
from foldwise.errors import FoldwiseError, unknown
from foldwise.files import file_sha256, read_record
from foldwise.study.schema import DatasetEntry


def _dataset(name: str, source: Source, entry: dict[str, Any]) -> Dataset:
    options = ReadOptions(**{key: entry[key] for key in ReadOptions.model_fields.keys() & entry.keys()})
    about = {key: entry[key] for key in ("positive", "credit", "caveats") if key in entry}
    return Dataset(name=name, family=entry.get("family", name), source=source, options=options, **about)


@cache
def catalogue_datasets() -> dict[str, list[Dataset]]:
    """Every built-in collection and dataset, by name."""
    listed, datasets = catalogue.load("datasets"), {}
    for collection in listed["collections"].values():
        for name, own in collection.items():
            if own:
                entry = {**listed["sources"][own["source"]], **own}
                entry |= {
                    key: entry[key].format(file=own.get("file", name))
                    for key in ("member", "url")
                    if key in entry
                }
                where = {key: entry[key] for key in ("url", "package", "sha256") if key in entry}
                source = Source(file_name=entry.get("package") or url_file_name(entry["url"]), **where)
                datasets[name] = [_dataset(name, source, entry)]
    collections = {
        title: [datasets[name][0] for name in names] for title, names in listed["collections"].items()
    }
    return collections | datasets


def _local(path: Path, declared: str | None) -> Source:
    if not path.is_file():
        if path.is_dir():
            raise FoldwiseError(
                f"{path} is a folder. For the files in it, write a pattern such as {path / '*.csv'}."
            )
        raise FoldwiseError(
            f"{path}: " + unknown("file", path.name, sorted(p.name for p in path.parent.glob("[!.]*")))
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FoldwiseError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")
    sha256 = file_sha256(path)
    if declared and declared != sha256:
        raise FoldwiseError(f"{path} has the checksum {sha256}, not the declared {declared}.")
    return Source(file_name=path.name, sha256=sha256, path=str(path))


def _matching_files(pattern: str) -> dict[str, Path]:
    found = sorted(Path(match) for match in glob.glob(pattern, recursive=True))  # noqa: PTH207
    files = [file for file in found if file.is_file() and not file.name.startswith("~$")]
    if not files:
        raise FoldwiseError(f"no file matches {pattern}.")
    stems = [Path(file.name.removesuffix(".gz")).stem for file in files]
    return dict(zip(stems if len(set(stems)) == len(files) else map(str, files), files, strict=True))


def own_datasets(name: str, checked: DatasetEntry) -> list[Dataset]:
    """One dataset; or for a pattern, one per file, named after it."""
    entry = checked.model_dump(exclude_defaults=True)
    sha256 = checked.sha256.lower() if checked.sha256 else None
    if checked.path:
        path = Path(checked.path).expanduser()
        files = (
            _matching_files(str(path)) if glob.has_magic(str(path)) and not path.exists() else {name: path}
        )
        return [_dataset(title, _local(file, sha256), entry) for title, file in files.items()]
    pin: dict[str, Any]
    if checked.openml:
        pin = pin_openml(checked.openml)
        entry = {
            "target": pin["target"],
            "credit": pin["credit"],
            **entry,
            "drop": [*pin["drop"], *checked.drop],
        }
    else:
        pin = {"url": checked.url, "sha256": sha256} if sha256 else pin_url(str(checked.url))
    source = Source(file_name=url_file_name(pin["url"]), sha256=sha256 or pin["sha256"], url=pin["url"])
    return [_dataset(name, source, entry)]


def count_folds(dataset: Dataset, split: Split) -> int:
    if not split.predefined:
        return 1 if split.holdout else split.folds
    if read_record(dataset.audit_path) is None:
        # Only the data can tell. Another process reads it, so that this one stays light.
        command = [sys.executable, "-m", "foldwise.datasets.prepared"]
        done = subprocess.run(command, input=dataset.model_dump_json(), text=True, capture_output=True)
        if done.returncode:
            raise FoldwiseError(done.stderr.strip())
    columns = read_record(dataset.audit_path)["columns"]
    levels = columns[find("column", split.predefined, list(columns))].get("levels")
    if not levels:
        raise FoldwiseError(f"the column {split.predefined!r} does not hold fold numbers or names.")
    return len(tested_values(levels, split.test))
