"""The built-in metrics of classification. NaN means undefined: the test rows lack a class that is needed."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from foldwise.problems.contract import Predictions


class Judged:
    """Predictions of classes, with the counts that their metrics share."""

    def __init__(self, given: Predictions) -> None:
        self.given, self.truth = given, given.arrays["truth"]
        self.classes, self.positive = given.target.classes, given.target.positive
        self.weights = 1 if given.weights is None else given.weights
        self.total = len(self.truth) if given.weights is None else float(given.weights.sum())

    @cached_property
    def confusion(self) -> np.ndarray:
        """True class x predicted class."""
        n = len(self.classes)
        pairs = self.truth.astype(np.int64) * n + self.given.predicted
        return np.bincount(pairs, self.given.weights, minlength=n * n).reshape(n, n)

    @cached_property
    def counts(self) -> list[tuple[float, float, float, float]]:
        """For each class against the rest: true and false positives, false and true negatives."""
        table = self.confusion
        actual = table.sum(axis=1).tolist()
        margins = zip(table.diagonal().tolist(), table.sum(axis=0).tolist(), actual, strict=True)
        return [
            (hit, said - hit, real - hit, sum(actual) - real - (said - hit)) for hit, said, real in margins
        ]

    @property
    def judged(self) -> list[int]:
        """The positive class; without one, every class, for a macro average."""
        return list(range(len(self.classes))) if self.positive is None else [self.positive]

    def response(self, needs: str) -> np.ndarray:
        # As in scikit-learn: decision values rank two classes, probabilities rank more.
        names = ["probabilities"] if needs == "probabilities" else ["probabilities", "decisions"]
        for name in names[:: -1 if len(self.classes) == 2 else 1]:
            if (values := self.given.arrays.get(name)) is not None:
                if np.isnan(values).any():
                    raise ValueError(f"the method's {needs} hold NaN")
                return values
        raise ValueError(f"the method gave no {needs}")


def _recall(tp: float, fp: float, fn: float, tn: float) -> float:
    return tp / (tp + fn) if tp + fn else math.nan


def _specificity(tp: float, fp: float, fn: float, tn: float) -> float:
    return tn / (tn + fp) if tn + fp else math.nan


def _precision(tp: float, fp: float, fn: float, tn: float) -> float:
    return tp / (tp + fp or 1) if tp + fn else math.nan


def _f1(tp: float, fp: float, fn: float, tn: float) -> float:
    return 2 * tp / (2 * tp + fp + fn) if tp + fn else math.nan


def _macro(per_class: Callable[..., float]) -> Callable[[Judged], float]:
    return lambda p: sum(per_class(*p.counts[label]) for label in p.judged) / len(p.judged)


def _g_mean(p: Judged) -> float:
    if p.positive is not None:
        return math.sqrt(_recall(*p.counts[p.positive]) * _specificity(*p.counts[p.positive]))
    return math.prod(_recall(*counts) ** (1 / len(p.counts)) for counts in p.counts)


def _agreement(p: Judged) -> tuple[float, float, float, float]:
    """Agreement beyond chance, its ceiling, and the impurity of the true and the predicted labels."""
    real = p.confusion.sum(axis=1) / p.total
    said = p.confusion.sum(axis=0) / p.total
    beyond = p.confusion.trace() / p.total - real @ said if np.count_nonzero(real) > 1 else math.nan
    return beyond, 1 - real @ said, 1 - real @ real, 1 - said @ said


def _mcc(p: Judged) -> float:
    beyond, _, real, said = _agreement(p)
    return beyond / math.sqrt(real * said) if real * said else beyond * 0


def _kappa(p: Judged) -> float:
    beyond, ceiling, _, _ = _agreement(p)
    return beyond / ceiling if ceiling else math.nan


def _ranking(area: Callable[[np.ndarray, np.ndarray], float]) -> Callable[[Judged], float]:
    def score(p: Judged) -> float:
        areas = []
        for label in p.judged:
            _, level = np.unique(-p.response("scores")[:, label], return_inverse=True)
            hits, misses = (
                np.bincount(level, p.weights * ((p.truth == label) == hit)) for hit in (True, False)
            )
            used = hits + misses > 0
            areas.append(area(hits[used], misses[used]) if hits.any() else math.nan)
        return sum(areas) / len(areas)

    return score


def _roc_auc(hits: np.ndarray, misses: np.ndarray) -> float:
    return misses @ (hits.cumsum() - hits / 2) / (hits.sum() * misses.sum()) if misses.any() else math.nan


def _average_precision(hits: np.ndarray, misses: np.ndarray) -> float:
    return hits @ (hits.cumsum() / (hits + misses).cumsum()) / hits.sum()


def _log_loss(p: Judged) -> float:
    of_truth = p.response("probabilities")[np.arange(len(p.truth)), p.truth]
    tiny = np.finfo(float).eps
    return -np.average(np.log(of_truth.clip(tiny, 1 - tiny)), weights=p.given.weights)


def _brier(p: Judged) -> float:
    errors = (p.response("probabilities") - (p.truth[:, None] == np.arange(len(p.classes)))) ** 2
    return np.average(errors.sum(axis=1), weights=p.given.weights) / (2 if len(p.classes) == 2 else 1)


METRICS: dict[str, Callable[[Judged], float]] = {
    "accuracy": lambda p: sum(counts[0] for counts in p.counts) / p.total,
    "balanced_accuracy": lambda p: sum(_recall(*counts) for counts in p.counts) / len(p.counts),
    "f1": _macro(_f1),
    "g_mean": _g_mean,
    "precision": _macro(_precision),
    "recall": _macro(_recall),
    "specificity": _macro(_specificity),
    "mcc": _mcc,
    "kappa": _kappa,
    "roc_auc": _ranking(_roc_auc),
    "average_precision": _ranking(_average_precision),
    "log_loss": _log_loss,
    "brier": _brier,
}
