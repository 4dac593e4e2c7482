"""Give cells of format 1 their present keys, where today's code would fit them the same way."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from foldwise.files import CELLS, write_file
from foldwise.migration import format1
from foldwise.plan.cells import Evaluation, Fold, Plan
from foldwise.plan.model import Dataset
from foldwise.plan.revisions import revisions
from foldwise.stages.download import pinned
from foldwise.stages.rows import FoldRows, load_folds
from foldwise.stages.table import table_record
from foldwise.store.fits import Fit, read_failure, read_stored
from foldwise.store.tables import content_digest, read_table

_NO_LONGER_FAILS = re.compile("xgboost|lightgbm|catboost|class_weight")
# What could decide a fit, and a search, in format 1.
_FITTING_KEYS = {"steps", "seed", "code"}
_CHOOSING_KEYS = {"space", "metric", "cv", "n_iter"}


def _could_be_fitted(evaluation: Evaluation) -> bool:
    """Whether the evaluation uses nothing that came after format 1."""
    pipeline = evaluation.pipeline
    dataset = evaluation.resampling.dataset
    return (
        pipeline.fitting.keys() <= _FITTING_KEYS
        and pipeline.choosing.keys() <= _CHOOSING_KEYS
        and pipeline.seed == evaluation.resampling.seed
        and dataset.problem == format1.PROBLEM
        and not dataset.weights
    )


def _earlier_folder(evaluation: Evaluation, dataset_key: str) -> str | None:
    """Where format 1 kept these cells. None if it could not have held them."""
    resampling = evaluation.resampling
    if resampling.split is None or not _could_be_fitted(evaluation):
        return None
    pipeline = evaluation.pipeline
    search = pipeline.choosing if pipeline.search else {}
    positive = resampling.dataset.positive
    key = format1.pipeline_key(pipeline.steps, search, pipeline.seed, pipeline.code.identity, positive)
    return format1.folder(dataset_key, resampling.split.model_dump(), resampling.seed, key)


def _earlier_key(dataset: Dataset) -> str:
    pin = table_record(dataset).pin
    options = dataset.options.model_dump()
    if pin:  # format 1 wrote what OpenML says into the options
        options["target"] = options["target"] or pin.target
        options["drop"] = [*pin.drop, *options["drop"]]
    return format1.dataset_key(pinned(dataset, pin).source.sha256, options)


def _was_read_alike(dataset: Dataset, dataset_key: str) -> bool:
    record = table_record(dataset)
    earlier = read_table(format1.table_path(dataset_key))
    if earlier is not None:
        return content_digest(earlier) == record.digest
    # That table was deleted. Every rule of reading that has changed since leaves a note, or needs `decimal`.
    return not record.audit.notes and not dataset.options.decimal


def _was_unseeded(fit: Fit) -> bool:
    return any(name.endswith("random_state") and value == "None" for name, value in fit.parameters.items())


def _still_right(fit: Fit, evaluation: Evaluation, fold: Fold) -> bool:
    pipeline = evaluation.pipeline
    if fit.failure:
        return not pipeline.search and not _NO_LONGER_FAILS.search(str(pipeline.steps))
    if _was_unseeded(fit) or revisions(pipeline, fit.classes):
        return False
    folds = load_folds(evaluation.resampling, evaluation.table)
    rows = FoldRows(folds, evaluation.resampling.seed, evaluation.level, fold.repeat, fold.fold)
    return (
        rows.labels is None
        and len(rows.train_numbers) == fit.n_train
        and np.array_equal(fit.arrays["rows"], rows.test_numbers)
        and np.array_equal(fit.arrays["truth"], np.asarray(folds.rows.y)[rows.test_numbers])
    )


def _earlier_cells(evaluation: Evaluation, folds: list[Fold], folder: str) -> Iterator[tuple[str, str]]:
    for fold in folds:
        place = evaluation.path(fold)
        earlier = format1.cell_path(folder, fold.repeat, fold.fold)
        stored = None if Path(place).exists() else read_stored(earlier)
        if stored and _still_right(stored.fits[0], evaluation, fold):
            yield place, earlier


def adoptable(plan: Plan) -> dict[str, str]:
    """The files of format 1 that can serve as the plan's missing cells, by the paths of those."""
    if not CELLS.is_dir():
        return {}
    datasets = plan.study.datasets

    @cache
    def key_of(dataset: str) -> str:
        return _earlier_key(datasets[dataset])

    @cache
    def was_read_alike(dataset: str) -> bool:
        return _was_read_alike(datasets[dataset], key_of(dataset))

    files: dict[str, str] = {}
    for evaluation, folds in plan.evaluations:
        dataset = evaluation.names.dataset
        folder = _earlier_folder(evaluation, key_of(dataset))
        if folder and Path(folder).is_dir() and was_read_alike(dataset):
            files.update(_earlier_cells(evaluation, folds, folder))
    return files


def adopt(plan: Plan) -> None:
    """Copy the adoptable files to their places. The old ones stay until `gc`: another study may need them."""
    files = adoptable(plan)
    for place, earlier in files.items():
        write_file(Path(place), Path(earlier).read_bytes())
    for earlier in set(files.values()):
        if read_failure(earlier):  # or it would come back after `retry`
            Path(earlier).unlink()
