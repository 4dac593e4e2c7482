"""Means of several series with confidence intervals, in the form that curves are drawn from.

The tables that come in have a column for each point, named by its series and its x.
Those that go out have a row for each point, with the columns panel, series, x, value, low and high.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foldwise.reports.content.evidence import Evidence
from foldwise.reports.formats.text import interval_name
from foldwise.stats import estimates

Bounds = tuple[float, float]
UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True)
class Curves:
    """The points of one panel. `explanation` is for the caption: what the means and the bands are."""

    points: pd.DataFrame
    explanation: str


def _points(
    panel: str, columns: pd.Index, means: np.ndarray, low: np.ndarray, high: np.ndarray
) -> pd.DataFrame:
    series = [name for name, _ in columns]
    x_values = pd.Series([x for _, x in columns], dtype=object)
    points = pd.DataFrame(
        {"panel": panel, "series": series, "x": x_values, "value": means, "low": low, "high": high}
    )
    return points.dropna(subset="value")


def around(
    evidence: Evidence, dataset: str, means: np.ndarray, folds: pd.DataFrame, bounds: Bounds
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of corrected intervals around one dataset's `means`, from the spread of its folds."""
    if evidence.compare.pooled:  # the folds' spread is not that of a pooled score
        return np.full(len(means), np.nan), np.full(len(means), np.nan)
    own_folds = folds[folds.index.get_level_values("dataset") == dataset]
    estimated = estimates.over_folds(own_folds.to_numpy(dtype=float), evidence.folding(dataset))
    low, high = np.clip(replace(estimated, mean=means).ends(evidence.compare.alpha), *bounds)
    return low, high


def within_dataset(
    evidence: Evidence, dataset: str, means: pd.DataFrame, folds: pd.DataFrame, bounds: Bounds
) -> pd.DataFrame:
    """One dataset's points, with corrected intervals over its folds."""
    centre = means.loc[dataset].to_numpy(dtype=float)
    low, high = around(evidence, dataset, centre, folds, bounds)
    return _points(evidence.shown(dataset), means.columns, centre, low, high)


def overall(
    evidence: Evidence, means: pd.DataFrame, folds: pd.DataFrame | None = None, bounds: Bounds = UNBOUNDED
) -> Curves:
    """Means over the datasets that have every point. With one dataset, `folds` give the intervals."""
    intervals = f"{interval_name(evidence.compare.alpha)}s"
    if len(means) == 1 and folds is not None:
        points = within_dataset(evidence, means.index[0], means, folds, bounds)
        explanation = (
            f"Bands or bars are corrected {intervals} over folds." if points["low"].notna().any() else ""
        )
        return Curves(points.assign(panel=""), explanation)
    block = means.dropna(axis=1, how="all").dropna().sort_index()
    if block.empty:
        nothing = np.empty(0)
        return Curves(_points("", pd.Index([]), nothing, nothing, nothing), "")

    values = block.to_numpy()
    # Datasets differ far more than the points do, so each one's own level is taken out.
    centred = values - values.mean(axis=1, keepdims=True) + values.mean()
    families = evidence.families[block.index].to_numpy()
    low, high = np.clip(estimates.over_datasets(centred, families).ends(evidence.compare.alpha), *bounds)
    explanation = "Means over 1 dataset." if len(block) == 1 else f"Means over {len(block)} datasets."
    if not np.isnan(low).all():
        explanation += (
            f" Bands or bars are {intervals} over families, after taking out each dataset's own level. They "
            "are no test of a pair."
        )
    return Curves(_points("", block.columns, values.mean(axis=0), low, high), explanation)
