"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError, listing

MISSING = {"", "?", "<null>", "#N/A"}
EITHER = "either"  # as a decimal mark: the file shows none, and its semicolons hint at commas
LONGEST_NUMBER = 400
# Among numbers these mean missing too. Among words they are words: a class may be called None.
_MISSING_NUMBER = {"na", "n/a", "nan", "null", "none", "-", "--", ".", "–", "—", "<null>"}
_SPREADSHEET_ERROR = re.compile(r"#[^\s\d]{2,14}[!?]|#DIV/0!|#NV|#N/[ABD]|Err:\d{3}", re.IGNORECASE)
_GROUPING = " '’"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN|CZK|RUB"
_CODES += "|Rs\\.?|kr\\.?|zł|Kč|(?:R|US|A|C|HK|NZ)\\$"
_CURRENCY = rf"{_CODES}|[$¢-¥֏؋৳฿៛\u20a0-\u20c0円元]"
_DRESSED = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY})? ?(?P<number>.*?) ?(?P<after>{_CURRENCY}|"
    r"%)?(?P<minus>(?<=[\d])-)?"
)
_NUMBER = {
    point: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_GROUPING}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:\{point}\d*)?|\{point}\d+)(?:[eE][-+]?\d+)?"
        r"|[-+]?(?i:inf|infinity)",
        re.ASCII,
    )
    for point, group in ((".", ","), (",", "."))
}
_PLAIN = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)", re.ASCII | re.IGNORECASE)


@lru_cache(maxsize=2**16)
def _undressed(text: str) -> tuple[str, str]:
    """The bare number, and its currency or percent sign. Accounts put a negative amount in brackets."""
    if _PLAIN.fullmatch(text) or len(text) > LONGEST_NUMBER:
        return text[: LONGEST_NUMBER + 1], ""
    if not text.isascii():  # of full width, but no superscripts or fractions
        text = "".join(
            unicodedata.normalize("NFKC", c) if c.isspace() or "！" <= c <= "￦" else c for c in text
        )
    text = re.sub(r"^([^\d(]{0,4})\((.*)\)([^\d)]{0,4})$", r"-\1\2\3", re.sub("^[\u2212–]", "-", text))
    found = _DRESSED.fullmatch(text)
    if not found:
        return text, ""
    return found["sign"] + (found["minus"] or "") + found["number"], found["before"] or found["after"] or ""


def is_plain_number(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text))


@lru_cache(maxsize=2**16)
def number_marks(text: str) -> frozenset[str]:
    """The decimal marks under which `text` is a number."""
    bare = _undressed(text)[0]
    found = {
        point for point, pattern in _NUMBER.items() if len(bare) <= LONGEST_NUMBER and pattern.fullmatch(bare)
    }
    return frozenset(found - {","} if bare.count(",") > 1 else found)


def is_spreadsheet_error(text: str) -> bool:
    return bool(_SPREADSHEET_ERROR.fullmatch(text))


def is_missing_number(text: str) -> bool:
    return text in MISSING or text.casefold() in _MISSING_NUMBER or is_spreadsheet_error(text)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells show to be in use, if they show just one."""
    shown = {min(marks) for marks in map(number_marks, cells) if len(marks) == 1}
    return shown.pop() if len(shown) == 1 else None


def _doubtful_point(bare: list[str], decimal: str | None) -> list[str]:
    """For numbers that can all be read under either mark: a note on the guess, or a refusal."""
    doubtful = next((text for text in bare if "," in text or "." in text), None)
    if doubtful is None or decimal in (".", ","):
        return []
    # 587 beside 1.854 is what thousands look like.
    if (
        "," in doubtful
        or decimal == EITHER
        or any(re.fullmatch(r"[-+]?\d{3}", text) for text in bare)
        or any("," in text for text in bare)
    ):
        mark = "comma" if "," in doubtful else "point"
        raise FoldwiseError(f"the {mark} in {doubtful!r} may mark decimals or thousands. Set `decimal`.")
    return [f"the point in {doubtful!r} is read as a decimal mark; if it marks thousands, set `decimal`"]


def parse_numbers(texts: list[str], decimal: str | None) -> tuple[list[float], list[str]]:
    """With notes on what was taken off them."""
    if not (possible := frozenset.intersection(*map(number_marks, texts))):
        raise FoldwiseError("it mixes decimal points and decimal commas.")
    bare, units = map(list, zip(*map(_undressed, texts), strict=True))
    notes = _doubtful_point(bare, decimal) if len(possible) == 2 else []
    point = decimal if decimal is not None and decimal in possible else max(possible)
    grouping = _GROUPING + ("," if point == "." else ".")
    values = [float(text.translate(str.maketrans(point, ".", grouping))) for text in bare]
    signs = {unit for unit, value in zip(units, values, strict=True) if unit or (value and "%" in units)}
    if len(signs) > 1:
        raise FoldwiseError(
            f"its numbers are in different units: {listing(sorted(signs))}. List it in `categorical`, or "
            "convert them."
        )
    changed = [
        (t, v) for t, b, v in zip(texts, bare, values, strict=True) if t != b or set(b) & set(grouping)
    ]
    example = max(changed, key=lambda pair: "(" in pair[0], default=None)
    return values, notes + ([f"{example[0]!r} is read as {example[1]:.15g}"] if example else [])


def without_sentinels(numbers: np.ndarray, options: ReadOptions) -> np.ndarray:
    """As doubles, with NaN for the numbers in `missing`. They are compared at the file's precision."""
    sentinels = [parse_numbers([text], ".")[0][0] for text in options.missing if number_marks(text)]
    return np.where(np.isin(numbers, np.array(sentinels, numbers.dtype)), np.nan, numbers).astype(float)
