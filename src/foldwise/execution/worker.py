"""A worker process: it calls the functions that its parent names, one at a time."""

import ctypes
import os
import signal
import sys
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

PR_SET_PDEATHSIG = 1


def _die_with(parent: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):  # when memory runs out, the kernel should take us rather than the workflow
            Path("/proc/self/oom_score_adj").write_text("1000")
    if os.getppid() != parent:
        sys.exit()


def _answer(function: str, arguments: tuple[Any, ...]) -> tuple[str, Any]:
    from foldwise.errors import FoldwiseError
    from foldwise.execution.failures import CodeChanged

    try:
        return "done", resolve_name(function)(*arguments)
    except (FoldwiseError, CodeChanged) as error:
        return "refused", str(error)
    except OSError as error:
        return "refused", f"{error}. Finished cells are kept; mend this and run again."
    except Exception:
        return "broken", traceback.format_exc()


def serve(connection: Connection) -> None:
    from foldwise.study.code import use_working_folder

    use_working_folder()
    with suppress(EOFError, BrokenPipeError):
        while True:
            answer = _answer(*connection.recv())
            sys.stdout.flush()
            connection.send(answer)


if __name__ == "__main__":
    _die_with(int(sys.argv[2]))
    os.set_inheritable(int(sys.argv[1]), False)
    serve(Connection(int(sys.argv[1])))
