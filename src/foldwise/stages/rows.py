"""A table as a study uses it: its features, its folds, and the training rows at each level."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.data.audit import is_categorical
from foldwise.data.names import find
from foldwise.errors import FoldwiseError
from foldwise.files import digest
from foldwise.plan.cells import table_key
from foldwise.plan.model import Level, Resampling
from foldwise.plan.values import shown
from foldwise.problems import problem_named
from foldwise.problems.contract import Rows, TargetOptions
from foldwise.problems.levels import training_rows
from foldwise.problems.splits import Folds
from foldwise.stages.table import load_table
from foldwise.store.tables import MAPPED_VALUES

CACHED_VALUES = 20_000_000
_loaded: dict[tuple[object, ...], Folds] = {}


def _steering(X: pd.DataFrame, name: str | None, role: str, numeric: bool = False) -> pd.Series | None:
    if name is None:
        return None
    column = X[find("column", name, list(X.columns))]
    if column.isna().any():
        raise FoldwiseError(
            f"the column {name!r} {role}, but {column.isna().sum()} rows have no value in it."
        )
    if numeric and (is_categorical(column) or np.isinf(column).any()):
        raise FoldwiseError(
            f"the column {name!r} {role}, but holds values such as "
            f"{column.max() if not is_categorical(column) else column.iloc[0]!r}, "
            "not numbers or dates. For dates in another spelling, set `date_format`."
        )
    return column


def _rows(resampling: Resampling, table: str) -> Rows:
    dataset = resampling.dataset
    data = load_table(dataset, table)
    grouping, given, timing, weighing = resampling.roles
    roles = (
        groups := _steering(data.X, grouping, "steers the split"),
        folds := _steering(data.X, given, "steers the split"),
        times := _steering(data.X, timing, "steers the split", numeric=True),
        weights := _steering(data.X, weighing, "weighs the rows", numeric=True),
    )
    if weights is not None and (weights.min() < 0 or not weights.any()):
        raise FoldwiseError(f"the weights in {weighing!r} must not be negative, nor all zero.")
    X = data.X.drop(columns=[column.name for column in roles if column is not None])
    if X.columns.empty:
        raise FoldwiseError("no feature columns are left beside those that steer the split.")
    return Rows(
        # Rows are quick to take from one block per type. A large table stays in its shared map.
        X.copy() if X.size < MAPPED_VALUES else X,
        *problem_named(dataset.problem).target.encode(
            data.y, TargetOptions(dataset.positive, dataset.n_clusters)
        ),
        weights=None if weights is None else weights.to_numpy(),
        groups=None if groups is None else pd.factorize(groups)[0],
        times=None if times is None else times.to_numpy(),
        given_folds=folds,
    )


def load_folds(resampling: Resampling, table: str) -> Folds:
    """`table` is the digest of its content."""
    key = (table_key(resampling, table), resampling.dataset.positive, resampling.split, resampling.seed)
    if key not in _loaded:
        if sum(folds.rows.X.size for folds in _loaded.values()) > CACHED_VALUES:
            _loaded.clear()
        problem = problem_named(resampling.dataset.problem)
        _loaded[key] = Folds(_rows(resampling, table), resampling.split, problem, resampling.seed)
    return _loaded[key]


def _checksum(values: np.ndarray) -> str:
    stored_as = "<f8" if values.dtype.kind == "f" else "<i8"
    return hashlib.sha256(values.astype(stored_as).data).hexdigest()


class FoldRows:
    """One fold at one level. `key` is a digest of all that it is."""

    def __init__(self, folds: Folds, seed: int, level: Level, repeat: int, fold: int) -> None:
        self.rows = folds.rows
        train, self.test_numbers = folds.partition(repeat, fold)
        try:
            self.train_numbers, self.labels = training_rows(
                folds.rows, train, [seed, repeat, fold], dict(level.values)
            )
        except FoldwiseError as reason:
            asked = {axis: value for axis, value in level.without_seed.values if value}
            raise FoldwiseError(f"the level {shown(asked)} cannot be reached: {reason}.") from None

    @property
    def key(self) -> str:
        parts = (self.train_numbers, self.test_numbers, self.labels)
        return digest([_checksum(part) for part in parts if part is not None])

    @property
    def train(self) -> Rows:
        rows = self.rows.take(self.train_numbers)
        return rows if self.labels is None else replace(rows, y=self.labels)

    @property
    def test(self) -> Rows:
        return self.rows.take(self.test_numbers)
