"""Wilcoxon's signed-rank test on many pairs at once, and Holm's correction.

The p-values are those of `scipy.stats.wilcoxon`. SciPy takes up to a second for one small sample with
ties, and a report needs tens of thousands of tests to drop each dataset in turn.
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

DECIMALS = 10  # differences that agree to here are ties, not round-off
MOST_EXACT = 50
MOST_EXACT_WITH_TIES = 13


@lru_cache(maxsize=4096)
def _null_cdf(doubled_ranks: tuple[int, ...]) -> np.ndarray:
    chances = np.zeros(sum(doubled_ranks) + 1)
    chances[0] = 1
    for rank in doubled_ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return chances.cumsum()


def signed_rank(differences: np.ndarray, split_zeros: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Two-sided p for each row, and the sign of the side it leans to. NaN marks an absent observation.

    Zeros are dropped, or with `split_zeros` ranked and shared between the sides.
    """
    differences = np.round(differences, DECIMALS)
    present, zero = ~np.isnan(differences), differences == 0
    ranked = present if split_zeros else present & ~zero
    ranks = rankdata(np.where(ranked, np.abs(differences), np.inf), axis=1) * ranked
    lean = (ranks * np.sign(np.nan_to_num(differences))).sum(axis=1)
    squares, n = (ranks**2).sum(axis=1), present.sum(axis=1)
    p = 2 * ndtr(-np.abs(lean) / np.sqrt(np.maximum(squares, 1)))
    untied = (squares == n * (n + 1) * (2 * n + 1) / 6) & ~zero.any(axis=1)
    for row in np.flatnonzero((n <= MOST_EXACT_WITH_TIES) | (untied & (n <= MOST_EXACT))):
        doubled = np.sort(2 * ranks[row, present[row] & ~zero[row]]).astype(int)
        p[row] = 2 * _null_cdf(tuple(doubled.tolist()))[round(doubled.sum() / 2 - abs(lean[row]))]
    return np.where(n > 0, np.minimum(p, 1), np.nan), np.sign(lean)


def holm(p: np.ndarray) -> np.ndarray:
    """Adjusted p-values. A NaN is a test that was not made, and is not counted."""
    order = np.argsort(p, kind="stable")
    remaining = np.count_nonzero(~np.isnan(p)) - np.arange(len(p))
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * remaining), 1)
    return adjusted


def fewest_to_reject(alpha: float, n_tests: int) -> int:
    """The fewest observations at which the first of `n_tests` can reach `alpha`: its least p is 2 / 2^n."""
    return int(np.floor(np.log2(2 * n_tests / alpha))) + 1
