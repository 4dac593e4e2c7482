"""Find a column selector that asks for a type which no table has here, and so would drop columns."""

from collections.abc import Iterator

import pandas as pd
from sklearn.compose import make_column_selector

from foldwise.fitting.instances import realise
from foldwise.plan.model import Step
from foldwise.stages.check_precomputed import estimators_in

_READ_AS = {"object": "category", "string": "category", "bool": "category", "int64": "float64"}


def _types_named(types: object) -> set[str]:
    """The usual types of a DataFrame that a selector's `dtype_include` or `dtype_exclude` covers."""
    usual = {*_READ_AS, *_READ_AS.values()}
    sample = pd.DataFrame({name: pd.Series([1]).astype(name) for name in usual})
    return set(make_column_selector(dtype_include=types)(sample))


def selector_mistakes(steps: list[Step]) -> Iterator[str]:
    for estimator in estimators_in(steps):
        if not estimator["class"].endswith(".make_column_selector"):
            continue
        for key, types in estimator.get("params", {}).items():
            if not key.startswith("dtype_") or types is None:
                continue
            named = _types_named(realise(types, seed=0))
            absent = [name for name, ours in _READ_AS.items() if name in named and ours not in named]
            if absent:
                yield (
                    f"make_column_selector's {key} names {absent[0]}, but such columns are read as "
                    f"{_READ_AS[absent[0]]}, so it would miss them. Ask for `number` or `category`, or name "
                    "the columns."
                )
