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
    """What a remote file was when it was first read.

    The fields after `sha256` are what OpenML says of the file, of a task's `splits`, or of a suite's `tasks`.
    """

    url: str = ""
    sha256: str = ""
    target: str | None = None
    drop: list[str] = field(default_factory=list)
    credit: str | None = None
    notes: list[str] = field(default_factory=list)
    splits: dict[str, str] = field(default_factory=dict)
    tasks: dict[str, int] = field(default_factory=dict)


def _public_name(name: str) -> str:
    """A pin's name without the secrets of its URL, since people commit the lock file."""
    query = f"?{urlsplit(name).query}"
    is_already_public = "=..." in query
    if is_already_public:
        return name
    if without_secrets(query) == query:
        return without_secrets(name)
    # The digest keeps apart two URLs that differ only in what is hidden.
    return f"{without_secrets(name)}#{digest(query)[:8]}"


def _stored_pins() -> dict[str, Pin]:
    try:
        stored = json.loads(LOCK_FILE.read_bytes()) if LOCK_FILE.exists() else {}
        return {name: Pin(**pin) for name, pin in stored.items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise FoldwiseError(
            f"{LOCK_FILE} is damaged ({error}). Restore it, or delete it to pin afresh."
        ) from None


def _public_pins() -> dict[str, Pin]:
    stored = _stored_pins()
    return {_public_name(name): replace(pin, url=without_secrets(pin.url)) for name, pin in stored.items()}


def _filled_fields(pin: Pin) -> dict[str, object]:
    return {key: value for key, value in asdict(pin).items() if value}


def name_of(source: Source) -> str:
    """The name under which a remote source is pinned."""
    if source.task:
        return f"openml-task:{source.task}"
    if source.openml:
        return f"openml:{source.openml}"
    return _public_name(str(source.url))


def pin_named(name: str) -> Pin | None:
    return _public_pins().get(name)


def known_pin(source: Source) -> Pin | None:
    return pin_named(name_of(source))


def keep(name: str, pin: Pin) -> None:
    """Put a pin in the lock file, which is written only if that changes it."""
    with FileLock(DOWNLOADS / "pins.lock"):  # tables are read side by side
        pins = _public_pins()
        pins[name] = pin
        if pins != _stored_pins():
            write_json(LOCK_FILE, {name: _filled_fields(pin) for name, pin in pins.items()})


def known_source(source: Source) -> Source:
    """The source with its checksum and address, if it declares no checksum and is pinned."""
    is_remote = source.url or source.openml or source.task
    if source.sha256 or not is_remote:
        return source
    pin = known_pin(source)
    if pin is None:
        return source
    return replace(source, sha256=pin.sha256, url=source.url or pin.url)
