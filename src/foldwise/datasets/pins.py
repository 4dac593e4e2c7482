"""Remote data without a declared checksum is pinned in a lock file on first use."""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from foldwise.datasets.download import add_to_cache, download
from foldwise.errors import FoldwiseError
from foldwise.files import file_sha256, write_json

LOCK_FILE = Path("foldwise.lock")


def _pinned(key: str, first_use: Callable[[Path], dict[str, Any]]) -> dict[str, Any]:
    try:
        pins = json.loads(LOCK_FILE.read_bytes()) if LOCK_FILE.exists() else {}
    except ValueError as error:
        raise FoldwiseError(
            f"{LOCK_FILE} is damaged ({error}). Restore it, or delete it to pin afresh."
        ) from None
    if key not in pins:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "file")
            pins[key] = {**first_use(file), "sha256": file_sha256(file)}
            add_to_cache(file, pins[key]["sha256"])
        write_json(LOCK_FILE, pins)
    return pins[key]


def pin_url(url: str) -> dict[str, Any]:
    def first_use(file: Path) -> dict[str, Any]:
        download(url, file)
        with file.open("rb") as handle:
            if handle.read(200).lstrip().lower().startswith((b"<!doctype html", b"<html")):
                raise FoldwiseError(f"{url} is a web page, not a data file.")
        return {"url": url}

    return _pinned(url, first_use)


def _names(field: str | list[str] | None) -> list[str]:
    return [
        name for entry in ([field] if isinstance(field, str) else field or []) for name in entry.split(",")
    ]


def pin_openml(number: int) -> dict[str, Any]:
    """The file of an OpenML dataset, with its default target and the columns OpenML says to ignore."""

    def first_use(file: Path) -> dict[str, Any]:
        server = os.environ.get("FOLDWISE_OPENML_SERVER", "https://www.openml.org")
        download(f"{server}/api/v1/json/data/{number}", file)
        try:
            about = json.loads(file.read_bytes())["data_set_description"]
            url, md5 = about["url"], about["md5_checksum"]
        except (ValueError, KeyError, TypeError):
            raise FoldwiseError(f"{server} gave no description of dataset {number}.") from None
        download(url, file)
        with file.open("rb") as handle:
            if hashlib.file_digest(handle, "md5").hexdigest() != md5:
                raise FoldwiseError(
                    f"{url} does not have the checksum that OpenML declares. It was not kept."
                )
        return {
            "url": url,
            "target": about.get("default_target_attribute"),
            "drop": _names(about.get("row_id_attribute")) + _names(about.get("ignore_attribute")),
            "credit": f"OpenML dataset {number} ({about.get('name')}).",
        }

    return _pinned(f"openml:{number}", first_use)
