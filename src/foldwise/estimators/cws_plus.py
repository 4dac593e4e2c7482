"""Bagged clustering and weighted scoring, with members that have a closed form."""

import math
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral, Real
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state

from foldwise.estimators.cws import PairwiseClassifier, class_scores
from foldwise.estimators.labels import Seed, query_data
from foldwise.estimators.private import Interval

ROW_SHARE = 0.8  # of a class, in one bag
MOST_IMBALANCE = 4  # a bag takes at most this many rows of one class for each of the other
MOST_COLUMNS = 40
ROWS_PER_CLUSTER = 4
LLOYD_STEPS = 3  # rough clusters make the bags differ
POOLED_ROWS = 5  # a cluster's covariance counts the pooled one as this many rows
RIDGE = 0.02
LOCALITY = 1.0
VOTE_SLOPE = 2.0


class Clusters(NamedTuple):
    centroids: np.ndarray
    scatters: np.ndarray
    sizes: np.ndarray

    def covariances(self, pooled: np.ndarray) -> np.ndarray:
        """Each cluster's covariance, shrunk towards the pooled one."""
        return (self.scatters + POOLED_ROWS * pooled) / (self.sizes + POOLED_ROWS)[:, None, None]

    def nearness(self, X: np.ndarray, variance: float) -> np.ndarray:
        """How much each row belongs to each cluster, in shares that sum to 1."""
        distances = cdist(X, self.centroids, "sqeuclidean")
        return softmax(np.log(self.sizes) - LOCALITY * distances / variance, axis=1)


def rough_clusters(rows: np.ndarray, most: int, rng: np.random.RandomState) -> Clusters:
    """From 1 to `most` clusters of rows that come in random order."""
    most = np.clip(len(rows) // ROWS_PER_CLUSTER, 1, most)
    centroids = rows[: rng.randint(most) + 1]
    for _ in range(LLOYD_STEPS):
        nearest = cdist(centroids, rows, "sqeuclidean").argmin(axis=0)
        members = nearest == np.arange(len(centroids))[:, None]
        members = members[members.any(axis=1)]
        sizes = members.sum(axis=1)
        centroids = members @ rows / sizes[:, None]
    gaps = [rows[member] - centroid for member, centroid in zip(members, centroids, strict=True)]
    return Clusters(centroids, np.array([gap.T @ gap for gap in gaps]), sizes)


@dataclass(frozen=True)
class Bag:
    """One linear discriminant for each pair of a negative and a positive cluster."""

    columns: np.ndarray
    sides: tuple[Clusters, Clusters]
    slopes: np.ndarray  # negative clusters x positive clusters x columns
    intercepts: np.ndarray
    variance: float

    @classmethod
    def of(cls, columns: np.ndarray, negative: Clusters, positive: Clusters) -> Self:
        scatter = negative.scatters.sum(axis=0) + positive.scatters.sum(axis=0)
        pooled = scatter / (negative.sizes.sum() + positive.sizes.sum())
        covariances = (negative.covariances(pooled)[:, None] + positive.covariances(pooled)) / 2
        covariances += RIDGE * np.eye(len(columns))
        gaps = positive.centroids - negative.centroids[:, None]
        slopes = np.linalg.solve(covariances, gaps[..., None])[..., 0]
        intercepts = -(slopes * (negative.centroids[:, None] + gaps / 2)).sum(axis=2)
        variance = np.trace(pooled) / len(columns) + RIDGE
        return cls(columns, (negative, positive), slopes, intercepts, variance)

    def score(self, X: np.ndarray) -> np.ndarray:
        """The members' soft votes in [-1, 1], weighted by how near a row is to their two centroids."""
        X = X[:, self.columns]
        negative, positive = (side.nearness(X, self.variance) for side in self.sides)
        margins = (X @ self.slopes.reshape(-1, X.shape[1]).T).reshape(-1, *self.intercepts.shape)
        votes = np.tanh(VOTE_SLOPE * (margins + self.intercepts))
        return np.einsum("ra,rab,rb->r", negative, votes, positive)


class CWSPlusClassifier(PairwiseClassifier):
    """Clustering and weighted scoring, bagged and balanced, for imbalanced classes.

    Columns are standardised. Each bag draws some rows and columns, clusters each class roughly, and
    fits a regularised linear discriminant with equal priors to each pair of clusters. A member
    counts more the nearer a row is to its centroids, and a bag the better it separates the training
    rows. Time and memory are linear in the rows.

    Parameters
    ----------
    n_bags : int
    max_clusters : int
        Per class and bag.
    max_features : float
        The share of the columns in a bag; at least 2 and at most 40 columns.
    selectivity : float
        A bag's weight is `exp(selectivity * s)`, where `s` is half the gap between the two classes'
        mean scores. With 0, all bags count the same.
    random_state : int, RandomState or None

    References
    ----------
    docs/methods.md gives the search that chose the defaults.

    Examples
    --------
    >>> CWSPlusClassifier(random_state=0).fit([[0], [1], [8], [9]], list("aabb")).predict([[7]]).tolist()
    ['b']
    """

    _parameter_constraints = {
        "n_bags": [Interval(Integral, 1, None, closed="left")],
        "max_clusters": [Interval(Integral, 1, None, closed="left")],
        "max_features": [Interval(Real, 0, 1, closed="right")],
        "selectivity": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_bags: int = 50,
        max_clusters: int = 8,
        max_features: float = 0.5,
        selectivity: float = 5.0,
        random_state: Seed = None,
    ) -> None:
        self.n_bags = n_bags
        self.max_clusters = max_clusters
        self.max_features = max_features
        self.selectivity = selectivity
        self.random_state = random_state

    def _bag(self, sides: list[np.ndarray], rng: np.random.RandomState) -> Bag:
        width = np.clip(math.ceil(self.max_features * self.n_features_in_), 2, MOST_COLUMNS)
        columns = rng.permutation(self.n_features_in_)[:width]
        most_rows = MOST_IMBALANCE * min(map(len, sides))
        samples = []
        for rows in sides:
            n_drawn = math.ceil(ROW_SHARE * min(len(rows), most_rows))
            samples.append(rows[rng.permutation(len(rows))[:n_drawn]])
        negative, positive = (rough_clusters(rows[:, columns], self.max_clusters, rng) for rows in samples)
        return Bag.of(columns, negative, positive)

    def _bag_weights(self, bags: list[Bag], negatives: np.ndarray, positives: np.ndarray) -> np.ndarray:
        rows = np.vstack([negatives, positives])
        gaps = []
        for bag in bags:
            scores = bag.score(rows)
            gaps.append(scores[len(negatives) :].mean() - scores[: len(negatives)].mean())
        return softmax(self.selectivity * np.array(gaps) / 2)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        by_class = self._training_classes(X, y)
        self.scaler_ = StandardScaler().set_output(transform="default").fit(np.vstack(by_class))
        by_class = [self.scaler_.transform(rows) for rows in by_class]
        rng = check_random_state(self.random_state)
        self.ensembles_ = {}
        for pair in combinations(range(len(by_class)), 2):
            sides = [by_class[code] for code in pair]
            bags = [self._bag(sides, rng) for _ in range(self.n_bags)]
            self.ensembles_[pair] = bags, self._bag_weights(bags, *sides)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The weighted mean vote; with more than two classes, one column per class."""
        rows = query_data(self, X)
        rows = self.scaler_.transform(rows)
        margins = {}
        for pair, (bags, weights) in self.ensembles_.items():
            margins[pair] = np.zeros(len(rows))
            for bag, weight in zip(bags, weights, strict=True):
                margins[pair] += weight * bag.score(rows)
        return class_scores(margins, len(self.classes_))
