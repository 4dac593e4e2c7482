"""Dates as people write them."""

import re
import warnings

import numpy as np
import pandas as pd

from foldwise.errors import FoldwiseError

# Two digits up to 30 are taken for this century, and from 76 for the last. Those between could be either.
LATEST_YEAR, EARLIEST_YEAR = 2030, 1976
_DATE = re.compile(
    r"\d{1,4}[-/. ]+(\d{1,2}|[A-Za-z]{3,9})[-/. ]+\d{2,4}([ T]\d\d?:.*)?|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
)
_LEADING = re.compile(r"(\d\d?)([-/.])(\d\d?)\2")


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def _read(texts: list[str], **how: object) -> pd.Series:
    try:
        with warnings.catch_warnings(action="ignore"):
            return pd.to_datetime(
                pd.Series(texts, dtype=object), errors="coerce", utc=True, **how
            ).dt.as_unit("us")
    except (ValueError, re.error) as error:
        raise FoldwiseError(f"its dates cannot be read: {error}") from None


def _readings(texts: list[str]) -> list[pd.Series]:
    """One for each order of day, month and year that all the texts allow."""
    leading = [found for text in texts if (found := _LEADING.match(text))]
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in leading)
    month_first = any(int(found[3]) > 12 for found in leading)
    year_first = (
        [_read(texts, format="%y-%m-%d")]
        if all(re.fullmatch(r"\d\d-\d\d-\d\d", text) for text in texts)
        else []
    )
    year_first = [reading for reading in year_first if reading.notna().all()]
    if year_first and (day_first and month_first or any(int(found[1]) > 31 for found in leading)):
        return year_first
    if day_first and month_first:
        raise FoldwiseError("its dates put the day first in some rows and the month in others.")
    as_written, has_order = (
        _read(texts, format="mixed"),
        np.array([bool(_LEADING.match(text)) for text in texts]),
    )
    orders = [day_first] if day_first or month_first else [False, True]
    return [
        *(as_written.mask(has_order, _read(texts, format="mixed", dayfirst=order)) for order in orders),
        *year_first,
    ]


def _in_century(
    dates: pd.Series, short: np.ndarray, texts: list[str], century: int | None
) -> tuple[pd.Series, list[str]]:
    first = century or EARLIEST_YEAR
    years = first + (dates.dt.year - first) % 100
    if century is None and (doubtful := short & (years > LATEST_YEAR)).any():
        text, year = texts[doubtful.argmax()], years[doubtful.argmax()]
        raise FoldwiseError(
            f"{text!r} may be in {year - 100} or in {year}. Set `century` to the earliest year that it can "
            "be, such as 1930."
        )
    moved = [
        date + pd.DateOffset(years=int(year - date.year)) if own else date
        for date, year, own in zip(dates, years, short, strict=True)
    ]
    return pd.Series(moved, dtype=dates.dtype), [
        f"years of two digits are read as {years[short].min()} to {years[short].max()}"
    ]


def parse_dates(
    texts: list[str], date_format: str | None, century: int | None
) -> tuple[pd.Series, list[str]]:
    readings = [_read(texts, format=date_format)] if date_format else _readings(texts)
    if (unread := readings[0].isna()).any():
        raise FoldwiseError(
            f"{texts[unread.argmax()]!r} is not a date. Set `date_format`, or list the column in "
            "`categorical`."
        )
    if (
        len(readings) > 1
        and not readings[0].equals(readings[1])
        or len(readings) > 2
        and not readings[0].equals(readings[2])
    ):
        what = (
            "the year, the day or the month"
            if all(len(text) == 8 and "-" in text for text in texts)
            else "the day or the month"
        )
        raise FoldwiseError(f"its dates may put {what} first. Set `date_format`, such as '%d/%m/%Y'.")
    short = np.array(
        [
            "%y" in date_format if date_format else not re.search(r"\d{4}", text.partition(":")[0])
            for text in texts
        ],
        dtype=bool,
    )
    return _in_century(readings[0], short, texts, century) if short.any() else (readings[0], [])


def as_days(dates: pd.Series) -> np.ndarray:
    """Since 1970. A date without a zone is taken to be in UTC."""
    return (
        (pd.to_datetime(dates, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)
    ).to_numpy(float)
