"""The nursery's process, and the workers that it forks. Each calls the functions that it is sent, in turn."""

import gc
import os
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NoReturn

from foldwise import progress
from foldwise.errors import CodeChanged, FoldwiseError


def _answer(name: str, arguments: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        return "done", resolve_name(name)(*arguments)
    except (FoldwiseError, CodeChanged) as error:
        return "refused", str(error)
    except OSError as error:
        return "refused", f"{error}. Finished cells are kept; mend this and run again."
    except Exception:
        return "broken", traceback.format_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _answer_apart(connection: Connection, name: str, arguments: tuple[Any, ...]) -> None:
    """In a fork, which takes its state and its own children with it."""
    import psutil

    resolve_name(name)  # imported here, it serves the next fork too
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        connection.send(("ended", status))
        return
    try:
        answer = _answer(name, arguments)
        if "joblib.externals.loky.reusable_executor" in sys.modules or "multiprocessing.pool" in sys.modules:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if "resource_tracker" not in " ".join(process.cmdline()):  # it tidies up, then ends
                        process.kill()
        connection.send(answer)
    finally:
        os._exit(0)


def _work(connection: Connection, output: int, folder: str, environment: dict[str, str]) -> NoReturn:
    try:
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.set_inheritable(connection.fileno(), False)
        os.chdir(folder)
        os.environ.update(environment)
        with suppress(OSError):  # when memory runs out, Linux should take us rather than the workflow
            Path("/proc/self/oom_score_adj").write_text("1000")
        progress.listeners.append(lambda text: connection.send(("progress", text)))
        while True:
            name, arguments, apart = connection.recv()
            if apart:
                _answer_apart(connection, name, arguments)
            else:
                connection.send(_answer(name, arguments))
    finally:
        os._exit(1)


def _nurse(orders: Connection) -> None:
    fates: dict[int, Connection] = {}
    while True:
        if orders.poll(0.05):
            group, folder, environment = orders.recv()
            requests, output, fate = (Connection(recv_handle(orders)) for _ in range(3))
            if not (child := os.fork()):
                for other in (orders, fate, *fates.values()):
                    other.close()
                _work(requests, output.fileno(), folder, environment)
            requests.close()
            output.close()
            fates[child] = fate
            with suppress(OSError):  # whoever asked for it has gone
                os.setpgid(child, group)
                fate.send(child)
        while fates and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            with suppress(OSError):
                fates.pop(ended[0]).send(os.waitstatus_to_exitcode(ended[1]))


if __name__ == "__main__":
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    for module in sys.argv[2:]:
        with suppress(Exception):  # a worker meets the same fault, and can tell of it
            import_module(module)
    gc.freeze()
    with suppress(EOFError, ConnectionError):
        _nurse(Connection(int(sys.argv[1])))
    os._exit(0)
