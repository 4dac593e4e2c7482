"""Match what a user typed to a column or a class of a dataset."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

from foldwise.errors import FoldwiseError, listing, unknown

_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0*)?")


def plain_label(text: str) -> str:
    """`1.0` and `1` are one label, and so are the two ways to encode `é`."""
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else unicodedata.normalize("NFC", text)


def find(kind: str, wanted: object, names: Sequence[str]) -> str:
    """The name itself, or the only one that differs from it just in letter case or spacing."""
    text = str(wanted).strip()
    if text in names:
        return text
    alike = [name for name in names if plain_label(name).casefold() == plain_label(text).casefold()]
    if len(alike) != 1:
        raise FoldwiseError(unknown(kind, wanted, names))
    return alike[0]


def find_column(wanted: int | str, names: Sequence[str]) -> str:
    if isinstance(wanted, int) and 1 <= wanted <= len(names):
        if str(wanted) in names and names[wanted - 1] != str(wanted):
            raise FoldwiseError(
                f"{wanted} is both a column's position and another's name. "
                f'Write "{wanted}" in quotes, or "{names[wanted - 1]}".'
            )
        return names[wanted - 1]
    return find("column", wanted, names)


def check_distinct(names: Sequence[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise FoldwiseError(f"more than one column is named {listing(repeated)}.")


def positive_class(positive: str | None, class_counts: Mapping[str, int]) -> str | None:
    """The declared class; else the rarer of two (the later on a tie); else None."""
    if positive is not None:
        return find("positive class", positive, list(class_counts))
    return min(reversed(list(class_counts)), key=class_counts.__getitem__) if len(class_counts) == 2 else None


def tested_values(values: Sequence[str], test: str | None) -> list[str]:
    """The values of a predefined-split column that each make a test fold."""
    if test is not None:
        return [find("value", test, values)]
    by_case = {value.casefold(): value for value in values}
    if "train" in by_case or "training" in by_case:
        if "test" not in by_case or len(values) > 2:
            raise FoldwiseError(
                f"the split column holds {listing(values)}. Name the test rows' value in `cv.test`."
            )
        return [by_case["test"]]
    return [value for value in values if value != "-1"]
