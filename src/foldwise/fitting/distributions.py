"""SciPy's distributions in a space. A search draws a quantile, so every sampler can use any of them."""

import math

import numpy as np
from scipy import stats

from foldwise.config.schema import Distribution
from foldwise.errors import FoldwiseError, unknown
from foldwise.plan.values import shown

# At 0 and 1, a quantile may be infinite or outside the distribution.
QUANTILES = (1e-12, 1 - 1e-12)
_FAMILIES = (stats.rv_continuous, stats.rv_discrete)


def _family(distribution: Distribution) -> stats.rv_continuous | stats.rv_discrete:
    name = distribution.class_path.removeprefix("scipy.stats.")
    family = getattr(stats, name, None)
    if not isinstance(family, _FAMILIES):
        known = [other for other, member in vars(stats).items() if isinstance(member, _FAMILIES)]
        raise FoldwiseError(unknown("distribution", name, known))
    return family


def value_at(distribution: Distribution, quantile: float) -> int | float:
    """The value that this share of the distribution's draws does not exceed."""
    family = _family(distribution)
    try:
        value = float(family.ppf(quantile, **distribution.params))
    except TypeError:  # a parameter is missing, unknown, or a list of several
        value = math.nan
    if not math.isfinite(value):
        written = shown(distribution.model_dump(by_alias=True))
        raise FoldwiseError(f"{written} is no distribution of a single number. Check its parameters.")
    is_whole = isinstance(family, stats.rv_discrete) and value.is_integer()
    return int(value) if is_whole else value


def quantiles_of(distribution: Distribution, values: np.ndarray) -> np.ndarray:
    """The share of the distribution's draws that do not exceed each of the values."""
    return _family(distribution).cdf(values, **distribution.params)
