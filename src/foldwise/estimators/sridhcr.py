"""Supervised clustering by inserting and deleting representatives."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numba import njit
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from foldwise.estimators.labels import count_table, query_data, training_data

MAX_ROWS = 10_000  # the search holds the table of all pairwise distances


@njit(inline="always")
def _pure_rows(table: np.ndarray, n_clusters: int) -> int:
    total = 0
    for cluster in range(n_clusters):
        most = 0
        for count in table[cluster]:
            most = max(most, count)
        total += most
    return total


@njit(inline="always")
def _fitness(n_pure: int, k: int, n_rows: int, n_classes: int, beta: float) -> float:
    return 1 - n_pure / n_rows + beta * np.sqrt(max(k - n_classes, 0) / n_rows)


@njit("(f8[:, ::1], i8[::1], i8, i8[::1], f8)", cache=True)
def descend(
    distances: np.ndarray, codes: np.ndarray, n_classes: int, start: np.ndarray, beta: float
) -> tuple[np.ndarray, float]:
    """Make the best single insertion or deletion until none helps. Ties go to the older representative."""
    n = len(codes)
    chosen = list(start)
    nearest, second, gap = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n)
    stolen = np.zeros(n + 1, np.int64)
    while True:
        k = len(chosen)
        table = np.zeros((k + 1, n_classes), np.int64)
        for row in range(n):
            least, runner_up = np.inf, np.inf
            for cluster in range(k):
                distance = distances[row, chosen[cluster]]
                if distance < least:
                    second[row], runner_up = nearest[row], least
                    nearest[row], least = cluster, distance
                elif distance < runner_up:
                    second[row], runner_up = cluster, distance
            gap[row] = least
            table[nearest[row], codes[row]] += 1
        current = _fitness(_pure_rows(table, k), k, n, n_classes, beta)
        best, insert, delete = current - 1e-12, -1, -1
        for candidate in range(n):
            n_stolen = 0
            for row in range(n):
                stolen[n_stolen] = row
                n_stolen += distances[candidate, row] < gap[row]
            trial = table.copy()
            for row in stolen[:n_stolen]:
                trial[nearest[row], codes[row]] -= 1
                trial[k, codes[row]] += 1
            fitness = _fitness(_pure_rows(trial, k + 1), k + 1, n, n_classes, beta)
            if fitness < best:
                best, insert = fitness, candidate
        for cluster in range(k if k > 1 else 0):
            trial = table.copy()
            for row in range(n):
                if nearest[row] == cluster:
                    trial[cluster, codes[row]] -= 1
                    trial[second[row], codes[row]] += 1
            fitness = _fitness(_pure_rows(trial, k), k - 1, n, n_classes, beta)
            if fitness < best:
                best, delete = fitness, cluster
        if delete >= 0:
            chosen.pop(delete)
        elif insert >= 0:
            chosen.append(insert)
        else:
            return np.array(chosen), current


class SRIDHCRClassifier(ClassifierMixin, BaseEstimator):
    """Choose training rows as representatives, so that their clusters are pure and few.

    Minimises `impurity + beta * sqrt(max(K - J, 0) / N)` for K representatives, J classes and N rows,
    by steepest descent from random sets of J + 1 to 2J rows. Scale the columns first. Time and memory
    are quadratic in the rows, of which there may be 10,000.

    Parameters
    ----------
    beta : float
        The price of more clusters.
    n_restarts : int
    metric : a SciPy distance, or "manhattan"
    random_state : int, RandomState or None

    References
    ----------
    C. Eick, N. Zeidat and Z. Zhao, "Supervised clustering: algorithms and benefits", 2004.

    Examples
    --------
    >>> SRIDHCRClassifier(random_state=0).fit([[0], [1], [8], [9]], list("aabb")).predict([[7]]).tolist()
    ['b']
    """

    _parameter_constraints = {
        "beta": [Interval(Real, 0, None, closed="left")],
        "n_restarts": [Interval(Integral, 1, None, closed="left")],
        "metric": [str, callable],
        "random_state": ["random_state"],
    }

    def __init__(
        self, beta: float = 0.1, n_restarts: int = 50, metric: Any = "manhattan", random_state: Any = None
    ) -> None:
        self.beta = beta
        self.n_restarts = n_restarts
        self.metric = metric
        self.random_state = random_state

    def _distances(self, X: np.ndarray, others: np.ndarray) -> np.ndarray:
        return cdist(X, others, "cityblock" if self.metric == "manhattan" else self.metric)

    def fit(self, X: Any, y: Any) -> Self:
        self._validate_params()
        X, codes = training_data(self, X, y)
        if len(X) > MAX_ROWS:
            raise ValueError(f"SRIDHCRClassifier takes at most {MAX_ROWS:,} rows; it was given {len(X):,}.")
        rng, n_classes = check_random_state(self.random_state), len(self.classes_)
        distances = self._distances(X, X)
        sizes = rng.randint(n_classes + 1, 2 * n_classes + 1, size=self.n_restarts)
        descents = [
            descend(distances, codes, n_classes, rng.permutation(len(X))[:k], self.beta) for k in sizes
        ]
        chosen, self.fitness_ = min(descents, key=lambda descent: descent[1])
        filled, self.labels_ = np.unique(distances[:, chosen].argmin(axis=1), return_inverse=True)
        self.cluster_centers_ = X[chosen[filled]]
        self.n_clusters_ = len(filled)
        table = count_table(self.labels_, codes, self.n_clusters_, n_classes)
        self.cluster_classes_ = self.classes_[table.argmax(axis=1)]
        self.fit_summary_ = {"n_clusters": self.n_clusters_, "train_purity": table.max(axis=1).sum() / len(X)}
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = query_data(self, X)
        return self.cluster_classes_[self._distances(X, self.cluster_centers_).argmin(axis=1)]
