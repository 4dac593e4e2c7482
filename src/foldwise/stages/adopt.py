"""Give cells of format 1 their present keys, where today's code would fit them the same way."""

import re
from functools import cache
from pathlib import Path

import numpy as np

from foldwise.files import write_file
from foldwise.plan.cells import Evaluation, Fold, Plan
from foldwise.plan.model import Dataset
from foldwise.plan.revisions import revisions
from foldwise.stages.rows import FoldRows, load_folds
from foldwise.stages.table import pinned, table_record
from foldwise.store import format1
from foldwise.store.cells import Fit, read_stored
from foldwise.store.tables import TableRecord, content_digest, read_table

_NO_LONGER_FAILS = re.compile("xgboost|lightgbm|catboost|class_weight")


def _earlier_folder(evaluation: Evaluation, dataset_key: str) -> str | None:
    """None if format 1 could not have held these cells."""
    resampling, pipeline = evaluation.resampling, evaluation.pipeline
    dataset, split, search = resampling.dataset, resampling.split, pipeline.search
    newer = pipeline.fitting.keys() - {"steps", "seed", "code"} or pipeline.choosing.keys() - {
        "space",
        "metric",
        "cv",
        "n_iter",
    }
    if (
        newer
        or split is None
        or dataset.weights
        or dataset.problem != "classification"
        or pipeline.seed != resampling.seed
    ):
        return None
    key = format1.pipeline_key(
        pipeline.steps,
        pipeline.choosing if search else {},
        pipeline.seed,
        pipeline.code.identity,
        dataset.positive,
    )
    return format1.folder(dataset_key, split.model_dump(), resampling.seed, key)


def _same_table(dataset: Dataset, record: TableRecord, dataset_key: str) -> bool:
    if (earlier := read_table(format1.table_path(dataset_key))) is not None:
        return content_digest(earlier) == record.digest
    # That table was deleted. Every rule of reading that has changed since leaves a note, or needs `decimal`.
    return not record.audit.notes and not dataset.options.decimal


def _still_right(fit: Fit, evaluation: Evaluation, fold: Fold) -> bool:
    pipeline, resampling = evaluation.pipeline, evaluation.resampling
    if fit.failure:
        return not pipeline.search and not _NO_LONGER_FAILS.search(str(pipeline.steps))
    folds = load_folds(resampling, evaluation.table)
    rows = FoldRows(folds, resampling.seed, evaluation.level, fold.repeat, fold.fold)
    unseeded = any(
        name.endswith("random_state") and value == "None" for name, value in fit.parameters.items()
    )
    whole = rows.labels is None and len(rows.train_numbers) == fit.n_train
    return (
        whole
        and not unseeded
        and not revisions(pipeline, fit.classes)
        and np.array_equal(fit.arrays["rows"], rows.test_numbers)
        and np.array_equal(fit.arrays["truth"], np.asarray(folds.rows.y)[rows.test_numbers])
    )


def adopt(plan: Plan) -> None:
    """The old files stay until `gc`, since a study that has not been run again may need them."""

    @cache
    def earlier(name: str) -> tuple[Dataset, TableRecord, str]:
        record = table_record(plan.study.datasets[name])
        dataset = pinned(plan.study.datasets[name], record.pin)
        options = dataset.options.model_dump()
        if pin := record.pin:  # format 1 wrote what OpenML says into the options
            options |= {"target": options["target"] or pin.target, "drop": [*pin.drop, *options["drop"]]}
        return dataset, record, format1.dataset_key(dataset.source.sha256, options)

    same_table = cache(lambda name: _same_table(*earlier(name)))
    for evaluation, folds in plan.evaluations:
        folder = _earlier_folder(evaluation, earlier(evaluation.names[0])[2])
        if not (folder and Path(folder).is_dir() and same_table(evaluation.names[0])):
            continue
        for fold in folds:
            old, new = Path(format1.cell_path(folder, fold.repeat, fold.fold)), Path(evaluation.path(fold))
            if (
                not new.exists()
                and (stored := read_stored(str(old)))
                and _still_right(stored.fits[0], evaluation, fold)
            ):
                write_file(new, old.read_bytes())
                if stored.stamp.failed:  # or it would come back after `retry`
                    old.unlink()
