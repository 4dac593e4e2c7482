"""Datasets from Python."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from foldwise.checked import parsed
from foldwise.config.origin import config_origin
from foldwise.config.schema import Config, DatasetEntry
from foldwise.data.read import Data, naming, read_raw
from foldwise.data.spec import ReadOptions, Source
from foldwise.errors import FoldwiseError, unknown
from foldwise.plan.code import forget_code, use_working_folder
from foldwise.plan.model import Dataset
from foldwise.plan.resolve import resolve
from foldwise.plan.sources import catalogue_datasets, own_datasets
from foldwise.plan.state import last_plan, scored_studies
from foldwise.problems import problem_named
from foldwise.problems.contract import TargetOptions
from foldwise.problems.declarations import declarations, problem_for
from foldwise.stages.table import download_and_read, finished, load_table


def _as_problem(dataset: Dataset, problem: str) -> Dataset:
    if not (entry := declarations().get(problem)):
        raise FoldwiseError(unknown("problem", problem, declarations()))
    return replace(
        dataset, problem=problem, target_kind="declared" if entry.optional_target else entry.target
    )


def _configured(name: str, config: Path | None) -> dict[str, list[Dataset]]:
    """As a study uses each, where one does: that decides whether its target holds labels or numbers."""
    origin = config_origin([config] if config else [])
    if not config and not all(Path(file).exists() for file in origin.files):
        return {}
    given = parsed(Config, {"studies": {"": {}}} | origin.read(), origin.name)
    entries = {
        key: parsed(DatasetEntry, entry, f"datasets.{key}")
        for key, entry in given.datasets.items()
        if key == name.partition("[")[0]
    }
    found = {key: own_datasets(key, entry, given.seed) for key, entry in entries.items()}
    found |= {dataset.name: [dataset] for datasets in list(found.values()) for dataset in datasets}
    studies = resolve(origin).studies if "" not in given.studies else []
    used = {key: [dataset] for study in reversed(studies) for key, dataset in study.datasets.items()}
    return {key: [] for key in given.datasets} | found | used


def find_dataset(name: str, config: Path | None) -> Dataset:
    """A file; or a dataset of the config, of a study that was run here, or of the catalogue."""
    if Path(name).is_file():
        return Dataset(name, name, Source(Path(name).name, path=name), ReadOptions())
    use_working_folder()
    forget_code()
    known = _configured(name, config)
    for plan in filter(None, map(last_plan, scored_studies())) if name not in known else ():
        known = {key: [dataset] for key, dataset in plan.study.datasets.items()} | known
    if name not in known and name in catalogue_datasets():
        known[name] = [
            replace(dataset, problem=problem_for(dataset.target_kind))
            for dataset in catalogue_datasets()[name]
        ]
    if name not in known:
        nearby = map(str, Path(name).parent.glob("*.*"))
        raise FoldwiseError(unknown("file or dataset", name, [*known, *nearby, *catalogue_datasets()]))
    if len(found := known[name]) > 1:
        raise FoldwiseError(
            f"{name} stands for {len(found)} datasets. Name one, such as "
            f"{found[0].source.path or found[0].name}."
        )
    return found[0]


def read_with(
    dataset: Dataset, problem: str | None, positive: Any, options: dict[str, Any]
) -> tuple[Dataset, Data]:
    """The dataset with what is given in place of its own settings, and its data."""
    dataset = _as_problem(dataset, problem) if problem else dataset
    checked = parsed(ReadOptions, dataset.options.model_dump() | options, "read_dataset")
    dataset = replace(dataset, options=checked, positive=dataset.positive if positive is None else positive)
    if path := dataset.source.path:
        with naming(path):
            data = finished(read_raw(Path(path), checked), dataset)
    else:
        download_and_read(dataset)
        data = load_table(dataset)
    with naming(path or dataset.name):
        _, target = problem_named(dataset.problem).target.encode(data.y, TargetOptions(dataset.positive))
    return dataset, replace(
        data, positive=None if target.positive is None else str(target.classes[target.positive])
    )


def read_dataset(
    path: str | PathLike[str],
    target: int | str | None = None,
    *,
    positive: Any = None,
    problem: str | None = None,
    config: str | PathLike[str] | None = None,
    **options: Any,
) -> Data:
    """Read a data file, or a built-in or configured dataset by its name. The result has `X`, `y` and `notes`.

    `target` is a column's name or its position from 1: by default the file's declared output, else its
    last column. `problem="regression"` reads a file's target as numbers. `config` is where to look for
    a name, if not in config.yaml. The other options are those of a dataset in the config.

    >>> read_dataset("glass2").X.shape
    (214, 9)
    """
    dataset = find_dataset(str(path), Path(config) if config else None)
    return read_with(dataset, problem, positive, options | ({} if target is None else {"target": target}))[1]
