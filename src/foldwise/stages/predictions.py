"""Out-of-fold predictions as a table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from foldwise.plan.cells import Fold, Names, Plan
from foldwise.problems import problem_named
from foldwise.problems.contract import Predictions
from foldwise.problems.parts import Problem
from foldwise.stages.outcomes import Outcome, outcomes


@dataclass(frozen=True)
class StoredPredictions:
    """One pipeline on one dataset, at one level. `read` loads its cells."""

    problem: str
    names: Names
    level: dict[str, float | None]
    read: Callable[[], list[Outcome]]


def _columns(problem: Problem, fold: Fold, predictions: Predictions) -> dict[str, np.ndarray]:
    n_rows = len(predictions.predicted)
    columns = {
        "repeat": np.full(n_rows, fold.repeat),
        "fold": np.full(n_rows, fold.fold),
        "row": predictions.arrays["rows"],
        **problem.response.columns(predictions),
    }
    if predictions.weights is not None:
        columns["weight"] = predictions.weights
    return columns


def prediction_table(
    problem: str, names: Names, level: dict[str, float | None], folds: list[Outcome]
) -> pd.DataFrame:
    """A row for each test row of each fold that did not fail, with the columns that all those folds have."""
    kind = problem_named(problem)
    parts = [_columns(kind, outcome.fold, outcome.predictions) for outcome in folds if outcome.predictions]
    if not parts:
        return pd.DataFrame(columns=list(Names._fields))
    shared = [name for name in parts[0] if all(name in part for part in parts)]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in shared}
    return pd.DataFrame({**names._asdict(), **columns, **level})


def predictions_of(plan: Plan) -> list[StoredPredictions]:
    study = plan.study
    parts = []
    for evaluation, folds in plan.evaluations:
        read = partial(outcomes, plan, evaluation, folds)
        parts.append(
            StoredPredictions(study.problem, evaluation.names, evaluation.level.on(study.axes), read)
        )
    return parts


def joined_predictions(parts: list[StoredPredictions]) -> pd.DataFrame:
    tables = [prediction_table(part.problem, part.names, part.level, part.read()) for part in parts]
    filled = [table for table in tables if len(table)]
    return pd.concat(filled or tables, ignore_index=True)
