"""Dates that only their `date_format` shows to be dates, such as 01052021, 2019.10 or Jan-19."""

import re
from dataclasses import dataclass

import numpy as np

from foldwise.data.dates import to_dates
from foldwise.errors import FoldwiseError

YEARS = (1500, 2199)  # digits that spell another year are taken for a number
LEAST_TELLING_DIGITS = 6  # with fewer, ordinary numbers fit a format too
_DIGITS_OF = {"Y": 4, "G": 4, "j": 3, "u": 1, "w": 1} | dict.fromkeys("ymdHMSUVW", 2)
_FIELDS = f"(?:%[{''.join(_DIGITS_OF)}])+"
_NUMERIC_FORMAT = re.compile(rf"(?P<whole>{_FIELDS})(?:(?P<mark>[.,])(?P<fraction>{_FIELDS}))?")
_NUMBER = re.compile(r"(?P<whole>\d+)(?:[.,](?P<fraction>\d+))?", re.ASCII)


@dataclass(frozen=True)
class DigitLayout:
    """How many digits a format that looks like a number has before its mark, and after it."""

    whole: int
    mark: str
    fraction: int

    @property
    def is_telling(self) -> bool:
        """Whether numbers that all fit it can hardly be anything but dates."""
        return self.whole + self.fraction >= LEAST_TELLING_DIGITS


def digit_layout(date_format: str) -> DigitLayout | None:
    """The layout of a format whose dates look like numbers, or else None."""
    match = _NUMERIC_FORMAT.fullmatch(date_format)
    if not match:
        return None
    parts = match.groupdict(default="")
    whole = sum(_DIGITS_OF[letter] for letter in parts["whole"].replace("%", ""))
    fraction = sum(_DIGITS_OF[letter] for letter in parts["fraction"].replace("%", ""))
    return DigitLayout(whole, parts["mark"], fraction)


def _in_full(texts: list[str], layout: DigitLayout) -> list[str]:
    """The texts with the zeros that a number loses at its ends, or "" for one that has another layout.

    Without them 1052021, which is the 5th of January, would be read as the 5th of October.
    """
    numbers = [_NUMBER.fullmatch(text) for text in texts]
    parts = [number.groups(default="") if number else ("", "") for number in numbers]
    if max(len(whole) for whole, _ in parts) < layout.whole - 1:
        return [""] * len(texts)
    # Beside 2019.09, 2019.1 is October. Beside 2019.9, it is January.
    is_padded = layout.fraction > 2 or any(re.fullmatch(r"0\d", fraction) for _, fraction in parts)
    full = []
    for whole, fraction in parts:
        if not layout.fraction:
            fraction = fraction.rstrip("0")
        elif is_padded:
            fraction = fraction.ljust(layout.fraction, "0")
        else:
            fraction = fraction.zfill(layout.fraction)
        if whole and len(whole) <= layout.whole and len(fraction) == layout.fraction:
            full.append(whole.zfill(layout.whole) + layout.mark + fraction)
        else:
            full.append("")
    return full


def fitted_texts(texts: list[str], date_format: str) -> list[str]:
    """Each text as `date_format` spells it, or "" if it is no date of that format."""
    layout = digit_layout(date_format)
    full = _in_full(texts, layout) if layout else texts
    try:
        dates = to_dates(full, date_format)
    except FoldwiseError:  # a faulty format fits nothing, and is named where a column needs it
        return [""] * len(texts)
    fits = dates.dt.year.between(*YEARS) if layout else dates.notna()
    return np.where(fits, np.array(full, dtype=object), "").tolist()


def check_final_zeros(texts: list[str], date_format: str, were_floats: bool) -> None:
    """Refuse dates such as 2019.1, where January may have been merged with October."""
    layout = digit_layout(date_format)
    if not layout or layout.fraction != 2:
        return
    fractions = {re.split("[.,]", text)[-1] for text in texts}
    shows_zeros = any(fraction.startswith("0") or fraction.endswith("0") for fraction in fractions)
    has_september_and_november = {"9", "11"} <= fractions
    if "1" in fractions and not shows_zeros and (were_floats or has_september_and_november):
        example = next(text for text in texts if text.endswith((".1", ",1")))
        raise FoldwiseError(
            f"its dates have been stored as numbers, so {example} may also be {example}0. Store them as text."
        )
