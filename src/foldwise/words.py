"""Wording that messages and reports share."""

from collections.abc import Iterable


def counted(n: int, noun: str, plural: str = "") -> str:
    """A number with its noun: "1 cell", "1,200 cells". `plural` is for a noun that does not take an s."""
    if n == 1:
        return f"1 {noun}"
    return f"{n:,} {plural or noun + 's'}"


def joined(names: Iterable[str], most: int | None = 8) -> str:
    """Names in a sentence: "a, b and c". Those beyond the first `most` are only counted."""
    items = list(names)
    if most is not None and len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most} more"
    if len(items) < 2:
        return "".join(items)
    *others, last = items
    return f"{', '.join(others)} and {last}"


def all_joined(names: Iterable[str]) -> str:
    """Names in a sentence, however many they are."""
    return joined(names, most=None)
