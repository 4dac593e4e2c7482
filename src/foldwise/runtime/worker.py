"""A worker process: it calls the functions that its parent names, one at a time."""

import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from foldwise.errors import CodeChanged, FoldwiseError


def _answer(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        return "done", function(*arguments)
    except (FoldwiseError, CodeChanged) as error:
        return "refused", str(error)
    except OSError as error:
        return "refused", f"{error}. Finished cells are kept; mend this and run again."
    except Exception:
        return "broken", traceback.format_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _answer_apart(connection: Connection, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    """In a fork, which takes its state and its own children with it."""
    import psutil

    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        connection.send(("ended", status))
        return
    try:
        answer = _answer(function, arguments)
        if "joblib.externals.loky.reusable_executor" in sys.modules or "multiprocessing.pool" in sys.modules:
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    if "resource_tracker" not in " ".join(process.cmdline()):  # it tidies up, then ends
                        process.kill()
        connection.send(answer)
    finally:
        os._exit(0)


def serve(connection: Connection) -> None:
    with suppress(EOFError, BrokenPipeError):
        while True:
            name, arguments, apart = connection.recv()
            if apart:
                _answer_apart(connection, resolve_name(name), arguments)
            else:
                connection.send(_answer(resolve_name(name), arguments))


if __name__ == "__main__":
    with suppress(OSError):  # when memory runs out, Linux should take us rather than the workflow
        Path("/proc/self/oom_score_adj").write_text("1000")
    os.set_inheritable(int(sys.argv[1]), False)
    serve(Connection(int(sys.argv[1])))
