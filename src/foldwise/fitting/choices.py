"""Choices that are made on validation predictions alone: an ensemble's weights, and a decision threshold."""

import math
from collections.abc import Callable

import numpy as np

from foldwise.errors import FoldwiseError
from foldwise.plan.model import Objective
from foldwise.problems.contract import Predictions
from foldwise.problems.parts import Problem
from foldwise.problems.scoring import Scorecard

ENSEMBLE_ROUNDS = 25


def merit(problem: Problem, objective: Objective) -> Callable[[Predictions], float]:
    """Higher is better, and undefined is worst."""
    sign = 1 if objective.metric.direction == "higher" else -1

    def of(predictions: Predictions) -> float:
        value = sign * Scorecard(problem, predictions).score(objective.name, objective.metric)
        return -math.inf if math.isnan(value) else float(f"{value:.10g}")

    return of


def ensemble_counts(problem: Problem, objective: Objective, members: list[Predictions]) -> np.ndarray:
    """Greedy selection with replacement (Caruana et al., 2004), stopped at its best round.

    Ties go to the first.
    """
    judge = merit(problem, objective)

    def of(counts: np.ndarray) -> float:
        assert problem.blend
        used = np.flatnonzero(counts)
        return judge(problem.blend([members[i] for i in used], counts[used]))

    additions = np.eye(len(members))
    rounds = [(max(map(of, additions)), max(additions, key=of))]
    for _ in range(ENSEMBLE_ROUNDS - 1):
        options = rounds[-1][1] + additions
        merits = list(map(of, options))
        rounds.append((max(merits), options[np.argmax(merits)]))
    return max(rounds, key=lambda found: found[0])[1]


def best_threshold(problem: Problem, objective: Objective, predictions: Predictions) -> float:
    """Of several that are equally good, the middle one."""
    assert problem.thresholds
    judge, thresholds = merit(problem, objective), problem.thresholds.candidates(predictions)
    merits = np.array([judge(problem.thresholds.cut(predictions, threshold)) for threshold in thresholds])
    if np.isinf(merits).all():
        raise FoldwiseError(
            f"{objective.name} is undefined on the inner folds, so no threshold can be chosen."
        )
    best = thresholds[merits == merits.max()]
    return float(best[(len(best) - 1) // 2])
