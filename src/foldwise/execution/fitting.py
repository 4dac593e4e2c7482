"""Fit a pipeline's steps on training rows, tuning inside them, and ask them about other rows."""

import math
import time
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid, ParameterSampler

from foldwise.datasets.splits import fold_numbers
from foldwise.errors import FoldwiseError
from foldwise.execution.build import build_steps
from foldwise.results.metrics import Predictions, score
from foldwise.study.model import Pipeline, Tuning
from foldwise.study.pipelines import shown


@dataclass(frozen=True)
class Labelled:
    """Rows with their classes, as indices into `classes`."""

    X: pd.DataFrame
    codes: np.ndarray
    groups: np.ndarray | None
    classes: np.ndarray
    positive: int | None

    def take(self, rows: np.ndarray) -> "Labelled":
        groups = None if self.groups is None else self.groups[rows]
        X = self.X.take(rows)
        X.index = pd.RangeIndex(len(rows))  # row numbers can give the class away in a sorted file
        return Labelled(X, self.codes[rows], groups, self.classes, self.positive)


def is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def fit_steps(steps: list[Any], train: Labelled) -> None:
    X, y = train.X, train.classes[train.codes]
    for step in steps[:-1]:
        if is_sampler(step):
            X, y = step.fit_resample(X, y)
        elif hasattr(step, "fit_transform"):
            X = step.fit_transform(X, y)
        else:
            step.fit(X, y)
            X = step.transform(X)
    steps[-1].fit(X, y)


def transformed(steps: list[Any], X: Any) -> Any:
    """What the method sees. Samplers act on training rows only."""
    for step in steps[:-1]:
        X = X if is_sampler(step) else step.transform(X)
    return X


def label_codes(labels: Any, classes: np.ndarray, n_rows: int) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise FoldwiseError(f"predict gave the shape {labels.shape} for {n_rows} rows.")
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    try:
        return np.array([code_of[label] for label in labels.ravel().tolist()], dtype="<i2")
    except KeyError as stray:
        raise FoldwiseError(
            f"predict gave {stray}, which is not one of the classes {classes.tolist()}."
        ) from None


def _per_class(method: Any, response: str, X: Any, test: Labelled) -> np.ndarray | None:
    """A response as rows x classes, in our order of classes; None if it has no such form."""
    one_against_one = (
        response == "decision_function" and getattr(method, "decision_function_shape", "") == "ovo"
    )
    if not hasattr(method, response) or (one_against_one and len(test.classes) > 2):
        return None
    values = np.asarray(getattr(method, response)(X), dtype="<f8")
    if response == "decision_function" and values.shape in ((len(test.codes),), (len(test.codes), 1)):
        values = np.column_stack([-values, values])
    known = getattr(method, "classes_", test.classes)
    if values.shape != (len(test.codes), len(known)):
        return None
    aligned = np.full((len(values), len(test.classes)), 0.0 if response == "predict_proba" else -np.inf)
    aligned[:, label_codes(known, test.classes, len(known))] = values
    return aligned


def predict(steps: list[Any], test: Labelled, with_scores: bool = True) -> tuple[Predictions, Any]:
    """The predictions, and the transformed rows behind them."""
    method, started = steps[-1], time.perf_counter()
    X = transformed(steps, test.X)
    labels = method.predict(X)
    elapsed = time.perf_counter() - started
    decisions, probabilities = (
        _per_class(method, response, X, test) if with_scores else None
        for response in ("decision_function", "predict_proba")
    )
    predicted = label_codes(labels, test.classes, len(test.codes))
    return Predictions(
        test.classes, test.positive, test.codes, predicted, decisions, probabilities, predict_time=elapsed
    ), X


def candidates(tune: Tuning, seed: int) -> list[dict[str, Any]]:
    grid = ParameterGrid(tune.space)
    return list(
        grid
        if (tune.n_iter or len(grid)) >= len(grid)
        else ParameterSampler(tune.space, tune.n_iter, random_state=seed)
    )


def _search(pipeline: Pipeline, tune: Tuning, train: Labelled) -> tuple[dict[str, Any], float]:
    """The first candidate with the best mean over the inner folds on which the metric is defined."""
    repeats = islice(fold_numbers(train.codes, train.groups, tune.cv, pipeline.seed), tune.cv.repeats)
    tested = [fold_of == fold for fold_of in repeats for fold in np.unique(fold_of[fold_of >= 0])]
    options = candidates(tune, pipeline.seed)
    found = np.empty((len(options), len(tested)))
    for i, values in enumerate(options):
        for j, in_test in enumerate(tested):
            steps = build_steps(pipeline, values)
            try:
                fit_steps(steps, train.take(np.flatnonzero(~in_test)))
                predictions, _ = predict(
                    steps, train.take(np.flatnonzero(in_test)), tune.metric.needs != "labels"
                )
                found[i, j] = score(tune.metric_name, tune.metric, predictions)
            except Exception as error:
                error.add_note(f"while tuning, with {shown(values)}")
                raise
    defined = ~np.isnan(found).all(axis=0)
    means = found[:, defined].mean(axis=1) if defined.any() else np.full(len(options), math.nan)
    if np.isnan(means).all():
        raise FoldwiseError(f"{tune.metric_name} is undefined on the inner folds, so tuning cannot choose.")
    best = np.nanargmax((means if tune.metric.direction == "higher" else -means).round(10))
    return options[best], float(means[best])


def fit_pipeline(
    pipeline: Pipeline, train: Labelled, fixed: dict[str, Any] | None = None
) -> tuple[list[Any], dict[str, Any]]:
    """The fitted steps, and what tuning chose."""
    values: dict[str, Any] = {}
    tuned = {}
    if pipeline.tune:
        values, inner_score = _search(pipeline, pipeline.tune, train)
        tuned = {
            key: value if isinstance(value, str | int | float) else shown(value)
            for key, value in values.items()
        }
        tuned["tuning_score"] = inner_score
    steps = build_steps(pipeline, values | (fixed or {}))
    fit_steps(steps, train)
    return steps, tuned
