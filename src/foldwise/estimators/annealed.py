"""K-means whose feature weights are found by simulated annealing."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.utils import check_random_state

from foldwise.estimators.kmeans.sweep import nearest_centre
from foldwise.estimators.labels import Seed, count_table, query_data, training_data
from foldwise.estimators.private import Interval, StrOptions

MAX_ITERATIONS = 300
STEP_SIZE = 0.3
FINAL_COOLING = 0.01


@njit("(f8[:, ::1], f8[::1], f8[:, ::1])", cache=True)
def weighted_lloyd(
    by_column: np.ndarray, weights: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Centres and labels after Lloyd's iterations under a weighted Euclidean distance."""
    n_columns, n_rows = by_column.shape
    k = len(start)
    centres, labels = start.copy(), np.full(n_rows, -1)
    sums, sizes = np.zeros((k, n_columns)), np.zeros(k)
    for _ in range(MAX_ITERATIONS):
        distances = np.zeros((k, n_rows))
        for cluster in range(k):
            for j in range(n_columns):
                weight, centre = weights[j], centres[cluster, j]
                for row in range(n_rows):
                    distances[cluster, row] += weight * (by_column[j, row] - centre) ** 2
        moved = False
        for row in range(n_rows):
            nearest = 0
            for cluster in range(1, k):
                if distances[cluster, row] < distances[nearest, row]:
                    nearest = cluster
            if nearest != labels[row]:
                for cluster, sign in ((labels[row], -1.0), (nearest, 1.0)):
                    if cluster >= 0:
                        sizes[cluster] += sign
                        for j in range(n_columns):
                            sums[cluster, j] += sign * by_column[j, row]
                labels[row] = nearest
                moved = True
        if not moved:
            break
        for cluster in range(k):
            if sizes[cluster]:  # an empty cluster keeps its centre
                for j in range(n_columns):
                    centres[cluster, j] = sums[cluster, j] / sizes[cluster]
    return centres, labels


@dataclass(frozen=True)
class _State:
    """Feature weights, and the clustering that they lead to."""

    weights: np.ndarray
    centres: np.ndarray
    labels: np.ndarray
    purity: float


class AnnealedKMeansClassifier(ClassifierMixin, BaseEstimator):
    """K-means under a weighted Euclidean distance, with weights that make the clusters pure.

    Each step changes one weight, reruns k-means from the current centres, and is accepted by the
    Metropolis rule on the share of training rows in their cluster's majority class.

    Parameters
    ----------
    n_clusters : "classes" or int
        Capped at the number of distinct rows.
    n_steps : int
    temperature : float
        The first temperature. It falls geometrically to a hundredth of this.
    random_state : int, RandomState or None

    References
    ----------
    S. Al-Harbi and V. Rayward-Smith, "Adapting k-means for supervised clustering", 2006.

    Examples
    --------
    >>> model = AnnealedKMeansClassifier(random_state=0).fit([[0], [1], [8], [9]], list("aabb"))
    >>> model.predict([[7]]).tolist()
    ['b']
    """

    _parameter_constraints = {
        "n_clusters": [StrOptions({"classes"}), Interval(Integral, 1, None, closed="left")],
        "n_steps": [Interval(Integral, 0, None, closed="left")],
        "temperature": [Interval(Real, 0, None, closed="neither")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_clusters: int | str = "classes",
        n_steps: int = 1000,
        temperature: float = 0.02,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_steps = n_steps
        self.temperature = temperature
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        X, codes = training_data(self, X, y)
        rng = check_random_state(self.random_state)
        n_classes = len(self.classes_)
        wanted = n_classes if self.n_clusters == "classes" else int(self.n_clusters)
        k = min(wanted, len(np.unique(X, axis=0)))
        origin = X.mean(axis=0)
        by_column = np.ascontiguousarray((X - origin).T)

        def clustered(weights: np.ndarray, start: np.ndarray) -> _State:
            centres, labels = weighted_lloyd(by_column, weights, start)
            n_in_majority = count_table(labels, codes, k, n_classes).max(axis=1).sum()
            return _State(weights, centres, labels, purity=n_in_majority / len(codes))

        first_centres, _ = kmeans_plusplus(X - origin, k, random_state=rng)
        best = current = clustered(np.full(X.shape[1], 0.5), first_centres)
        for temperature in self.temperature * np.geomspace(1, FINAL_COOLING, self.n_steps):
            weights = current.weights.copy()
            column = rng.randint(X.shape[1])
            weights[column] = min(max(weights[column] + rng.normal(0, STEP_SIZE), 0.0), 1.0)
            proposed = clustered(weights, current.centres)
            gain = proposed.purity - current.purity
            if gain >= 0 or rng.random_sample() < np.exp(gain / temperature):
                current = proposed
            if current.purity > best.purity:
                best = current

        self.train_purity_ = best.purity
        self.feature_weights_ = best.weights
        filled, self.labels_ = np.unique(best.labels, return_inverse=True)
        self.cluster_centers_ = best.centres[filled] + origin
        self.n_clusters_ = len(filled)
        class_counts = count_table(best.labels, codes, k, n_classes)[filled]
        self.cluster_classes_ = self.classes_[class_counts.argmax(axis=1)]
        self.fit_summary_ = {"n_clusters": self.n_clusters_, "train_purity": self.train_purity_}
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        X = query_data(self, X)
        stretch = np.sqrt(self.feature_weights_)
        return self.cluster_classes_[nearest_centre(X * stretch, self.cluster_centers_ * stretch)]
