"""The error for a user's mistake: it is shown as a message, never as a traceback."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

MOST_LISTED = 30
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_URL_SECRET = re.compile(r"(?i)([?&][\w-]*(?:password|pwd|token|secret|signature|sig|key))=[^&\s'\"]+")


class FoldwiseError(ValueError):
    """Something the user can mend. The message says what and where."""


class AlreadyReported(FoldwiseError):
    """An entry of the config cannot be used, for a mistake that is already in the list."""


class CodeChanged(BaseException):
    """The code or data on disk is not what the run planned with. No `except Exception` may swallow this."""


def listing(names: Iterable[object]) -> str:
    """The names in quotes, with commas. Of a long list, only the first and the number of the rest."""
    quoted = [repr(name) for name in names]
    text = ", ".join(quoted[:MOST_LISTED])
    if len(quoted) > MOST_LISTED:
        text += f" and {len(quoted) - MOST_LISTED} more"
    return text


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """A sentence that names the nearest known name, and the choices."""
    by_case = {str(option).casefold(): option for option in known}
    nearest = get_close_matches(str(name).casefold(), by_case, n=1)
    hint = f" Did you mean {by_case[nearest[0]]!r}?" if nearest else ""
    choices = listing(by_case.values()) if by_case else "none"
    return f"unknown {kind} {name!r}.{hint} There are: {choices}."


@contextmanager
def noting(where: str, mistakes: list[str]) -> Iterator[None]:
    """Add a mistake that ends the block to `mistakes`, and go on, so that all can be listed at once."""
    try:
        yield
    except AlreadyReported:
        pass
    except FoldwiseError as mistake:
        mistakes.append(f"{where}: {mistake}")


def raise_all(mistakes: Sequence[str]) -> None:
    """Raise one error that lists the mistakes, if there are any."""
    distinct = list(dict.fromkeys(mistakes))
    if not distinct:
        return
    heading = "1 problem" if len(distinct) == 1 else f"{len(distinct)} problems"
    lines = [f"  - {mistake}" for mistake in distinct]
    raise FoldwiseError("\n".join([f"{heading} to mend:", *lines]))


def without_secrets(text: str) -> str:
    """The text, with the user, password and tokens taken out of every URL in it."""
    without_logins = _URL_LOGIN.sub("", text)
    return _URL_SECRET.sub(r"\1=...", without_logins)
