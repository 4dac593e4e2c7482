"""Supervised clustering by inserting and deleting representatives."""

from numbers import Integral, Real
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state

from foldwise.estimators.labels import Distance, Seed, count_table, query_data, training_data
from foldwise.estimators.private import Interval

MAX_ROWS = 10_000  # the search holds the table of all pairwise distances


@njit
def _pure_after_insertions(table: np.ndarray, stolen: np.ndarray) -> np.ndarray:
    """For each row as a new representative, the rows that would be in their cluster's majority."""
    _, n_classes, n = stolen.shape
    pure = np.zeros(n, np.int32)
    gained = np.zeros((n_classes, n), np.int32)
    majority = np.zeros(n, np.int32)
    for cluster in range(len(table) + 1):
        majority.fill(0)
        for label in range(n_classes):
            if cluster == len(table):
                for candidate in range(n):
                    majority[candidate] = max(majority[candidate], gained[label, candidate])
            elif table[cluster, label]:
                size, lost = np.int32(table[cluster, label]), stolen[cluster, label]
                for candidate in range(n):
                    majority[candidate] = max(majority[candidate], np.int32(size - lost[candidate]))
                    gained[label, candidate] += lost[candidate]
        for candidate in range(n):
            pure[candidate] += majority[candidate]
    return pure


@njit
def _pure_after_deletions(table: np.ndarray, owners: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each representative, the rows in a majority once its own have gone to their second nearest."""
    k, n_classes = table.shape
    moved = np.zeros((k, k, n_classes), np.int32)
    pure = np.zeros(k, np.int64)
    for row in range(len(codes)):
        moved[owners[0, row], owners[1, row], codes[row]] += 1
    for deleted in range(k):
        for cluster in range(k):
            majority = 0
            for label in range(n_classes):
                majority = max(majority, table[cluster, label] + moved[deleted, cluster, label])
            if cluster != deleted:
                pure[deleted] += majority
    return pure


@njit
def _offer(to_rows: np.ndarray, cluster: int, owners: np.ndarray, gaps: np.ndarray) -> None:
    """Update each row's nearest and second-nearest representative with one more."""
    for row, distance in enumerate(to_rows):
        if distance < gaps[0, row]:
            owners[1, row], gaps[1, row] = owners[0, row], gaps[0, row]
            owners[0, row], gaps[0, row] = cluster, distance
        elif distance < gaps[1, row]:
            owners[1, row], gaps[1, row] = cluster, distance


@njit(inline="always")
def _count_thieves(counts: np.ndarray, to_candidates: np.ndarray, gap: float, sign: int) -> None:
    """Add `sign` to the count of each candidate that is nearer to a row than `gap`."""
    for candidate in range(len(counts)):  # without a branch, so that it is vectorised
        counts[candidate] += sign * (to_candidates[candidate] < gap)


@njit(inline="always")
def _fitness(n_pure: int, k: int, n_rows: int, n_classes: int, beta: float) -> float:
    return 1 - n_pure / n_rows + beta * np.sqrt(max(k - n_classes, 0) / n_rows)


@njit("(f8[:, ::1], i8[::1], i8, i8[::1], f8)", cache=True)
def descend(
    distances: np.ndarray, codes: np.ndarray, n_classes: int, start: np.ndarray, beta: float
) -> tuple[np.ndarray, float]:
    """Make the best single insertion or deletion until none helps. Ties go to the older representative.

    `stolen[cluster, label, candidate]` counts the rows that inserting `candidate` would take away.
    A step updates it only for the rows that changed cluster.
    """
    n = len(codes)
    chosen = list(start)
    stolen = np.zeros((len(chosen), n_classes, n), np.int32)
    owners = np.zeros((2, n), np.int64)
    gaps = np.full((2, n), np.inf)
    n_offered = 0
    counted_in, counted_gap = np.full(n, -1), np.zeros(n)
    while True:
        k = len(chosen)
        for cluster in range(n_offered, k):
            _offer(distances[chosen[cluster]], cluster, owners, gaps)
        n_offered = k
        table = np.zeros((k, n_classes), np.int64)
        for row in range(n):
            owner, label = owners[0, row], codes[row]
            table[owner, label] += 1
            if owner != counted_in[row]:
                if counted_in[row] >= 0:
                    _count_thieves(stolen[counted_in[row], label], distances[row], counted_gap[row], -1)
                _count_thieves(stolen[owner, label], distances[row], gaps[0, row], 1)
                counted_in[row], counted_gap[row] = owner, gaps[0, row]
        current = _fitness(sum([counts.max() for counts in table]), k, n, n_classes, beta)
        inserted = _pure_after_insertions(table, stolen)
        deleted = _pure_after_deletions(table, owners, codes)
        by_insertion = _fitness(inserted.max(), k + 1, n, n_classes, beta)
        by_deletion = _fitness(deleted.max(), k - 1, n, n_classes, beta) if k > 1 else np.inf
        if min(by_insertion, by_deletion) > current - 1e-12:
            return np.array(chosen), current
        if by_insertion <= by_deletion:
            chosen.append(inserted.argmax())
            if k == len(stolen):
                stolen = np.concatenate((stolen, np.zeros_like(stolen)))
        else:
            gone = deleted.argmax()
            n_offered = 0
            chosen.pop(gone)
            stolen[gone : k - 1] = stolen[gone + 1 : k]
            stolen[k - 1] = 0
            owners.fill(0)
            gaps.fill(np.inf)
            for row in range(n):
                if counted_in[row] == gone:
                    counted_in[row] = -1
                elif counted_in[row] > gone:
                    counted_in[row] -= 1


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

    max_rows = MAX_ROWS
    _parameter_constraints = {
        "beta": [Interval(Real, 0, None, closed="left")],
        "n_restarts": [Interval(Integral, 1, None, closed="left")],
        "metric": [str, callable],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        beta: float = 0.1,
        n_restarts: int = 50,
        metric: Distance = "manhattan",
        random_state: Seed = None,
    ) -> None:
        self.beta = beta
        self.n_restarts = n_restarts
        self.metric = metric
        self.random_state = random_state

    def _distances(self, X: np.ndarray, others: np.ndarray) -> np.ndarray:
        return cdist(X, others, "cityblock" if self.metric == "manhattan" else self.metric)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        X, codes = training_data(self, X, y)
        if len(X) > MAX_ROWS:
            raise ValueError(f"SRIDHCRClassifier takes at most {MAX_ROWS:,} rows; it was given {len(X):,}.")
        rng = check_random_state(self.random_state)
        n_classes = len(self.classes_)
        distances = self._distances(X, X)
        sizes = rng.randint(n_classes + 1, 2 * n_classes + 1, size=self.n_restarts)
        starts = [rng.permutation(len(X))[:size] for size in sizes]
        descents = [descend(distances, codes, n_classes, start, self.beta) for start in starts]
        best = np.argmin([fitness for _, fitness in descents])
        chosen, self.fitness_ = descents[best]
        filled, self.labels_ = np.unique(distances[:, chosen].argmin(axis=1), return_inverse=True)
        self.cluster_centers_ = X[chosen[filled]]
        self.n_clusters_ = len(filled)
        table = count_table(self.labels_, codes, self.n_clusters_, n_classes)
        self.cluster_classes_ = self.classes_[table.argmax(axis=1)]
        self.fit_summary_ = {"n_clusters": self.n_clusters_, "train_purity": table.max(axis=1).sum() / len(X)}
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        X = query_data(self, X)
        return self.cluster_classes_[self._distances(X, self.cluster_centers_).argmin(axis=1)]
