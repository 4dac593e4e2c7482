"""What each fold of one pipeline on one dataset came to."""

import math
import warnings
from dataclasses import dataclass, field
from typing import Any

from foldwise.config.schema import Metric
from foldwise.fitting.standardised import RowFeatures
from foldwise.plan.cells import Evaluation, Fold, Plan, TableUse
from foldwise.problems.contract import Predictions, Target
from foldwise.problems.labels import label_values
from foldwise.problems.parts import Problem
from foldwise.problems.scoring import Scorecard
from foldwise.store.cells import Fit, Stamp, Stored, Sweep, read_cell


@dataclass(frozen=True)
class Outcome:
    """A failed cell has no predictions."""

    fold: Fold
    stamp: Stamp
    fit: Fit
    predictions: Predictions | None = None
    fitted: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Score:
    value: float
    status: str
    error: str = ""


def _nearest_candidate(values: list[Any], wanted: Any) -> int:
    # A fold may offer fewer values than others: K is capped at its distinct rows.
    if wanted in values:
        return values.index(wanted)
    return min(range(len(values)), key=lambda position: abs(values[position] - wanted))


def _value_for_all_folds(select: str, sweeps: list[Sweep], n_classes: int) -> Any:
    if select != "dataset" or not sweeps:
        return n_classes

    def mean_score(value: Any) -> float:
        return round(sum(s.scores[_nearest_candidate(s.values, value)] for s in sweeps) / len(sweeps), 10)

    longest = max((sweep.values for sweep in sweeps), key=len)
    return max(longest, key=mean_score)


def selected(
    cells: dict[Fold, Stored], select: str, target: Target, features: RowFeatures | None = None
) -> list[Outcome]:
    """What a method takes from cells that it may share with others."""
    fits = [stored.fits[-1 if select == "ensemble" else 0] for stored in cells.values()]
    wanted = _value_for_all_folds(
        select, [fit.candidates for fit in fits if fit.candidates], len(target.classes)
    )
    found = []
    for (fold, stored), fit in zip(cells.items(), fits, strict=True):
        arrays = {name: values for name, values in fit.arrays.items() if name != "candidates"}
        fitted = fit.fitted | fit.tuned
        if select in ("dataset", "classes") and (sweep := fit.candidates):
            chosen = _nearest_candidate(sweep.values, wanted)
            fitted = fit.tuned | {
                sweep.parameter: sweep.values[chosen],
                sweep.criterion: sweep.scores[chosen],
            }
            arrays = {name: arrays[name] for name in ("rows", "truth", "weights") if name in arrays}
            arrays["predicted"] = fit.arrays["candidates"][chosen]
        predictions = (
            None if fit.failure else Predictions(target, arrays, fit.fit_time, fit.predict_time, features)
        )
        found.append(Outcome(fold, stored.stamp, fit, predictions, fitted))
    return found


def table_use(plan: Plan, dataset: str) -> TableUse:
    return next(
        table
        for r, table in zip(plan.study.resamplings, plan.tables, strict=True)
        if table and r.dataset.name == dataset
    )


def outcomes(
    plan: Plan, evaluation: Evaluation, folds: list[Fold], features: RowFeatures | None = None
) -> list[Outcome]:
    table = table_use(plan, evaluation.names[0])
    cells = {fold: read_cell(evaluation.path(fold)) for fold in folds}
    return selected(
        cells, evaluation.pipeline.select, Target(label_values(table.classes), table.positive), features
    )


def _score(scorecard: Scorecard, name: str, metric: Metric) -> Score:
    try:
        value = scorecard.score(name, metric)
    except Exception as error:  # a user's function may raise anything
        return Score(math.nan, "failed", f"{type(error).__name__}: {error}")
    return Score(value, "undefined" if math.isnan(value) else "ok")


def scores(problem: Problem, predictions: Predictions | None, metrics: dict[str, Metric]) -> dict[str, Score]:
    if predictions is None:
        return dict.fromkeys(metrics, Score(math.nan, "failed"))
    scorecard = Scorecard(problem, predictions)
    with warnings.catch_warnings(action="ignore"):
        return {name: _score(scorecard, name, metric) for name, metric in metrics.items()}
