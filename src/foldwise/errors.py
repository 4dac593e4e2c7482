"""The error for a user's mistake: it is shown as a message, never as a traceback."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

MOST_LISTED = 30


class FoldwiseError(ValueError):
    """Something the user can mend. The message says what and where."""


class CodeChanged(BaseException):
    """The code or data on disk is not what the run planned with. No `except Exception` may swallow this."""


def listing(names: Iterable[object]) -> str:
    shown = [repr(name) for name in names]
    rest = f" and {len(shown) - MOST_LISTED} more" if len(shown) > MOST_LISTED else ""
    return ", ".join(shown[:MOST_LISTED]) + rest


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """A sentence that names the nearest known name, and the choices."""
    by_case = {str(option).casefold(): option for option in known}
    nearest = get_close_matches(str(name).casefold(), by_case, n=1)
    hint = f" Did you mean {by_case[nearest[0]]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} There are: {listing(by_case.values()) or 'none'}."


def raise_all(problems: Sequence[str]) -> None:
    distinct = list(dict.fromkeys(problems))
    if distinct:
        heading = "1 problem" if len(distinct) == 1 else f"{len(distinct)} problems"
        raise FoldwiseError("\n".join([f"{heading} to mend:", *(f"  - {problem}" for problem in distinct)]))


def without_secrets(text: str) -> str:
    """With the user, password and tokens taken out of every URL in it."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    return re.sub(
        r"(?i)([?&][\w-]*(?:password|pwd|token|secret|signature|sig|key))=[^&\s'\"]+", r"\1=...", text
    )
