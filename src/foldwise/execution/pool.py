"""Warm worker processes, one per slot, so that a crash or a time-out takes only its own cell."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from typing import Any

import psutil

from foldwise.errors import FoldwiseError
from foldwise.execution.failures import Cancelled, WorkerLost, store_failure
from foldwise.results.survey import Task
from foldwise.study.model import Code
from foldwise.study.schema import Limits

POLL_SECONDS = 0.05
UNLIMITED = Limits()
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_CANCELLING = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "foldwise.execution.worker", str(theirs.fileno()), str(os.getpid())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            # A fixed hash seed, so that an estimator that loops over a set gives the same on every run.
            env={**os.environ, **dict.fromkeys(_ONE_THREAD, "1"), "PYTHONHASHSEED": "0"},
            start_new_session=True,  # or Ctrl-C would reach it first, and look like a crash
        )
        theirs.close()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def _megabytes(self) -> float:
        with suppress(psutil.NoSuchProcess):
            own = psutil.Process(self.process.pid)
            return sum(process.memory_info().rss for process in [own, *own.children(recursive=True)]) / 2**20
        return 0

    def _wait(self, limits: Limits) -> None:
        started = time.monotonic()
        while not self.connection.poll(POLL_SECONDS):
            if not self.alive:  # a child of the worker may still hold the pipe open
                raise EOFError
            if limits.timeout and time.monotonic() - started > limits.timeout:
                raise WorkerLost("timeout", f"It ran past its timeout of {limits.timeout:g} s.")
            if limits.memory_mb and self._megabytes() > limits.memory_mb:
                raise WorkerLost("memory", f"It used more than its memory_mb of {limits.memory_mb}.")

    def _death(self) -> Exception:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        status = self.process.returncode or 0
        if -status in _CANCELLING:
            return Cancelled()
        if status == -signal.SIGKILL:
            return WorkerLost(
                "crash", "Its process was killed (SIGKILL), most likely for lack of memory.", True
            )
        how = f"signal {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
        return WorkerLost("crash", f"Its process crashed with {how}.")

    def call(self, function: str, *arguments: Any, limits: Limits = UNLIMITED) -> Any:
        try:
            try:
                self.connection.send((function, arguments))
                self._wait(limits)
                status, value = self.connection.recv()
            except (EOFError, ConnectionError):
                raise self._death() from None
        except BaseException:
            self.kill()
            self.process.wait()
            raise
        if status != "done":
            raise (FoldwiseError if status == "refused" else RuntimeError)(value)
        return value


class Pool:
    """Thread-safe. Callers are served in the order in which they came."""

    def __init__(self, size: int, code: Code) -> None:
        self.size, self.code, self.stopped = size, code, False
        self._idle: list[Worker] = []
        self._all: list[Worker] = []
        self._free = size
        self._queue = deque[object]()
        self._changed = threading.Condition()
        # Linux ends a worker when the thread that started it ends, so one lasting thread starts them all.
        self._starter = ThreadPoolExecutor(1)

    def stop(self) -> None:
        """Safe in a signal handler."""
        self.stopped = True
        for worker in self._all:
            if worker.process.returncode is None:
                worker.kill()

    def _start(self) -> Worker:
        worker = self._starter.submit(Worker).result()
        self._all.append(worker)
        try:
            worker.call("foldwise.execution.pinned_code:pin", self.code)
        except FoldwiseError:
            worker.kill()
            raise
        return worker

    @contextmanager
    def _turn(self, slots: int) -> Iterator[None]:
        slots, ticket = min(slots, self.size), object()
        with self._changed:
            self._queue.append(ticket)
            self._changed.wait_for(lambda: self._queue[0] is ticket and self._free >= slots)
            self._queue.popleft()
            self._free -= slots
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._free += slots
                self._changed.notify_all()

    @contextmanager
    def _worker(self) -> Iterator[Worker]:
        with self._changed:
            worker = self._idle.pop() if self._idle else None
        try:
            if not self.stopped and not (worker and worker.alive):
                worker = self._start()
            if self.stopped or worker is None:
                raise Cancelled
            yield worker
        except WorkerLost:
            if self.stopped:
                raise Cancelled from None
            raise
        finally:
            if worker and worker.process.returncode is None:
                self._idle.append(worker)

    def call(self, function: str, *arguments: Any) -> Any:
        """Call `module:function` in a worker."""
        try:
            with self._turn(1), self._worker() as worker:
                return worker.call(function, *arguments)
        except WorkerLost as lost:
            raise FoldwiseError(f"{function.partition(':')[2]} did not finish. {lost}") from None

    def run_cells(self, tasks: list[Task], done: Callable[[], None]) -> None:
        """Cells with the same limits, in one turn: taking turns costs more than a small cell."""
        with self._turn(max((task.limits.threads for task in tasks), default=1)):
            for task in tasks:
                self._run_cell(task)
                done()

    def _run_cell(self, task: Task, retry: bool = True) -> None:
        try:
            with self._worker() as worker:
                if task.limits.timeout:
                    worker.call("foldwise.execution.cell:warm_up", task)
                worker.call("foldwise.execution.cell:run_cell", task, limits=task.limits)
        except WorkerLost as lost:
            # A kill from outside may not be this cell's doing, so it gets one more try.
            if lost.killed_from_outside and retry:
                self._run_cell(task, retry=False)
            else:
                store_failure(task, lost.kind, str(lost))
