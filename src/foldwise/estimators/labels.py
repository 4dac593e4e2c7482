"""The input checks and the types that every classifier here shares."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

Seed = int | np.random.RandomState | None
Distance = str | Callable[[np.ndarray, np.ndarray], float]  # as SciPy's `cdist` takes it


def training_data(classifier: BaseEstimator, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Validate, set `classes_`, and return float rows with each row's index into `classes_`."""
    rows, labels = validate_data(classifier, X, y, dtype=np.float64, order="C")
    check_classification_targets(labels)
    classifier.classes_, codes = np.unique(labels, return_inverse=True)
    return rows, codes


def query_data(classifier: BaseEstimator, X: ArrayLike) -> np.ndarray:
    """The rows to predict, as floats, once they are checked against those of the fit."""
    check_is_fitted(classifier)
    return validate_data(classifier, X, dtype=np.float64, order="C", reset=False)


def count_table(parts: np.ndarray, codes: np.ndarray, n_parts: int, n_classes: int) -> np.ndarray:
    """Rows of each class in each part, as parts x classes."""
    flat = np.bincount(parts.astype(np.int64) * n_classes + codes, minlength=n_parts * n_classes)
    return flat.reshape(n_parts, n_classes)
