"""The Bayesian signed-rank test (Benavoli et al., 2014, 2017)."""

from functools import lru_cache

import numpy as np

from foldwise.stats.signed_rank import DECIMALS

N_SAMPLES = 10_000
PRIOR_STRENGTH = 0.5


@lru_cache(maxsize=4)
def _weights(n: int) -> tuple[np.ndarray, np.ndarray]:
    """Samples of the weights of the prior and each difference; and of the first 0 to n differences in sum."""
    weights = np.random.default_rng(0).dirichlet([PRIOR_STRENGTH] + [1] * n, N_SAMPLES).T
    first = np.vstack([np.zeros(N_SAMPLES), weights[1:].cumsum(axis=0)])
    return np.ascontiguousarray(weights, np.float32), np.ascontiguousarray(first, np.float32)


def _under(sums: np.ndarray, bound: float) -> np.ndarray:
    """The weight of the pairs whose sum is under the bound; one that is on it counts half.

    The differences are sorted, so the partners of each are the first few, and their weight is looked up.
    """
    (weights, first), gaps = _weights(len(sums) - 1), np.round(sums - bound, DECIMALS)
    strictly, at_most = (gaps[:, 1:] < 0).sum(axis=1), (gaps[:, 1:] <= 0).sum(axis=1)
    total = weights[0] ** 2 * np.float32(np.heaviside(-gaps[0, 0], 0.5))
    for i in np.flatnonzero(at_most):
        partners = (
            first[strictly[i]] if strictly[i] == at_most[i] else (first[strictly[i]] + first[at_most[i]]) / 2
        )
        total += weights[i] * (partners if i else 2 * partners)  # the prior is a partner of theirs too
    return total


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
