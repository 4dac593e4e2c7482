"""Wilcoxon's signed-rank test on many pairs at once, and Holm's correction.

The p-values are those of `scipy.stats.wilcoxon`. SciPy takes up to a second for one small sample with
ties, and a report needs tens of thousands of tests to drop each dataset in turn.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
from scipy.stats import rankdata

from foldwise.stats.rounding import DIFFERENCE_DIGITS, significant

MOST_EXACT = 50
MOST_EXACT_WITH_TIES = 13


class Significance(NamedTuple):
    """For each of several tests: the two-sided p, and the side that it leans to, as 1, 0 or -1."""

    p: np.ndarray
    lean: np.ndarray


@lru_cache(maxsize=4096)
def _null_cdf(doubled_ranks: tuple[int, ...]) -> np.ndarray:
    """The chance that the ranks with a positive sign sum to at most 0, 1, 2..., if each sign is random."""
    chances = np.zeros(sum(doubled_ranks) + 1)
    chances[0] = 1
    for rank in doubled_ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    return chances.cumsum()


def _exact_p(ranks: np.ndarray, signed_sum: float) -> float:
    doubled = np.sort(2 * ranks).astype(int)  # tied ranks end in a half
    smaller_side = round(doubled.sum() / 2 - abs(signed_sum))
    return 2 * _null_cdf(tuple(doubled.tolist()))[smaller_side]


def signed_rank(differences: np.ndarray, split_zeros: bool = False) -> Significance:
    """Test each row of differences, in which NaN marks an absent observation.

    Zeros are dropped, or with `split_zeros` ranked and shared between the sides.
    """
    differences = significant(differences, DIFFERENCE_DIGITS)
    present = ~np.isnan(differences)
    zero = differences == 0
    nonzero = present & ~zero
    ranked = present if split_zeros else nonzero
    sizes = np.where(ranked, np.abs(differences), np.inf)
    ranks = np.where(ranked, rankdata(sizes, axis=1), 0)

    signed_sums = (ranks * np.sign(np.nan_to_num(differences))).sum(axis=1)
    variances = (ranks**2).sum(axis=1)
    p = 2 * ndtr(-np.abs(signed_sums) / np.sqrt(np.maximum(variances, 1)))

    n = present.sum(axis=1)
    untied = (variances == n * (n + 1) * (2 * n + 1) / 6) & ~zero.any(axis=1)
    exact = (n <= MOST_EXACT_WITH_TIES) | (untied & (n <= MOST_EXACT))
    for row in np.flatnonzero(exact):
        p[row] = _exact_p(ranks[row, nonzero[row]], signed_sums[row])
    return Significance(np.where(n > 0, np.minimum(p, 1), np.nan), np.sign(signed_sums))


def holm(p: np.ndarray) -> np.ndarray:
    """The p-values after Holm's correction. A NaN is a test that was not made, and is not counted."""
    order = np.argsort(p, kind="stable")
    remaining = np.count_nonzero(~np.isnan(p)) - np.arange(len(p))
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * remaining), 1)
    return adjusted
