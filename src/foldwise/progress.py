"""Tell a user who waits what is going on."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
PATIENCE_SECONDS = 4
LONGEST_SILENCE_SECONDS = 30

listeners: list[Callable[[str], None]] = []  # of this process's `with_progress` loops
# Each hears the path of a trial as its fit begins, and None as it ends: a crash then has an address.
trial_listeners: list[Callable[[str | None], None]] = []


def _tell(text: str) -> None:
    for listener in listeners:
        listener(text)


def announce_trial(path: str | None) -> None:
    for listener in trial_listeners:
        listener(path)


def with_progress(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    """The items, while the listeners hear how many are done. `total` is for those that have no length."""
    if isinstance(items, Sized):
        total = len(items)
    last_told = 0.0
    for done, item in enumerate(items):
        if time.monotonic() - last_told > 0.5:
            last_told = time.monotonic()
            _tell(f", {done:,} of {total:,} {what}")
        yield item
    _tell("")


@contextmanager
def waiting(doing: str, say: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """Say what the block is doing, but only if it takes long. Gives a listener for how far it has come."""
    started = time.monotonic()
    ended = threading.Event()
    how_far = ""

    def hear(text: str) -> None:
        nonlocal how_far
        how_far = text

    def speak() -> None:
        pause = PATIENCE_SECONDS
        while not ended.wait(pause):
            say(f"{doing}{how_far} [{time.monotonic() - started:.0f} s]")
            pause = min(pause + 2, LONGEST_SILENCE_SECONDS)

    threading.Thread(target=speak, daemon=True).start()
    try:
        yield hear
    finally:
        ended.set()
