"""Remote data without a declared checksum is pinned in a lock file, once it has been read."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from foldwise.data.spec import Source
from foldwise.errors import FoldwiseError, without_secrets
from foldwise.files import DOWNLOADS, digest, write_json

LOCK_FILE = Path("foldwise.lock")


@dataclass(frozen=True)
class Pin:
    """After `sha256` comes what OpenML says of a file, of a task's `splits`, or of a suite's `tasks`."""

    url: str = ""
    sha256: str = ""
    target: str | None = None
    drop: list[str] = field(default_factory=list)
    credit: str | None = None
    notes: list[str] = field(default_factory=list)
    splits: dict[str, str] = field(default_factory=dict)
    tasks: dict[str, int] = field(default_factory=dict)


def _public(name: str) -> str:
    """People commit the lock file. A digest keeps apart two URLs that differ only in what is hidden."""
    query = f"?{urlsplit(name).query}"
    hidden = "=..." not in query and without_secrets(query) != query
    return without_secrets(name) + f"#{digest(query)[:8]}" * hidden


def _stored() -> dict[str, Pin]:
    try:
        stored = json.loads(LOCK_FILE.read_bytes()) if LOCK_FILE.exists() else {}
        return {name: Pin(**pin) for name, pin in stored.items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise FoldwiseError(
            f"{LOCK_FILE} is damaged ({error}). Restore it, or delete it to pin afresh."
        ) from None


def _pins() -> dict[str, Pin]:
    return {_public(name): replace(pin, url=without_secrets(pin.url)) for name, pin in _stored().items()}


def name_of(source: Source) -> str:
    return (
        f"openml-task:{source.task}"
        if source.task
        else f"openml:{source.openml}"
        if source.openml
        else _public(str(source.url))
    )


def pin_named(name: str) -> Pin | None:
    return _pins().get(name)


def known_pin(source: Source) -> Pin | None:
    return pin_named(name_of(source))


def keep(name: str, pin: Pin) -> None:
    with FileLock(DOWNLOADS / "pins.lock"):  # tables are read side by side
        if (pins := _pins() | {name: pin}) != _stored():
            write_json(
                LOCK_FILE, {name: {k: v for k, v in asdict(p).items() if v} for name, p in pins.items()}
            )


def known_source(source: Source) -> Source:
    """With its checksum and address, if they are pinned."""
    pin = known_pin(source) if not source.sha256 and (source.url or source.openml or source.task) else None
    return replace(source, sha256=pin.sha256, url=source.url or pin.url) if pin else source
