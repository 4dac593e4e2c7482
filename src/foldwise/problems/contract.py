"""What a kind of problem has to say, and the records that it speaks in."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.schema import TIMES, Metric
from foldwise.data.facts import TargetFacts
from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError

Arrays = dict[str, np.ndarray]
Partition = tuple[np.ndarray, np.ndarray]  # the numbers of the training rows and of the test rows
_PROBLEM_OF = {
    "classifier": "classification",
    "regressor": "regression",
    "clusterer": "clustering",
    "density_estimator": "clustering",
}


@dataclass(frozen=True)
class Target:
    """`positive` is a position in `classes`. A target of numbers has no classes."""

    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    positive: int | None = None
    n_clusters: int | None = None


@dataclass(frozen=True)
class Rows:
    """`y` holds numbers, or positions in the target's classes.

    `given_folds` is a predefined split's column.
    """

    X: pd.DataFrame
    y: np.ndarray | None
    target: Target
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    given_folds: pd.Series | None = None

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> "Rows":
        X = self.X.take(rows)
        X.index = pd.RangeIndex(len(rows))  # row numbers can give the target away in a sorted file
        y, weights, groups, times = (
            None if values is None else values[rows]
            for values in (self.y, self.weights, self.groups, self.times)
        )
        return Rows(X, y, self.target, weights, groups, times)

    @property
    def values(self) -> np.ndarray | None:
        """The target as the file has it."""
        return self.target.classes[self.y] if self.y is not None and len(self.target.classes) else self.y


@dataclass(frozen=True)
class Predictions:
    """`arrays` have one entry for each test row: `predicted`, and what else the problem keeps.

    `features` gives those rows' own columns, for a metric that asks.
    """

    target: Target
    arrays: Arrays
    fit_time: float = math.nan
    predict_time: float = math.nan
    features: Callable[[np.ndarray], np.ndarray] | None = None

    @property
    def predicted(self) -> np.ndarray:
        return self.arrays["predicted"]

    @property
    def weights(self) -> np.ndarray | None:
        return self.arrays.get("weights")

    def with_arrays(self, arrays: Arrays) -> "Predictions":
        return replace(self, arrays=self.arrays | arrays)


def joined(parts: list[Predictions]) -> Predictions:
    """Several folds as one."""
    shared = [name for name in parts[0].arrays if all(name in part.arrays for part in parts)]
    return replace(
        parts[0],
        arrays={name: np.concatenate([part.arrays[name] for part in parts]) for name in shared},
        fit_time=sum(part.fit_time for part in parts),
        predict_time=sum(part.predict_time for part in parts),
    )


def one_per_row(answer: Any, n_rows: int) -> np.ndarray:
    values = np.asarray(answer)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise FoldwiseError(f"predict gave the shape {values.shape} for {n_rows} rows.")
    return values.ravel()


@dataclass(frozen=True)
class Abilities:
    """What a method is and offers. `kind` is scikit-learn's word for it, if it declares one."""

    name: str
    kind: str | None
    offers: frozenset[str]


class Problem(ABC):
    name: str
    stratified: bool
    diagnostic_columns: dict[str, list[str]]
    # Whether predictions of different folds can be scored as one.
    poolable = True
    difficulties = ("rows", "features")  # properties of a dataset that may explain where a method wins

    @abstractmethod
    def finish_target(self, y: pd.Series, options: ReadOptions) -> pd.Series:
        """The target column, checked, from how it was read."""

    @abstractmethod
    def audit_target(self, X: pd.DataFrame, y: pd.Series) -> TargetFacts: ...

    @abstractmethod
    def encode(self, y: pd.Series | None, positive: str | None, n_clusters: int | None) -> tuple[Any, Target]:
        """The `y` of `Rows`, with its target."""

    @abstractmethod
    def respond(self, method: Any, X: Any, target: Target, n_rows: int) -> Arrays:
        """The fitted method's `predicted`, in the form that cells keep."""

    @abstractmethod
    def measure(self, names: list[str], predictions: Predictions) -> Iterator[Callable[[], float]]:
        """For each built-in metric, a function that gives it."""

    @abstractmethod
    def metric_arguments(
        self, metric: Metric, takes: Iterable[str], p: Predictions
    ) -> tuple[Any, Any, dict[str, Any]]:
        """What a user's metric is called with. `takes` are the names of its parameters."""

    @abstractmethod
    def columns(self, predictions: Predictions) -> dict[str, np.ndarray]:
        """`y_true`, `y_pred` and what follows them in a table of predictions."""

    @abstractmethod
    def diagnostics(self, folds: list[Predictions]) -> dict[str, list[tuple[Any, ...]]]:
        """Rows for the tables of `diagnostic_columns`, about one pipeline on one dataset."""

    def respond_further(self, method: Any, X: Any, target: Target, n_rows: int) -> Arrays:
        """Responses beyond `predicted`. They do not count towards the time to predict."""
        return {}

    def offered(
        self, method: Any, X: Any, target: Target, n_rows: int
    ) -> tuple[dict[str, Any] | None, Arrays]:
        """Predictions for each value of a parameter, from a method whose one fit serves them all."""
        return None, {}

    def truth(self, y: np.ndarray) -> np.ndarray:
        return y.astype("<i2")

    def from_table(self, table: pd.DataFrame, target: Target) -> dict[str, Any]:
        """What a command wrote, as text, in the form of an estimator's answers by the name of its method."""
        return {"predict": pd.to_numeric(table["prediction"]).to_numpy()}

    def adapted(self, method: Any, target: Target) -> Any:
        """The method, made to work with this target as it is."""
        return method

    def step_parameters(self, step: dict[str, Any], target: Target) -> dict[str, Any]:
        """A step with the values filled in that only the data can give."""
        return step

    def train(self, method: Any, X: Any, y: Any, options: dict[str, Any], in_sample: bool) -> Any:
        """Fit. Returns what is then asked for predictions."""
        method.fit(X, y, **options)
        return method

    def method_problems(self, method: Abilities, held_out: bool) -> Iterator[str]:
        meant_for = _PROBLEM_OF.get(method.kind or "")
        if method.kind and meant_for != self.name:
            remedy = f" Give it a study with `problem: {meant_for}`." if meant_for else ""
            yield f"{method.name} is not a {self.method_word}.{remedy}"
        elif lacking := self.required(method, held_out) - method.offers:
            yield f"{method.name} is not a {self.method_word} with {' and '.join(sorted(lacking))}."

    @property
    def method_word(self) -> str:
        return next(kind for kind, name in _PROBLEM_OF.items() if name == self.name)

    def required(self, method: Abilities, held_out: bool) -> set[str]:
        return {"fit", "predict"}

    def check_size(self, rows: Rows, n_folds: int | None, described: str) -> None:
        """Refuse rows that are too few to split. `n_folds` is None for a hold-out."""
        if len(rows) < (n_folds or 2):
            raise FoldwiseError(f"{len(rows)} rows are too few for {described}.")

    def check_inner(self, rows: Rows, n_folds: int, described: str) -> None:
        """Refuse training rows on whose inner folds no fair choice can be made."""
        return

    def check_partitions(self, rows: Rows, partitions: Iterable[Partition], described: str) -> list[str]:
        """Refuse folds that cannot be fitted, and return warnings about the others."""
        return []

    def is_undefined(self, error: Exception, predictions: Predictions) -> bool:
        """Whether a user's metric raised because it has no value on these rows."""
        return False

    def blend(self, members: list[Predictions], weights: np.ndarray) -> Predictions:
        raise FoldwiseError(f"{self.name} has no ensembles.")

    def thresholds(self, predictions: Predictions) -> np.ndarray:
        """The decision thresholds worth trying."""
        raise FoldwiseError(f"{self.name} has no decision threshold.")

    def cut(self, predictions: Predictions, threshold: float) -> Predictions:
        raise FoldwiseError(f"{self.name} has no decision threshold.")

    def protocol(self, metrics: dict[str, Metric]) -> Iterator[str]:
        """Sentences for a paper that hold for this problem alone."""
        yield from ()

    def audit_columns(self, target: TargetFacts | None, positive: int | None) -> dict[str, str]:
        """What the table of datasets says beside the target's name."""
        return {}

    def yardsticks(self, names: list[str], rows: Rows) -> dict[str, float]:
        """For metrics with units: what a trivial prediction scores on the dataset."""
        return {}

    def _call_own(self, metric: Metric, predictions: Predictions) -> float:
        function = resolve_name(str(metric.function))
        takes = inspect.signature(function).parameters
        first, second, options = self.metric_arguments(metric, takes, predictions)
        weighted = {} if predictions.weights is None else {"sample_weight": predictions.weights.copy()}
        return function(first, second, **weighted, **options)

    def scorers(self, metrics: dict[str, Metric], predictions: Predictions) -> dict[str, Callable[[], float]]:
        built_in = [name for name, metric in metrics.items() if not metric.function and name not in TIMES]
        measures = dict(zip(built_in, self.measure(built_in, predictions), strict=True))

        def scorer(name: str, metric: Metric) -> Callable[[], float]:
            def score() -> float:
                if metric.function:
                    value = float(self._call_own(metric, predictions))
                else:
                    value = float(getattr(predictions, name) if name in TIMES else measures[name]())
                if math.isinf(value):
                    raise ValueError("the value is infinite")
                return value

            return score

        return {name: scorer(name, metric) for name, metric in metrics.items()}

    def score(self, name: str, metric: Metric, predictions: Predictions) -> float:
        """NaN if the metric is undefined on these rows."""
        try:
            return self.scorers({name: metric}, predictions)[name]()
        except Exception as error:
            if metric.function and self.is_undefined(error, predictions):
                return math.nan
            raise
