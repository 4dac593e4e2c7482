"""Tell a user who waits what is going on."""

import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
PATIENCE_SECONDS = 4
LONGEST_SILENCE_SECONDS = 30

listeners: list[Callable[[str], None]] = []  # of this process's `with_progress` loops


def _tell(text: str) -> None:
    for listener in listeners:
        listener(text)


def with_progress(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    total, told = len(items) if isinstance(items, Collection) else total, 0.0
    for done, item in enumerate(items):
        if time.monotonic() - told > 0.5:
            told = time.monotonic()
            _tell(f", {done:,} of {total:,} {what}")
        yield item
    _tell("")


@contextmanager
def waiting(doing: str, say: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """Speaks only if the block takes long. Gives a listener for how far it has come."""
    started, ended, latest = time.monotonic(), threading.Event(), [""]

    def speak() -> None:
        pause = PATIENCE_SECONDS
        while not ended.wait(pause):
            say(f"{doing}{latest[0]} [{time.monotonic() - started:.0f} s]")
            pause = min(pause + 2, LONGEST_SILENCE_SECONDS)

    threading.Thread(target=speak, daemon=True).start()
    try:
        yield lambda text: latest.__setitem__(0, text)
    finally:
        ended.set()
