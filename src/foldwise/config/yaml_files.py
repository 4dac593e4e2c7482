"""The YAML that users write, with names kept as text."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import yaml

from foldwise.errors import FoldwiseError

MAX_YAML_NODES = 500_000
_YAML = "tag:yaml.org,2002:"
# YAML would read the class `yes` as true and the method `null` as nothing. Under these keys it must not.
_NAME_KEYS = {
    *("positive", "merge", "missing", "family", "name", "test", "sheet", "member", "path", "sha256"),
    *("dataset", "preprocessing", "method", "datasets", "preprocessings", "methods"),
    *("target", "drop", "categorical", "groups", "predefined", "time", "weights", "order", "columns"),
}
_COLUMN_KEYS = {"target", "drop", "categorical"}
_SECTIONS = {"datasets", "preprocessings", "methods", "metrics", "studies"}
_VALUE_KEYS = {"params", "space", "grid"}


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


def parse_yaml(text: str | IO[bytes], where: object) -> Any:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return {}
        _keep_names_as_text(root, (), iter(range(MAX_YAML_NODES)))
        return loader.construct_document(root)
    except yaml.YAMLError as error:
        raise FoldwiseError(f"{where} is not valid YAML: {error}") from None


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as handle:
            return parse_yaml(handle, path)
    except OSError as error:
        raise FoldwiseError(f"{path}: {error.strerror}.") from None
