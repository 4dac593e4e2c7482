"""The base of everything that a user writes and we check."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from foldwise.errors import raise_all, unknown

T = TypeVar("T")
S = TypeVar("S", bound="Checked")
Many = Annotated[
    list[T], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]


class Checked(BaseModel):
    model_config = ConfigDict(
        frozen=True, populate_by_name=True, coerce_numbers_to_str=True, defer_build=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            strays = [key for key in given if key not in keys and key not in cls.model_fields]
            if strays:
                raise ValueError(" ".join(unknown("key", key, keys) for key in strays))
        return given


def parse(kind: type[S], given: Any, where: str, problems: list[str]) -> S | None:
    """`given` as checked settings; or None, with what is wrong added to `problems`."""
    try:
        return kind.model_validate(given)
    except ValidationError as invalid:
        for error in invalid.errors():
            place = ".".join(filter(None, [where, *map(str, error["loc"])]))
            message = error["msg"].removeprefix("Value error, ")
            if error["type"] == "model_type":
                message = "Input should be a mapping of keys to values"
            if error["type"] not in ("value_error", "missing"):
                message += f" (it is {error['input']!r:.80})"
            problems.append(f"{place or 'top level'}: {message}")
        return None


def parsed(kind: type[S], given: Any, where: str) -> S:
    """`given` as checked settings, or an error that lists what is wrong."""
    problems: list[str] = []
    checked = parse(kind, given, where, problems)
    raise_all(problems)
    assert checked is not None
    return checked
