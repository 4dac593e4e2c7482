"""Find groups of rows without seeing the target.

A negative label is noise. Calling a row noise never pays: it agrees with no other row, is never matched
to a class, and has a silhouette of 0.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

from foldwise.config.schema import Metric
from foldwise.errors import FoldwiseError
from foldwise.problems.contract import Abilities, Arrays, Predictions, Problem, Target, one_per_row
from foldwise.problems.labels import audit_labels, finish_labels

NUMBER_OF_CLASSES = "classes"
MOST_SILHOUETTE_ROWS = 5000


def _clusters(p: Predictions) -> np.ndarray:
    """With each noise row by itself."""
    return np.where(p.predicted < 0, -1 - np.arange(len(p.predicted)), p.predicted)


def _features(p: Predictions) -> np.ndarray:
    assert p.features is not None
    return p.features(p.arrays["rows"])


def _matched_accuracy(p: Predictions) -> float:
    found = p.predicted >= 0
    if not found.any():
        return 0.0
    table = metrics.cluster.contingency_matrix(p.arrays["truth"][found], p.predicted[found])
    return table[linear_sum_assignment(table, maximize=True)].sum() / len(found)


def _silhouette(p: Predictions) -> float:
    """Rousseeuw gives 0 to a row that is alone, and to one that has no other cluster to go to."""
    drawn = np.sort(np.random.default_rng(0).permutation(len(p.predicted))[:MOST_SILHOUETTE_ROWS])
    labels = p.predicted[drawn]
    found = labels >= 0
    if not 1 < len(set(labels[found])) < found.sum():
        return 0.0
    return metrics.silhouette_samples(_features(p)[drawn][found], labels[found]).sum() / len(labels)


def _davies_bouldin(p: Predictions) -> float:
    """It has no neutral value, so noise is one more cluster here, whose spread makes the index worse."""
    labels = p.predicted.clip(-1)
    return (
        metrics.davies_bouldin_score(_features(p), labels) if 1 < len(set(labels)) < len(labels) else math.nan
    )


METRICS: dict[str, Callable[[Predictions], float]] = {
    "ari": lambda p: metrics.adjusted_rand_score(p.arrays["truth"], _clusters(p)),
    "ami": lambda p: metrics.adjusted_mutual_info_score(p.arrays["truth"], _clusters(p)),
    "matched_accuracy": _matched_accuracy,
    "silhouette": _silhouette,
    "davies_bouldin": _davies_bouldin,
}


def _with_number(value: Any, target: Target) -> Any:
    if isinstance(value, list):
        return [_with_number(item, target) for item in value]
    if isinstance(value, dict):
        return {key: _with_number(item, target) for key, item in value.items()}
    if value == NUMBER_OF_CLASSES and target.n_clusters is None:
        raise FoldwiseError(
            f"`{NUMBER_OF_CLASSES}` stands for the number of classes, and the dataset has no target. "
            "Set its `target` or its `n_clusters`."
        )
    return target.n_clusters if value == NUMBER_OF_CLASSES else value


class Clustering(Problem):
    name = "clustering"
    stratified = True
    poolable = False  # each fold numbers its clusters in its own way
    diagnostic_columns = {"clusters": ["clusters", "noise", "largest"]}
    finish_target = staticmethod(finish_labels)
    audit_target = staticmethod(audit_labels)

    def encode(self, y: pd.Series | None, positive: str | None, n_clusters: int | None) -> tuple[Any, Target]:
        if y is None:
            return None, Target(n_clusters=n_clusters)
        codes, classes = pd.factorize(y, sort=True)
        return codes, Target(np.asarray(classes), n_clusters=n_clusters or len(classes))

    def step_parameters(self, step: dict[str, Any], target: Target) -> dict[str, Any]:
        return _with_number(step, target)

    def required(self, method: Abilities, held_out: bool) -> set[str]:
        return {"fit_predict"} if "fit_predict" in method.offers and not held_out else {"fit", "predict"}

    def method_problems(self, method: Abilities, held_out: bool) -> Iterator[str]:
        if held_out and "fit_predict" in method.offers and "predict" not in method.offers:
            yield f"{method.name} cannot assign new rows, so it cannot be scored on folds. Leave out `cv`."
        else:
            yield from super().method_problems(method, held_out)

    def train(self, method: Any, X: Any, y: Any, options: dict[str, Any], in_sample: bool) -> Any:
        if in_sample and hasattr(method, "fit_predict"):
            labels = method.fit_predict(X, **options)
            return SimpleNamespace(predict=lambda _: labels)
        method.fit(X, **options)
        return method

    def respond(self, method: Any, X: Any, target: Target, n_rows: int) -> Arrays:
        labels = one_per_row(method.predict(X), n_rows)
        if labels.dtype.kind not in "biuf":
            return {"predicted": pd.factorize(labels)[0].astype("<i4")}
        if (labels != np.round(labels)).any():
            raise FoldwiseError("predict gave fractions or NaN, not cluster numbers.")
        return {"predicted": labels.astype("<i4")}

    def measure(self, names: list[str], predictions: Predictions) -> Iterator[Callable[[], float]]:
        return (partial(METRICS[name], predictions) for name in names)

    def metric_arguments(
        self, metric: Metric, takes: Iterable[str], p: Predictions
    ) -> tuple[Any, Any, dict[str, Any]]:
        first = _features(p) if metric.needs == "features" else p.target.classes[p.arrays["truth"]]
        return first, p.predicted.copy(), metric.params

    def is_undefined(self, error: Exception, predictions: Predictions) -> bool:
        return isinstance(error, ValueError) and len(set(predictions.predicted)) in (
            1,
            len(predictions.predicted),
        )

    def protocol(self, metrics: dict[str, Metric]) -> Iterator[str]:
        yield "No clusterer saw a target."
        if any(metric.needs == "features" for metric in metrics.values()):
            yield (
                "Metrics of the features were computed on each dataset's standardised columns, whatever the "
                "preprocessing."
            )

    def columns(self, predictions: Predictions) -> dict[str, np.ndarray]:
        truth = predictions.arrays.get("truth")
        known = (
            np.full(len(predictions.predicted), None) if truth is None else predictions.target.classes[truth]
        )
        return {"y_true": known, "y_pred": predictions.predicted}

    def diagnostics(self, folds: list[Predictions]) -> dict[str, list[tuple[Any, ...]]]:
        shapes = []
        for labels in (fold.predicted for fold in folds):
            sizes = np.unique(labels[labels >= 0], return_counts=True)[1]
            shapes.append((len(sizes), (labels < 0).mean(), sizes.max(initial=0) / len(labels)))
        return {"clusters": [tuple(np.mean(shapes, axis=0))]}


PROBLEM = Clustering()
