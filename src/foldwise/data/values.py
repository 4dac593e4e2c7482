"""Decide whether a column holds numbers, dates or categories, and read it as that."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data import numbers
from foldwise.data.dates import as_days, is_date, parse_dates
from foldwise.data.facts import DATED
from foldwise.data.labels import as_labels, declared_missing
from foldwise.data.numbers import MISSING, is_missing_number, number_marks, without_sentinels
from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError, listing

MOST_LEVELS_WITH_UNITS = 10  # "36 months" and "60 months" are levels; forty different weights in kg are not
Typed = tuple[
    np.ndarray | pd.Categorical, list[str]
]  # the values, and notes on what was not simply as written
_OPEN_ENDED = re.compile(r"(?i)[<>≤≥]=? ?\d+|\d+ ?(\+|(or |-)?(more|less))|more|less|many")
_WITH_UNIT = re.compile(r"(?:[<>≤≥~≈]=? ?)?[-+]?\d[\d.,]*+ ?(?:[^\W\d]|[°/²³%µ.]){0,8}")
_THREE_DECIMALS = r"^[-+]?([1-9]\d{0,2}(\.\d{3})+|\d+)$"


def is_value(text: str) -> bool:
    return bool(number_marks(text)) or is_date(text)


def _plain_numbers(column: pa.ChunkedArray, decimal: str | None) -> np.ndarray | None:
    """The fast path, for a clean column whose points can only be decimal marks."""
    if decimal != "." and pc.any(pc.match_substring(column, ".")).as_py():
        looks = (pc.match_substring_regex(part, _THREE_DECIMALS) for part in (column[:100], column))
        if decimal == "," or all(pc.all(look).as_py() is not False for look in looks):
            return None
    try:
        return pc.cast(column, pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _is_quantity(given: dict[str, int], strays: list[str]) -> tuple[bool, list[str]]:
    """Whether a column that is not all values was meant to be. `given` are its texts, with their counts."""
    total, values = sum(given.values()), len(given) - len(strays)
    mostly = sum(given[text] for text in strays) < total / 2
    measured = sum(given[text] for text in strays if not _WITH_UNIT.fullmatch(text)) < total / 5
    if values >= max(5, 4 * len(strays)) or (mostly and not all(map(_OPEN_ENDED.fullmatch, strays))):
        return True, []
    if measured and len(given) > MOST_LEVELS_WITH_UNITS:
        return True, []
    return False, [f"read as categories, since it holds {listing(strays[:3])}"] * (mostly or measured)


def _quantities(
    given: list[str], decimal: str | None, options: ReadOptions
) -> tuple[dict[str, float], list[str]]:
    numeric = list(map(number_marks, given))
    if all(numeric):
        values, notes = numbers.parse_numbers(given, decimal)
        return dict(zip(given, without_sentinels(np.array(values), options), strict=True)), notes
    if any(numeric) and not options.date_format:
        raise FoldwiseError("it mixes numbers and dates.")
    dates, notes = parse_dates(given, options.date_format, options.century)
    return dict(zip(given, as_days(dates), strict=True)), [DATED, *notes]


def _from_text(
    column: pa.ChunkedArray, categorical: bool, decimal: str | None, options: ReadOptions
) -> Typed:
    if not (categorical or options.missing) and (plain := _plain_numbers(column, decimal)) is not None:
        return plain, []
    column = pc.utf8_trim_whitespace(column).fill_null("")
    missing = MISSING | set(options.missing)
    if not categorical:
        present = pc.if_else(pc.is_in(column, pa.array([*missing, "NA"])), None, column)
        if (plain := _plain_numbers(present, decimal)) is not None:
            return without_sentinels(plain, options), []
    encoded = column.combine_chunks().dictionary_encode()
    texts, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    missing |= declared_missing(texts, options)
    given = {
        text: n
        for text, n in zip(texts, np.bincount(codes).tolist(), strict=True)
        if text not in missing and not is_missing_number(text)
    }
    strays, notes = [text for text in given if not is_value(text)], list[str]()
    if given and not categorical:
        if not strays:
            values, notes = _quantities(list(given), decimal, options)
            errors = [text for text in texts if numbers.is_spreadsheet_error(text) and text not in MISSING]
            return np.array([values.get(text, np.nan) for text in texts])[codes], notes + [
                f"{listing(errors)} read as missing"
            ] * bool(errors)
        meant, notes = _is_quantity(given, strays)
        if meant:
            raise FoldwiseError(
                f"it holds numbers or dates, but also {listing(strays[:5])}. List these in `missing`, or the "
                "column in `categorical`."
            )
    if given and not strays:
        missing |= {
            text for text in texts if is_missing_number(text) and text.casefold() not in ("none", "null")
        }
    labels, merged = as_labels(
        [None if text in missing else text for text in texts], codes, options.letter_case
    )
    return labels, notes + merged


def _declared_labels(column: pa.ChunkedArray, options: ReadOptions) -> Typed:
    codes, values = pd.factorize(column.to_pandas())
    texts = [str(value).strip() for value in values]
    missing = declared_missing(texts, options)
    return as_labels([None if text in missing else text for text in texts], codes, "keep")


def typed_column(
    column: pa.ChunkedArray, categorical: bool, decimal: str | None, options: ReadOptions
) -> Typed:
    kind = column.type
    if pa.types.is_struct(kind) and [field.name for field in kind] == ["written", "exact"]:
        exact = None if categorical else _from_text(pc.struct_field(column, "exact"), False, decimal, options)
        if exact and not isinstance(exact[0], pd.Categorical):
            return exact
        return _from_text(pc.struct_field(column, "written"), categorical, decimal, options)
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return _from_text(column, categorical, decimal, options)
    if pa.types.is_nested(kind):
        raise FoldwiseError(f"it holds a {kind} in each row. List it in `drop`.")
    if categorical or pa.types.is_dictionary(kind):
        labels, notes = _declared_labels(column, options)
        assert isinstance(labels, pd.Categorical)
        many_numbers = (
            len(labels.categories) > MOST_LEVELS_WITH_UNITS
            and np.mean(list(map(is_value, labels.categories[:1000]))) > 0.5
        )
        return labels, notes + ["read as categories, since the file declares these numbers to be text"] * int(
            many_numbers and not categorical
        )
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return as_days(column.to_pandas()), [DATED]
    floats = column if pa.types.is_floating(kind) else column.cast(pa.float64(), safe=False)
    return without_sentinels(floats.to_numpy(), options), []
