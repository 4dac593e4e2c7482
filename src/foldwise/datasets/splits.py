"""Which rows each fold tests."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
)

from foldwise.datasets.names import find, plain_label, tested_values
from foldwise.datasets.spec import Split
from foldwise.errors import FoldwiseError

NEVER_TESTED = -1


def split_column(X: pd.DataFrame, name: str) -> pd.Series:
    column = X[find("column", name, list(X.columns))]
    if column.isna().any():
        raise FoldwiseError(
            f"the column {name!r} steers the split, but {column.isna().sum()} rows have no value in it."
        )
    return column


def _predefined(column: pd.Series, split: Split) -> np.ndarray:
    codes, values = pd.factorize(column, sort=True)
    names = [plain_label(str(value)) for value in values]
    fold_of = {name: fold for fold, name in enumerate(tested_values(names, split.test))}
    return np.array([fold_of.get(name, NEVER_TESTED) for name in names])[codes]


def _test_sets(
    codes: np.ndarray, groups: np.ndarray | None, split: Split, state: np.random.RandomState
) -> list[np.ndarray]:
    if split.holdout and not split.shuffle:
        # The last rows of each class, or the last groups.
        units = np.arange(len(codes)) if groups is None else groups
        strata = codes if groups is None else np.zeros_like(codes)
        late = pd.Series(units).groupby(strata).rank(method="dense", pct=True) > 1 - split.holdout + 1e-12
        return [np.flatnonzero(late)]
    if split.holdout:
        holdout = StratifiedShuffleSplit if groups is None else GroupShuffleSplit
        splitter = holdout(1, test_size=split.holdout, random_state=state)
    else:
        kfold = StratifiedKFold if groups is None else StratifiedGroupKFold
        splitter = kfold(split.folds, shuffle=split.shuffle, random_state=state if split.shuffle else None)
    with warnings.catch_warnings(action="ignore"):  # small classes are reported before the first fit
        try:
            return [test for _, test in splitter.split(codes, codes, groups)]
        except ValueError as error:
            raise FoldwiseError(f"{split.describe()} is not possible: {error}") from None


def fold_numbers(
    codes: np.ndarray, groups: np.ndarray | None, split: Split, seed: int
) -> Iterator[np.ndarray]:
    """Each row's test fold, repeat after repeat: the folds of scikit-learn's `RepeatedStratifiedKFold`."""
    state = np.random.RandomState(seed)
    while True:
        fold_of = np.full(len(codes), NEVER_TESTED, dtype=np.int32)
        for fold, test in enumerate(_test_sets(codes, groups, split, state)):
            fold_of[test] = fold
        yield fold_of


class Folds:
    """A dataset under one split: its features, class codes, groups and folds."""

    def __init__(self, X: pd.DataFrame, y: pd.Series, split: Split, seed: int) -> None:
        self.codes, classes = pd.factorize(y, sort=True)
        self.classes = np.asarray(classes)
        self.groups = pd.factorize(split_column(X, split.groups))[0] if split.groups else None
        self.X = X.drop(columns=[split_column(X, name).name for name in split.columns])
        self._repeats = [_predefined(split_column(X, split.predefined), split)] if split.predefined else []
        self._coming = fold_numbers(self.codes, self.groups, split, seed)

    def fold_of(self, repeat: int) -> np.ndarray:
        while len(self._repeats) <= repeat:
            self._repeats.append(next(self._coming))
        return self._repeats[repeat]
