"""Let a run go on when nobody reads its output any more, as after `snakemake | head`.

A write to a closed pipe raises. In one of Snakemake's callbacks, that leaves it waiting for a job for ever.
"""

import logging
import os
import sys
from typing import Any, TextIO, cast


class _Forgiving:
    """A stream that, once it cannot be written to, throws everything away."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def _discard_from_now_on(self) -> None:
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, self._stream.fileno())
        os.close(nowhere)

    def write(self, text: str) -> int:
        try:
            return self._stream.write(text)
        except OSError:
            self._discard_from_now_on()
            return len(text)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError:
            self._discard_from_now_on()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def outlive_closed_output(logger: logging.Logger) -> None:
    """From now on, neither printing nor this logger raises if its output is closed."""
    for handler in logger.handlers:
        if isinstance(handler, logging.StreamHandler) and handler.stream in (sys.stdout, sys.stderr):
            handler.setStream(_Forgiving(handler.stream))
    sys.stdout = cast(TextIO, _Forgiving(sys.stdout))
    sys.stderr = cast(TextIO, _Forgiving(sys.stderr))
