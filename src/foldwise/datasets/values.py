"""Turn a column of text into numbers, dates or categories."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.datasets.names import plain_label
from foldwise.datasets.spec import ReadOptions
from foldwise.errors import FoldwiseError, listing

MISSING = {"", "?", "<null>", "#N/A"}
# Among numbers these mean missing too. Among words they are words: a class may be called None.
MISSING_NUMBER = {"na", "n/a", "nan", "null", "none", "-", "--", ".", "–", "—", "#div/0!", "#value!", "#num!"}
LONGEST_CODE = 2  # in short codes, such as genotypes, letter case often carries the meaning
_GROUPING = " '\u00a0\u202f"
_UNIT = re.compile(r"^([-+]?)[$€£]\s*|\s*[%$€£]$")
_NUMBER = {
    point: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_GROUPING}]\d{{3}})+)(?:\{point}\d*)?|\{point}\d+)(?:[eE][-+]?\d+)?"
        r"|[-+]?(?i:inf|infinity)",
        re.ASCII,
    )
    for point, group in ((".", ","), (",", "."))
}
_DATE = re.compile(
    r"\d{1,4}[-/. ]+(\d{1,2}|[A-Za-z]{3,9})[-/. ]+\d{2,4}([ T]\d\d?:.*)?|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
)


def _bare(text: str) -> str:
    return _UNIT.sub(r"\1", text.replace("\u2212", "-"))


def number_marks(text: str) -> set[str]:
    """The decimal marks under which `text` is a number."""
    return {point for point, pattern in _NUMBER.items() if pattern.fullmatch(_bare(text))}


def is_value(text: str) -> bool:
    return bool(number_marks(text) or _DATE.fullmatch(text))


def is_missing_number(text: str) -> bool:
    return text in MISSING or text.casefold() in MISSING_NUMBER


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells show to be in use, if they show just one."""
    shown = {marks.pop() for marks in map(number_marks, cells) if len(marks) == 1}
    return shown.pop() if len(shown) == 1 else None


def _numbers(texts: list[str], decimal: str | None) -> list[float]:
    possible = set.intersection(*map(number_marks, texts))
    if not possible:
        raise FoldwiseError("it mixes decimal points and decimal commas.")
    if len(possible) == 2 and decimal is None and (doubtful := next((t for t in texts if "," in t), None)):
        raise FoldwiseError(f"the comma in {doubtful!r} may mark decimals or thousands. Set `decimal`.")
    point = decimal if decimal in possible else max(possible)
    plain = str.maketrans(point, ".", _GROUPING + ("," if point == "." else "."))
    return [float(_bare(text).translate(plain)) for text in texts]


def declared_missing(texts: Iterable[str], options: ReadOptions) -> set[str]:
    """Those of `texts` that spell a value of the option `missing`."""

    def key(text: str) -> str:
        label = plain_label(text.strip())
        folds = options.letter_case == "fold" if options.letter_case else len(label) > LONGEST_CODE
        return label.casefold() if folds else label

    declared = set(map(key, options.missing))
    return {text for text in texts if key(text) in declared} if declared else set()


def without_sentinels(numbers: np.ndarray, options: ReadOptions) -> np.ndarray:
    """As doubles, with NaN for the numbers in `missing`. They are compared at the file's precision."""
    sentinels = [_numbers([text], ".")[0] for text in options.missing if number_marks(text)]
    return np.where(np.isin(numbers, np.array(sentinels, numbers.dtype)), np.nan, numbers).astype(float)


def _days(texts: list[str], date_format: str | None) -> np.ndarray:
    """Dates as days since 1970."""

    def read(**how: object) -> np.ndarray:
        dates = pd.to_datetime(pd.Series(texts), errors="coerce", utc=True, **how)
        return ((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy()

    if date_format:
        readings = [read(format=date_format)]
    else:
        leading = np.array(
            [[*re.findall(r"^(\d\d?)([-/.])(\d\d?)\2", text), (0, "", 0)][0] for text in texts]
        )
        day_first = (leading[:, 0].astype(int) > 12).any() or (leading[:, 1] == ".").any()
        month_first = (leading[:, 2].astype(int) > 12).any()
        if day_first and month_first:
            raise FoldwiseError("its dates put the day first in some rows and the month in others.")
        orders = [day_first] if day_first or month_first else [False, True]
        year_first = leading[:, 1] == ""
        as_written = read(format="mixed")
        readings = [
            np.where(year_first, as_written, read(format="mixed", dayfirst=order)) for order in orders
        ]
    if np.isnan(readings[0]).any():
        raise FoldwiseError(
            f"{texts[np.isnan(readings[0]).argmax()]!r} is not a date. List the column in `categorical`."
        )
    if not np.array_equal(readings[0], readings[-1]):
        raise FoldwiseError(
            "its dates may put the day or the month first. Set `date_format`, such as '%d/%m/%Y'."
        )
    return readings[0]


def _one_spelling(labels: list[str | None], sizes: np.ndarray, letter_case: str | None) -> dict[str, str]:
    """For labels that differ only in letter case, the commonest spelling."""
    spellings: dict[str, list[str]] = defaultdict(list)
    for position in np.argsort(-sizes, kind="stable"):
        if (label := labels[position]) is not None and label not in spellings[label.casefold()]:
            spellings[label.casefold()].append(label)
    clashes = [alike for alike in spellings.values() if len(alike) > 1]
    if letter_case is None and clashes and max(map(len, spellings)) <= LONGEST_CODE:
        raise FoldwiseError(
            f"{listing(clashes[0])} differ only in letter case. Set `letter_case` to keep or fold."
        )
    return {} if letter_case == "keep" else {other: alike[0] for alike in clashes for other in alike[1:]}


def as_categories(labels: list[str | None], codes: np.ndarray) -> pd.Categorical:
    """Rows that index `labels` (-1 or None for missing), with the categories in sorted order."""
    present = {label for label in labels if label is not None}
    numeric = all(
        _NUMBER["."].fullmatch(label) and not set(label) & set("," + _GROUPING) for label in present
    )
    ordered = sorted(present, key=lambda label: (float(label) if numeric else 0, label))
    position: dict[str | None, int] = {label: i for i, label in enumerate(ordered)}
    recoded = np.array([position.get(label, -1) for label in labels] + [-1])[codes]
    return pd.Categorical.from_codes(recoded, pd.Index(ordered, dtype=object)).remove_unused_categories()


def _plain_numbers(column: pa.ChunkedArray, missing: set[str]) -> np.ndarray | None:
    """The fast path for a clean numeric column."""
    blank = pc.is_in(column, pa.array([*missing, "NA"]))
    try:
        return pc.cast(pc.if_else(blank, None, column), pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def convert(
    column: pa.ChunkedArray, categorical: bool, decimal: str | None, options: ReadOptions
) -> tuple[np.ndarray | pd.Categorical, str | None]:
    """The column's values, and a note if they are not simply as written."""
    column = pc.utf8_trim_whitespace(column).fill_null("")
    missing = MISSING | set(options.missing)
    points_group = decimal == "," and pc.any(pc.match_substring(column, ".")).as_py()
    if not categorical and not points_group and (numbers := _plain_numbers(column, missing)) is not None:
        return without_sentinels(numbers, options), None
    encoded = column.combine_chunks().dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    codes = encoded.indices.to_numpy()
    missing |= declared_missing(texts, options)
    given = [text for text in texts if text not in missing and not is_missing_number(text)]
    strays = [text for text in given if not is_value(text)]
    if given and not categorical and len(given) - len(strays) >= max(5, 4 * len(strays)) * bool(strays):
        if strays:
            raise FoldwiseError(
                f"it holds numbers or dates, but also {listing(strays[:5])}. "
                "List these in `missing`, or the column in `categorical`."
            )
        dated = not all(map(number_marks, given))
        if dated and any(map(number_marks, given)):
            raise FoldwiseError("it mixes numbers and dates.")
        values = dict(
            zip(given, _days(given, options.date_format) if dated else _numbers(given, decimal), strict=True)
        )
        numbers = np.array([values.get(text, np.nan) for text in texts])[codes]
        return (numbers, "read as days since 1970") if dated else (without_sentinels(numbers, options), None)
    if given and not strays:
        missing |= {
            text for text in texts if is_missing_number(text) and text.casefold() not in ("none", "null")
        }
    labels = [None if text in missing else plain_label(text) for text in texts]
    respelt = _one_spelling(labels, np.bincount(codes), options.letter_case)
    note = f"{listing(respelt)} read as {listing(respelt.values())}" if respelt else None
    return as_categories([respelt.get(label, label) if label else None for label in labels], codes), note
