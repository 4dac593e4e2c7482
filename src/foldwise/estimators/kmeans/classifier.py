"""K-means as a classifier."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state

from foldwise.estimators.kmeans.sweep import Clustering, nearest_centre, sweep
from foldwise.estimators.labels import Seed, query_data, training_data
from foldwise.estimators.private import Interval, StrOptions


class KMeansClassifier(ClassifierMixin, BaseEstimator):
    """Cluster with k-means, label each cluster with its majority class, predict by the nearest centre.

    Of `n_init` k-means++ starts, each run to convergence, the one with the best adjusted Rand index
    (ARI) against the training labels is kept.

    Parameters
    ----------
    n_clusters : "auto", "classes" or int
        "auto" tries every K up to `max_clusters` and keeps the smallest with the best training ARI.
        "classes" is the number of classes. K is capped at the number of distinct rows.
    max_clusters : int
    n_init : int
    random_state : int, RandomState or None

    Attributes
    ----------
    n_clusters_, train_ari_, cluster_centers_, labels_
        The clustering that was kept.
    clusterings_ : list
        The best start for each K that was tried.

    References
    ----------
    O. Alaoui Ismaili, V. Lemaire and A. Cornuéjols, "Supervised pre-processings are useful for
    supervised clustering".

    Examples
    --------
    >>> KMeansClassifier(random_state=0).fit([[0], [1], [8], [9]], list("aabb")).n_clusters_
    2
    """

    _parameter_constraints = {
        "n_clusters": [StrOptions({"auto", "classes"}), Interval(Integral, 1, None, closed="left")],
        "max_clusters": [Interval(Integral, 1, None, closed="left")],
        "n_init": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_clusters: int | str = "auto",
        max_clusters: int = 64,
        n_init: int = 100,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.n_init = n_init
        self.random_state = random_state

    def _most_clusters(self) -> int:
        if self.n_clusters == "auto":
            return self.max_clusters
        if self.n_clusters == "classes":
            return len(self.classes_)
        return int(self.n_clusters)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        X, codes = training_data(self, X, y)
        most = self._most_clusters()
        # Drawn K by K, so one K gets the same starts alone as in a sweep.
        draws = check_random_state(self.random_state).random_sample((min(most, len(X)), self.n_init))
        self.clusterings_ = sweep(X, codes, draws, least_k=1 if self.n_clusters == "auto" else len(draws))
        self._kept = max(self.clusterings_, key=lambda clustering: round(clustering.ari, 10))
        self.cluster_centers_ = self._kept.centres
        self.n_clusters_ = len(self.cluster_centers_)
        self.train_ari_ = self._kept.ari
        self.labels_ = nearest_centre(X, self.cluster_centers_)
        self.fit_summary_ = {"n_clusters": self.n_clusters_, "train_ari": self.train_ari_}
        return self

    def _predict_with(self, clustering: Clustering, X: np.ndarray) -> np.ndarray:
        majorities = self.classes_[clustering.class_counts.argmax(axis=1)]
        return majorities[nearest_centre(X, clustering.centres)]

    def predict(self, X: ArrayLike) -> np.ndarray:
        X = query_data(self, X)
        return self._predict_with(self._kept, X)

    def predict_candidates(self, X: ArrayLike) -> dict[str, object]:
        """Every K that was tried, with its training ARI and its predictions for `X`."""
        X = query_data(self, X)
        return {
            "parameter": "n_clusters",
            "values": [clustering.k for clustering in self.clusterings_],
            "criterion": "train_ari",
            "scores": [clustering.ari for clustering in self.clusterings_],
            "predictions": [self._predict_with(clustering, X) for clustering in self.clusterings_],
        }
