"""What foldwise asks of a user's estimators. None of them has to inherit from anything.

Optional calls, such as `predict_proba`, are looked for with `hasattr`: scikit-learn hides those that an
estimator's parameters rule out, and `isinstance` on a protocol would not see that.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# Rows by columns. A user's step may also hand on a sparse matrix, or an object of its own.
Matrix: TypeAlias = pd.DataFrame | np.ndarray
# From the numbers of some rows to their standardised columns.
RowFeatures: TypeAlias = Callable[[np.ndarray], np.ndarray]


class Predictor(Protocol):
    """Whatever answers for new rows, once it is fitted."""

    def predict(self, X: Matrix, /) -> ArrayLike: ...


class Method(Predictor, Protocol):
    """The last step of a pipeline."""

    def fit(self, X: Matrix, y: np.ndarray | None = None, /, **options: Any) -> object: ...


class Classifier(Method, Protocol):
    """A method that predicts classes, with all the optional calls that one may have."""

    classes_: ArrayLike

    def predict_proba(self, X: Matrix, /) -> ArrayLike: ...

    def decision_function(self, X: Matrix, /) -> ArrayLike: ...

    def set_params(self, **parameters: Any) -> object: ...


class Transformer(Protocol):
    """A step that changes the columns of the training rows and of the test rows."""

    def fit(self, X: Matrix, y: np.ndarray | None, /) -> object: ...

    def transform(self, X: Matrix, /) -> Matrix: ...


class Sampler(Protocol):
    """A step that makes or drops training rows, and leaves the test rows alone."""

    def fit_resample(self, X: Matrix, y: np.ndarray | None, /) -> tuple[Matrix, np.ndarray]: ...


class Booster(Method, Protocol):
    """An estimator of XGBoost, LightGBM or CatBoost."""

    def get_params(self) -> dict[str, Any]: ...

    def set_params(self, **parameters: Any) -> object: ...


class SweepAnswer(TypedDict):
    """What `predict_candidates` returns: a training score and predictions for each value of a parameter."""

    parameter: str
    criterion: str
    values: list[Any]
    scores: list[float]
    predictions: list[ArrayLike]
