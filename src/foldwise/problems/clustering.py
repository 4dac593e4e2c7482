"""Find groups of rows without seeing the target.

A negative label is noise. Calling a row noise never pays: it agrees with no other row, is never matched
to a class, and has a silhouette of 0.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn import metrics as sklearn_metrics

from foldwise.config.schema import Metric
from foldwise.errors import FoldwiseError
from foldwise.problems.contract import (
    Abilities,
    Arrays,
    Predictions,
    Query,
    Target,
    TargetOptions,
    one_per_row,
)
from foldwise.problems.declarations import read_declaration
from foldwise.problems.diagnostics import Diagnostic, ProblemTable, Standings
from foldwise.problems.labels import Labels
from foldwise.problems.parts import MetricCall, MetricFunctions, Problem, Response, SplitRules, Training
from foldwise.protocols import Matrix, Method, Predictor

DECLARATION = {
    "position": 3,
    "target": "labels",
    "optional_target": True,
    "optional_cv": True,
    "estimator_types": ["clusterer", "density_estimator"],
    "offers": [],  # not even `pooled`: each fold numbers its clusters in its own way
    "diagnostics": {"clusters": ["clusters"]},
    "needs": ["labels", "features"],
    "default_metrics": ["silhouette"],
    "metrics": {
        "ari": {"title": "ARI", "direction": "higher", "best": 1, "worst": -1, "rope": 0.01},
        "ami": {"title": "AMI", "direction": "higher", "best": 1, "worst": -1, "rope": 0.01},
        "matched_accuracy": {
            "title": "matched accuracy",
            "direction": "higher",
            "best": 1,
            "worst": 0,
            "rope": 0.01,
        },
        "silhouette": {
            "title": "silhouette",
            "direction": "higher",
            "needs": "features",
            "best": 1,
            "worst": -1,
            "rope": 0.01,
        },
        "davies_bouldin": {
            "title": "Davies-Bouldin index",
            "direction": "lower",
            "needs": "features",
            "best": 0,
            "rope": 0.02,
        },
    },
    "methods": {
        "kmeans": {
            "class": "sklearn.cluster.KMeans",
            "params": {"n_clusters": "classes", "n_init": 10},
            "space": {"n_clusters": {"int": [2, 12]}},
            "default_preprocessing": "standard",
        },
        "gaussian-mixture": {
            "class": "sklearn.mixture.GaussianMixture",
            "params": {"n_components": "classes"},
            "space": {"n_components": {"int": [2, 12]}, "covariance_type": ["full", "tied", "diag"]},
            "default_preprocessing": "standard",
        },
        "birch": {
            "class": "sklearn.cluster.Birch",
            "params": {"n_clusters": "classes"},
            "space": {"n_clusters": {"int": [2, 12]}, "threshold": {"log": [0.1, 1]}},
            "default_preprocessing": "standard",
        },
        "bisecting-kmeans": {
            "class": "sklearn.cluster.BisectingKMeans",
            "params": {"n_clusters": "classes", "n_init": 3},
            "space": {"n_clusters": {"int": [2, 12]}},
            "default_preprocessing": "standard",
        },
        # These two cannot assign new rows, so they are for studies without folds.
        "ward": {
            "class": "sklearn.cluster.AgglomerativeClustering",
            "params": {"n_clusters": "classes"},
            "space": {"n_clusters": {"int": [2, 12]}},
            "default_preprocessing": "standard",
        },
        "hdbscan": {
            "class": "sklearn.cluster.HDBSCAN",
            "params": {"copy": True},
            "space": {"min_cluster_size": {"int": [3, 50], "log": True}},
            "default_preprocessing": "standard",
        },
    },
    "collections": {"baselines": ["kmeans", "gaussian-mixture", "birch", "bisecting-kmeans"]},
}

NUMBER_OF_CLASSES = "classes"
MOST_SILHOUETTE_ROWS = 5000


class ReferenceLabels(Labels):
    """Classes to judge the clusters by, if the dataset has any. Their number is that of the clusters."""

    def encode(self, y: pd.Series | None, options: TargetOptions) -> tuple[np.ndarray | None, Target]:
        codes, target = super().encode(y, options)
        if codes is None or options.n_clusters:
            return codes, replace(target, n_clusters=options.n_clusters)
        return codes, replace(target, n_clusters=len(target.classes))


def _with_number_of_clusters(value: Any, target: Target) -> Any:
    if isinstance(value, list):
        return [_with_number_of_clusters(item, target) for item in value]
    if isinstance(value, dict):
        return {key: _with_number_of_clusters(item, target) for key, item in value.items()}
    if value != NUMBER_OF_CLASSES:
        return value
    if target.n_clusters is None:
        raise FoldwiseError(
            f"`{NUMBER_OF_CLASSES}` stands for the number of classes, and the dataset has no target. "
            "Set its `target` or its `n_clusters`."
        )
    return target.n_clusters


@dataclass(frozen=True)
class _Assigned:
    """Answers with the clusters that a method gave to the rows it was fitted on."""

    labels: ArrayLike

    def predict(self, X: Matrix) -> ArrayLike:
        return self.labels


class Unsupervised(Training):
    """The method never gets the target. On the rows that it was fitted on, `fit_predict` is enough."""

    def required_calls(self, method: Abilities, held_out: bool) -> set[str]:
        if "fit_predict" in method.offers and not held_out:
            return {"fit_predict"}
        return {"fit", "predict"}

    def objection(self, method: Abilities, held_out: bool) -> str | None:
        if held_out and "fit_predict" in method.offers and "predict" not in method.offers:
            return f"{method.name} cannot assign new rows, so it cannot be scored on folds. Leave out `cv`."
        return None

    def filled(self, step: dict[str, Any], target: Target) -> dict[str, Any]:
        return _with_number_of_clusters(step, target)

    def fit(
        self, method: Method, X: Matrix, y: np.ndarray | None, options: dict[str, Any], in_sample: bool
    ) -> Predictor:
        if in_sample and hasattr(method, "fit_predict"):
            return _Assigned(method.fit_predict(X, **options))
        method.fit(X, **options)
        return method


class ClusterResponse(Response):
    """The number of each row's cluster."""

    def predict(self, method: Predictor, query: Query) -> Arrays:
        labels = one_per_row(method.predict(query.X), query.n_rows)
        if labels.dtype.kind not in "biuf":
            labels, _ = pd.factorize(labels)
        if (labels != np.round(labels)).any():
            raise FoldwiseError("predict gave fractions or NaN, not cluster numbers.")
        return {"predicted": labels.astype("<i4")}

    def columns(self, predictions: Predictions) -> Arrays:
        if "truth" in predictions.arrays:
            classes = predictions.target.classes[predictions.truth]
        else:
            classes = np.full(len(predictions.predicted), None)
        return {"y_true": classes, "y_pred": predictions.predicted}


def _with_noise_apart(predictions: Predictions) -> np.ndarray:
    """The clusters, with each noise row in one of its own."""
    labels = predictions.predicted
    return np.where(labels < 0, -1 - np.arange(len(labels)), labels)


def _tested_features(predictions: Predictions) -> np.ndarray:
    assert predictions.features is not None
    return predictions.features(predictions.arrays["rows"])


def _ari(predictions: Predictions) -> float:
    return sklearn_metrics.adjusted_rand_score(predictions.truth, _with_noise_apart(predictions))


def _ami(predictions: Predictions) -> float:
    return sklearn_metrics.adjusted_mutual_info_score(predictions.truth, _with_noise_apart(predictions))


def _matched_accuracy(predictions: Predictions) -> float:
    clustered = predictions.predicted >= 0
    if not clustered.any():
        return 0.0
    counts = sklearn_metrics.cluster.contingency_matrix(
        predictions.truth[clustered], predictions.predicted[clustered]
    )
    matched = counts[linear_sum_assignment(counts, maximize=True)]
    return matched.sum() / len(predictions.predicted)


def _silhouette(predictions: Predictions) -> float:
    """The mean silhouette. Rousseeuw gives 0 to a row that is alone, or has no other cluster to go to."""
    shuffled = np.random.default_rng(0).permutation(len(predictions.predicted))
    drawn = np.sort(shuffled[:MOST_SILHOUETTE_ROWS])
    clustered = drawn[predictions.predicted[drawn] >= 0]
    labels = predictions.predicted[clustered]
    if not 1 < len(set(labels)) < len(labels):
        return 0.0
    silhouettes = sklearn_metrics.silhouette_samples(_tested_features(predictions)[clustered], labels)
    return silhouettes.sum() / len(drawn)


def _davies_bouldin(predictions: Predictions) -> float:
    """The index has no neutral value, so noise is one more cluster here, whose spread makes it worse."""
    labels = predictions.predicted.clip(-1)
    if not 1 < len(set(labels)) < len(labels):
        return math.nan
    return sklearn_metrics.davies_bouldin_score(_tested_features(predictions), labels)


METRICS: dict[str, Callable[[Predictions], float]] = {
    "ari": _ari,
    "ami": _ami,
    "matched_accuracy": _matched_accuracy,
    "silhouette": _silhouette,
    "davies_bouldin": _davies_bouldin,
}


class ClusteringMetrics(MetricFunctions):
    def call(self, metric: Metric, parameters: Collection[str], predictions: Predictions) -> MetricCall:
        if metric.needs == "features":
            reference = _tested_features(predictions)
        else:
            reference = predictions.target.classes[predictions.truth]
        return MetricCall(reference, predictions.predicted.copy(), metric.params)

    def is_undefined(self, error: Exception, predictions: Predictions) -> bool:
        n_clusters = len(set(predictions.predicted))
        return isinstance(error, ValueError) and n_clusters in (1, len(predictions.predicted))

    def protocol(self, metrics: dict[str, Metric]) -> list[str]:
        sentences = ["No clusterer saw a target."]
        if any(metric.needs == "features" for metric in metrics.values()):
            sentences.append(
                "Metrics of the features were computed on each dataset's standardised columns, whatever the "
                "preprocessing."
            )
        return sentences


def _mean_shape(folds: list[Predictions]) -> list[tuple[object, ...]]:
    """One row: the number of clusters, and the shares of noise and of the largest, as means over folds."""
    shapes = []
    for fold in folds:
        labels = fold.predicted
        _, sizes = np.unique(labels[labels >= 0], return_counts=True)
        shapes.append((len(sizes), (labels < 0).mean(), sizes.max(initial=0) / len(labels)))
    return [tuple(np.mean(shapes, axis=0))]


def _shape_table(table: pd.DataFrame, standings: Standings) -> Iterator[ProblemTable]:
    means = table.groupby("pipeline")[["clusters", "noise", "largest"]].mean()
    rows = [
        [row.Index, f"{row.clusters:.1f}", f"{row.noise:.1%}", f"{row.largest:.1%}"]
        for row in means.reindex(standings.pipelines).dropna().itertuples()
    ]
    caption = (
        "What each pipeline found, as means over the datasets; clusters.csv has each. A row that is called "
        "noise agrees with no other row, and has a silhouette of 0."
    )
    header = ["pipeline", "clusters", "rows called noise", "rows in the largest cluster"]
    yield ProblemTable("clusters", caption, header, rows)


PROBLEM = Problem(
    read_declaration(__file__),
    target=ReferenceLabels(),
    splits=SplitRules(stratified=True),
    training=Unsupervised(),
    response=ClusterResponse(),
    metrics=ClusteringMetrics(METRICS),
    diagnostics={"clusters": Diagnostic(["clusters", "noise", "largest"], _mean_shape, _shape_table)},
)
