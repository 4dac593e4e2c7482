"""Get at a table inside a gzip or zip file, and recognise its format."""

import gzip
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from bs4 import UnicodeDammit

from foldwise.datasets.spec import MAX_FILE_BYTES, MAX_UNPACKED_BYTES
from foldwise.errors import FoldwiseError, listing, unknown

SAMPLE_BYTES = 2**20
WORKBOOK_MEMBER = "xl/workbook.xml"
TABLE_SUFFIXES = {".csv", ".tsv", ".tab", ".data", ".dat", ".arff", ".xlsx", ".parquet", ".gz"}
MAX_PACKING_RATIO = 500  # deflate's own ceiling is about 1000, which only filler reaches
MOST_LAYERS = 3


def _too_large() -> FoldwiseError:
    return FoldwiseError(
        f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB, "
        f"or {MAX_PACKING_RATIO} times its size."
    )


def _only_table(archive: zipfile.ZipFile) -> str:
    files = [PurePosixPath(name) for name in archive.namelist() if not name.endswith("/")]
    files = [file for file in files if not any(part.startswith((".", "__MACOSX")) for part in file.parts)]
    tables = [file for file in files if file.suffix.lower() in TABLE_SUFFIXES] or files
    if len(tables) != 1:
        raise FoldwiseError(
            f"the archive holds {listing(map(str, tables)) or 'nothing'}. Name one in `member`."
        )
    return str(tables[0])


def _copy(packed: IO[bytes] | gzip.GzipFile, target: Path, limit: int) -> Path:
    with packed, target.open("wb") as out:
        while chunk := packed.read(2**22):
            if out.tell() + len(chunk) > limit:
                raise _too_large()
            out.write(chunk)
    return target


def _unpack_once(path: Path, member: str | None, target: Path) -> Path | None:
    limit = min(MAX_UNPACKED_BYTES, max(2**28, MAX_PACKING_RATIO * path.stat().st_size))
    if _magic(path).startswith(b"\x1f\x8b"):
        return _copy(gzip.open(path), target, limit)
    if not _magic(path).startswith(b"PK\x03\x04"):
        return None
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if WORKBOOK_MEMBER in names:
            if sum(info.file_size for info in archive.infolist()) > limit:
                raise _too_large()
            return None
        if member and member not in names:
            raise FoldwiseError(unknown("member", member, names))
        info = archive.getinfo(member or _only_table(archive))
        if info.file_size > limit:
            raise _too_large()
        return _copy(archive.open(info), target, limit)


@contextmanager
def unpacked(path: Path, member: str | None) -> Iterator[Path]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FoldwiseError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")
    with tempfile.TemporaryDirectory() as folder:
        for layer in range(MOST_LAYERS):
            try:
                inner = _unpack_once(path, member if layer == 0 else None, Path(folder, str(layer)))
            except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
                raise FoldwiseError(f"the archive cannot be unpacked: {error}") from None
            path = inner or path
            if inner is None:
                break
        yield path


def _magic(path: Path) -> bytes:
    with path.open("rb") as handle:
        return handle.read(4)


def text_sample(path: Path, encoding: str | None) -> tuple[str, str]:
    """A text file's first whole lines, and its encoding."""
    with path.open("rb") as handle:
        sample = handle.read(SAMPLE_BYTES)
        if handle.read(1):
            sample = sample[: sample.rfind(b"\n")]
    encoding = encoding or str(UnicodeDammit(sample, user_encodings=["utf-8", "cp1252"]).original_encoding)
    return sample.decode(encoding).lstrip("\ufeff"), encoding


def format_of(path: Path, encoding: str | None) -> str:
    """By content, since names mislead: KEEL ships plain CSV as `.dat`."""
    magic = _magic(path)
    if magic == b"\xd0\xcf\x11\xe0":
        raise FoldwiseError("it is an old Excel file (.xls) or has a password. Save it as .xlsx or CSV.")
    if magic in (b"PAR1", b"PK\x03\x04"):
        return "parquet" if magic == b"PAR1" else "excel"
    is_arff = re.search(r"^\s*@attribute\s", text_sample(path, encoding)[0], re.IGNORECASE | re.MULTILINE)
    return "arff" if is_arff else "delimited"
