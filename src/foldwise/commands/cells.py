"""Commands about single cells: `debug` and `verify`."""

import pdb
import random
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from foldwise.commands.planning import plan_of
from foldwise.data.names import find
from foldwise.errors import FoldwiseError, listing, unknown
from foldwise.plan.cells import Cell, Evaluation, Fold, Plan
from foldwise.plan.model import ResolvedConfig, Study
from foldwise.plan.survey import Surveyor
from foldwise.plan.values import shown
from foldwise.runtime.pool import Pool

REFIT = "foldwise.stages.verify:refit_differs"
REPEATS = 3  # an unseeded fit can give the same predictions twice by chance
Candidates = list[tuple[Evaluation, list[Fold]]]


def plan_with_data(study: Study, dataset: str | None) -> Plan:
    """With the named dataset, or the only one, downloaded if need be."""
    from foldwise.stages.table import table_record

    if dataset is None and len(study.datasets) > 1:
        raise FoldwiseError(f"Name one of the study's datasets with --dataset: {listing(study.datasets)}.")
    table_record(study.datasets[find("dataset", dataset or next(iter(study.datasets)), list(study.datasets))])
    return plan_of(study)


def named(candidates: Candidates, wanted: dict[str, str | None]) -> Candidates:
    """`wanted` may name a dataset, a preprocessing and a method."""
    for position, (kind, name) in enumerate(wanted.items()):
        if name is not None:
            chosen = find(kind, name, list(dict.fromkeys(e.names[position] for e, _ in candidates)))
            candidates = [pair for pair in candidates if pair[0].names[position] == chosen]
    return candidates


def _at_level(study: Study, candidates: Candidates, given: list[str]) -> Candidates:
    level = study.main_levels[0]
    for axis, _, text in (entry.partition("=") for entry in given):
        if axis not in study.axes:
            raise FoldwiseError(unknown("axis of this study", axis, study.axes))
        values = {shown(value): value for value in study.values_of(axis)}
        level = level.at(axis, values[find(f"level of {axis}", text, list(values))])
    return [pair for pair in candidates if pair[0].level == level]


def debug_cell(
    study: Study, wanted: dict[str, str | None], number: tuple[int, int], levels: list[str], post_mortem: bool
) -> bool:
    """Fit one cell in this process, and store nothing. Returns whether it worked."""
    from foldwise.fitting.local_code import observed, pin, preload
    from foldwise.fitting.standardised import standardised
    from foldwise.problems.contract import Predictions
    from foldwise.problems.scoring import Scorecard
    from foldwise.stages.cell import evaluate
    from foldwise.stages.rows import load_folds

    pin(study.code)
    preload(study.code)
    found = _at_level(study, named(plan_with_data(study, wanted["dataset"]).evaluations, wanted), levels)
    if len(found) > 1:
        raise FoldwiseError(
            f"Name one with --method and --preprocessing: {listing(e.label for e, _ in found)}."
        )
    ((evaluation, folds),) = found
    if (fold := next((fold for fold in folds if fold[:2] == number), None)) is None:
        raise FoldwiseError(f"There are folds 0 to {folds[-1].fold}, in repeats 0 to {folds[-1].repeat}.")
    print(f"{evaluation.label}, repeat {fold.repeat}, fold {fold.fold}", flush=True)
    try:
        with observed([]):
            fits = evaluate(Cell(evaluation, fold, evaluation.pipeline.limits), storing=False, catching=False)
        fit, whole = (
            fits[-1 if evaluation.pipeline.select == "ensemble" else 0],
            load_folds(evaluation.resampling, evaluation.table),
        )
        predictions = Predictions(
            whole.rows.target, fit.arrays, fit.fit_time, fit.predict_time, standardised(whole.rows)
        )
        values: dict[str, Any] = {
            name: Scorecard(whole.problem, predictions).score(name, metric)
            for name, metric in study.metrics.items()
        }
    except (Exception, SystemExit):
        traceback.print_exc()
        if post_mortem:
            pdb.post_mortem(sys.exc_info()[2])
        return False
    print(*(f"Warning: {warning}" for warning in fit.warnings), sep="\n", end="\n" * bool(fit.warnings))
    print(
        *(f"{name}: {value}" for name, value in (values | fit.tuned | {"fit_time": fit.fit_time}).items()),
        sep="\n",
    )
    return True


def _stored_cells(config: ResolvedConfig) -> list[list[Cell]]:
    """By pipeline."""
    surveyor, found = Surveyor(config), dict[str, dict[str, Cell]]()
    for plan in map(plan_of, config.studies):
        survey = surveyor.survey(plan)
        for evaluation, folds in plan.evaluations:
            for cell in (Cell(evaluation, fold, evaluation.pipeline.limits) for fold in folds):
                if (
                    cell.path in survey.stored
                    and cell.path not in survey.earlier
                    and not survey.stored[cell.path].failed
                ):
                    found.setdefault(evaluation.pipeline.key, {}).setdefault(cell.path, cell)
    return [list(cells.values()) for cells in found.values()]


def sample_cells(config: ResolvedConfig, size: int | None) -> list[Cell]:
    """The pipelines take turns. By default there is one cell of each, and ten at least."""
    groups, rng = _stored_cells(config), random.Random()
    turns = [
        (turn, rng.random(), cell)
        for cells in groups
        for turn, cell in enumerate(rng.sample(cells, len(cells)))
    ]
    return [cell for *_, cell in sorted(turns, key=lambda entry: entry[:2])[: size or max(10, len(groups))]]


def _refit(config: ResolvedConfig, cell: Cell, earlier: Any) -> Any:
    with Pool(1, config.code) as pool:
        pool.call("foldwise.stages.cell:warm_up", cell)
        try:
            return pool.call(REFIT, cell, earlier, limits=cell.limits)
        except FoldwiseError as error:
            return str(error), None, []


def differences(config: ResolvedConfig, cells: list[Cell]) -> Iterator[str]:
    """A line for each cell that a new process does not reproduce."""
    for cell in cells:
        difference, fits, unrecorded = _refit(config, cell, None)
        if not difference:
            continue
        if unrecorded:
            cause = f"it reads {listing(unrecorded)}, which the stored cell does not record"
        elif fits and not fits[0].failure and any(_refit(config, cell, fits)[0] for _ in range(REPEATS)):
            cause = (
                "two refits differ too, so it is not deterministic. Look for a generator without a seed, the "
                "clock or threads"
            )
        else:
            cause = (
                "something that foldwise cannot observe has changed: a file read by compiled code (name it "
                "in `inputs`), an environment variable, or the machine"
            )
        where = f"{cell.evaluation.label}, repeat {cell.fold.repeat}, fold {cell.fold.fold}"
        yield (
            f"{where}: {difference}.\n  Likely cause: {cause}.\n  To refit it: foldwise run --forcerun "
            f"{cell.path}"
        )
