"""Keep parameters that name columns pointing at those columns, as a booster gets them."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd
from sklearn.compose import make_column_selector

from foldwise.errors import FoldwiseError, unknown
from foldwise.fitting.instances import parts_of
from foldwise.protocols import Booster, Matrix

_LIGHTGBM_CATEGORICAL = (
    "categorical_feature",
    "categorical_features",
    "categorical_column",
    "cat_feature",
    "cat_column",
)
_LIGHTGBM_MONOTONE = ("monotone_constraints", "monotone_constraint", "monotonic_cst", "mc")
_LIGHTGBM_INTERACTIONS = "interaction_constraints"
LIGHTGBM_COLUMN_PARAMETERS = (*_LIGHTGBM_CATEGORICAL, *_LIGHTGBM_MONOTONE, _LIGHTGBM_INTERACTIONS)
_CATBOOST_LISTS = ("cat_features", "text_features", "embedding_features", "ignored_features")
# These take a mapping, or text such as "age:1,dose:-1".
_CATBOOST_MAPPINGS = (
    "monotone_constraints",
    "feature_weights",
    "first_feature_use_penalties",
    "per_object_feature_penalties",
)


class Renaming:
    """The step from the columns that a user knows to those that the boosters get, in the same order."""

    def __init__(self, before: pd.DataFrame, after: pd.DataFrame) -> None:
        self._before = before
        self._after = after
        pairs = zip(before.columns, after.columns, strict=True)
        self._new_names = {old: new for old, new in pairs if old != new}

    def _selection(self, selector: make_column_selector) -> object:
        """The selector; or the columns that it meant, if it would now pick others."""
        meant = [self._new_names.get(name, name) for name in selector(self._before)]
        return selector if meant == selector(self._after) else meant

    def _renamed(self, value: Any) -> Any:
        """The value with the new names. It is the same object if it names no such column."""
        if isinstance(value, str):
            return self._new_names.get(value, value)
        if isinstance(value, make_column_selector):
            return self._selection(value)
        if type(value) not in (list, tuple, dict):
            return value
        old_items = list(value.items()) if isinstance(value, dict) else value
        new_items = [self._renamed(item) for item in old_items]
        is_same = all(new is old for new, old in zip(new_items, old_items, strict=True))
        return value if is_same else type(value)(new_items)

    def _renamed_in_text(self, text: str) -> str:
        for old in sorted(self._new_names, key=len, reverse=True):
            as_a_key = rf"(?<![^,]){re.escape(old)}(?=:)"  # at the start or after a comma, and before a colon
            text = re.sub(as_a_key, self._new_names[old], text)
        return text

    def apply(self, method: object) -> None:
        """Rename the columns in each parameter of a method, and of the estimators that are nested in it.

        A name that needs renaming has a space or a bracket, so no other setting is spelt the same.
        """
        parts: list[Any] = [method, *parts_of(method).values()]
        for part in parts:
            if isinstance(part, type):
                continue
            for name, value in parts_of(part).items():
                if "__" in name:
                    continue
                renamed = self._renamed(value)
                if name in _CATBOOST_MAPPINGS and isinstance(value, str) and self._new_names:
                    renamed = self._renamed_in_text(value)
                if renamed is not value:
                    part.set_params(**{name: renamed})


def given_our_columns(method: object) -> Iterator[object]:
    """The method, and those estimators in it that surely get its columns as they are."""
    yield method
    parameters = parts_of(method)
    kind = type(method).__name__
    if kind.startswith(("Voting", "Stacking")):
        for _name, member in parameters.get("estimators", []):
            yield from given_our_columns(member)
    elif kind.endswith(("SearchCV", "ClassifierCV", "OneVsRestClassifier")):
        yield from given_our_columns(parameters.get("estimator"))


def _position(column: object, parameter: str, X: Matrix | None) -> object:
    if not isinstance(column, str):
        return column
    if column.isdigit() and not (isinstance(X, pd.DataFrame) and column in X.columns):
        return int(column)
    if not isinstance(X, pd.DataFrame):
        raise FoldwiseError(
            f"{parameter} names the column {column!r}, but a step before LightGBM drops or hides the names. "
            "Give its position, from 0."
        )
    if column not in X.columns:
        raise FoldwiseError(f"{parameter}: {unknown('column', column, list(map(str, X.columns)))}")
    return X.columns.get_loc(column)


def lightgbm_positions(booster: Booster, X: Matrix | None) -> dict[str, Any]:
    """LightGBM's parameters that name columns, by position. It refuses some names, and misreads others.

    `X` are the rows that it will get, if they are known.
    """
    settings: dict[str, Any] = {}
    for name, value in booster.get_params().items():
        if name in _LIGHTGBM_CATEGORICAL and isinstance(value, list):
            settings[name] = [_position(column, name, X) for column in value]
        elif name == _LIGHTGBM_INTERACTIONS and isinstance(value, list):
            if not all(isinstance(group, list) for group in value):
                raise FoldwiseError(f"{name} takes a list of lists, each with columns that may interact.")
            settings[name] = [[_position(column, name, X) for column in group] for group in value]
        elif name in _LIGHTGBM_MONOTONE and isinstance(value, dict):
            signs = {_position(column, name, X): sign for column, sign in value.items()}
            if X is not None:
                settings[name] = [signs.get(position, 0) for position in range(X.shape[1])]
    return settings


def refuse_numbers_as_categories(booster: Booster, X: Matrix) -> None:
    """CatBoost takes no floats as categories, and a file's whole numbers are read as floats."""
    if not isinstance(X, pd.DataFrame):
        return
    named = booster.get_params().get("cat_features") or ()
    for position, (name, dtype) in enumerate(X.dtypes.items()):
        if (name in named or position in named) and dtype.kind == "f":
            raise FoldwiseError(
                f"cat_features has the column {name!r}, which is read as numbers. "
                "List it in the dataset's `categorical`."
            )


def clonable_for_catboost(booster: Booster) -> dict[str, Any]:
    """CatBoost's parameters that name columns, as tuples and text: with others, it cannot be cloned."""
    settings: dict[str, Any] = {}
    for name, value in booster.get_params().items():
        if name in _CATBOOST_LISTS and isinstance(value, list):
            settings[name] = tuple(value)
        elif name in _CATBOOST_MAPPINGS and isinstance(value, dict):
            settings[name] = ",".join(f"{column}:{number}" for column, number in value.items())
    return settings
