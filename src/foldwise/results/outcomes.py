"""What each fold of one pipeline on one dataset came to."""

import math
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foldwise.datasets.names import positive_class
from foldwise.datasets.prepared import load_audit
from foldwise.datasets.read import label_values
from foldwise.results.metrics import Predictions, score
from foldwise.results.store import Cell, read_cell
from foldwise.study.model import Group
from foldwise.study.schema import Metric


@dataclass(frozen=True)
class Outcome:
    """A failed cell has `about["failure"]`, and no rows or predictions."""

    repeat: int
    fold: int
    about: dict[str, Any]
    rows: np.ndarray | None = None
    predictions: Predictions | None = None
    fitted: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Score:
    value: float
    status: str
    error: str = ""


def _nearest_candidate(values: list[Any], wanted: Any) -> int:
    # A fold may offer fewer values than others: K is capped at its distinct rows.
    if wanted in values:
        return values.index(wanted)
    return min(range(len(values)), key=lambda position: abs(values[position] - wanted))


def _value_for_all_folds(select: str, cells: list[Cell], n_classes: int) -> Any:
    offers = [cell.about["candidates"] for cell in cells if "candidates" in cell.about]
    if select == "classes" or not offers:
        return n_classes

    def mean_score(value: Any) -> float:
        return round(
            sum(o["scores"][_nearest_candidate(o["values"], value)] for o in offers) / len(offers), 10
        )

    return max(max((offer["values"] for offer in offers), key=len), key=mean_score)


def outcomes(group: Group) -> list[Outcome]:
    dataset, select = group.sample.dataset, group.pipeline.select
    counts = load_audit(dataset)["classes"]
    positive = positive_class(dataset.positive, counts)
    classes = label_values(list(counts))
    positive_code = None if positive is None else list(counts).index(positive)
    cells = {fold: read_cell(group.cell_path(*fold)) for fold in group.folds()}
    wanted = None if select == "fold" else _value_for_all_folds(select, list(cells.values()), len(classes))
    found = []
    for (repeat, fold), cell in cells.items():
        about, arrays = cell.about, cell.arrays()
        if "failure" in about:
            found.append(Outcome(repeat, fold, about))
            continue
        fitted = about["fitted"]
        predictions = Predictions(
            classes,
            positive_code,
            arrays["truth"],
            arrays["predicted"],
            arrays.get("decisions"),
            arrays.get("probabilities"),
            about["fit_time"],
            about["predict_time"],
        )
        if select != "fold":
            offer = about["candidates"]
            chosen = _nearest_candidate(offer["values"], wanted)
            fitted = {
                **about["tuned"],
                offer["parameter"]: offer["values"][chosen],
                offer["criterion"]: offer["scores"][chosen],
            }
            predictions = replace(
                predictions, predicted=arrays["candidates"][chosen], decisions=None, probabilities=None
            )
        else:
            fitted = {**fitted, **about["tuned"]}
        found.append(Outcome(repeat, fold, about, arrays["rows"], predictions, fitted))
    return found


def scores(predictions: Predictions | None, metrics: dict[str, Metric]) -> dict[str, Score]:
    if predictions is None:
        return dict.fromkeys(metrics, Score(math.nan, "failed"))
    found = {}
    with warnings.catch_warnings(action="ignore"):
        for name, metric in metrics.items():
            try:
                value = score(name, metric, predictions)
                found[name] = Score(value, "undefined" if math.isnan(value) else "ok")
            except Exception as error:  # a user's function may raise anything
                lacks_class = (
                    metric.function
                    and isinstance(error, ValueError)
                    and not predictions.confusion.any(axis=1).all()
                )
                found[name] = (
                    Score(math.nan, "undefined")
                    if lacks_class
                    else Score(math.nan, "failed", f"{type(error).__name__}: {error}")
                )
    return found


def pooled(folds: list[Outcome]) -> Predictions | None:
    """The out-of-fold predictions of one repeat as a whole; None if a fold failed."""
    parts = [outcome.predictions for outcome in folds if outcome.predictions]
    if len(parts) < len(folds):
        return None
    joined: dict[str, Any] = {}
    for name in ("truth", "predicted", "decisions", "probabilities"):
        arrays = [getattr(part, name) for part in parts]
        joined[name] = None if any(array is None for array in arrays) else np.concatenate(arrays)
    for name in ("fit_time", "predict_time"):
        joined[name] = sum(getattr(part, name) for part in parts)
    return replace(parts[0], **joined)
