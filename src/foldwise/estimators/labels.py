"""Input checks that every classifier here shares."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


def training_data(classifier: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Validate, set `classes_`, and return float rows with each row's index into `classes_`."""
    X, y = validate_data(classifier, X, y, dtype=np.float64, order="C")
    check_classification_targets(y)
    classifier.classes_, codes = np.unique(y, return_inverse=True)
    return X, codes


def query_data(classifier: Any, X: Any) -> np.ndarray:
    check_is_fitted(classifier)
    return validate_data(classifier, X, dtype=np.float64, order="C", reset=False)


def count_table(parts: np.ndarray, codes: np.ndarray, n_parts: int, n_classes: int) -> np.ndarray:
    """Rows of each class in each part, as parts x classes."""
    flat = np.bincount(parts.astype(np.int64) * n_classes + codes, minlength=n_parts * n_classes)
    return flat.reshape(n_parts, n_classes)
