"""Scores from predictions. NaN means undefined: the test rows lack a class that the metric needs."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name

import numpy as np

from foldwise.study.schema import Metric


@dataclass(frozen=True)
class Predictions:
    """Labels are indices into `classes`. `decisions` and `probabilities` are rows x classes."""

    classes: np.ndarray
    positive: int | None
    truth: np.ndarray
    predicted: np.ndarray
    decisions: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    fit_time: float = math.nan
    predict_time: float = math.nan

    @cached_property
    def confusion(self) -> np.ndarray:
        """True class x predicted class."""
        n = len(self.classes)
        return np.bincount(self.truth.astype(np.int64) * n + self.predicted, minlength=n * n).reshape(n, n)

    @cached_property
    def counts(self) -> list[tuple[int, int, int, int]]:
        """For each class against the rest: true and false positives, false and true negatives."""
        table, n = self.confusion, len(self.truth)
        margins = zip(
            table.diagonal().tolist(), table.sum(axis=0).tolist(), table.sum(axis=1).tolist(), strict=True
        )
        return [(hit, said - hit, real - hit, n - said - real + hit) for hit, said, real in margins]

    @property
    def judged(self) -> list[int]:
        """The positive class; without one, every class, for a macro average."""
        return list(range(len(self.classes))) if self.positive is None else [self.positive]

    def response(self, needs: str) -> np.ndarray:
        # As in scikit-learn: decision values rank two classes, probabilities rank more.
        options = [self.probabilities] if needs == "probabilities" else [self.probabilities, self.decisions]
        for values in options[:: -1 if len(self.classes) == 2 else 1]:
            if values is not None:
                if np.isnan(values).any():
                    raise ValueError(f"the method's {needs} hold NaN")
                return values
        raise ValueError(f"the method gave no {needs}")


def _recall(tp: int, fp: int, fn: int, tn: int) -> float:
    return tp / (tp + fn) if tp + fn else math.nan


def _specificity(tp: int, fp: int, fn: int, tn: int) -> float:
    return tn / (tn + fp) if tn + fp else math.nan


def _precision(tp: int, fp: int, fn: int, tn: int) -> float:
    return tp / max(tp + fp, 1) if tp + fn else math.nan


def _f1(tp: int, fp: int, fn: int, tn: int) -> float:
    return 2 * tp / (2 * tp + fp + fn) if tp + fn else math.nan


def _macro(per_class: Callable[..., float]) -> Callable[[Predictions], float]:
    return lambda p: sum(per_class(*p.counts[label]) for label in p.judged) / len(p.judged)


def _g_mean(p: Predictions) -> float:
    if p.positive is not None:
        return math.sqrt(_recall(*p.counts[p.positive]) * _specificity(*p.counts[p.positive]))
    return math.prod(_recall(*counts) ** (1 / len(p.counts)) for counts in p.counts)


def _agreement(p: Predictions) -> tuple[float, float, float, float]:
    """Agreement beyond chance, its ceiling, and the impurity of the true and the predicted labels."""
    real = p.confusion.sum(axis=1) / len(p.truth)
    said = p.confusion.sum(axis=0) / len(p.truth)
    beyond = p.confusion.trace() / len(p.truth) - real @ said if np.count_nonzero(real) > 1 else math.nan
    return beyond, 1 - real @ said, 1 - real @ real, 1 - said @ said


def _mcc(p: Predictions) -> float:
    beyond, _, real, said = _agreement(p)
    return beyond / math.sqrt(real * said) if real * said else beyond * 0


def _kappa(p: Predictions) -> float:
    beyond, ceiling, _, _ = _agreement(p)
    return beyond / ceiling if ceiling else math.nan


def _ranking(area: Callable[[np.ndarray, np.ndarray], float]) -> Callable[[Predictions], float]:
    def score(p: Predictions) -> float:
        areas = []
        for label in p.judged:
            _, level = np.unique(-p.response("scores")[:, label], return_inverse=True)
            hits = np.bincount(level, p.truth == label)
            areas.append(area(hits, np.bincount(level) - hits) if hits.any() else math.nan)
        return sum(areas) / len(areas)

    return score


def _roc_auc(hits: np.ndarray, misses: np.ndarray) -> float:
    return misses @ (hits.cumsum() - hits / 2) / (hits.sum() * misses.sum()) if misses.any() else math.nan


def _average_precision(hits: np.ndarray, misses: np.ndarray) -> float:
    return hits @ (hits.cumsum() / (hits + misses).cumsum()) / hits.sum()


def _log_loss(p: Predictions) -> float:
    of_truth = p.response("probabilities")[np.arange(len(p.truth)), p.truth]
    tiny = np.finfo(float).eps
    return -np.log(of_truth.clip(tiny, 1 - tiny)).mean()


def _brier(p: Predictions) -> float:
    errors = (p.response("probabilities") - (p.truth[:, None] == np.arange(len(p.classes)))) ** 2
    return errors.sum(axis=1).mean() / (2 if len(p.classes) == 2 else 1)


BUILT_IN: dict[str, Callable[[Predictions], float]] = {
    "accuracy": lambda p: sum(counts[0] for counts in p.counts) / len(p.truth),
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
    "fit_time": lambda p: p.fit_time,
    "predict_time": lambda p: p.predict_time,
}


def _call_user_function(metric: Metric, p: Predictions) -> float:
    """As a scikit-learn scorer would: with the file's labels, and `pos_label` if the function takes it."""
    function = resolve_name(str(metric.function))
    options = dict(metric.params)
    takes_positive = "pos_label" in inspect.signature(function).parameters
    if takes_positive and len(p.classes) == 2 and options.get("average", "binary") == "binary":
        options.setdefault("pos_label", p.classes[p.positive])
    if metric.needs == "labels":
        return function(p.classes[p.truth], p.classes[p.predicted], **options)
    response = p.response(metric.needs)
    if len(p.classes) == 2:
        response = response[:, p.classes.tolist().index(options.get("pos_label", p.classes[1]))]
    return function(p.classes[p.truth], response.copy(), **options)


def score(name: str, metric: Metric, predictions: Predictions) -> float:
    value = float(
        _call_user_function(metric, predictions) if metric.function else BUILT_IN[name](predictions)
    )
    if math.isinf(value):
        raise ValueError("the value is infinite")
    return value
