"""The grids of parameter values that methods, preprocessings and generators span."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from foldwise.errors import FoldwiseError
from foldwise.plan.values import shown, storable

MAX_GRID_SIZE = 1000


@dataclass(frozen=True)
class _Option:
    """One value of one parameter, with its spelling in a name."""

    label: str
    value: object

    @property
    def in_column(self) -> str | float:
        """The value as a table shows it. A number stays a number, which a truth value is not."""
        if isinstance(self.value, int | float) and not isinstance(self.value, bool):
            return self.value
        return self.label


@dataclass(frozen=True)
class GridPoint:
    """One combination. `name` is like `svm[C=1]`, and `columns` are its `values` as a table shows them."""

    name: str
    values: dict[str, object]
    columns: dict[str, str | float]


def _distinct_options(values: list[object]) -> list[_Option]:
    """Each value once. Values that would print alike, such as 1 and "1", are labelled by their JSON."""
    by_json = {json.dumps(value, sort_keys=True, ensure_ascii=False): value for value in storable(values)}
    uses = Counter(shown(value) for value in by_json.values())
    options = []
    for exact, value in by_json.items():
        is_ambiguous = uses[shown(value)] > 1
        options.append(_Option(exact if is_ambiguous else shown(value), value))
    return options


class Grid:
    """Every combination of the values listed for the entry `name`. With none listed, it has one point."""

    def __init__(self, name: str, listed: dict[str, list[object]]) -> None:
        size = math.prod(len(values) for values in listed.values())
        if size > MAX_GRID_SIZE:
            raise FoldwiseError(f"the grid of {name!r} has {size:,} points; the limit is {MAX_GRID_SIZE:,}.")
        self.name = name
        self._options = {key: _distinct_options(listed[key]) for key in sorted(listed)}

    @property
    def size(self) -> int:
        """The number of points, without making them."""
        return math.prod(len(options) for options in self._options.values())

    def points(self) -> Iterator[GridPoint]:
        for combination in product(*self._options.values()):
            chosen = dict(zip(self._options, combination, strict=True))
            settings = ", ".join(f"{key}={option.label}" for key, option in chosen.items())
            yield GridPoint(
                name=f"{self.name}[{settings}]" if chosen else self.name,
                values={key: option.value for key, option in chosen.items()},
                columns={key: option.in_column for key, option in chosen.items()},
            )
