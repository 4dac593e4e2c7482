"""The Bayesian signed-rank test (Benavoli et al., 2014, 2017)."""

from functools import lru_cache
from itertools import groupby

import numpy as np

from foldwise.stats.rounding import DIFFERENCE_DIGITS, significant

N_SAMPLES = 10_000
PRIOR_STRENGTH = 0.5


@lru_cache(maxsize=4)
def _sampled_weights(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Samples of the prior's weight, and of the weight of the first 0 to n differences together."""
    weights = np.random.default_rng(0).dirichlet([PRIOR_STRENGTH] + [1] * n, N_SAMPLES).T
    cumulative = np.vstack([np.zeros(N_SAMPLES), weights[1:].cumsum(axis=0)])
    return weights[0].astype(np.float32), np.ascontiguousarray(cumulative, np.float32)


def _weight_of_pairs(marked: np.ndarray) -> np.ndarray:
    """Samples of the total weight of the pairs that a square matrix marks.

    Its first row and column are the prior's, and the others the differences in rising order. So each is
    paired with the first few: the marks are a square, and a symmetric staircase beside it.
    """
    prior, cumulative = _sampled_weights(len(marked) - 1)
    n_partners = marked[:, 1:].sum(axis=1)
    side = int(marked.diagonal()[1:].sum())
    staircase = prior * cumulative[n_partners[0]]
    start = side
    for width, step in groupby(n_partners[1 + side :].tolist()):
        end = start + len(list(step))
        staircase += cumulative[width] * (cumulative[end] - cumulative[start])
        start = end
    square = cumulative[side] ** 2
    if marked[0, 0]:  # the prior, paired with itself
        square += prior**2
    return square + 2 * staircase


def _weight_under(sums: np.ndarray, bound: float) -> np.ndarray:
    """Samples of the weight of the pairs whose sum is under the bound. One that is on it counts half."""
    gaps = sums - significant(bound, DIFFERENCE_DIGITS)
    under = _weight_of_pairs(gaps < 0)
    if (gaps == 0).any():
        return (under + _weight_of_pairs(gaps <= 0)) / 2
    return under


def posterior(differences: np.ndarray, rope: float) -> np.ndarray:
    """Samples of the chances that a difference is above, inside and below the rope, one in each row."""
    with_prior = np.r_[0, np.sort(significant(differences, DIFFERENCE_DIGITS))]
    sums = significant(with_prior[:, None] + with_prior, DIFFERENCE_DIGITS)
    below = _weight_under(sums, -2 * rope)
    not_above = _weight_under(sums, 2 * rope)
    inside = np.maximum(not_above - below, 0)
    return np.array([1 - not_above, inside, below]).T


def probabilities(samples: np.ndarray) -> np.ndarray:
    """How often each of the three regions is the likeliest in the posterior's samples. A tie is shared."""
    by_region = samples.T
    likeliest = (by_region >= by_region.max(axis=0) - 1e-5).astype(np.float32)
    return (likeliest / likeliest.sum(axis=0)).mean(axis=1, dtype=float)
