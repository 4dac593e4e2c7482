"""Frozen dataclasses as JSON files."""

from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from foldwise.files import write_file

R = TypeVar("R")


_adapter: Any = cache(TypeAdapter)


def as_data(record: Any) -> Any:
    return _adapter(type(record)).dump_python(record, mode="json")


def from_data(kind: type[R], data: Any) -> R:
    return _adapter(kind).validate_python(data)


def save(path: Path, record: Any) -> None:
    write_file(path, _adapter(type(record)).dump_json(record))


def load(kind: type[R], path: Path) -> R | None:
    """None if the file is gone, damaged or of another shape. For records that can be made again."""
    try:
        return _adapter(kind).validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
