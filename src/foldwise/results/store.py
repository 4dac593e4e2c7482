"""The cell file: a stamp line, a line of JSON, then raw arrays. docs/caching.md gives the format."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from foldwise.errors import FoldwiseError
from foldwise.files import write_file

MAGIC = b"foldwise-cell"
FORMAT_VERSION = 1


class Stamp(NamedTuple):
    status: str  # ok or failed
    checksum: str


@dataclass(frozen=True)
class Cell:
    stamp: Stamp
    about: dict[str, Any]
    payload: bytes

    def arrays(self) -> dict[str, Any]:
        import numpy as np

        arrays, offset = {}, 0
        for name, dtype, shape in self.about["arrays"]:
            arrays[name] = np.ndarray(shape, dtype, self.payload, offset)
            offset += arrays[name].nbytes
        return arrays


def _checksum(status: bytes, body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body, zlib.crc32(status))


def write_cell(path: str, about: dict[str, Any], arrays: dict[str, Any]) -> None:
    """`about` holds a `failure` if the cell failed."""
    layout = [[name, array.dtype.str, array.shape] for name, array in arrays.items()]
    header = json.dumps({**about, "arrays": layout}, default=str).encode()
    body = b"".join([header, b"\n", *(array.tobytes() for array in arrays.values())])
    status = b"failed" if "failure" in about else b"ok"
    write_file(
        Path(path), b"%s %d %s %s\n%s" % (MAGIC, FORMAT_VERSION, status, _checksum(status, body), body)
    )


def _verified(path: str) -> tuple[Stamp, bytes] | None:
    try:
        with open(path, "rb") as handle:  # noqa: PTH123 - pathlib doubles the cost on 100,000 cells
            fields, body = handle.readline(100).split(), handle.read()
    except FileNotFoundError:
        return None
    if len(fields) > 1 and fields[0] == MAGIC and fields[1].isdigit() and int(fields[1]) > FORMAT_VERSION:
        raise FoldwiseError(f"{path} was written by a newer foldwise. Upgrade to read it.")
    if len(fields) != 4 or fields[:2] != [MAGIC, b"%d" % FORMAT_VERSION]:
        return None
    if fields[3] != _checksum(fields[2], body):
        return None
    return Stamp(fields[2].decode(), fields[3].decode()), body


def read_stamp(path: str) -> Stamp | None:
    """None if the file is missing or damaged."""
    found = _verified(path)
    return found[0] if found else None


def read_cell(path: str) -> Cell:
    found = _verified(path)
    if found is None:
        raise FoldwiseError(f"{path} is missing or damaged. Run the study again to refit it.")
    header, _, payload = found[1].partition(b"\n")
    return Cell(found[0], json.loads(header), payload)
