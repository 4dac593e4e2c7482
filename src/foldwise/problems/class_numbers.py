"""For classifiers that cannot take a file's own labels: the boosters, and `class_weight` on `01`."""

import re
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from foldwise.data.names import find

_WEIGHTS = ("class_weight", "class_weights")
_WHOLE = re.compile(r"[-+]?\d[\d_]*")


def _offers(name: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, name))


class NumberedClasses(ClassifierMixin, BaseEstimator):
    """Gives `estimator` each label's position in `classes`, and answers in labels."""

    def __init__(self, estimator: Any, classes: np.ndarray) -> None:
        self.estimator, self.classes = estimator, classes

    def numbers(self, y: Any) -> np.ndarray:
        return np.searchsorted(self.classes, y)

    def fit(self, X: Any, y: Any, **options: Any) -> Self:
        self.estimator.fit(X, self.numbers(y), **options)
        self.classes_ = self.classes[np.asarray(self.estimator.classes_, dtype=int)]
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes[np.ravel(self.estimator.predict(X)).astype(int)]

    @_offers("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator.predict_proba(X)

    @_offers("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        return self.estimator.decision_function(X)


def _position(key: Any, names: list[str]) -> int:
    """YAML reads the key `01` as 1, and `True` as a truth value."""
    numbers = [int(name) if _WHOLE.fullmatch(name) else None for name in names]
    if type(key) is int and numbers.count(key) == 1:
        return numbers.index(key)
    return names.index(find("class in class_weight", key, names))


def with_class_weights_by_label(method: Any, classes: np.ndarray) -> Any:
    parameters = method.get_params() if hasattr(method, "get_params") else {}
    weights = {
        key: value for key, value in parameters.items() if key.rpartition("__")[2] in _WEIGHTS and value
    }
    names = list(map(str, classes))
    bases = [base.__module__ for part in (method, *parameters.values()) for base in type(part).__mro__]
    # scikit-learn's forests look weights up under int(label). CatBoost answers True for "True", and LightGBM
    # does not encode the labels of the rows that it stops early on.
    misread = classes.dtype == object and bool(weights) and any(map(_WHOLE.fullmatch, names))
    numbered = misread or any(module.startswith(("xgboost.", "lightgbm.", "catboost.")) for module in bases)
    keys = range(len(names)) if numbered else classes.tolist()
    by_label = {
        name: {keys[_position(key, names)]: weight for key, weight in given.items()}
        for name, given in weights.items()
        if isinstance(given, dict) and (numbered or classes.dtype == object)
    }
    if by_label:
        method.set_params(**by_label)
    return NumberedClasses(method, classes) if numbered else method
