"""Clustering and weighted scoring: CWS-ENC, CWS and their unweighted relatives."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations, product
from numbers import Integral
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC
from sklearn.utils import check_random_state

from foldwise.estimators.clustering import kmeans_labels, mean_silhouette
from foldwise.estimators.labels import Distance, Seed, query_data, training_data
from foldwise.estimators.private import HasMethods, Interval, StrOptions

COIN_SIZE = 1e-6  # far below one vote, so the coin decides ties only
ClassWeight = str | dict[Hashable, float] | None


class Member(Protocol):
    """A classifier that separates one cluster from another."""

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self: ...

    def decision_function(self, X: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class PairEnsemble:
    """The members that separate two classes. A positive decision means `second`."""

    first: int
    second: int
    members: list[Member]
    first_centroids: np.ndarray
    second_centroids: np.ndarray

    def decisions(self, X: np.ndarray) -> np.ndarray:
        """Each member's decision values, as rows x members."""
        if isinstance(self.members[0], SVC) and self.members[0].kernel == "linear":
            # libsvm would sum over the support vectors.
            machines: list[SVC] = self.members
            slopes = np.array([machine.dual_coef_[0] @ machine.support_vectors_ for machine in machines])
            return X @ slopes.T + [machine.intercept_[0] for machine in machines]
        return np.column_stack([member.decision_function(X) for member in self.members])


def member_weights(scores: np.ndarray, weighting: str) -> np.ndarray:
    """Weights from scores (rows x members): the lower the score, the higher the weight."""
    if scores.shape[1] == 1:
        return np.ones_like(scores)
    if weighting == "minmax":
        scores = scores - scores.min(axis=1, keepdims=True)
        scale = scores.max(axis=1, keepdims=True)
    else:
        scale = scores.sum(axis=1, keepdims=True)
    return 1 - np.divide(scores, scale, out=np.zeros_like(scores), where=scale > 0)


def class_scores(margins: dict[tuple[int, int], np.ndarray], n_classes: int) -> np.ndarray:
    """One-against-one margins as a decision function: pairs won, plus a confidence below 1/3."""
    if n_classes == 2:
        return margins[0, 1]
    wins = np.zeros((len(margins[0, 1]), n_classes))
    confidence = np.zeros_like(wins)
    for (first, second), margin in margins.items():
        wins[:, second] += margin > 0
        wins[:, first] += margin <= 0
        confidence[:, second] += margin
        confidence[:, first] -= margin
    return wins + confidence / (3 * (np.abs(confidence) + 1))


class PairwiseClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose decision function comes from `class_scores`."""

    def _training_classes(self, X: ArrayLike, y: ArrayLike) -> list[np.ndarray]:
        X, codes = training_data(self, X, y)
        if len(self.classes_) < 2:
            raise ValueError(f"{type(self).__name__} needs two classes or more; the data has one class.")
        return [X[codes == code] for code in range(len(self.classes_))]

    def predict(self, X: ArrayLike) -> np.ndarray:
        scores = self.decision_function(X)
        codes = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return self.classes_[codes]


class _ClusterEnsemble(PairwiseClassifier):
    _parameter_constraints: dict[str, list[object]] = {
        "estimator": [HasMethods(["fit", "decision_function"]), None],
        "weighting": [StrOptions({"minmax", "share"})],
        "votes": [StrOptions({"margin", "sign"})],
        "metric": [str, callable],
        "centroid": [StrOptions({"mean", "median"})],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "random_state": ["random_state"],
    }

    def _cluster(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        by_class = self._training_classes(X, y)
        seeded = isinstance(self.random_state, Integral)
        self._seed = self.random_state if seeded else check_random_state(self.random_state).randint(2**31)
        if isinstance(self.class_weight, dict) and set(self.class_weight) - set(self.classes_):
            raise ValueError(f"class_weight names a class that is not among {self.classes_.tolist()}.")
        clusters = []
        for rows in by_class:
            labels = self._cluster(rows)
            clusters.append([rows[labels == label] for label in np.unique(labels)])
        self.centroids_ = [self._centroids(parts) for parts in clusters]
        self.n_clusters_ = np.array([len(parts) for parts in clusters])
        class_pairs = combinations(range(len(clusters)), 2)
        self.ensembles_ = [self._ensemble(clusters, first, second) for first, second in class_pairs]
        self._metric_options = self._fixed_metric_options(by_class)
        self.fit_summary_ = {
            f"n_clusters[{label}]": int(count)
            for label, count in zip(self.classes_, self.n_clusters_, strict=True)
        }
        return self

    def _centroids(self, clusters: list[np.ndarray]) -> np.ndarray:
        if self.centroid == "mean":
            return np.array([np.mean(rows, axis=0) for rows in clusters])
        return np.array([np.median(rows, axis=0) for rows in clusters])

    def _ensemble(self, clusters: list[list[np.ndarray]], first: int, second: int) -> PairEnsemble:
        pairs = product(clusters[first], clusters[second])
        members = [self._member(negatives, positives, first, second) for negatives, positives in pairs]
        return PairEnsemble(first, second, members, self.centroids_[first], self.centroids_[second])

    def _fixed_metric_options(self, by_class: list[np.ndarray]) -> dict[str, np.ndarray]:
        # SciPy would estimate these from the rows being predicted, making a row depend on its batch.
        if self.metric in ("seuclidean", "se", "s"):
            variance = np.vstack(by_class).var(axis=0, ddof=1)
            return {"V": np.where(variance > 0, variance, 1.0)}
        if self.metric in ("mahalanobis", "mahal", "mah"):
            return {"VI": np.linalg.pinv(np.atleast_2d(np.cov(np.vstack(by_class).T)))}
        return {}

    def _member(self, negatives: np.ndarray, positives: np.ndarray, first: int, second: int) -> Member:
        if self.estimator is None:
            member = SVC(kernel="linear", gamma=1.0, random_state=self._seed)  # "scale" is unused work
        else:
            member = clone(self.estimator)
            parameters = member.get_params()
            unseeded = [
                name for name in parameters if name.endswith("random_state") and parameters[name] is None
            ]
            member.set_params(**dict.fromkeys(unseeded, self._seed))
        sizes = np.array([len(negatives), len(positives)])
        rows = np.vstack([negatives, positives])
        side = np.repeat([0, 1], sizes)
        if self.class_weight is None:
            return member.fit(rows, side)
        if self.class_weight == "balanced":
            weights = sizes.sum() / (2 * sizes)
        else:
            weights = np.array([self.class_weight.get(self.classes_[code], 1.0) for code in (first, second)])
        return member.fit(rows, side, sample_weight=weights[side])

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The members' weighted mean decision; with more than two classes, one column per class."""
        X = query_data(self, X)
        margins = {}
        for ensemble in self.ensembles_:
            decisions = ensemble.decisions(X)
            margins[ensemble.first, ensemble.second] = self._combine(X, decisions, ensemble)
        return class_scores(margins, len(self.classes_))

    def _combine(self, X: np.ndarray, decisions: np.ndarray, ensemble: PairEnsemble) -> np.ndarray:
        metric = "cityblock" if self.metric == "manhattan" else self.metric
        to_first = cdist(X, ensemble.first_centroids, metric, **self._metric_options)
        to_second = cdist(X, ensemble.second_centroids, metric, **self._metric_options)
        distances = (to_first[:, :, None] + to_second[:, None, :]).reshape(len(X), -1)
        if not np.isfinite(distances).all():
            raise ValueError(f"The {self.metric} distance to a centroid is undefined for some row.")
        weights = member_weights(np.abs(decisions) + distances, self.weighting)
        votes = decisions if self.votes == "margin" else np.where(decisions > 0, 1.0, -1.0)
        return (weights * votes).sum(axis=1) / weights.sum(axis=1)


class CWSENCClassifier(_ClusterEnsemble):
    """Clustering and weighted scoring with an estimated number of clusters.

    Each class is clustered, a linear member is trained on each pair of clusters from different
    classes, and a member counts more the closer a row is to its boundary and its two centroids.
    The defaults are those of the authors' runs; `weighting="share", votes="sign",
    metric="manhattan"` is the algorithm as printed.

    Parameters
    ----------
    estimator : classifier with `decision_function`, default linear `SVC`
    weighting : "minmax" or "share"
        `1 - (s - min) / (max - min)` or `1 - s / sum(s)` over a row's member scores `s`.
    votes : "margin" or "sign"
        Weight the members' decision values, or their signs.
    metric : a SciPy distance, or "manhattan"
    centroid : "mean" or "median"
    min_samples : int
        A class of at most this many rows stays whole.
    max_clusters : int
        A larger class gets the number of clusters, from 2 to this, with the best silhouette.
    silhouette_samples : int
        The silhouette of a larger class is taken on a sample of this many rows.
    class_weight : None, "balanced" or dict
        "balanced" gives each member's two clusters the same total weight.
    random_state : int, RandomState or None

    References
    ----------
    J. Klikowski and R. Burduk, "Clustering and Weighted Scoring Algorithm Based on Estimating the
    Number of Clusters".

    Examples
    --------
    >>> CWSENCClassifier().fit([[0], [1], [8], [9]], ["a", "a", "b", "b"]).predict([[7]]).tolist()
    ['b']
    """

    _parameter_constraints = {
        **_ClusterEnsemble._parameter_constraints,
        "min_samples": [Interval(Integral, 0, None, closed="left")],
        "max_clusters": [Interval(Integral, 1, None, closed="left")],
        "silhouette_samples": [Interval(Integral, 10, None, closed="left")],
    }

    def __init__(
        self,
        estimator: Member | None = None,
        *,
        weighting: str = "minmax",
        votes: str = "margin",
        metric: Distance = "euclidean",
        centroid: str = "mean",
        min_samples: int = 25,
        max_clusters: int = 5,
        silhouette_samples: int = 2000,
        class_weight: ClassWeight = None,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.weighting = weighting
        self.votes = votes
        self.metric = metric
        self.centroid = centroid
        self.min_samples = min_samples
        self.max_clusters = max_clusters
        self.silhouette_samples = silhouette_samples
        self.class_weight = class_weight
        self.random_state = random_state

    def _cluster(self, rows: np.ndarray) -> np.ndarray:
        best = np.zeros(len(rows), dtype=int)
        best_silhouette = -np.inf
        if len(rows) <= self.min_samples:
            return best
        sample = np.sort(np.random.default_rng(self._seed).permutation(len(rows))[: self.silhouette_samples])
        distances = euclidean_distances(rows[sample] - rows.mean(axis=0))
        most = min(self.max_clusters, len(np.unique(rows, axis=0)), len(sample) - 1)
        for n_clusters in range(2, most + 1):
            labels = kmeans_labels(rows, n_clusters, self._seed)
            # A sample can miss a tiny cluster, and one cluster has no silhouette.
            if len(np.unique(labels[sample])) > 1:
                silhouette = mean_silhouette(distances, labels[sample])
                if silhouette > best_silhouette:
                    best, best_silhouette = labels, silhouette
        return best


class CWSClassifier(_ClusterEnsemble):
    """Clustering and weighted scoring with a fixed number of clusters per class.

    Parameters
    ----------
    n_clusters : int
        Clusters per class, capped at the class's distinct rows.
    combination : "geometric", "vote" or "support"
        Weighted scoring (CWS), majority voting (CMV) or the mean decision value (CSA). A tied vote
        is settled by a coin derived from the seed and the row's values.
    estimator, weighting, votes, metric, centroid, class_weight, random_state
        As in `CWSENCClassifier`.

    References
    ----------
    P. Ksieniewicz and R. Burduk, "Clustering and Weighted Scoring in Geometric Space Support Vector
    Machine Ensemble for Highly Imbalanced Data Classification", 2020.

    Examples
    --------
    >>> CWSClassifier(random_state=0).fit([[0], [1], [8], [9]], [0, 0, 1, 1]).predict([[2]]).tolist()
    [0]
    """

    _parameter_constraints = {
        **_ClusterEnsemble._parameter_constraints,
        "n_clusters": [Interval(Integral, 1, None, closed="left")],
        "combination": [StrOptions({"geometric", "vote", "support"})],
    }

    def __init__(
        self,
        n_clusters: int = 2,
        combination: str = "geometric",
        *,
        estimator: Member | None = None,
        weighting: str = "minmax",
        votes: str = "margin",
        metric: Distance = "manhattan",
        centroid: str = "median",
        class_weight: ClassWeight = None,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.combination = combination
        self.estimator = estimator
        self.weighting = weighting
        self.votes = votes
        self.metric = metric
        self.centroid = centroid
        self.class_weight = class_weight
        self.random_state = random_state

    def _cluster(self, rows: np.ndarray) -> np.ndarray:
        return kmeans_labels(rows, min(self.n_clusters, len(np.unique(rows, axis=0))), self._seed)

    def _combine(self, X: np.ndarray, decisions: np.ndarray, ensemble: PairEnsemble) -> np.ndarray:
        if self.combination == "geometric":
            return super()._combine(X, decisions, ensemble)
        if self.combination == "support":
            return decisions.mean(axis=1)
        balance = np.where(decisions > 0, 1.0, -1.0).mean(axis=1)
        tied = balance == 0
        balance[tied] = [COIN_SIZE * self._coin(row) for row in X[tied]]
        return balance

    def _coin(self, row: np.ndarray) -> int:
        values = (row + 0.0).astype("<f8").tobytes()  # adding zero turns -0.0 into 0.0
        first_byte = hashlib.sha256(b"%d:" % self._seed + values).digest()[0]
        return 1 if first_byte % 2 else -1
