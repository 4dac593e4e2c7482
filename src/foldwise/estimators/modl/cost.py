"""The terms of the MODL cost, in nats."""

import numpy as np
from numba import njit
from scipy.special import gammaln


def log_factorials(n_rows: int, n_classes: int) -> np.ndarray:
    """A table of ln n!, long enough for every term on `n_rows` rows."""
    return gammaln(np.arange(1, 2 * n_rows + n_classes + 3))


def data_cost(counts: np.ndarray) -> float:
    """The cost of the labels, given a partition's counts (parts x classes)."""
    n_classes = counts.shape[1]
    per_part = gammaln(counts.sum(axis=1) + n_classes) - gammaln(n_classes) - gammaln(counts + 1).sum(axis=1)
    return float(per_part.sum())


@njit(inline="always")
def span_cost(cumulative: np.ndarray, start: int, stop: int, log_factorial: np.ndarray) -> float:
    """`data_cost` of the one part whose counts are `cumulative[stop] - cumulative[start]`."""
    n_classes, size, cost = cumulative.shape[1], 0, 0.0
    for j in range(n_classes):
        count = cumulative[stop, j] - cumulative[start, j]
        size += count
        cost -= log_factorial[count]
    return cost + log_factorial[size + n_classes - 1] - log_factorial[n_classes - 1]


def interval_prior(n_rows: int, n_parts: int | np.ndarray) -> np.ndarray:
    return np.log(n_rows) + gammaln(n_rows + n_parts) - gammaln(n_parts) - gammaln(n_rows + 1)


def group_priors(n_values: int, most_groups: int) -> np.ndarray:
    """The prior for 1 to `most_groups` groups: ln V plus ln of a sum of Stirling numbers."""
    log_k = np.log(np.arange(1, most_groups + 1))
    log_stirling = np.full(most_groups + 1, -np.inf)
    log_stirling[1] = 0.0
    for _ in range(n_values - 1):
        log_stirling[1:] = np.logaddexp(log_stirling[1:] + log_k, log_stirling[:-1])
    return np.log(n_values) + np.logaddexp.accumulate(log_stirling[1:])
