"""What a classifier is asked, and what is made of its answers: ensembles, thresholds and sweeps.

Labels are kept as positions in the target's classes. Decision values and probabilities are kept as rows by
classes, in that same order.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foldwise.data.names import find
from foldwise.errors import FoldwiseError, listing
from foldwise.problems.contract import Arrays, Predictions, Query, Target, one_per_row
from foldwise.problems.parts import Response
from foldwise.protocols import Predictor, SweepAnswer

MOST_THRESHOLDS = 200
_PER_CLASS = ("probabilities", "decisions")  # an ensemble averages the first that all its members have


def _positions(labels: ArrayLike, classes: np.ndarray, n_rows: int) -> np.ndarray:
    position_of = {label: position for position, label in enumerate(classes.tolist())}
    try:
        return np.array([position_of[label] for label in one_per_row(labels, n_rows).tolist()], dtype="<i2")
    except KeyError as stray:
        raise FoldwiseError(
            f"predict gave {stray}, which is not one of the classes {classes.tolist()}."
        ) from None


def _deciders(method: object) -> Iterator[object]:
    """A fitted method, and the estimators inside it whose decision values it hands on."""
    yield method
    attributes = getattr(method, "__dict__", {})
    if "final_estimator_" in attributes:
        inner = [attributes["final_estimator_"]]
    elif isinstance(attributes.get("steps"), list):
        last_step = attributes["steps"][-1]
        inner = [last_step[-1]]  # after its name
    else:
        inner = [attributes.get("best_estimator_"), attributes.get("estimator_")]
        if isinstance(attributes.get("estimators_"), list):
            inner += attributes["estimators_"]
    for estimator in inner:
        if hasattr(estimator, "decision_function"):
            yield from _deciders(estimator)


@contextmanager
def _one_column_per_class(method: Predictor) -> Iterator[None]:
    """Turn one-against-one decisions off. Three classes make three pairs, so no shape gives them away."""
    pairwise = [
        part
        for part in _deciders(method)
        if hasattr(part, "decision_function_shape") and part.decision_function_shape == "ovo"
    ]
    for part in pairwise:
        part.decision_function_shape = "ovr"
    try:
        yield
    finally:
        for part in pairwise:
            part.decision_function_shape = "ovo"


def _in_our_order(values: np.ndarray, method: Predictor, query: Query, unseen: float) -> np.ndarray | None:
    """A column for each of the target's classes, filled with `unseen` where the method knows no such class.

    None if `values` do not have a column for each of the method's classes.
    """
    classes = query.target.classes
    its_classes = getattr(method, "classes_", classes)
    if values.shape != (query.n_rows, len(its_classes)):
        return None
    aligned = np.full((query.n_rows, len(classes)), unseen)
    aligned[:, _positions(its_classes, classes, len(its_classes))] = values
    return aligned


def _decisions(method: Predictor, query: Query) -> np.ndarray | None:
    if not hasattr(method, "decision_function"):
        return None
    with _one_column_per_class(method):
        values = np.asarray(method.decision_function(query.X), dtype="<f8")
    if values.shape in ((query.n_rows,), (query.n_rows, 1)):
        values = np.column_stack([-values, values])
    return _in_our_order(values, method, query, unseen=-np.inf)


def _probabilities(method: Predictor, query: Query) -> np.ndarray | None:
    if not hasattr(method, "predict_proba"):
        return None
    values = np.asarray(method.predict_proba(query.X), dtype="<f8")
    return _in_our_order(values, method, query, unseen=0.0)


class ClassResponse(Response):
    """Each row's class, with decision values and probabilities where the method has them."""

    def predict(self, method: Predictor, query: Query) -> Arrays:
        return {"predicted": _positions(method.predict(query.X), query.target.classes, query.n_rows)}

    def predict_further(self, method: Predictor, query: Query) -> Arrays:
        answers = {"decisions": _decisions(method, query), "probabilities": _probabilities(method, query)}
        return {name: values for name, values in answers.items() if values is not None}

    def columns(self, predictions: Predictions) -> Arrays:
        classes = predictions.target.classes
        columns = {"y_true": classes[predictions.truth], "y_pred": classes[predictions.predicted]}
        for prefix, name in (("decision", "decisions"), ("probability", "probabilities")):
            if name in predictions.arrays:
                for position, label in enumerate(classes):
                    columns[f"{prefix}[{label}]"] = predictions.arrays[name][:, position]
        return columns

    def from_table(self, table: pd.DataFrame, target: Target) -> Arrays:
        names = target.class_names
        written = table["prediction"].astype("category").cat
        positions = [names.index(find("class", label, names)) for label in written.categories]
        answers = {"predict": target.classes[positions][written.codes], "classes_": target.classes}
        for prefix, call in (("probability", "predict_proba"), ("decision", "decision_function")):
            present = [column for column in table if column.startswith(f"{prefix}[")]
            if not present:
                continue
            needed = [f"{prefix}[{name}]" for name in names]
            if set(present) != set(needed):
                raise FoldwiseError(f"it has the columns {listing(present)}, and needs {listing(needed)}.")
            answers[call] = table[needed].to_numpy(float)
        return answers


def encode_sweep(sweep: SweepAnswer, query: Query) -> np.ndarray:
    """The predicted classes under each value of the swept parameter, as values by rows."""
    classes = query.target.classes
    return np.array([_positions(labels, classes, query.n_rows) for labels in sweep["predictions"]])


def _numbers(predictions: Predictions, name: str) -> np.ndarray:
    """The probabilities or decisions, from which labels are to be made. NaN would pass for a class."""
    values = predictions.arrays[name]
    if np.isnan(values).any():
        raise FoldwiseError(f"the method's {name} hold NaN.")
    return values


def blend_classes(members: list[Predictions], weights: np.ndarray) -> Predictions:
    """The mean of the probabilities; without them, of the decision values; without those, a vote."""
    first = members[0]
    shared = [name for name in _PER_CLASS if all(name in member.arrays for member in members)]
    if shared:
        opinions = [_numbers(member, shared[0]) for member in members]
    else:
        votes = np.eye(len(first.target.classes))
        opinions = [votes[member.predicted] for member in members]
    mean = np.zeros(opinions[0].shape)
    for share, opinion in zip(weights / weights.sum(), opinions, strict=True):
        mean += share * opinion
    arrays = {name: values for name, values in first.arrays.items() if name not in _PER_CLASS}
    if len(members) > 1:
        arrays["predicted"] = np.argmax(mean, axis=1).astype("<i2")
    if shared:
        arrays[shared[0]] = mean
    return replace(first, arrays=arrays)


def _leanings(predictions: Predictions) -> np.ndarray:
    """How much each row leans to the positive class: its probability, or else its decision value."""
    for name in _PER_CLASS:
        if name in predictions.arrays:
            return _numbers(predictions, name)[:, predictions.target.positive]
    raise FoldwiseError(
        "`threshold` needs probabilities or decision values, and the method gave only labels."
    )


def candidate_thresholds(predictions: Predictions) -> np.ndarray:
    """The midpoints between the rows' leanings, or a selection of them if there are many."""
    leanings = _leanings(predictions)
    distinct = np.unique(leanings)
    if len(distinct) < 2:
        return distinct
    above = np.arange(1, len(distinct))
    if len(distinct) > MOST_THRESHOLDS:
        # Each class gets half of them, since a rare class's few rows matter as much as the rest.
        shares = np.linspace(0, 1, MOST_THRESHOLDS // 2)
        by_class = [leanings[predictions.truth == code] for code in (0, 1)]
        quantiles = [np.quantile(values, shares, method="lower") for values in by_class if len(values)]
        above = np.unique(np.searchsorted(distinct, np.concatenate(quantiles)).clip(1))
    return (distinct[above - 1] + distinct[above]) / 2


def cut_at(predictions: Predictions, threshold: float) -> Predictions:
    """The predictions, with the positive class for each row that leans to it by at least `threshold`."""
    positive = predictions.target.positive
    assert positive is not None
    predicted = np.where(_leanings(predictions) >= threshold, positive, 1 - positive)
    return predictions.with_arrays({"predicted": predicted.astype("<i2")})
