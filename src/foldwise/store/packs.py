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
STORED_FIT = re.compile(r"data/(cells|trials)(/[0-9a-f]{24}){3}\.cell")


def write_pack(path: Path, members: dict[str, Path | str]) -> None:
    """`members` are files, or texts, by their name in the pack."""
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
    limit = min(MAX_BYTES, max(2**26, MAX_PACKING_RATIO * packed_bytes))
    if (
        len(members) > MAX_MEMBERS
        or sum(m.file_size for m in members) > limit
        or archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES
    ):
        raise FoldwiseError(
            f"it unpacks to more than the limit of {MAX_BYTES >> 30} GiB, or {MAX_PACKING_RATIO} times "
            "its size"
        )
    for member in members:
        path = PurePosixPath(member.filename)
        is_link = stat.S_ISLNK(member.external_attr >> 16)  # the upper half is a Unix mode
        if path.is_absolute() or ".." in path.parts or "\\" in member.filename or is_link:
            raise FoldwiseError(f"its member {member.filename!r} leads outside the folder")


def _unpack(archive: zipfile.ZipFile, folder: Path) -> list[str]:
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format"] > FORMAT_VERSION:
        raise FoldwiseError("it was written by a newer foldwise. Upgrade to read it")
    if sorted(archive.namelist()) != sorted([*manifest["sha256"], MANIFEST]):
        raise FoldwiseError("it is damaged: its members are not those of its manifest")
    for name, sha256 in manifest["sha256"].items():
        if file_sha256(Path(archive.extract(name, folder))) != sha256:
            raise FoldwiseError(f"it is damaged: {name} does not have its checksum")
    return list(manifest["sha256"])


@contextmanager
def opened_pack(path: Path) -> Iterator[tuple[Path, list[str]]]:
    """A temporary folder with its members, all checked, and their names."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                _refuse_unsafe(archive, path.stat().st_size)
                names = _unpack(archive, Path(folder))
        except FoldwiseError as reason:
            raise FoldwiseError(f"{path} is refused: {reason}. Nothing was changed.") from None
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            ValueError,
            TypeError,
            RuntimeError,
            NotADirectoryError,
            FileExistsError,
        ) as error:
            raise FoldwiseError(
                f"{path} is damaged, or is no file of `foldwise pack` ({error}). Nothing was changed."
            ) from None
        yield Path(folder), names
