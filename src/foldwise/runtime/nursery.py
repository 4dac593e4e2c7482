"""A process that imports the libraries once, and forks the workers."""

import atexit
import os
import subprocess
import sys
import threading
from multiprocessing import Pipe
from multiprocessing.reduction import send_handle

FITTING = ("foldwise.stages.cell", "foldwise.stages.check", "foldwise.stages.plan", "foldwise.stages.scores")
TRACKING = ()  # its one worker loads MLflow while the other nursery loads scikit-learn
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def _environment() -> dict[str, str]:
    """With a fixed hash seed, so that an estimator that loops over a set gives the same on every run."""
    return {**os.environ, **dict.fromkeys(_ONE_THREAD, "1"), "PYTHONHASHSEED": "0"}


class Nursery:
    def __init__(self, modules: tuple[str, ...]) -> None:
        self._connection, theirs = Pipe()
        self._lock = threading.Lock()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "foldwise.runtime.worker", str(theirs.fileno()), *modules],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=_environment(),
            process_group=0,  # out of the reach of Ctrl-C
        )
        theirs.close()
        atexit.register(self.process.kill)

    def fork(self, group: int, requests: int, output: int, fate: int) -> None:
        """Start a worker in a process group.

        The descriptor `fate` hears its id, and later its exit status.
        """
        with self._lock:
            self._connection.send((group, os.getcwd(), _environment()))  # noqa: PTH109
            for descriptor in (requests, output, fate):
                send_handle(self._connection, descriptor, self.process.pid)


_running: dict[tuple[str, ...], Nursery] = {}
_starting = threading.Lock()


def nursery(modules: tuple[str, ...]) -> Nursery:
    with _starting:
        if modules not in _running or _running[modules].process.poll() is not None:
            _running[modules] = Nursery(modules)
        return _running[modules]
