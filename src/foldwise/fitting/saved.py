"""Parts of the models that `foldwise fit` saves. Saved models name these classes, so they stay here."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from foldwise.fitting.boosters import readable
from foldwise.problems import problem_named
from foldwise.problems.contract import Predictions, Query, Target


class _Ready(BaseEstimator):
    """It is made from parts that are fitted already."""

    def fit(self, X: Any, y: Any = None) -> Self:
        raise TypeError("This model is fitted by `foldwise fit`.")

    def __sklearn_is_fitted__(self) -> bool:
        return True


class Readable(_Ready):
    """Columns as the boosting libraries take them."""

    def __init__(self, libraries: set[str | None]) -> None:
        self.libraries = libraries

    def transform(self, X: Any) -> Any:
        return readable(X, self.libraries)


class Fitted(_Ready):
    """A plain class with `fit` and `predict`, as the last step of a scikit-learn pipeline."""

    def __init__(self, method: Any) -> None:
        self.method = method

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.method.predict(X))

    @available_if(lambda self: hasattr(self.method, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(self.method.predict_proba(X))


class Combined(_Ready):
    """An ensemble of pipelines, a pipeline with a chosen threshold, or both."""

    def __init__(
        self,
        models: list[Any],
        weights: list[float],
        blended: bool,
        threshold: float | None,
        problem: str,
        target: Target,
    ) -> None:
        self.models, self.weights, self.blended = models, weights, blended
        self.threshold, self.problem, self.target = threshold, problem, target

    def _answers(self, X: Any) -> Predictions:
        problem, members = problem_named(self.problem), []
        for model in self.models:
            query = Query(X, len(X), self.target)
            arrays = problem.response.predict(model, query) | problem.response.predict_further(model, query)
            members.append(Predictions(self.target, arrays))
        answers = members[0]
        if self.blended:
            assert problem.blend
            answers = problem.blend(members, np.array(self.weights))
        if self.threshold is not None:
            assert problem.thresholds
            answers = problem.thresholds.cut(answers, self.threshold)
        return answers

    def predict(self, X: Any) -> np.ndarray:
        predicted = self._answers(X).predicted
        return self.target.classes[predicted] if len(self.target.classes) else predicted

    @available_if(lambda self: all(hasattr(model, "predict_proba") for model in self.models))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._answers(X).arrays["probabilities"]
