"""Whole numbers with more digits than a float holds, as ids often have."""

import re

import numpy as np

from foldwise.data.names import plain_label

EXACT_BELOW = 2**53
SHEETS_EXACT_BELOW = 10**15  # a spreadsheet puts zeros in place of all digits after the 15th
_INTEGER = re.compile(r"-?\d{1,300}", re.ASCII)
_THOUSANDS_MARK = re.compile(r"(?<=\d)[,.\s'’](?=\d{3}(?!\d))")


def is_integer(text: str) -> bool:
    return bool(_INTEGER.fullmatch(text))


def _without_thousands_marks(text: str) -> str:
    digits, n_marks = _THOUSANDS_MARK.subn("", text)
    return digits if n_marks > 1 else text  # a single one may mark decimals


def floats_would_merge(texts: list[str]) -> bool:
    """Whether two different integers among the texts have the same float."""
    labels = [plain_label(_without_thousands_marks(text)) for text in texts]
    integers = {int(label) for label in labels if is_integer(label)}
    return len(set(map(float, integers))) < len(integers)


def may_be_rounded(floats: np.ndarray) -> bool:
    """Whether these are whole numbers that may have lost digits when they were stored as such floats."""
    sizes = np.abs(floats[np.isfinite(floats)])
    exact_below = 2 ** (np.finfo(floats.dtype).nmant + 1)
    largest = float(sizes.max(initial=0))
    if largest < min(exact_below, SHEETS_EXACT_BELOW) or (sizes != np.round(sizes)).any():
        return False
    all_end_in_zero = (sizes[sizes >= SHEETS_EXACT_BELOW] % 10 == 0).all()
    return largest >= exact_below or bool(all_end_in_zero)
