"""Means of several series with intervals, in the form that curves are drawn from."""

import numpy as np
import pandas as pd

from foldwise.reports.content.analysis import Evidence
from foldwise.stats.comparison import family_intervals
from foldwise.stats.folds import corrected_t_test


def _points(
    panel: str, columns: pd.Index, means: np.ndarray, low: np.ndarray, high: np.ndarray
) -> pd.DataFrame:
    found = pd.DataFrame(
        {
            "panel": panel,
            "series": [name for name, _ in columns],
            "x": pd.Series([x for _, x in columns], dtype=object),
        }
    )
    return found.assign(value=means, low=low, high=high).dropna(subset="value")


def within_dataset(
    evidence: Evidence, dataset: str, means: pd.DataFrame, folds: pd.DataFrame
) -> pd.DataFrame:
    """The columns of `means` and `folds` are pairs of a series and an x."""
    own, centre = (
        folds[folds.index.get_level_values("dataset") == dataset].dropna(how="all"),
        means.loc[dataset].to_numpy(),
    )
    reach = corrected_t_test(own.to_numpy().T, evidence.ratios.get(dataset, np.nan), evidence.compare.alpha)[
        1
    ]
    return _points(evidence.shown(dataset), means.columns, centre, centre - reach, centre + reach)


def overall(
    evidence: Evidence, means: pd.DataFrame, folds: pd.DataFrame | None = None
) -> tuple[pd.DataFrame, str]:
    """Over the datasets that have every point; and what that is, in words."""
    level = f"{1 - evidence.compare.alpha:.0%} intervals"
    if len(means) == 1 and folds is not None:
        return within_dataset(evidence, means.index[0], means, folds).assign(
            panel=""
        ), f"Bands are corrected {level} over folds."
    block = means.dropna(axis=1, how="all").dropna().sort_index()
    values = block.to_numpy()
    if not values.size:
        return _points("", means.columns[:0], *np.empty((3, 0))), ""
    # Datasets differ far more than the points do, so each one's own level is taken out.
    centred = values - values.mean(axis=1, keepdims=True) + values.mean()
    low, high = family_intervals(centred, evidence.families[block.index].to_numpy(), evidence.compare.alpha)
    told = f"Means over {len(block)} dataset{'s' * (len(block) > 1)}."
    bands = f" Bands are {level} over resampled families, after taking out each dataset's own level."
    return _points("", block.columns, values.mean(axis=0), low, high), told + (
        "" if np.isnan(low).all() else bands
    )
