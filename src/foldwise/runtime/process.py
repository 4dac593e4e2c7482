"""One worker process, seen from outside: its limits, its output and its end."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

import psutil

from foldwise.config.schema import Limits
from foldwise.errors import FoldwiseError

POLL_SECONDS = 0.05
KILLED = "Its process was killed (SIGKILL), most likely for lack of memory."
UNLIMITED = Limits()
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_CANCELLING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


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
    def __init__(self) -> None:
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
        self.connection, theirs = Pipe()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "foldwise.runtime.worker", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            # A fixed hash seed, so that an estimator that loops over a set gives the same on every run.
            env={**os.environ, **dict.fromkeys(_ONE_THREAD, "1"), "PYTHONHASHSEED": "0"},
            process_group=self._watchdog.pid,
        )
        theirs.close()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def kill(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        if self._watchdog.returncode is None:  # until it is reaped, its number cannot be another's
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watchdog.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self.process.wait()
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
            own = psutil.Process(self.process.pid)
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

    def _exchange(self, request: tuple[str, Any, bool], limits: Limits) -> tuple[str, Any]:
        try:
            self.connection.send(request)
            status, value = self._receive(limits, request[2])
            if status == "ended":
                raise _death(value)
            if request[2]:
                self._receive(UNLIMITED, True)
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
            raise _death(self.process.returncode or 0) from None
        return status, value

    def call(self, function: str, *arguments: Any, limits: Limits = UNLIMITED, apart: bool = False) -> Any:
        """Call `module:function`. With `apart`, it can leave nothing behind in the worker."""
        try:
            status, value = self._exchange((function, arguments, apart), limits)
        except BaseException:
            self.close()
            raise
        if status != "done":
            raise (FoldwiseError if status == "refused" else RuntimeError)(value)
        return value
