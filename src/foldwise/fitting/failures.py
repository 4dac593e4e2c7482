"""An estimator's exception as a record."""

import errno
import traceback
from typing import Any

from foldwise.errors import CodeChanged, FoldwiseError
from foldwise.store.cells import Failure


class SearchFailed(FoldwiseError):
    """No trial of a search gave a score."""

    def __init__(self, message: str, trace: str = "") -> None:
        super().__init__(message)
        self.trace = trace


def is_own_fault(error: BaseException) -> bool:
    """A full disk or an edit says nothing about the estimator. Its call of sys.exit() does."""
    disk_is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return not (disk_is_full or isinstance(error, CodeChanged))


def failure_of(error: BaseException, limits: dict[str, Any] | None = None) -> Failure:
    told = str(error) if isinstance(error, FoldwiseError) else f"{type(error).__name__}: {error}".strip()
    if not isinstance(error, SearchFailed) and ("could not convert string" in told or "contains NaN" in told):
        told += " (The data has categories or missing values; the preprocessing `standard` handles both.)"
    trace = error.trace if isinstance(error, SearchFailed) else "".join(traceback.format_exception(error))
    return Failure("memory" if isinstance(error, MemoryError) else "error", told, trace, limits or {})
