"""The Bayesian signed-rank test (Benavoli et al., 2014, 2017)."""

from functools import lru_cache
from itertools import groupby

import numpy as np

from foldwise.stats.signed_rank import DECIMALS

N_SAMPLES = 10_000
PRIOR_STRENGTH = 0.5


@lru_cache(maxsize=4)
def _weights(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Samples of the prior's weight, and of the weight of the first 0 to n differences together."""
    weights = np.random.default_rng(0).dirichlet([PRIOR_STRENGTH] + [1] * n, N_SAMPLES).T
    first = np.vstack([np.zeros(N_SAMPLES), weights[1:].cumsum(axis=0)])
    return weights[0].astype(np.float32), np.ascontiguousarray(first, np.float32)


def _weight_of(pairs: np.ndarray) -> np.ndarray:
    """Of the pairs that are marked. The prior comes first, and then the differences in rising order.

    So each is paired with the first few: the marks are a square, and a symmetric staircase beside it.
    """
    (prior, first), partners = _weights(len(pairs) - 1), pairs[:, 1:].sum(axis=1)
    start = side = int(pairs.diagonal()[1:].sum())
    beside = prior * first[partners[0]]
    for count, step in groupby(partners[1 + side :].tolist()):
        end = start + len(list(step))
        beside += first[count] * (first[end] - first[start])
        start = end
    return prior**2 * pairs[0, 0] + first[side] ** 2 + 2 * beside


def _under(sums: np.ndarray, bound: float) -> np.ndarray:
    """The weight of the pairs whose sum is under the bound. One that is on it counts half."""
    gaps = np.round(sums - bound, DECIMALS)
    return _weight_of(gaps < 0) if gaps.all() else (_weight_of(gaps < 0) + _weight_of(gaps <= 0)) / 2


def posterior(differences: np.ndarray, rope: float) -> np.ndarray:
    """Samples of the chances that a difference is above, inside and below the rope."""
    with_prior = np.r_[0, np.sort(differences)]
    sums = with_prior[:, None] + with_prior
    below, not_above = _under(sums, -2 * rope), _under(sums, 2 * rope)
    return np.array([1 - not_above, np.maximum(not_above - below, 0), below]).T


def probabilities(samples: np.ndarray) -> np.ndarray:
    """How often each of the three regions is the likeliest. A tie is shared."""
    likeliest = (samples.T.max(axis=0) - 1e-5 <= samples.T).astype(np.float32)
    return (likeliest / likeliest.sum(axis=0)).mean(axis=1, dtype=float)
