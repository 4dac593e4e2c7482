"""An example estimator. Edit it, and only its own cells are refitted."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin


class ShrunkenCentroids(ClassifierMixin, BaseEstimator):
    """Predicts the class with the nearest centroid, after pulling each towards the overall mean."""

    def __init__(self, shrinkage: float = 0.0) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: Any) -> Self:
        X, y = np.asarray(X, dtype=float), np.asarray(y)
        self.classes_ = np.unique(y)
        offsets = np.array([X[y == label].mean(axis=0) for label in self.classes_]) - X.mean(axis=0)
        offsets = np.sign(offsets) * np.maximum(np.abs(offsets) - self.shrinkage, 0)
        self.centroids_ = X.mean(axis=0) + offsets
        # Optional: whatever is in this dictionary reaches fitted.csv and MLflow.
        self.fit_summary_ = {"columns_used": int(offsets.any(axis=0).sum())}
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        distances = ((np.asarray(X, dtype=float)[:, None] - self.centroids_) ** 2).sum(axis=2)
        return softmax(-distances / 2, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
