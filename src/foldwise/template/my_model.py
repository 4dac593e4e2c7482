"""An example estimator. Edit it, and only its own cells are refitted."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin


class ShrunkenCentroids(ClassifierMixin, BaseEstimator):
    """Predicts the class with the nearest centroid, after pulling each towards the overall mean."""

    def __init__(self, shrinkage: float = 0.0) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X = np.asarray(X, dtype=float)
        y = np.asarray(y)
        self.classes_ = np.unique(y)
        overall_mean = X.mean(axis=0)
        class_means = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        offsets = class_means - overall_mean
        offsets = np.sign(offsets) * np.maximum(np.abs(offsets) - self.shrinkage, 0)
        self.centroids_ = overall_mean + offsets
        # Optional: whatever is in this dictionary reaches fitted.csv and MLflow.
        self.fit_summary_ = {"columns_used": int(offsets.any(axis=0).sum())}
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        X = np.asarray(X, dtype=float)
        differences = X[:, np.newaxis] - self.centroids_  # rows by classes by columns
        squared_distances = (differences**2).sum(axis=2)
        return softmax(-squared_distances / 2, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
