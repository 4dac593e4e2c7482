"""Rule `cell`: fit one pipeline on one fold, and store what came of it."""

from collections.abc import Mapping
from dataclasses import replace

from foldwise.errors import CodeChanged
from foldwise.files import TRIALS, digest
from foldwise.fitting.build import limited_threads
from foldwise.fitting.failures import failure_of
from foldwise.fitting.features import FeatureStore
from foldwise.fitting.local_code import observed, preload, preload_late
from foldwise.fitting.observer import MIXED
from foldwise.fitting.search import searched
from foldwise.fitting.standardised import standardised
from foldwise.fitting.trainer import Part, Trainer
from foldwise.fitting.trials import TrialStore
from foldwise.plan.cells import Cell, table_key
from foldwise.problems.contract import Arrays, Target
from foldwise.problems.splits import Folds
from foldwise.stages.rows import FoldRows, load_folds
from foldwise.store.fits import Fit, set_aside, write_fits
from foldwise.store.inputs import Inputs

MOST_WARNINGS = 10
_NONE_FATAL: Mapping[str, str] = {}


def warm_up(cell: Cell, late_imports: list[str]) -> None:
    """Load the data and the libraries, which a cell's time limit does not cover."""
    load_folds(cell.evaluation.resampling, cell.evaluation.table)
    preload(cell.evaluation.pipeline.code)
    preload_late(late_imports, cell.evaluation.pipeline.code)


def _part(cell: Cell, folds: Folds, table: str) -> Part:
    """The cell's training and test rows. `table` is the key of the rows that `folds` splits."""
    resampling = cell.evaluation.resampling
    rows = FoldRows(folds, resampling.seed, cell.evaluation.level, cell.fold.repeat, cell.fold.fold)
    if rows.key != cell.fold.key:
        raise CodeChanged(
            f"The folds of {resampling.dataset.name!r} are not those that were planned. Run again."
        )
    # Early stopping cuts its own rows by the outer split's gap.
    gap = resampling.split.gap if resampling.split else None
    return Part(rows.train, rows.test, rows.test_numbers, key=digest([table, cell.fold.key, gap]))


def _completed(fit: Fit, known: Arrays, target: Target) -> Fit:
    """A fit as its cell keeps it, with what was known about the test rows beforehand."""
    if fit.failure:
        return fit
    distinct_warnings = list(dict.fromkeys(fit.warnings))
    warnings = distinct_warnings[:MOST_WARNINGS]
    return replace(fit, arrays=known | fit.arrays, classes=target.classes.tolist(), warnings=warnings)


def evaluate(
    cell: Cell, storing: bool = True, catching: bool = True, fatal: Mapping[str, str] = _NONE_FATAL
) -> list[Fit]:
    """Fit a cell. Returns its fit, then that of its ensemble if it has one.

    Without `storing`, no trial or feature is read or written. Without `catching`, a failing trial raises.
    `fatal` are the candidates that are known to take their process down.
    """
    evaluation = cell.evaluation
    pipeline = evaluation.pipeline
    threads = cell.limits.threads
    folds = load_folds(evaluation.resampling, evaluation.table)
    table = table_key(evaluation.resampling, evaluation.table)
    part = _part(cell, folds, table)
    features = FeatureStore(pipeline, cell.features_mb if storing else 0, table, cell.afresh)
    trainer = Trainer(pipeline, folds.problem, folds.split, threads, features)
    with limited_threads(pipeline, threads):
        if pipeline.inner:
            folders = [f"{TRIALS}/{folder}" for folder in evaluation.trials] if storing else []
            trials = TrialStore(trainer, folders, cell.limits, cell.afresh, cell.settled, catching, fatal)
            fits = searched(trials, part, standardised(folds.rows))
        else:
            fits = [trainer.fit({}, part)]
    known = trainer.known(part)
    return [_completed(fit, known, folds.rows.target) for fit in fits]


def contained(
    cell: Cell, storing: bool = True, fatal: Mapping[str, str] = _NONE_FATAL
) -> tuple[list[Fit], Inputs]:
    """Fit a cell, with an estimator's error as its result. Returns its fits and the inputs that it used."""
    with observed(cell.evaluation.pipeline.inputs) as inputs:
        try:
            fits = evaluate(cell, storing, fatal=fatal)
        except BaseException as error:
            fits = [Fit(failure=failure_of(error, cell.limits.model_dump()))]
    return fits, inputs


def run_cell(cell: Cell) -> bool:
    """Fit a cell and write its file. Returns whether it failed.

    If an input changes under it, it starts again. If that happens twice, the cell holds for this run alone.
    """
    fits, inputs = contained(cell)
    if MIXED in inputs.values():
        fits, inputs = contained(cell)
    set_aside(cell.path, inputs)
    write_fits(cell.path, fits, inputs, cell.limits.memory_mb)
    return any(fit.failure for fit in fits)
