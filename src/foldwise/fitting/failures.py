"""An estimator's exception as a record."""

import errno
import os
import traceback
from collections.abc import Iterator
from typing import Any

from foldwise.errors import CodeChanged, FoldwiseError
from foldwise.store.fits import Failure
from foldwise.store.losses import tells_of_a_full_disk


class SearchFailed(FoldwiseError):
    """No trial of a search gave a score, or its winner failed. `cause` is the failure of that fit."""

    def __init__(self, message: str, cause: Failure | None = None) -> None:
        super().__init__(message)
        self.cause = cause or Failure("error", message)


class Interrupted(OSError):
    """Another program was stopped from outside, which says nothing about the method."""


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    seen = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = link.__cause__ or link.__context__


def raise_if_disk_is_full(complaint: str) -> None:
    """For a library or a command, which may say so in words alone."""
    if tells_of_a_full_disk(complaint):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _raise_unless_own_fault(error: BaseException) -> None:
    if isinstance(error, CodeChanged | Interrupted | KeyboardInterrupt):
        raise error
    for link in _with_causes(error):
        if isinstance(link, OSError) and link.errno in (errno.ENOSPC, errno.EDQUOT):
            raise link
        raise_if_disk_is_full(str(link))


def failure_of(error: BaseException, limits: dict[str, Any] | None = None) -> Failure:
    """The record of an error, under the `limits` that the cell ran with.

    One that does not count against the estimator is raised: a full disk, an edit or a signal.
    """
    _raise_unless_own_fault(error)
    if limits is None:
        limits = {}
    if isinstance(error, SearchFailed):
        return Failure(error.cause.kind, str(error), error.cause.traceback, limits)
    kind = "memory" if isinstance(error, MemoryError) else "error"
    name = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__
    message = str(error) if isinstance(error, FoldwiseError) else f"{name}: {error}".strip()
    if "could not convert string" in message or "contains NaN" in message:
        message += " (The data has categories or missing values; the preprocessing `standard` handles both.)"
    return Failure(kind, message, "".join(traceback.format_exception(error)), limits)
