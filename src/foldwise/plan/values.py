"""Parameter values: as they are stored, as they are shown, and the grids that they span."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

from foldwise.errors import FoldwiseError

MAX_GRID_SIZE = 1000
PAIRS = "$pairs"  # JSON has only text keys, and `class_weight: {0: 1}` needs its integer


def storable(value: Any) -> Any:
    """A parameter value as JSON data."""
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if not isinstance(value, dict):
        if not isinstance(value, str | int | float | None):
            raise FoldwiseError(f"the parameter value {value!r} is not a number, text, list or mapping.")
        return value
    if all(isinstance(key, str) for key in value):
        return {key: storable(item) for key, item in value.items()}
    return {PAIRS: [[key, storable(value[key])] for key in sorted(value, key=repr)]}


def dotted_paths(value: Any) -> Iterator[str]:
    """Every class and function that steps or parameters name."""
    if isinstance(value, dict):
        yield from (value[key] for key in ("class", "function") if isinstance(value.get(key), str))
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from dotted_paths(item)


def shown(value: Any) -> str:
    """A parameter value as a user would write it."""
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if not isinstance(value, dict):
        return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
    if isinstance(value.get("class"), str):
        arguments = ", ".join(f"{key}={shown(item)}" for key, item in sorted(value.get("params", {}).items()))
        return f"{value['class'].rpartition('.')[2]}({arguments})"
    pairs = value.get(PAIRS, sorted(value.items(), key=lambda pair: str(pair[0])))
    return value.get("$float") or f"{{{', '.join(f'{key}: {shown(item)}' for key, item in pairs)}}}"


def as_cell(value: Any) -> str | int | float:
    """For a table: numbers stay numbers."""
    return value if isinstance(value, str | int | float) else shown(value)


def _labelled(values: list[Any]) -> list[tuple[str, Any]]:
    """Values that would print alike, such as 1 and "1", are spelt out."""
    distinct = {json.dumps(value, sort_keys=True, ensure_ascii=False): value for value in storable(values)}
    uses = Counter(map(shown, distinct.values()))
    return [(exact if uses[shown(value)] > 1 else shown(value), value) for exact, value in distinct.items()]


def grid_points(
    name: str, grid: dict[str, list[Any]]
) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """Each point's name, its values, and those values for a table."""
    size = math.prod(map(len, grid.values()))
    if size > MAX_GRID_SIZE:
        raise FoldwiseError(f"the grid of {name!r} has {size:,} points; the limit is {MAX_GRID_SIZE:,}.")
    keys = sorted(grid)
    for point in product(*(_labelled(grid[key]) for key in keys)):
        chosen = dict(zip(keys, point, strict=True))
        suffix = ", ".join(f"{key}={label}" for key, (label, _) in chosen.items())
        yield (
            f"{name}[{suffix}]" if keys else name,
            {key: value for key, (_, value) in chosen.items()},
            {key: value if type(value) in (int, float) else label for key, (label, value) in chosen.items()},
        )
