"""An estimator's exception as a record."""

import errno
import traceback
from typing import Any

from foldwise.errors import CodeChanged, FoldwiseError
from foldwise.store.fits import Failure


class SearchFailed(FoldwiseError):
    """No trial of a search gave a score."""

    def __init__(self, message: str, trace: str = "") -> None:
        super().__init__(message)
        self.trace = trace


def is_own_fault(error: BaseException) -> bool:
    """Whether an error counts against the estimator. A full disk or an edit does not; sys.exit() does."""
    disk_is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return not (disk_is_full or isinstance(error, CodeChanged))


def failure_of(error: BaseException, limits: dict[str, Any] | None = None) -> Failure:
    """The record of an error. `limits` are those that the cell ran under."""
    if limits is None:
        limits = {}
    if isinstance(error, SearchFailed):
        return Failure("error", str(error), error.trace, limits)
    message = str(error) if isinstance(error, FoldwiseError) else f"{type(error).__name__}: {error}".strip()
    if "could not convert string" in message or "contains NaN" in message:
        message += " (The data has categories or missing values; the preprocessing `standard` handles both.)"
    kind = "memory" if isinstance(error, MemoryError) else "error"
    return Failure(kind, message, "".join(traceback.format_exception(error)), limits)
