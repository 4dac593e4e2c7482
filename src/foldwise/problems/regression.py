"""Predict each row's number."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.schema import Metric
from foldwise.data.audit import LEAST_ROWS, in_order_of, is_categorical
from foldwise.data.facts import TargetFacts
from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError, listing
from foldwise.problems.contract import Arrays, Predictions, Problem, Rows, Target, joined, one_per_row

LEAK_SHARE = 0.995  # of the variance of the target's ranks
MOST_SKEW = 2
FAR_OUT = 3  # interquartile ranges beyond a quartile, as Tukey has it
MOST_POINTS = 400


def _mean(values: np.ndarray, p: Predictions) -> float:
    return float(np.average(values, weights=p.weights))


def _errors(p: Predictions) -> np.ndarray:
    return np.abs(p.arrays["truth"] - p.predicted)


def _r2(p: Predictions) -> float:
    truth = p.arrays["truth"]
    return (
        1 - _mean(_errors(p) ** 2, p) / _mean((truth - _mean(truth, p)) ** 2, p)
        if np.ptp(truth)
        else math.nan
    )


def _median_error(p: Predictions) -> float:
    from sklearn.metrics import median_absolute_error

    return median_absolute_error(p.arrays["truth"], p.predicted, sample_weight=p.weights)


def _mape(p: Predictions) -> float:
    truth = p.arrays["truth"]
    return _mean(_errors(p) / np.abs(truth), p) if truth.all() else math.nan


def _smape(p: Predictions) -> float:
    sizes = (np.abs(p.arrays["truth"]) + np.abs(p.predicted)) / 2
    return _mean(_errors(p) / np.where(sizes > 0, sizes, 1), p)


METRICS: dict[str, Callable[[Predictions], float]] = {
    "rmse": lambda p: math.sqrt(_mean(_errors(p) ** 2, p)),
    "mse": lambda p: _mean(_errors(p) ** 2, p),
    "mae": lambda p: _mean(_errors(p), p),
    "median_ae": _median_error,
    "r2": _r2,
    "mape": _mape,
    "smape": _smape,
}


def _gives_target_away(column: pd.Series, ranks: np.ndarray) -> bool:
    """Whether rows that are neighbours by this column have nearly the same target."""
    order, equal = in_order_of(column)
    steps = np.diff(ranks[order]) ** 2 / 2
    if is_categorical(column):
        if equal.mean() < 0.5:
            return False
        steps = steps[equal]
    return bool(steps.mean() <= (1 - LEAK_SHARE) * ranks.var())


class Regression(Problem):
    name = "regression"
    stratified = False
    diagnostic_columns = {"residuals": ["true", "predicted"]}

    def finish_target(self, y: pd.Series, options: ReadOptions) -> pd.Series:
        if is_categorical(y):
            raise FoldwiseError(
                f"it holds labels such as {listing(y.cat.categories[:3])}, not numbers. "
                "Name another `target`, or set `problem: classification` in the study."
            )
        if options.merge:
            raise FoldwiseError("`merge` joins classes, and a regression has none.")
        if np.isinf(y).any():
            raise FoldwiseError("it holds infinite values. List `inf` and `-inf` in `missing`.")
        if y.nunique() < 2:
            raise FoldwiseError("it is constant, so there is nothing to predict. Is `target` right?")
        return y

    def audit_target(self, X: pd.DataFrame, y: pd.Series) -> TargetFacts:
        low, high = y.quantile([0.25, 0.75])
        reach = FAR_OUT * (high - low)
        outliers = int((~y.between(low - reach, high + reach)).sum()) if reach else 0
        skew, commonest = float(np.nan_to_num(y.skew())), y.value_counts(normalize=True)
        remarks = {
            f"the target is nearly constant: {commonest.iloc[0]:.0%} of it is {commonest.index[0]:g}": (
                commonest.iloc[0] >= 0.9
            ),
            "the target has only two values; for classes, set `problem: classification`": len(commonest) == 2,
            f"the target is skewed ({skew:.1f}), so a few rows decide squared errors": abs(skew) > MOST_SKEW,
            f"the target has {outliers:,} far outlier{'s' * (outliers != 1)}": outliers > 0,
        }
        ranks = y.rank().to_numpy()
        return TargetFacts(
            name=str(y.name),
            summary={
                "target mean": float(f"{y.mean():.4g}"),
                "target sd": float(f"{y.std():.4g}"),
                "skew": round(skew, 1),
                "outliers": outliers,
            },
            leaks=[name for name in X if len(X) >= LEAST_ROWS and _gives_target_away(X[name], ranks)],
            warnings=[remark for remark, holds in remarks.items() if holds],
        )

    def encode(self, y: pd.Series | None, positive: str | None, n_clusters: int | None) -> tuple[Any, Target]:
        if positive is not None:
            raise FoldwiseError("`positive` names a class, and a regression has none.")
        return np.asarray(y, dtype=float), Target()

    def truth(self, y: np.ndarray) -> np.ndarray:
        return y.astype("<f8")

    def respond(self, method: Any, X: Any, target: Target, n_rows: int) -> Arrays:
        predicted = one_per_row(method.predict(X), n_rows).astype("<f8")
        if not np.isfinite(predicted).all():
            raise FoldwiseError("predict gave NaN or an infinite value.")
        return {"predicted": predicted}

    def measure(self, names: list[str], predictions: Predictions) -> Iterator[Callable[[], float]]:
        return (partial(METRICS[name], predictions) for name in names)

    def metric_arguments(
        self, metric: Metric, takes: Iterable[str], p: Predictions
    ) -> tuple[Any, Any, dict[str, Any]]:
        return p.arrays["truth"].copy(), p.predicted.copy(), metric.params

    def blend(self, members: list[Predictions], weights: np.ndarray) -> Predictions:
        predicted = np.average([member.predicted for member in members], axis=0, weights=weights)
        return members[0].with_arrays({"predicted": predicted})

    def yardsticks(self, names: list[str], rows: Rows) -> dict[str, float]:
        assert rows.y is not None
        arrays = {"truth": rows.y, "predicted": np.full(len(rows), np.average(rows.y, weights=rows.weights))}
        trivial = Predictions(
            rows.target, arrays | ({} if rows.weights is None else {"weights": rows.weights})
        )
        return {name: METRICS[name](trivial) for name in names}

    def columns(self, predictions: Predictions) -> dict[str, np.ndarray]:
        return {"y_true": predictions.arrays["truth"], "y_pred": predictions.predicted}

    def diagnostics(self, folds: list[Predictions]) -> dict[str, list[tuple[Any, ...]]]:
        whole = joined(folds)
        drawn = np.random.default_rng(0).permutation(len(whole.predicted))[:MOST_POINTS]
        return {"residuals": list(zip(whole.arrays["truth"][drawn], whole.predicted[drawn], strict=True))}


PROBLEM = Regression()
