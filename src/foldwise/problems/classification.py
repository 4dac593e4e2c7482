"""Predict each row's class."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.schema import Metric
from foldwise.data.facts import TargetFacts
from foldwise.data.names import find
from foldwise.errors import FoldwiseError, listing
from foldwise.problems.classification_metrics import METRICS, Judged
from foldwise.problems.contract import Arrays, Partition, Predictions, Problem, Rows, Target, one_per_row
from foldwise.problems.labels import audit_labels, class_counts, finish_labels, regression_hint

MOST_THRESHOLDS = 200
_RESPONSES = {"decisions": "decision_function", "probabilities": "predict_proba"}


def positive_class(positive: str | None, counts: Mapping[str, int]) -> str | None:
    """The declared class; else the rarer of two (the later on a tie); else None."""
    if positive is not None:
        return find("positive class", positive, list(counts))
    return min(reversed(list(counts)), key=counts.__getitem__) if len(counts) == 2 else None


def _codes(labels: Any, classes: np.ndarray, n_rows: int) -> np.ndarray:
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    try:
        return np.array([code_of[label] for label in one_per_row(labels, n_rows).tolist()], dtype="<i2")
    except KeyError as stray:
        raise FoldwiseError(
            f"predict gave {stray}, which is not one of the classes {classes.tolist()}."
        ) from None


def _deciders(method: Any) -> Iterator[Any]:
    """A fitted method, and the estimators inside it whose decision values it hands on."""
    yield method
    own = getattr(method, "__dict__", {})
    if "final_estimator_" in own:
        inner = [own["final_estimator_"]]
    elif isinstance(own.get("steps"), list):
        inner = [own["steps"][-1][-1]]
    else:
        inner = [own.get("best_estimator_"), own.get("estimator_")]
        inner += own["estimators_"] if isinstance(own.get("estimators_"), list) else []
    for estimator in inner:
        if hasattr(estimator, "decision_function"):
            yield from _deciders(estimator)


@contextmanager
def _one_column_per_class(method: Any) -> Iterator[None]:
    """Three classes make three pairs, so the shape of one-against-one values would not give them away."""
    pairwise = [part for part in _deciders(method) if getattr(part, "decision_function_shape", "") == "ovo"]
    for part in pairwise:
        part.decision_function_shape = "ovr"
    try:
        yield
    finally:
        for part in pairwise:
            part.decision_function_shape = "ovo"


def _per_class(method: Any, response: str, X: Any, classes: np.ndarray, n_rows: int) -> np.ndarray | None:
    """A response as rows x classes, in our order of classes; None if it has no such form."""
    if not hasattr(method, response):
        return None
    if response == "predict_proba":
        values = np.asarray(method.predict_proba(X), dtype="<f8")
    else:
        with _one_column_per_class(method):
            values = np.asarray(method.decision_function(X), dtype="<f8")
        if values.shape in ((n_rows,), (n_rows, 1)):
            values = np.column_stack([-values, values])
    known = getattr(method, "classes_", classes)
    if values.shape != (n_rows, len(known)):
        return None
    aligned = np.full((n_rows, len(classes)), 0.0 if response == "predict_proba" else -np.inf)
    aligned[:, _codes(known, classes, len(known))] = values
    return aligned


def _sizes(rows: Rows) -> tuple[np.ndarray, list[str]]:
    assert rows.y is not None
    sizes = np.bincount(rows.y, minlength=len(rows.target.classes))
    return sizes, [
        f"the class {str(label)!r} has {size} row{'s' * (size != 1)}"
        for label, size in zip(rows.target.classes, sizes.tolist(), strict=True)
    ]


def _lean(predictions: Predictions) -> np.ndarray:
    """How much each row leans to the positive class: its probability, or else its decision value."""
    arrays = predictions.arrays
    return arrays["probabilities" if "probabilities" in arrays else "decisions"][
        :, predictions.target.positive
    ]


class Classification(Problem):
    name = "classification"
    stratified = True
    difficulties = ("rows", "imbalance ratio")
    diagnostic_columns = {"confusions": ["true", "predicted", "count"]}
    finish_target = staticmethod(finish_labels)
    audit_target = staticmethod(audit_labels)

    def encode(self, y: pd.Series | None, positive: str | None, n_clusters: int | None) -> tuple[Any, Target]:
        codes, classes = pd.factorize(y, sort=True)
        counts = class_counts(y)
        label = positive_class(positive, counts)
        return codes, Target(np.asarray(classes), None if label is None else list(counts).index(label))

    def check_size(self, rows: Rows, n_folds: int | None, described: str) -> None:
        sizes, named = _sizes(rows)
        if sizes.min() < 2 or sizes.max() < (n_folds or 0):
            hint = regression_hint(list(map(str, rows.target.classes)))
            raise FoldwiseError(
                f"{named[sizes.argmin()]}, too few for {described}.{hint or ' Use `merge` or fewer folds.'}"
            )

    def check_inner(self, rows: Rows, n_folds: int, described: str) -> None:
        sizes, named = _sizes(rows)
        if sizes.min() < 2:
            raise FoldwiseError(f"{named[sizes.argmin()]}, too few for {described}.")

    def check_partitions(self, rows: Rows, partitions: Iterable[Partition], described: str) -> list[str]:
        assert rows.y is not None
        sizes, named = _sizes(rows)
        untested = np.zeros(len(sizes), dtype=bool)
        for partition in partitions:
            trained, tested = (np.bincount(rows.y[part], minlength=len(sizes)) for part in partition)
            if not trained.all():
                hint = regression_hint(list(map(str, rows.target.classes)))
                raise FoldwiseError(
                    f"{named[trained.argmin()]}, and under {described} a training fold has none.{hint}"
                )
            untested |= tested == 0
        return [
            f"{named[code]}, so some test folds lack it; a metric that needs it is undefined there"
            for code in np.flatnonzero(untested)
        ]

    def respond(self, method: Any, X: Any, target: Target, n_rows: int) -> Arrays:
        return {"predicted": _codes(method.predict(X), target.classes, n_rows)}

    def respond_further(self, method: Any, X: Any, target: Target, n_rows: int) -> Arrays:
        found = {
            name: _per_class(method, asked, X, target.classes, n_rows) for name, asked in _RESPONSES.items()
        }
        return {name: values for name, values in found.items() if values is not None}

    def offered(
        self, method: Any, X: Any, target: Target, n_rows: int
    ) -> tuple[dict[str, Any] | None, Arrays]:
        if not hasattr(method, "predict_candidates"):
            return None, {}
        offer = method.predict_candidates(X)
        about = {key: offer[key] for key in ("parameter", "criterion")}
        about |= {
            key: [v.item() if isinstance(v, np.generic) else v for v in offer[key]]
            for key in ("values", "scores")
        }
        return about, {
            "candidates": np.array(
                [_codes(labels, target.classes, n_rows) for labels in offer["predictions"]]
            )
        }

    def from_table(self, table: pd.DataFrame, target: Target) -> dict[str, Any]:
        names = list(map(str, target.classes))
        said = table["prediction"].astype("category").cat
        labels = target.classes[[names.index(find("class", label, names)) for label in said.categories]]
        answers = {"predict": labels[said.codes], "classes_": target.classes}
        for prefix, response in (("probability", "predict_proba"), ("decision", "decision_function")):
            columns = [f"{prefix}[{name}]" for name in names]
            if given := [column for column in table if column.startswith(f"{prefix}[")]:
                if set(given) != set(columns):
                    raise FoldwiseError(f"it has the columns {listing(given)}, and needs {listing(columns)}.")
                answers[response] = table[columns].to_numpy(float)
        return answers

    def adapted(self, method: Any, target: Target) -> Any:
        # Not at the top: whatever only reads results is spared scikit-learn.
        from foldwise.problems.class_numbers import with_class_weights_by_label

        return with_class_weights_by_label(method, target.classes)

    def measure(self, names: list[str], predictions: Predictions) -> Iterator[Callable[[], float]]:
        judged = Judged(predictions)
        return (partial(METRICS[name], judged) for name in names)

    def metric_arguments(
        self, metric: Metric, takes: Iterable[str], p: Predictions
    ) -> tuple[Any, Any, dict[str, Any]]:
        """The file's labels. With two classes, the response is that of the class that the function judges."""
        classes, options = p.target.classes, dict(metric.params)
        binary = len(classes) == 2
        averaged_labels = metric.needs == "labels" and options.get("average", "binary") != "binary"
        if binary and "pos_label" in takes and not averaged_labels:
            names = list(map(str, classes))
            given = options.get("pos_label")
            position = p.target.positive if given is None else names.index(find("pos_label", given, names))
            options["pos_label"] = classes[position]
        if metric.needs == "labels":
            return classes[p.arrays["truth"]], classes[p.predicted], options
        response = Judged(p).response(metric.needs)
        if binary:
            response = response[:, classes.tolist().index(options.get("pos_label", classes[1]))]
        return classes[p.arrays["truth"]], response.copy(), options

    def is_undefined(self, error: Exception, predictions: Predictions) -> bool:
        return isinstance(error, ValueError) and not Judged(predictions).confusion.any(axis=1).all()

    def blend(self, members: list[Predictions], weights: np.ndarray) -> Predictions:
        """The mean of the probabilities; without them, of the decision values; without those, a vote."""
        first = members[0]
        kept = {name: values for name, values in first.arrays.items() if name not in _RESPONSES}
        name = next((n for n in ("probabilities", "decisions") if all(n in m.arrays for m in members)), None)
        votes = np.eye(len(first.target.classes))
        parts = [member.arrays[name] if name else votes[member.predicted] for member in members]
        mean: Any = sum(weight * part for weight, part in zip(weights / weights.sum(), parts, strict=True))
        predicted = first.predicted if len(members) == 1 else np.argmax(mean, axis=1).astype("<i2")
        return replace(first, arrays=kept | {"predicted": predicted} | ({name: mean} if name else {}))

    def thresholds(self, predictions: Predictions) -> np.ndarray:
        lean = _lean(predictions)
        levels = np.unique(lean)
        if len(levels) > MOST_THRESHOLDS:
            # Each class gets half of them, since a rare class's few rows matter as much as the rest.
            shares = np.linspace(0, 1, MOST_THRESHOLDS // 2)
            own = [lean[predictions.arrays["truth"] == code] for code in (0, 1)]
            chosen = np.concatenate([np.quantile(part, shares, method="lower") for part in own if len(part)])
            above = np.unique(np.searchsorted(levels, chosen).clip(1))
        else:
            above = np.arange(1, len(levels))
        return (levels[above - 1] + levels[above]) / 2 if len(above) else levels

    def cut(self, predictions: Predictions, threshold: float) -> Predictions:
        positive = predictions.target.positive
        assert positive is not None
        predicted = np.where(_lean(predictions) >= threshold, positive, 1 - positive)
        return predictions.with_arrays({"predicted": predicted.astype("<i2")})

    def audit_columns(self, target: TargetFacts | None, positive: int | None) -> dict[str, str]:
        assert target
        return {
            "positive class": "none (macro averages)" if positive is None else list(target.classes)[positive]
        }

    def columns(self, predictions: Predictions) -> dict[str, np.ndarray]:
        classes, arrays = predictions.target.classes, predictions.arrays
        found = {"y_true": classes[arrays["truth"]], "y_pred": classes[predictions.predicted]}
        for prefix, name in (("decision", "decisions"), ("probability", "probabilities")):
            if name in arrays:
                found |= {f"{prefix}[{label}]": arrays[name][:, j] for j, label in enumerate(classes)}
        return found

    def diagnostics(self, folds: list[Predictions]) -> dict[str, list[tuple[Any, ...]]]:
        names = list(map(str, folds[0].target.classes))
        counts = sum(
            Judged(replace(p, arrays={n: p.arrays[n] for n in ("truth", "predicted")})).confusion
            for p in folds
        )
        return {
            "confusions": [(names[i], names[j], count) for (i, j), count in np.ndenumerate(counts) if count]
        }


PROBLEM = Classification()
