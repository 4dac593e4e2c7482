"""Whole numbers with more digits than a float holds, as ids often have."""

import re

import numpy as np

from foldwise.data.names import plain_label

EXACT_BELOW = 2**53
SHEETS_EXACT_BELOW = 10**15  # a spreadsheet puts zeros in place of all digits after the 15th
_INTEGER = re.compile(r"-?\d{1,300}", re.ASCII)


def is_integer(text: str) -> bool:
    return bool(_INTEGER.fullmatch(text))


def floats_would_merge(texts: list[str]) -> bool:
    """Whether two different integers among the texts have the same float."""
    integers = {int(label) for label in map(plain_label, texts) if is_integer(label)}
    return len(set(map(float, integers))) < len(integers)


def may_be_rounded(floats: np.ndarray) -> bool:
    """Whether these are whole numbers that may have lost digits when they were stored as such floats."""
    sizes = np.abs(floats[np.isfinite(floats)])
    exact_below = 2 ** (np.finfo(floats.dtype).nmant + 1)
    largest = float(sizes.max(initial=0))
    if largest < min(exact_below, SHEETS_EXACT_BELOW) or (sizes != np.round(sizes)).any():
        return False
    return largest >= exact_below or not (sizes[sizes >= SHEETS_EXACT_BELOW] % 10).any()
