"""Dates as people write them."""

import re
import warnings

import numpy as np
import pandas as pd

from foldwise.errors import FoldwiseError

# Two digits up to 30 are taken for this century, and from 76 for the last. Those between could be either.
LATEST_YEAR = 2030
EARLIEST_YEAR = 1976
_DATE = re.compile(
    r"\d{1,4}[-/. ]+(\d{1,2}|[A-Za-z]{3,9})[-/. ]+\d{2,4}([ T]\d\d?:.*)?|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
)
_DAY_AND_MONTH = re.compile(r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)")
_THREE_PAIRS = re.compile(r"\d\d-\d\d-\d\d")


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def to_dates(texts: list[str], date_format: str, day_first: bool = False) -> pd.Series:
    """The texts as times in UTC, with NaT for those that do not fit the format."""
    if "%V" in date_format:  # an ISO week is counted in its own year
        date_format = date_format.replace("%Y", "%G")
    if re.search("%[UVW]", date_format) and not re.search("%[aAuwdj]", date_format):
        # Without a weekday, the week would be ignored.
        first_weekday = "0" if "%U" in date_format else "1"
        texts = [f"{text} {first_weekday}" for text in texts]
        date_format += " %w"
    try:
        with warnings.catch_warnings(action="ignore"):
            column = pd.Series(texts, dtype=object)
            dates = pd.to_datetime(column, errors="coerce", utc=True, format=date_format, dayfirst=day_first)
            return dates.dt.as_unit("us")
    except (ValueError, re.error) as error:
        raise FoldwiseError(f"its dates cannot be read: {error}") from None


def _with_year_first(texts: list[str]) -> pd.Series | None:
    """The texts read as yy-mm-dd, or None unless every one of them can be."""
    if not all(_THREE_PAIRS.fullmatch(text) for text in texts):
        return None
    dates = to_dates(texts, "%y-%m-%d")
    return dates if dates.notna().all() else None


def _possible_readings(texts: list[str]) -> list[pd.Series]:
    """The dates under each order of day, month and year that all the texts allow."""
    matches = [_DAY_AND_MONTH.match(text) for text in texts]
    starts = [match for match in matches if match]
    shows_day_first = any(int(start["first"]) > 12 or start["mark"] == "." for start in starts)
    shows_month_first = any(int(start["second"]) > 12 for start in starts)
    shows_year_first = any(int(start["first"]) > 31 for start in starts)
    contradictory = shows_day_first and shows_month_first

    year_first = _with_year_first(texts)
    if year_first is not None and (contradictory or shows_year_first):
        return [year_first]
    if contradictory:
        raise FoldwiseError("its dates put the day first in some rows and the month in others.")

    as_written = to_dates(texts, "mixed")
    order_matters = np.array([match is not None for match in matches])
    readings = []
    if not shows_day_first:
        readings.append(as_written)
    if not shows_month_first:
        readings.append(as_written.mask(order_matters, to_dates(texts, "mixed", day_first=True)))
    if year_first is not None:
        readings.append(year_first)
    return readings


def _has_short_year(text: str, date_format: str | None) -> bool:
    if date_format:
        return "%y" in date_format
    before_time = text.partition(":")[0]
    return not re.search(r"\d{4}", before_time)


def _in_century(
    dates: pd.Series, is_short: np.ndarray, texts: list[str], century: int | None
) -> tuple[pd.Series, list[str]]:
    """The dates with each two-digit year put in the hundred years from `century`, and a note of that."""
    earliest = century or EARLIEST_YEAR
    years = earliest + (dates.dt.year - earliest) % 100
    doubtful = is_short & (years > LATEST_YEAR)
    if century is None and doubtful.any():
        row = doubtful.argmax()
        raise FoldwiseError(
            f"{texts[row]!r} may be in {years[row] - 100} or in {years[row]}. Set `century` to the earliest "
            "year that it can be, such as 1930."
        )
    moved = [
        date + pd.DateOffset(years=int(year - date.year)) if short else date
        for date, year, short in zip(dates, years, is_short, strict=True)
    ]
    note = f"years of two digits are read as {years[is_short].min()} to {years[is_short].max()}"
    return pd.Series(moved, dtype=dates.dtype), [note]


def parse_dates(
    texts: list[str], date_format: str | None, century: int | None
) -> tuple[pd.Series, list[str]]:
    """The texts as times in UTC, and notes on what was assumed. Texts with two readings are refused."""
    if date_format:
        dates, other_readings = to_dates(texts, date_format), []
    else:
        dates, *other_readings = _possible_readings(texts)
    unread = dates.isna()
    if unread.any():
        raise FoldwiseError(
            f"{texts[unread.argmax()]!r} is not a date. Set `date_format`, or list the column in "
            "`categorical`."
        )
    if not all(dates.equals(other) for other in other_readings):
        year_may_lead = all(len(text) == 8 and "-" in text for text in texts)
        what = "the year, the day or the month" if year_may_lead else "the day or the month"
        raise FoldwiseError(f"its dates may put {what} first. Set `date_format`, such as '%d/%m/%Y'.")
    is_short = np.array([_has_short_year(text, date_format) for text in texts], dtype=bool)
    if is_short.any():
        return _in_century(dates, is_short, texts, century)
    return dates, []


def as_days(dates: pd.Series) -> np.ndarray:
    """The dates as days since 1970. A date without a zone is taken to be in UTC."""
    epoch = pd.Timestamp(0, tz="UTC").as_unit("s")
    elapsed = pd.to_datetime(dates, utc=True) - epoch
    return (elapsed / pd.Timedelta(days=1)).to_numpy(float)
