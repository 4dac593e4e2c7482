"""Warm worker processes, one per slot, so that a crash or a time-out takes only its own cell."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

from foldwise.config.schema import Limits
from foldwise.errors import FoldwiseError
from foldwise.files import write_file
from foldwise.plan.cells import Cell, log_path
from foldwise.plan.code import Code
from foldwise.runtime.nursery import FITTING
from foldwise.runtime.process import UNLIMITED, Cancelled, Listener, Worker, WorkerLost
from foldwise.store.cells import Failure, Fit, set_aside, write_fits
from foldwise.store.inputs import input_digest

PRELOAD = "foldwise.fitting.local_code:preload"
UNWATCHED = nullcontext()
WARM_UP = "foldwise.stages.cell:warm_up"


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool:
    """Thread-safe. Callers are served in the order in which they came. Workers refuse any other `code`."""

    def __init__(self, size: int, code: Code | None, modules: tuple[str, ...] = FITTING) -> None:
        self.size, self.code, self.modules, self.stopped = size, code, modules, False
        self._idle: list[Worker] = []
        self._all: list[Worker] = []
        self._free = size
        self._queue = deque[object]()
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stopped = True
        for worker in self._all:
            worker.close()

    def stop(self) -> None:
        """Safe in a signal handler."""
        self.stopped = True
        for worker in self._all:
            worker.kill()

    def _start(self) -> Worker:
        self._all.append(worker := Worker(self.modules))
        try:
            if self.code:
                worker.call("foldwise.fitting.local_code:pin", self.code)
        except FoldwiseError:
            worker.close()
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
    def _worker(self, log: Path | None) -> Iterator[Worker]:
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
            if worker and (printed := worker.output()) and log:
                write_file(log, printed)
            if worker and not worker.closed:
                self._idle.append(worker)

    def call(
        self,
        function: str,
        *arguments: Any,
        log: Path | None = None,
        running: Code | None = None,
        limits: Limits = UNLIMITED,
        watch: AbstractContextManager[Listener] = UNWATCHED,
    ) -> Any:
        """Call `module:function` in a worker.

        If it is `running` a user's code, it gets a process of its own. `watch` lasts as long as its turn.
        """
        try:
            with self._turn(1), self._worker(log) as worker, watch as hear:
                apart = bool(running and running.needs_own_process)
                if apart:
                    worker.call(PRELOAD, running)
                return worker.call(function, *arguments, apart=apart, limits=limits, hear=hear)
        except WorkerLost as lost:
            raise FoldwiseError(f"{function.partition(':')[2]} did not finish. {lost}") from None

    def run_cells(self, cells: list[Cell], done: Callable[[bool], None]) -> None:
        """Cells with the same limits, in one turn: taking turns costs more than a small cell.

        `done` hears of failures.
        """
        with self._turn(max((cell.limits.threads for cell in cells), default=1)):
            for cell in cells:
                done(self._run_cell(cell))

    def _run_cell(self, cell: Cell, retry: bool = True) -> bool:
        pipeline = cell.evaluation.pipeline
        try:
            with self._worker(log_path(cell.path)) as worker:
                apart = pipeline.is_apart or cell.limits.threads > 1
                if apart or cell.limits.timeout:
                    worker.call(WARM_UP, cell)
                return worker.call("foldwise.stages.cell:run_cell", cell, limits=cell.limits, apart=apart)
        except WorkerLost as lost:
            # A kill from outside may not be this cell's doing, so it gets one more try.
            if lost.killed_from_outside and retry:
                return self._run_cell(cell, retry=False)
            # What it read went down with it.
            inputs = {name: input_digest(name) for name in pipeline.inputs}
            set_aside(cell.path, inputs)
            write_fits(
                cell.path, [Fit(failure=Failure(lost.kind, str(lost), "", cell.limits.model_dump()))], inputs
            )
            return True
