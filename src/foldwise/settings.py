"""The base of every checked setting, and the YAML that users write them in."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from foldwise.errors import FoldwiseError, unknown

MAX_YAML_NODES = 500_000
_YAML = "tag:yaml.org,2002:"
# YAML would read the class `yes` as true and the method `null` as nothing. Under these keys it must not.
_NAME_KEYS = {
    *("positive", "merge", "missing", "family", "name", "test", "sheet", "member", "path", "sha256"),
    *("dataset", "preprocessing", "method", "datasets", "preprocessings", "methods"),
    *("target", "drop", "categorical", "groups", "predefined"),
}
_COLUMN_KEYS = {"target", "drop", "categorical"}
_SECTIONS = {"datasets", "preprocessings", "methods", "metrics", "studies"}
_VALUE_KEYS = {"params", "space", "grid"}

T = TypeVar("T")
S = TypeVar("S", bound="Settings")
Many = Annotated[
    list[T], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]


class Settings(BaseModel):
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


class _Loader(yaml.SafeLoader):
    """Reads 1e-3 as a number and a date as text."""


_Loader.add_implicit_resolver(
    _YAML + "float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)
_Loader.add_constructor(_YAML + "timestamp", lambda _, node: node.value)


def _keep_names_as_text(node: yaml.Node, keys: tuple[str, ...], budget: Iterator[int]) -> None:
    if next(budget, None) is None or len(keys) > 100:
        raise yaml.MarkedYAMLError(problem=f"more than {MAX_YAML_NODES:,} values, or an alias within itself")
    # The second key under a section is a name that the user chose, not one of ours.
    ours = keys[2:] if keys and keys[0] in _SECTIONS else keys
    verbatim = bool(_VALUE_KEYS & set(ours))
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key {key.value!r} is repeated or not plain", problem_mark=key.start_mark
                )
            seen.add(key.value)
            if key.tag == _YAML + "merge":
                _keep_names_as_text(value, keys, budget)
                continue
            if not verbatim or key.tag == _YAML + "bool" and key.value.lower() not in ("true", "false"):
                key.tag = _YAML + "str"
            _keep_names_as_text(value, (*keys, key.value), budget)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _keep_names_as_text(item, (*keys, "-"), budget)
    elif verbatim and isinstance(node, yaml.ScalarNode) and node.value == "None" and not node.style:
        # An estimator that does not check its parameters would take the text for a value, and go on.
        raise yaml.MarkedYAMLError(
            problem='write null for Python\'s None, or "None" in quotes for the text',
            problem_mark=node.start_mark,
        )
    elif node.value and not verbatim:
        named = [key for key in ours if key != "-"]
        is_position = named and named[-1] in _COLUMN_KEYS and node.tag == _YAML + "int"
        if named and (named[-1] in _NAME_KEYS or "merge" in named) and not is_position:
            node.tag = _YAML + "str"


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as handle:
            loader = _Loader(handle)
            root = loader.get_single_node()
        if root is None:
            return {}
        _keep_names_as_text(root, (), iter(range(MAX_YAML_NODES)))
        return loader.construct_document(root)
    except OSError as error:
        raise FoldwiseError(f"{path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise FoldwiseError(f"{path} is not valid YAML: {error}") from None
