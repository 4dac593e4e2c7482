"""Tests on ranks. A table is datasets x pipelines, complete, and higher is better."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import stats
from scipy.special import ndtr

from foldwise.stats.rounding import significant


@dataclass(frozen=True)
class Friedman:
    chi_square: float
    p_value: float
    f_statistic: float  # Iman and Davenport's
    f_p_value: float


def rank_rows(table: np.ndarray) -> np.ndarray:
    """The ranks within each row. 1 is best, and ties share the mean rank."""
    return stats.rankdata(-significant(table), axis=1)


def friedman(table: np.ndarray) -> Friedman | None:
    """Test whether the pipelines' ranks differ at all. None with fewer than 3 pipelines or 2 datasets."""
    n, k = table.shape
    if k < 3 or n < 2:
        return None
    ranks = rank_rows(table)
    if not np.ptp(ranks, axis=1).any():
        return Friedman(0.0, 1.0, 0.0, 1.0)
    chi_square, p_value = stats.friedmanchisquare(*ranks.T)
    slack = n * (k - 1) - chi_square
    f_statistic = (n - 1) * chi_square / slack if slack > 1e-9 else np.inf
    return Friedman(chi_square, p_value, f_statistic, stats.f.sf(f_statistic, k - 1, (k - 1) * (n - 1)))


def _rank_error(n: int, k: int) -> float:
    return float(np.sqrt(k * (k + 1) / (12 * n)))


def nemenyi(rank_gaps: np.ndarray, n: int, k: int) -> np.ndarray:
    """p for gaps between mean ranks: the tail of the range of k normal values, for all gaps at once."""
    z, step = np.linspace(-9, 9, 181, retstep=True)
    ranges = np.abs(rank_gaps)[:, None] / _rank_error(n, k)
    # If the largest value is z, the chance that all the others lie within the range below it.
    others_within = (ndtr(z) - ndtr(z - ranges)) ** (k - 1)
    return np.clip(1 - k * step * others_within @ stats.norm.pdf(z), 0, 1)


def critical_difference(n: int, k: int, alpha: float) -> float:
    """The least gap between mean ranks that Nemenyi's test finds, for `k` pipelines on `n` datasets."""
    return float(stats.studentized_range.isf(alpha, k, np.inf)) * _rank_error(n, k)


def cliques(differs: np.ndarray) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """The bars of a critical-difference diagram, and the pairs that do not differ but share no bar.

    `differs` says for every two pipelines, in rank order, whether they do. A bar is the first and the last
    position of a longest run in which no pair differs.
    """
    k = len(differs)
    bars = []
    furthest = 0
    for first in range(k):
        last = first
        while last + 1 < k and not differs[first : last + 1, last + 1].any():
            last += 1
        if last > max(first, furthest):
            bars.append((first, last))
            furthest = last
    unbarred = []
    for a, b in combinations(range(k), 2):
        share_a_bar = any(first <= a and b <= last for first, last in bars)
        if not differs[a, b] and not share_a_bar:
            unbarred.append((a, b))
    return bars, unbarred
