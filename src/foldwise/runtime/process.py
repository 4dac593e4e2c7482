"""One worker process, seen from outside: its limits, its output and its end."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

import psutil

from foldwise.config.schema import Limits
from foldwise.errors import FoldwiseError
from foldwise.runtime.nursery import nursery

POLL_SECONDS = 0.05
KILLED = "Its process was killed (SIGKILL), most likely for lack of memory."
UNLIMITED = Limits()
_CANCELLING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

Listener = Callable[[str], None] | None


class Cancelled(Exception):
    """The run is being stopped. This says nothing about the cell, so nothing is stored."""


class WorkerLost(Exception):
    """A worker crashed, or was ended for passing a limit."""

    def __init__(self, kind: str, message: str, killed_from_outside: bool = False) -> None:
        super().__init__(message)
        self.kind, self.killed_from_outside = kind, killed_from_outside


def _death(status: int) -> Exception:
    if -status in _CANCELLING:
        return Cancelled()
    if status == -signal.SIGKILL:
        return WorkerLost("crash", KILLED, True)
    how = f"signal {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
    return WorkerLost("crash", f"Its process crashed with {how}.")


class Worker:
    """`modules` are those of its nursery."""

    def __init__(self, modules: tuple[str, ...]) -> None:
        # The pipe closes however we end, also by kill -9. The watchdog then kills its group: the worker,
        # and all that the worker started. The group also keeps Ctrl-C from looking like a crash.
        self._watchdog = subprocess.Popen(
            ["sh", "-c", "read _; kill -9 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - it lasts as long as the worker
        (self.connection, requests), (self._fate, fate) = Pipe(), Pipe()
        self.closed = False
        with requests, fate:
            nursery(modules).fork(self._watchdog.pid, requests.fileno(), self._output.fileno(), fate.fileno())
        self._id: int | None = None

    @property
    def alive(self) -> bool:
        return not self.closed and not (self._id and self._fate.poll())

    def _status(self) -> int:
        with suppress(EOFError, ConnectionError):
            if not self._fate.closed and self._fate.poll(5):
                with self._fate:
                    return self._fate.recv()
        return -signal.SIGKILL  # its nursery was killed

    def kill(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        if self._watchdog.returncode is None:  # until it is reaped, its number cannot be another's
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watchdog.pid, signal.SIGKILL)

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.kill()
            self._status()
            self._watchdog.communicate()

    def output(self) -> bytes:
        """What it has printed since the last call of this."""
        if not os.fstat(self._output.fileno()).st_size:
            return b""
        self._output.seek(0)
        printed = self._output.read()
        self._output.truncate(self._output.seek(0))  # the worker shares this position
        return printed

    def _megabytes(self, apart: bool) -> float:
        with suppress(psutil.NoSuchProcess):
            own = psutil.Process(self._id)
            # A fork's size includes what it shares with the worker.
            return (
                sum(process.memory_info().rss for process in [own][apart:] + own.children(recursive=True))
                / 2**20
            )
        return 0

    def _receive(self, limits: Limits, apart: bool) -> tuple[str, Any]:
        started = time.monotonic()
        while not self.connection.poll(POLL_SECONDS):
            if not self.alive:  # a child of the worker may still hold the pipe open
                raise EOFError
            if limits.timeout and time.monotonic() - started > limits.timeout:
                raise WorkerLost("timeout", f"It ran past its timeout of {limits.timeout:g} s.")
            if limits.memory_mb and self._megabytes(apart) > limits.memory_mb:
                raise WorkerLost("memory", f"It used more than its memory_mb of {limits.memory_mb}.")
        return self.connection.recv()

    def _exchange(self, request: tuple[str, Any, bool], limits: Limits, hear: Listener) -> tuple[str, Any]:
        try:
            self._id = self._id or self._fate.recv()
            self.connection.send(request)
            while (answer := self._receive(limits, request[2]))[0] == "progress":
                if hear:
                    hear(answer[1])
            if answer[0] == "ended":
                raise _death(answer[1])
            if request[2]:
                self._receive(UNLIMITED, True)
        except (EOFError, ConnectionError):
            raise _death(self._status()) from None
        return answer

    def call(
        self,
        function: str,
        *arguments: Any,
        limits: Limits = UNLIMITED,
        apart: bool = False,
        hear: Listener = None,
    ) -> Any:
        """Call `module:function`. With `apart`, it can leave nothing behind in the worker."""
        try:
            status, value = self._exchange((function, arguments, apart), limits, hear)
        except BaseException:
            self.close()
            raise
        if status != "done":
            raise (FoldwiseError if status == "refused" else RuntimeError)(value)
        return value
