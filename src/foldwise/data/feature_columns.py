"""A column that may be a feature or steer a split. What looks like numbers there may be dates or ids."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.date_formats import check_final_zeros, fitted_texts
from foldwise.data.dates import as_days, parse_dates
from foldwise.data.facts import DATED, ROUNDED
from foldwise.data.labels import declared_missing
from foldwise.data.long_integers import SHEETS_EXACT_BELOW, floats_would_merge, may_be_rounded
from foldwise.data.numbers import is_missing_number, is_spreadsheet_error
from foldwise.data.raw import as_written
from foldwise.data.spec import ReadOptions
from foldwise.data.values import TypedColumn, typed_column
from foldwise.errors import FoldwiseError, listing

LEAST_SHARE_OF_DATES = 0.8  # of a column's rows; from there on, the others are faults
SAMPLE_SIZE = 1000


def _distinct_texts(column: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    """The column's distinct values as text, with "" for none, and each row's position among them."""
    encoded = as_written(column).cast(pa.large_string()).fill_null("").combine_chunks().dictionary_encode()
    texts = pc.utf8_trim_whitespace(encoded.dictionary).to_pylist()
    if pa.types.is_floating(column.type):  # Arrow writes long ones with an exponent
        texts = [np.format_float_positional(float(text), trim="-") if text else "" for text in texts]
    return texts, encoded.indices.to_numpy()


def _present(texts: list[str], options: ReadOptions) -> list[str]:
    missing = declared_missing(texts, options)
    return [text for text in texts if text not in missing and not is_missing_number(text)]


def _may_hold_dates(column: pa.ChunkedArray, date_format: str, options: ReadOptions) -> bool:
    """A quick look at rows from all over the column, which rules out most columns."""
    kind = as_written(column).type
    if pa.types.is_temporal(kind) or pa.types.is_nested(kind):
        return False
    spread = np.arange(0, len(column), max(1, len(column) // SAMPLE_SIZE))
    texts, _ = _distinct_texts(column.take(spread))
    sample = _present(texts, options)
    return not sample or any(fitted_texts(sample, date_format))


def formatted_dates(column: pa.ChunkedArray, options: ReadOptions) -> TypedColumn | None:
    """The column as days since 1970 if it is written in the `date_format`, or else None."""
    date_format = options.date_format
    # Years are in order as they are, and cannot be told from other numbers.
    if not date_format or date_format == "%Y" or not _may_hold_dates(column, date_format, options):
        return None
    texts, codes = _distinct_texts(column)
    present = _present(texts, options)
    if not present:
        return None
    full = fitted_texts(present, date_format)
    strays = [text for text, fitted in zip(present, full, strict=True) if not fitted]
    if strays:
        n_rows = pd.Series(np.bincount(codes), index=texts).groupby(level=0).sum()
        if 1 - n_rows[strays].sum() / n_rows[present].sum() < LEAST_SHARE_OF_DATES:
            return None
        raise FoldwiseError(
            f"it holds dates of the `date_format` {date_format!r}, but also {listing(strays[:5])}. List "
            "these in `missing`, or the column in `categorical`."
        )
    were_floats = pa.types.is_floating(column.type) or pa.types.is_struct(column.type)
    check_final_zeros(present, date_format, were_floats)
    dates, notes = parse_dates(full, date_format, options.century)
    if errors := [text for text in texts if is_spreadsheet_error(text)]:
        notes.append(f"{listing(errors)} read as missing")
    days = dict(zip(present, as_days(dates), strict=True))
    by_code = np.array([days.get(text, np.nan) for text in texts])
    return TypedColumn(by_code[codes], [DATED, *notes])


def feature_column(column: pa.ChunkedArray, decimal: str | None, options: ReadOptions) -> TypedColumn:
    """A raw column as whatever it holds. Integers that floats would merge become categories."""
    if dates := formatted_dates(column, options):
        return dates
    typed = typed_column(column, False, decimal, options)
    numbers = typed.values
    if isinstance(numbers, pd.Categorical) or pa.types.is_temporal(column.type):
        return typed
    if pa.types.is_floating(column.type):
        is_rounded = may_be_rounded(column.to_numpy()[~np.isnan(numbers)])
    elif (np.abs(numbers) >= SHEETS_EXACT_BELOW).any():
        texts, codes = _distinct_texts(column)
        if floats_would_merge(_present(texts, options)):
            ids = typed_column(column, True, decimal, options)
            note = "read as categories, since its whole numbers are too long to stay apart as numbers"
            return TypedColumn(ids.values, [note, *ids.notes])
        has_exponent = np.array(["e" in text.casefold() for text in texts])
        is_rounded = may_be_rounded(numbers[has_exponent[codes]])
    else:
        is_rounded = False
    return TypedColumn(numbers, [*typed.notes, ROUNDED]) if is_rounded else typed
