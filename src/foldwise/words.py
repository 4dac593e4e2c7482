"""Wording that messages and reports share."""


def counted(n: int, noun: str, plural: str = "") -> str:
    """A number with its noun: "1 cell", "1,200 cells". `plural` is for a noun that does not take an s."""
    if n == 1:
        return f"1 {noun}"
    return f"{n:,} {plural or noun + 's'}"
