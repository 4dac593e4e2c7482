"""Match what a user typed to a column or a class of a dataset."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from foldwise.errors import FoldwiseError, listing, unknown

_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?!,000$)(?:[.,]0*)?")  # 5,000 may be five thousand


def plain_label(text: str) -> str:
    """The one spelling of a label: `1.0` is `1`, and the two ways to encode `é` are one."""
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else unicodedata.normalize("NFC", text)


def find(kind: str, wanted: object, names: Sequence[str]) -> str:
    """The one of `names` that is `wanted`, or the only one that differs just in letter case or spacing.

    `kind`, such as "column", is for the message when there is none.
    """
    text = str(wanted).strip()
    if text in names:
        return text
    alike = [name for name in names if plain_label(name).casefold() == plain_label(text).casefold()]
    if len(alike) != 1:
        raise FoldwiseError(unknown(kind, wanted, names))
    return alike[0]


def find_column(wanted: int | str, names: Sequence[str]) -> str:
    """The name of the column that a user gave by name, or by its position from 1."""
    if not isinstance(wanted, int) or not 1 <= wanted <= len(names):
        return find("column", wanted, names)
    at_position = names[wanted - 1]
    if str(wanted) in names and at_position != str(wanted):
        raise FoldwiseError(
            f"{wanted} is both a column's position and another's name. "
            f'Write "{wanted}" in quotes, or "{at_position}".'
        )
    return at_position


def check_distinct(names: Sequence[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise FoldwiseError(f"more than one column is named {listing(repeated)}.")
