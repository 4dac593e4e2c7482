"""The Bayesian signed-rank test (Benavoli et al., 2014, 2017)."""

from functools import lru_cache

import numpy as np

from foldwise.stats.signed_rank import DECIMALS

N_SAMPLES = 10_000
PRIOR_STRENGTH = 0.5


@lru_cache(maxsize=4)
def _weights(n: int) -> np.ndarray:
    return np.random.default_rng(0).dirichlet([PRIOR_STRENGTH] + [1] * n, N_SAMPLES).astype(np.float32)


def posterior(differences: np.ndarray, rope: float) -> np.ndarray:
    """Samples of the chances that a difference is above, inside and below the rope."""
    with_prior = np.r_[0, differences]
    sums = with_prior[:, None] + with_prior
    weights = _weights(len(differences))
    above, below = (
        np.einsum(
            "si,si->s",
            weights @ np.heaviside(np.round(side - 2 * rope, DECIMALS), 0.5).astype(np.float32),
            weights,
        )
        for side in (sums, -sums)
    )
    return np.column_stack([above, np.maximum(1 - above - below, 0), below])


def probabilities(samples: np.ndarray) -> np.ndarray:
    """How often each of the three regions is the likeliest. A tie is shared."""
    likeliest = samples >= samples.max(axis=1, keepdims=True) - 1e-6
    return (likeliest / likeliest.sum(axis=1, keepdims=True)).mean(axis=0)
