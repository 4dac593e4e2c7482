"""The base of everything that a user writes and we check."""

from collections.abc import Mapping
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from foldwise.errors import raise_all, unknown

T = TypeVar("T")
S = TypeVar("S", bound="Checked")


def _as_list(given: object) -> object:
    return given if isinstance(given, list | tuple) else [given]


Many = Annotated[list[T], BeforeValidator(_as_list)]  # a single value may be written without brackets


class Checked(BaseModel):
    """Frozen settings, which refuse an unknown key and suggest the nearest known one."""

    model_config = ConfigDict(
        frozen=True, populate_by_name=True, coerce_numbers_to_str=True, defer_build=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: object) -> object:
        if isinstance(given, dict):
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            strays = [key for key in given if key not in keys and key not in cls.model_fields]
            if strays:
                raise ValueError(" ".join(unknown("key", key, keys) for key in strays))
        return given


def _described(error: ErrorDetails, where: str) -> str:
    """One of pydantic's errors as a line that names the key and the value."""
    keys = [str(key) for key in (where, *error["loc"]) if key != ""]
    place = ".".join(keys) if keys else "top level"
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "model_type":
        message = "Input should be a mapping of keys to values"
    if error["type"] not in ("value_error", "missing"):
        message += f" (it is {error['input']!r:.80})"
    return f"{place}: {message}"


def parse(kind: type[S], given: object, where: str, mistakes: list[str]) -> S | None:
    """`given` as checked settings; or None, with what is wrong added to `mistakes`."""
    try:
        return kind.model_validate(given)
    except ValidationError as invalid:
        mistakes += [_described(error, where) for error in invalid.errors()]
        return None


def parse_section(
    kind: type[S], entries: Mapping[str, object], where: str, mistakes: list[str]
) -> dict[str, S | None]:
    """Each named entry as checked settings, or as None if it has mistakes. Those are added to the list."""
    return {name: parse(kind, entry, f"{where}.{name}", mistakes) for name, entry in entries.items()}


def parsed(kind: type[S], given: object, where: str) -> S:
    """`given` as checked settings, or an error that lists what is wrong."""
    mistakes: list[str] = []
    checked = parse(kind, given, where, mistakes)
    raise_all(mistakes)
    assert checked is not None
    return checked
