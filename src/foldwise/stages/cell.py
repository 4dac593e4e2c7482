"""Rule `cell`: fit one pipeline on one fold, and store what came of it."""

from contextlib import nullcontext
from dataclasses import replace

from threadpoolctl import threadpool_limits

from foldwise.errors import CodeChanged
from foldwise.files import TRIALS, digest
from foldwise.fitting.failures import failure_of, is_own_fault
from foldwise.fitting.features import FeatureStore
from foldwise.fitting.local_code import observed, preload
from foldwise.fitting.search import searched
from foldwise.fitting.standardised import standardised
from foldwise.fitting.trainer import Part, Trainer
from foldwise.fitting.trials import TrialStore
from foldwise.plan.cells import Cell, table_key
from foldwise.stages.rows import FoldRows, load_folds
from foldwise.store.cells import Fit, set_aside, write_fits
from foldwise.store.inputs import Inputs

MOST_WARNINGS = 10


def warm_up(cell: Cell) -> None:
    """Load the data and the libraries, which a cell's time limit does not cover."""
    load_folds(cell.evaluation.resampling, cell.evaluation.table)
    preload(cell.evaluation.pipeline.code)


def evaluate(cell: Cell, storing: bool = True, catching: bool = True) -> list[Fit]:
    """Without `catching`, a failing trial raises."""
    evaluation, fold = cell.evaluation, cell.fold
    resampling, pipeline = evaluation.resampling, evaluation.pipeline
    folds = load_folds(resampling, evaluation.table)
    rows = FoldRows(folds, resampling.seed, evaluation.level, fold.repeat, fold.fold)
    if rows.key != fold.key:
        raise CodeChanged(
            f"The folds of {resampling.dataset.name!r} are not those that were planned. Run again."
        )
    # Early stopping cuts its own rows by the outer split's gap.
    key = digest(
        [
            table := table_key(resampling, evaluation.table),
            fold.key,
            resampling.split and resampling.split.gap,
        ]
    )
    part = Part(rows.train, rows.test, rows.test_numbers, key)
    features = FeatureStore(pipeline, cell.features_mb if storing else 0, table, cell.afresh)
    trainer = Trainer(pipeline, folds.problem, resampling.split, cell.limits.threads, features)
    with threadpool_limits(cell.limits.threads) if cell.limits.threads > 1 else nullcontext():
        if pipeline.inner:
            trials = TrialStore(
                trainer, f"{TRIALS}/{evaluation.trials}" if storing else None, cell.afresh, catching
            )
            fits = searched(trials, part, standardised(folds.rows))
        else:
            fits = [trainer.fit({}, part)]
    known, classes = trainer.known(part), folds.rows.target.classes.tolist()
    return [
        fit
        if fit.failure
        else replace(
            fit,
            arrays=known | fit.arrays,
            classes=classes,
            warnings=list(dict.fromkeys(fit.warnings))[:MOST_WARNINGS],
        )
        for fit in fits
    ]


def contained(cell: Cell, storing: bool = True) -> tuple[list[Fit], Inputs]:
    """With a failure as a result."""
    with observed(cell.evaluation.pipeline.inputs) as inputs:
        try:
            fits = evaluate(cell, storing)
        except BaseException as error:
            if not is_own_fault(error):
                raise
            fits = [Fit(failure=failure_of(error, cell.limits.model_dump()))]
    return fits, inputs


def run_cell(cell: Cell) -> bool:
    """Returns whether it failed."""
    fits, inputs = contained(cell)
    set_aside(cell.path, inputs)
    write_fits(cell.path, fits, inputs)
    return any(fit.failure for fit in fits)
