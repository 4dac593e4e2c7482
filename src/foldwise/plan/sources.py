"""Resolve dataset names: the config's entries, globs, generators, the catalogue and its collections."""

import glob
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from foldwise import catalogue
from foldwise.config.schema import DatasetEntry
from foldwise.data.download import url_file_name
from foldwise.data.openml import suite_tasks
from foldwise.data.spec import MAX_FILE_BYTES, ReadOptions, Source
from foldwise.errors import FoldwiseError, unknown
from foldwise.plan.code import code_behind
from foldwise.plan.model import Dataset, Generator
from foldwise.plan.values import dotted_paths, grid_points, storable
from foldwise.store.inputs import large_file_sha256

_PACKED = (".gz", ".bz2", ".xz")


def _dataset(name: str, source: Source, entry: dict[str, Any]) -> Dataset:
    options = ReadOptions(**{key: entry[key] for key in ReadOptions.model_fields.keys() & entry.keys()})
    about = {
        key: entry[key] for key in ("positive", "weights", "n_clusters", "credit", "caveats") if key in entry
    }
    return Dataset(name, entry.get("family", name), source, options, **about)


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
                datasets[name] = [
                    replace(_dataset(name, source, entry), target_kind=entry.get("kind", "labels"))
                ]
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
    sha256 = large_file_sha256(path)
    if declared and declared != sha256:
        raise FoldwiseError(f"{path} has the checksum {sha256}, not the declared {declared}.")
    return Source(file_name=path.name, sha256=sha256, path=str(path))


def _matching_files(pattern: str) -> dict[str, Path]:
    found = sorted(Path(match) for match in glob.glob(pattern, recursive=True))  # noqa: PTH207
    files = [file for file in found if file.is_file() and not file.name.startswith("~$")]
    if not files:
        raise FoldwiseError(f"no file matches {pattern}.")
    stems = [Path(file.stem).stem if file.suffix in _PACKED else file.stem for file in files]
    return dict(zip(stems if len(set(stems)) == len(files) else map(str, files), files, strict=True))


def _generated(name: str, checked: DatasetEntry, entry: dict[str, Any], seed: int) -> list[Dataset]:
    """The datasets of one generator are one family."""
    function, found = str(checked.generator), []
    if missing := [path for path in checked.inputs if not Path(path).exists()]:
        raise FoldwiseError(f"`inputs` names {missing[0]}, which does not exist.")
    for label, values, columns in grid_points(name, checked.grid):
        params = storable(checked.params) | values
        generator = Generator(
            function, params, seed, code_behind([function, *dotted_paths(params)]), checked.inputs
        )
        dataset = _dataset(label, Source(function), {"family": name, **entry})
        found.append(replace(dataset, generator=generator, grid=columns))
    return found


def own_datasets(name: str, checked: DatasetEntry, seed: int, online: bool = False) -> list[Dataset]:
    """One dataset; or one for each file of a pattern, task of a suite, or point of a generator's grid."""
    entry = checked.model_dump(exclude_defaults=True)
    sha256 = checked.sha256.lower() if checked.sha256 else None
    if checked.generator:
        return _generated(name, checked, entry, seed)
    if checked.path:
        path = Path(checked.path).expanduser()
        files = (
            _matching_files(str(path)) if glob.has_magic(str(path)) and not path.exists() else {name: path}
        )
        return [_dataset(title, _local(file, sha256), entry) for title, file in files.items()]
    if checked.openml_suite or checked.openml_task:
        tasks = (
            suite_tasks(checked.openml_suite, online)
            if checked.openml_suite
            else {name: checked.openml_task or 0}
        )
        return [
            _dataset(title, Source(f"OpenML task {task}", task=task), entry) for title, task in tasks.items()
        ]
    file_name = url_file_name(checked.url) if checked.url else f"OpenML dataset {checked.openml}"
    return [_dataset(name, Source(file_name, sha256, url=checked.url, openml=checked.openml), entry)]
