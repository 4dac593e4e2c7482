"""Get at a table inside a compressed file or an archive, and recognise its format."""

import bz2
import errno
import gzip
import lzma
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from bs4 import UnicodeDammit

from foldwise.data.spec import MAX_FILE_BYTES, MAX_UNPACKED_BYTES
from foldwise.errors import FoldwiseError, listing, unknown
from foldwise.files import replacing

SAMPLE_BYTES = 2**20
WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
TABLE_SUFFIXES = {
    ".csv",
    ".tsv",
    ".tab",
    ".data",
    ".dat",
    ".arff",
    ".xlsx",
    ".xls",
    ".ods",
    ".parquet",
    ".gz",
    ".bz2",
    ".xz",
}
MAX_PACKING_RATIO = 500  # deflate's own ceiling is about 1000, which only filler reaches
MOST_LAYERS = 4
_ZIP, _OLE, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh[1-9]1AY&SY": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    RuntimeError,
    OSError,
    ValueError,
)


def _too_large() -> FoldwiseError:
    return FoldwiseError(
        f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB, "
        f"or {MAX_PACKING_RATIO} times its size."
    )


def _chosen(names: list[str], member: str | None) -> str:
    if member:
        if member not in names:
            raise FoldwiseError(unknown("member", member, names))
        return member
    files = [
        name
        for name in names
        if not any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
    ]
    tables = [name for name in files if PurePosixPath(name).suffix.lower() in TABLE_SUFFIXES] or files
    if len(tables) != 1:
        raise FoldwiseError(f"the archive holds {listing(tables) or 'nothing'}. Name one in `member`.")
    return tables[0]


def _copy(packed: Any, target: Path, limit: int) -> Path:
    with packed, target.open("wb") as out:
        while chunk := packed.read(2**22):
            if out.tell() + len(chunk) > limit:
                raise _too_large()
            out.write(chunk)
    return target


def _from_zip(path: Path, member: str | None, target: Path, limit: int) -> Path | None:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        if set(names) & WORKBOOK_MEMBERS:
            if sum(info.file_size for info in archive.infolist()) > limit:
                raise _too_large()
            return None
        info = archive.getinfo(_chosen(names, member))
        if info.file_size > limit:
            raise _too_large()
        return _copy(archive.open(info), target, limit)


def _from_tar(path: Path, member: str | None, target: Path, limit: int) -> Path:
    with tarfile.open(path, "r:") as archive:
        files = {info.name.removeprefix("./"): info for info in archive if info.isfile()}
        return _copy(
            archive.extractfile(files[_chosen(list(files), member and member.removeprefix("./"))]),
            target,
            limit,
        )


@contextmanager
def unpacked(path: Path, member: str | None) -> Iterator[Path]:
    """`member` is of the outermost archive."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FoldwiseError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")
    limit = min(MAX_UNPACKED_BYTES, max(2**28, MAX_PACKING_RATIO * path.stat().st_size))
    with tempfile.TemporaryDirectory() as folder:
        for layer in range(MOST_LAYERS):
            head, target = _head(path), Path(folder, str(layer))
            try:
                if opener := next(
                    (opener for magic, opener in _COMPRESSED.items() if re.match(magic, head)), None
                ):
                    path = _copy(opener(path), target, limit)
                elif head[257:262] == b"ustar":
                    path, member = _from_tar(path, member, target, limit), None
                elif head.startswith(_ZIP) and (inner := _from_zip(path, member, target, limit)):
                    path, member = inner, None
                else:
                    break
            except FoldwiseError:
                raise
            except _DAMAGE as error:
                if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                    raise
                raise FoldwiseError(f"the archive cannot be unpacked: {error}") from None
        yield path


def gunzip(path: Path) -> None:
    """In place."""
    try:
        with replacing(path) as partial:
            _copy(gzip.GzipFile(path), partial, MAX_FILE_BYTES)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise FoldwiseError(f"the download is damaged: {error}") from None


def _head(path: Path) -> bytes:
    with path.open("rb") as handle:
        return handle.read(512)


def is_text(path: Path) -> bool:
    head = _head(path)
    return not (
        head.startswith((_ZIP, _OLE, _PARQUET)) or any(re.match(magic, head) for magic in _COMPRESSED)
    )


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
    if (head := _head(path)).startswith((_ZIP, _OLE, _PARQUET)):
        return "parquet" if head.startswith(_PARQUET) else "workbook"
    is_arff = re.search(r"^\s*@attribute\s", text_sample(path, encoding)[0], re.IGNORECASE | re.MULTILINE)
    return "arff" if is_arff else "delimited"
