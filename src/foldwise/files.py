"""Where things are kept in the working folder, and how they are written."""

import hashlib
import json
import re
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from pathlib import Path
from typing import Any

DATA = Path("data")
DOWNLOADS = DATA / "downloads"
PREPARED = DATA / "prepared"
CELLS = DATA / "cells"
TRIALS = DATA / "trials"
FEATURES = DATA / "features"
COMPILED = DATA / "compiled"
ENVIRONMENTS = DATA / "environments"
RECORDS = DATA / "records"
JOBS = DATA / "jobs"
RUN_LOCK = DATA / "run.lock"
REPORTS = Path("reports")
LOGS = Path("logs")
PARTIAL_SUFFIX = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` by one rename, if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")
    try:
        yield partial
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_file(path: Path, content: bytes | str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, value: Any) -> None:
    write_file(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    """What `write_json` wrote, or None if it is gone or damaged. For files that can be rebuilt."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def staying_here() -> AbstractContextManager[None]:
    """Around a user's code, which may change the working directory."""
    return chdir(Path.cwd())


def relative(path: Path) -> str:
    """From the working folder if it is inside, so that what is recorded survives moving the folder."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def digest(value: Any) -> str:
    """A 96-bit fingerprint of JSON data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def file_sha256(path: Path) -> str:
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest()


def path_name(name: str) -> str:
    """A name as one safe part of a path. A name that had to change gets a mark that keeps it distinct."""
    safe = re.sub(r"[^\w.-]+", "_", name).strip("._-").encode()[:120].decode(errors="ignore")
    return (
        name if name and safe == name and name != "index.html" else f"{safe}-{digest(name)[:8]}".lstrip("-")
    )
