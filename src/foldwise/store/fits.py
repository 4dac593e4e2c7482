"""The file of a cell, a trial or shared features. docs/caching.md gives the format."""

import json
import math
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from foldwise.errors import FoldwiseError
from foldwise.files import digest, write_file
from foldwise.store.inputs import Inputs

MAGIC = b"foldwise-cell"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Failure:
    kind: str
    message: str
    traceback: str = ""
    limits: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Sweep:
    """The values of a parameter that one fit offers predictions for, with their training scores."""

    parameter: str
    criterion: str
    values: list[Any]
    scores: list[float]


@dataclass(frozen=True)
class Trial:
    """One candidate of a search. Only one that led the search when it was tried has a `test_score`."""

    values: dict[str, Any]
    score: float
    fit_time: float
    error: str = ""
    test_score: float = math.nan
    weight: float = 0.0


@dataclass(frozen=True)
class Fit:
    """What one fit came to: `arrays` about its test rows, or a `failure`."""

    arrays: dict[str, Any] = field(default_factory=dict)
    failure: Failure | None = None
    n_train: int = 0
    fit_time: float = math.nan
    predict_time: float = math.nan
    classes: list[Any] = field(default_factory=list)
    parameters: dict[str, str] = field(default_factory=dict)
    fitted: dict[str, Any] = field(default_factory=dict)
    tuned: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    candidates: Sweep | None = None
    trials: list[Trial] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)


class Stamp(NamedTuple):
    failed: bool
    checksum: str
    inputs: Inputs
    observed: bool  # whether the file says which inputs there were


@dataclass(frozen=True)
class Stored:
    """A cell holds its fit, then that of its ensemble. A trial holds one fit for each inner fold."""

    stamp: Stamp
    fits: list[Fit]


def _checksum(status: bytes, body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body, zlib.crc32(status))


def _as_json(value: Any) -> Any:
    return vars(value) if isinstance(value, Failure | Sweep | Trial) else str(value)


def _header_of(fit: Fit) -> dict[str, Any]:
    """The fields that are not empty, and the layout of the arrays."""
    header = {name: value for name, value in vars(fit).items() if value or isinstance(value, int | float)}
    header["arrays"] = [[name, array.dtype.str, array.shape] for name, array in fit.arrays.items()]
    return header


def encode(fits: list[Fit], inputs: Inputs) -> bytes:
    headers = [_header_of(fit) for fit in fits]
    lines = f"{json.dumps(inputs, sort_keys=True)}\n{json.dumps(headers, default=_as_json)}\n"
    arrays = [array.tobytes() for fit in fits for array in fit.arrays.values()]
    body = b"".join([lines.encode(), *arrays])
    status = b"failed" if any(fit.failure for fit in fits) else b"ok"
    return b"%s %d %s %s\n%s" % (MAGIC, FORMAT_VERSION, status, _checksum(status, body), body)


def write_fits(path: str, fits: list[Fit], inputs: Inputs) -> None:
    write_file(Path(path), encode(fits, inputs))


_inputs = lru_cache(maxsize=256)(json.loads)  # most cells of a study have the same line


def _content(path: str) -> bytes:
    try:
        with open(path, "rb") as handle:  # noqa: PTH123 - pathlib doubles the cost on 100,000 cells
            return handle.read()
    except FileNotFoundError:
        return b""


class _Verified(NamedTuple):
    """A file whose checksum holds. `fits` is the line of their headers, and then their arrays."""

    stamp: Stamp
    fits: bytes

    def headers_and_arrays(self) -> tuple[list[dict[str, Any]], bytes]:
        line, _, arrays = self.fits.partition(b"\n")
        headers = json.loads(line)
        if isinstance(headers, dict):  # version 1 holds one fit
            headers = [headers]
        return headers, arrays


def _verified(path: str) -> _Verified | None:
    """None if the file is missing or damaged."""
    first_line, _, body = _content(path).partition(b"\n")
    fields = first_line[:100].split()
    if len(fields) < 2 or fields[0] != MAGIC or not fields[1].isdigit():
        return None
    version = int(fields[1])
    if version > FORMAT_VERSION:
        raise FoldwiseError(f"{path} was written by a newer foldwise. Upgrade to read it.")
    if len(fields) != 4:
        return None
    _, _, status, checksum = fields
    if checksum != _checksum(status, body):
        return None
    failed = status == b"failed"
    if version == 1:  # it has no line of inputs
        return _Verified(Stamp(failed, checksum.decode(), {}, observed=False), body)
    inputs, _, fits = body.partition(b"\n")
    return _Verified(Stamp(failed, checksum.decode(), _inputs(inputs), observed=True), fits)


def read_stamp(path: str) -> Stamp | None:
    """None if the file is missing or damaged."""
    file = _verified(path)
    return file.stamp if file else None


def _header(path: str) -> dict[str, Any]:
    """The first fit without its arrays, and so without NumPy."""
    file = _verified(path)
    if file is None:
        return {}
    headers, _ = file.headers_and_arrays()
    return headers[0]


def read_failure(path: str) -> Failure | None:
    failure = _header(path).get("failure")
    return Failure(**failure) if failure else None


def has_failed_trial(path: str) -> bool:
    return any(trial["error"] for trial in _header(path).get("trials", []))


def read_fit_time(path: str) -> float | None:
    seconds = _header(path).get("fit_time", math.nan)
    return None if math.isnan(seconds) else seconds


def read_stored(path: str) -> Stored | None:
    """None if the file is missing or damaged."""
    import numpy as np

    file = _verified(path)
    if file is None:
        return None
    headers, payload = file.headers_and_arrays()
    fits = []
    offset = 0
    for header in headers:
        arrays = {}
        for name, dtype, shape in header["arrays"]:
            arrays[name] = np.ndarray(shape, dtype, payload, offset)
            offset += arrays[name].nbytes
        header["arrays"] = arrays
        header["trials"] = [Trial(**trial) for trial in header.get("trials", [])]
        if "failure" in header:
            header["failure"] = Failure(**header["failure"])
        if "candidates" in header:
            header["candidates"] = Sweep(**header["candidates"])
        fits.append(Fit(**header))
    return Stored(file.stamp, fits)


def read_cell(path: str) -> Stored:
    if not (stored := read_stored(path)):
        raise FoldwiseError(f"{path} is missing or damaged. Run the study again to refit it.")
    return stored


def earlier_versions(path: str) -> list[str]:
    """The files that this cell was, under other inputs."""
    return [str(other) for other in Path(path).parent.glob(f"{Path(path).stem}.*.cell")]


def aside_path(path: str, inputs: Inputs) -> Path:
    """Where the version of a cell with these inputs is kept while another is in its place."""
    return Path(path).with_suffix(f".{digest(inputs)}.cell")


def set_aside(path: str, coming: Inputs | None = None) -> None:
    """Keep a cell that gives way to one with other inputs, so that undoing an edit refits nothing."""
    stamp = read_stamp(path)
    if stamp and stamp.inputs and stamp.inputs != coming:
        write_file(aside_path(path, stamp.inputs), _content(path))


def restore(path: str, earlier: str) -> None:
    set_aside(path)
    Path(earlier).replace(path)
