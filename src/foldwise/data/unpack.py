"""Get at a table inside a compressed file or an archive, and recognise its format."""

import bz2
import errno
import gzip
import io
import lzma
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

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
# How each kind of file starts.
_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1"
Decompressor = Callable[[Path], io.BufferedIOBase]
_DECOMPRESSORS: dict[bytes, Decompressor] = {
    b"\x1f\x8b": gzip.GzipFile,
    b"BZh[1-9]1AY&SY": bz2.BZ2File,
    b"\xfd7zXZ": lzma.LZMAFile,
}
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


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)


def _chosen_member(names: list[str], member: str | None) -> str:
    """The member that the user names, or else the archive's only table."""
    if member:
        if member not in names:
            raise FoldwiseError(unknown("member", member, names))
        return member
    files = [name for name in names if not _is_hidden(name)]
    tables = [name for name in files if PurePosixPath(name).suffix.lower() in TABLE_SUFFIXES]
    candidates = tables or files
    if len(candidates) != 1:
        raise FoldwiseError(f"the archive holds {listing(candidates) or 'nothing'}. Name one in `member`.")
    return candidates[0]


def _extract(packed: IO[bytes] | io.BufferedIOBase, target: Path, limit: int) -> None:
    with packed, target.open("wb") as out:
        while chunk := packed.read(2**22):
            if out.tell() + len(chunk) > limit:
                raise _too_large()
            out.write(chunk)


def _is_workbook(path: Path, limit: int) -> bool:
    """Whether a zip file is a workbook, which is read as it is. One that unpacks past `limit` is refused."""
    with zipfile.ZipFile(path) as archive:
        if WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
            return False
        if sum(info.file_size for info in archive.infolist()) > limit:
            raise _too_large()
        return True


def _extract_from_zip(path: Path, member: str | None, target: Path, limit: int) -> None:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        info = archive.getinfo(_chosen_member(names, member))
        if info.file_size > limit:
            raise _too_large()
        _extract(archive.open(info), target, limit)


def _extract_from_tar(path: Path, member: str | None, target: Path, limit: int) -> None:
    if member:
        member = member.removeprefix("./")
    with tarfile.open(path, "r:") as archive:
        files = {info.name.removeprefix("./"): info for info in archive if info.isfile()}
        packed = archive.extractfile(files[_chosen_member(list(files), member)])
        assert packed is not None  # it is a regular file
        _extract(packed, target, limit)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as handle:
        return handle.read(512)


def _decompressor(head: bytes) -> Decompressor | None:
    for start, decompressor in _DECOMPRESSORS.items():
        if re.match(start, head):
            return decompressor
    return None


@contextmanager
def _explaining_damage() -> Iterator[None]:
    """Blame the archive for what goes wrong in unpacking, unless the disk is full."""
    try:
        yield
    except FoldwiseError:
        raise
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise FoldwiseError(f"the archive cannot be unpacked: {error}") from None


@contextmanager
def unpacked(path: Path, member: str | None) -> Iterator[Path]:
    """The file itself, or a temporary copy of what is packed in it. `member` is of the outermost archive."""
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise FoldwiseError(f"it is larger than the limit of {MAX_FILE_BYTES >> 30} GiB.")
    limit = min(MAX_UNPACKED_BYTES, max(2**28, MAX_PACKING_RATIO * size))
    with tempfile.TemporaryDirectory() as folder:
        for layer in range(MOST_LAYERS):
            head = _first_bytes(path)
            inner = Path(folder, str(layer))
            with _explaining_damage():
                if decompressor := _decompressor(head):
                    _extract(decompressor(path), inner, limit)
                elif head[257:262] == b"ustar":
                    _extract_from_tar(path, member, inner, limit)
                    member = None
                elif head.startswith(_ZIP) and not _is_workbook(path, limit):
                    _extract_from_zip(path, member, inner, limit)
                    member = None
                else:
                    break
            path = inner
        yield path


def gunzip(path: Path) -> None:
    """Replace a gzip file by its content."""
    try:
        with replacing(path) as partial:
            _extract(gzip.GzipFile(path), partial, MAX_FILE_BYTES)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise FoldwiseError(f"the download is damaged: {error}") from None


def is_text(path: Path) -> bool:
    head = _first_bytes(path)
    return not head.startswith((_ZIP, _OLE, _PARQUET)) and _decompressor(head) is None


class TextSample(NamedTuple):
    text: str
    encoding: str


def text_sample(path: Path, encoding: str | None) -> TextSample:
    """A text file's first whole lines, and its encoding, which is detected unless it is given."""
    with path.open("rb") as handle:
        sample = handle.read(SAMPLE_BYTES)
        if handle.read(1):
            sample = sample[: sample.rfind(b"\n")]
    encoding = encoding or str(UnicodeDammit(sample, user_encodings=["utf-8", "cp1252"]).original_encoding)
    return TextSample(sample.decode(encoding).lstrip("\ufeff"), encoding)


def format_of(path: Path, encoding: str | None) -> str:
    """The name of a file's format. Its content decides, since names mislead: KEEL ships CSV as `.dat`."""
    head = _first_bytes(path)
    if head.startswith(_PARQUET):
        return "parquet"
    if head.startswith((_ZIP, _OLE)):
        return "workbook"
    if re.search(r"^\s*@attribute\s", text_sample(path, encoding).text, re.IGNORECASE | re.MULTILINE):
        return "arff"
    return "delimited"
