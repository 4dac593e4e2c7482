"""For classifiers that cannot take a file's own labels: the boosters, and `class_weight` on `01`."""

import re
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from foldwise.data.names import find
from foldwise.protocols import Classifier, Matrix, Method

_WEIGHTS = ("class_weight", "class_weights")
_BOOSTER_MODULES = ("xgboost.", "lightgbm.", "catboost.")
_WHOLE = re.compile(r"[-+]?\d[\d_]*")


class NumberedClasses(ClassifierMixin, BaseEstimator):
    """Gives `estimator` each label's position in `classes`, and answers in labels."""

    def __init__(self, estimator: Classifier, classes: np.ndarray) -> None:
        self.estimator = estimator
        self.classes = classes

    def numbers(self, y: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.classes, y)

    def fit(self, X: Matrix, y: np.ndarray | None = None, **options: Any) -> Self:
        assert y is not None
        self.estimator.fit(X, self.numbers(y), **options)
        self.classes_ = self.classes[np.asarray(self.estimator.classes_, dtype=int)]
        return self

    def predict(self, X: Matrix) -> np.ndarray:
        return self.classes[np.ravel(self.estimator.predict(X)).astype(int)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Matrix) -> ArrayLike:
        return self.estimator.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Matrix) -> ArrayLike:
        return self.estimator.decision_function(X)


def _position(key: Any, names: list[str]) -> int:
    """The position of the class that a key of `class_weight` means. YAML reads `01` as 1."""
    numbers = [int(name) if _WHOLE.fullmatch(name) else None for name in names]
    if type(key) is int and numbers.count(key) == 1:
        return numbers.index(key)
    return names.index(find("class in class_weight", key, names))


def _is_from_booster(part: object) -> bool:
    return any(base.__module__.startswith(_BOOSTER_MODULES) for base in type(part).__mro__)


def with_class_weights_by_label(method: Method, classes: np.ndarray) -> Method:
    """The method with its class weights under the labels that it will see; wrapped if it needs numbers."""
    classifier = cast(Classifier, method)
    parameters = method.get_params() if hasattr(method, "get_params") else {}
    class_weights = {
        name: value for name, value in parameters.items() if name.rpartition("__")[2] in _WEIGHTS and value
    }
    names = [str(label) for label in classes]
    has_text_labels = classes.dtype == object
    # scikit-learn's forests look weights up under int(label).
    misreads_weights = has_text_labels and class_weights and any(_WHOLE.fullmatch(name) for name in names)
    # CatBoost answers True for "True", and LightGBM does not encode the labels that it stops early on.
    has_booster = any(_is_from_booster(part) for part in (method, *parameters.values()))
    needs_numbers = misreads_weights or has_booster
    if needs_numbers or has_text_labels:
        seen_labels = list(range(len(names))) if needs_numbers else classes.tolist()
        for name, weights in class_weights.items():
            if isinstance(weights, dict):
                by_label = {seen_labels[_position(key, names)]: weight for key, weight in weights.items()}
                classifier.set_params(**{name: by_label})
    return NumberedClasses(classifier, classes) if needs_numbers else method
