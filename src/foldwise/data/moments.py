"""The column that orders a split in time, as numbers in the order of time."""

import calendar
import math
import re
from datetime import date

import numpy as np
import pandas as pd

from foldwise.data.date_formats import fitted_texts
from foldwise.data.dates import as_days, is_date, parse_dates, to_dates
from foldwise.data.long_integers import floats_would_merge, is_integer
from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError

_EPOCH = date(1970, 1, 1)
_YEAR = r"(?P<year>[12]\d{3})"
_PERIODS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"{_YEAR}(?:[-/_]|[- ]?M)(?P<month>\d\d?)",
        rf"(?P<month>\d\d?)[-/]{_YEAR}",
        rf"{_YEAR}[-/ ]?(?P<month_name>[a-z]{{3,9}})",
        rf"(?P<month_name>[a-z]{{3,9}})[-/., ]*{_YEAR}",
        rf"{_YEAR}[-/_:. ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[-/_ ]?{_YEAR}",
        rf"(?P<quarter>[1-4])Q[-/ ]?{_YEAR}",
        rf"{_YEAR}[-/_ ]?W(?P<week>\d\d?)(?:-(?P<weekday>[1-7]))?",
        rf"W(?P<week>\d\d?)[-/_ ]{_YEAR}",
    )
]
_MONTH_NAMES = [name.casefold() for name in calendar.month_name]
# Formats whose dates look like numbers, but do not sort as those do.
_MISLEADING_FORMATS = ("%m%d%Y", "%d%m%Y", "%m%Y", "%Y.%m", "%m.%Y")
_MISLEADING_SHORT_FORMATS = ("%d%m%y", "%m%d%y")
_SORTED_SHORT_FORMATS = ("%y%m%d", "%Y%m")


def _first_day(parts: dict[str, str]) -> date:
    """The first day of the period with these parts. It raises a `ValueError` if there is no such period."""
    year = int(parts["year"])
    if "week" in parts:
        return date.fromisocalendar(year, int(parts["week"]), int(parts.get("weekday") or 1))
    if "quarter" in parts:
        return date(year, 3 * int(parts["quarter"]) - 2, 1)
    if "month" in parts:
        return date(year, int(parts["month"]), 1)
    is_named = [name.startswith(parts["month_name"].casefold()) for name in _MONTH_NAMES]
    return date(year, is_named.index(True), 1)


def period_start(text: str) -> int | None:
    """The day since 1970 on which a month, a quarter or an ISO week starts. None for any other text."""
    for pattern in _PERIODS:
        if match := pattern.fullmatch(text):
            try:
                return (_first_day(match.groupdict()) - _EPOCH).days
            except ValueError:
                return None
    return None


def _floats_apart(integers: list[int]) -> np.ndarray:
    """The integers as floats. One that rounds to the float of a smaller one is moved just past that."""
    float_of = {}
    last = -math.inf
    for integer in sorted(set(integers)):
        last = max(float(integer), math.nextafter(last, math.inf))
        float_of[integer] = last
    return np.array([float_of[integer] for integer in integers])


def _label_moments(labels: list[str], options: ReadOptions) -> np.ndarray:
    if all(map(is_integer, labels)) and floats_would_merge(labels):
        return _floats_apart([int(label) for label in labels])
    if all(map(is_date, labels)):
        dates, _notes = parse_dates(labels, options.date_format, options.century)
        return as_days(dates)
    starts = [period_start(label) for label in labels]
    if None not in starts:
        return np.array(starts, dtype=float)
    stray = labels[starts.index(None)]
    if options.date_format:
        raise FoldwiseError(
            f"it holds labels such as {stray!r}. They must fit the `date_format` {options.date_format!r}, "
            "and the column must not be in `categorical`."
        )
    raise FoldwiseError(
        f"it holds values such as {stray!r}, not numbers or dates. For dates in another spelling, set "
        "`date_format`."
    )


def _days_spanned(texts: list[str], date_format: str) -> float:
    """The days from the first date to the last. Infinite unless every text is a date of this format."""
    full = fitted_texts(texts, date_format)
    return float(np.ptp(as_days(to_dates(full, date_format)))) if all(full) else math.inf


def _likely_short_formats(texts: list[str]) -> list[str]:
    """Six digits often spell a date in several ways. The way that spans the least time is the likeliest."""
    if len(texts[-1]) != len("ddmmyy"):
        return []
    in_order = min(_days_spanned(texts, date_format) for date_format in _SORTED_SHORT_FORMATS)
    return [each for each in _MISLEADING_SHORT_FORMATS if _days_spanned(texts, each) < in_order / 2]


def _check_no_hidden_dates(numbers: np.ndarray) -> None:
    """Refuse numbers that all spell dates, if those have another order."""
    texts = [f"{number:.15g}" for number in np.unique(numbers)[:1000]]
    for date_format in [*_MISLEADING_FORMATS, *_likely_short_formats(texts)]:
        full = fitted_texts(texts, date_format)
        if all(full) and not to_dates(full, date_format).is_monotonic_increasing:
            raise FoldwiseError(
                f"its numbers, such as {texts[-1]}, look like dates in another order. Set `date_format`, "
                f"such as {date_format!r}."
            )


def moments(column: pd.Series, options: ReadOptions, dated: list[str]) -> np.ndarray:
    """A number for each row of a complete column. `dated` are the table's columns that were read as dates.

    Months, quarters and weeks are read only here, since as features they are categories.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = column.cat.remove_unused_categories()
        return _label_moments(list(labels.cat.categories), options)[labels.cat.codes]
    numbers = column.to_numpy()
    if np.isinf(numbers).any():
        raise FoldwiseError("it holds infinite values.")
    if column.name in dated:
        return numbers
    if options.date_format not in (None, "%Y") and not dated:
        raise FoldwiseError(
            f"it holds numbers, and no column fits the `date_format` {options.date_format!r}. Correct that, "
            "or leave it out."
        )
    _check_no_hidden_dates(numbers)
    return numbers
