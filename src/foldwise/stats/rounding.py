"""What counts as a tie. It goes by significant digits, so that it is the same in any unit."""

from typing import Any

import numpy as np

DIGITS = 10  # scores that agree to here are equal but for round-off
DIFFERENCE_DIGITS = 8  # a difference of two scores has fewer


def significant(values: Any, digits: int = DIGITS) -> Any:
    """A number, an array or a pandas table, rounded to significant digits."""
    sizes = np.abs(np.asarray(values, dtype=float))
    has_digits = np.isfinite(sizes) & (sizes > 1e-290)
    exponents = np.floor(np.log10(np.where(has_digits, sizes, 1)))
    factors = 10.0 ** (digits - 1 - exponents)
    return np.round(values * factors) / factors


def difference(a: Any, b: Any) -> np.ndarray:
    """`a` minus `b`, and exactly 0 where they tie."""
    return np.where(significant(a) == significant(b), 0, a - b)


def mean_difference(differences: np.ndarray) -> np.ndarray:
    """The mean of each column's values that are there, and exactly 0 where they cancel."""
    n = (~np.isnan(differences)).sum(axis=0)
    total = np.nansum(differences, axis=0)
    cancels = np.abs(total) < 10.0**-DIGITS * np.nansum(np.abs(differences), axis=0)
    return np.where(cancels, 0, total) / np.where(n > 0, n, np.nan)
