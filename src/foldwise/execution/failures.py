"""The ways in which a cell can end without predictions."""

from foldwise.results.store import write_cell
from foldwise.results.survey import Task


class CodeChanged(BaseException):
    """The code on disk is not the code that was fingerprinted. No `except Exception` may swallow this."""


class Cancelled(Exception):
    """The run is being stopped. This says nothing about the cell, so nothing is stored."""


class WorkerLost(Exception):
    """A worker crashed, or was ended for passing a limit."""

    def __init__(self, kind: str, message: str, killed_from_outside: bool = False) -> None:
        super().__init__(message)
        self.kind = kind
        self.killed_from_outside = killed_from_outside


def store_failure(task: Task, kind: str, message: str, trace: str = "") -> None:
    failure = {"kind": kind, "message": message, "traceback": trace, "limits": task.limits.model_dump()}
    write_cell(task.path, {"failure": failure}, {})
