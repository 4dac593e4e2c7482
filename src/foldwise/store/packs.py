"""The file that `foldwise pack` writes: a zip with a manifest. docs/sharing.md gives the format."""

import hashlib
import json
import re
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from foldwise.errors import FoldwiseError
from foldwise.files import file_sha256, replacing

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MAX_BYTES = 16 * 2**30
MAX_MANIFEST_BYTES = 2**29
MAX_MEMBERS = 4_000_000
MAX_PACKING_RATIO = 200
_BYTES_AT_ANY_RATIO = 2**26  # a small pack may shrink more than that
STORED_FIT = re.compile(r"data/(cells|trials)(/[0-9a-f]{24}){3}\.cell")
# What reading a broken zip, or a manifest of another shape, can raise.
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    ValueError,
    TypeError,
    RuntimeError,
    NotADirectoryError,
    FileExistsError,
)


def write_pack(path: Path, members: dict[str, Path | str]) -> None:
    """Write a pack. `members` are files, or texts, by their name in the pack."""
    checksums = {}
    with (
        replacing(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for name, member in members.items():
            if isinstance(member, Path):
                archive.write(member, name)
                checksums[name] = file_sha256(member)
            else:
                archive.writestr(name, member)
                checksums[name] = hashlib.sha256(member.encode()).hexdigest()
        archive.writestr(MANIFEST, json.dumps({"format": FORMAT_VERSION, "sha256": checksums}, indent=1))


def _refuse_unsafe(archive: zipfile.ZipFile, packed_bytes: int) -> None:
    """Judge a zip by its directory alone. A member cannot unpack to more than it declares there."""
    members = archive.infolist()
    unpacked_bytes = sum(member.file_size for member in members)
    plausible_bytes = max(_BYTES_AT_ANY_RATIO, MAX_PACKING_RATIO * packed_bytes)
    if (
        len(members) > MAX_MEMBERS
        or unpacked_bytes > min(MAX_BYTES, plausible_bytes)
        or archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES
    ):
        raise FoldwiseError(
            f"it unpacks to more than the limit of {MAX_BYTES // 2**30} GiB, or {MAX_PACKING_RATIO} times "
            "its size"
        )
    for member in members:
        path = PurePosixPath(member.filename)
        is_link = stat.S_ISLNK(member.external_attr >> 16)  # the upper half is a Unix mode
        if path.is_absolute() or ".." in path.parts or "\\" in member.filename or is_link:
            raise FoldwiseError(f"its member {member.filename!r} leads outside the folder")


def _unpack(archive: zipfile.ZipFile, folder: Path) -> list[str]:
    """Extract the members and check each against the manifest. Returns their names."""
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format"] > FORMAT_VERSION:
        raise FoldwiseError("it was written by a newer foldwise. Upgrade to read it")
    checksums = manifest["sha256"]
    if sorted(archive.namelist()) != sorted([*checksums, MANIFEST]):
        raise FoldwiseError("it is damaged: its members are not those of its manifest")
    for name, sha256 in checksums.items():
        extracted = Path(archive.extract(name, folder))
        if file_sha256(extracted) != sha256:
            raise FoldwiseError(f"it is damaged: {name} does not have its checksum")
    return list(checksums)


@contextmanager
def opened_pack(path: Path) -> Iterator[tuple[Path, list[str]]]:
    """A temporary folder with the pack's members, all checked, and their names."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                _refuse_unsafe(archive, path.stat().st_size)
                names = _unpack(archive, Path(folder))
        except FoldwiseError as reason:
            raise FoldwiseError(f"{path} is refused: {reason}. Nothing was changed.") from None
        except _SIGNS_OF_DAMAGE as error:
            raise FoldwiseError(
                f"{path} is damaged, or is no file of `foldwise pack` ({error}). Nothing was changed."
            ) from None
        yield Path(folder), names
