"""Tests on ranks. A table is datasets x pipelines, complete, and higher is better."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import stats
from scipy.special import ndtr

from foldwise.stats.signed_rank import DECIMALS


@dataclass(frozen=True)
class Friedman:
    chi_square: float
    p_value: float
    f_statistic: float  # Iman and Davenport's
    f_p_value: float


def rank_rows(table: np.ndarray) -> np.ndarray:
    """1 is best; ties share the mean rank."""
    return stats.rankdata(-np.round(table, DECIMALS), axis=1)


def friedman(table: np.ndarray) -> Friedman | None:
    """None with fewer than three pipelines or two datasets."""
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
    within = (ndtr(z) - ndtr(z - np.abs(rank_gaps)[:, None] / _rank_error(n, k))) ** (k - 1)
    return np.clip(1 - k * step * within @ stats.norm.pdf(z), 0, 1)


def critical_difference(n: int, k: int, alpha: float) -> float:
    return float(stats.studentized_range.isf(alpha, k, np.inf)) * _rank_error(n, k)


def cliques(differs: np.ndarray) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """For pipelines in rank order: the longest runs with no differing pair, and the alike pairs in none."""
    bars: list[tuple[int, int]] = []
    for first in range(len(differs)):
        last = first
        while last + 1 < len(differs) and not differs[first : last + 1, last + 1].any():
            last += 1
        if last > first and (not bars or last > bars[-1][1]):
            bars.append((first, last))
    pairs = combinations(range(len(differs)), 2)
    return bars, [
        (a, b) for a, b in pairs if not differs[a, b] and not any(i <= a and b <= j for i, j in bars)
    ]
