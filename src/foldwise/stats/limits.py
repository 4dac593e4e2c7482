"""The least evidence that a test needs. `foldwise plan` asks, so this loads no library."""

import math

FEWEST_UNITS = 3  # with two, an interval holds only if the scores are exactly normal


def fewest_to_reject(alpha: float, n_tests: int) -> int:
    """The fewest datasets on which the first of `n_tests` signed-rank tests can reject: p >= 2 / 2^n."""
    return math.floor(math.log2(2 * n_tests / alpha)) + 1
