"""Which rows each fold trains on and tests."""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn import model_selection

from foldwise.config.split import Split
from foldwise.data.names import find, plain_label
from foldwise.errors import FoldwiseError, listing
from foldwise.problems.contract import Partition, Rows
from foldwise.problems.parts import Problem

NEVER_TESTED = -1


def _tested_values(values: Sequence[str], test: str | None) -> list[str]:
    """The values of a predefined-split column that each make a test fold."""
    if test is not None:
        return [find("value", test, values)]
    by_case = {value.casefold(): value for value in values}
    if "train" in by_case or "training" in by_case:
        if "test" not in by_case or len(values) > 2:
            raise FoldwiseError(
                f"the split column holds {listing(values)}. Name the test rows' value in `cv.test`."
            )
        return [by_case["test"]]
    return [value for value in values if value != "-1"]


def _predefined(column: pd.Series, split: Split) -> np.ndarray:
    codes, values = pd.factorize(column, sort=True)
    names = [plain_label(str(value)) for value in values]
    fractions = column.dtype.kind == "f" and (column != column.round()).any()
    fold_of = {name: fold for fold, name in enumerate(_tested_values(names, split.test))}
    if fractions or not fold_of or len(names) > 1000:
        raise FoldwiseError(f"the column {split.predefined!r} does not hold fold numbers or names.")
    return np.array([fold_of.get(name, NEVER_TESTED) for name in names])[codes]


def _windows(n_moments: int, split: Split) -> list[tuple[int, int]]:
    """The first moment that each fold tests, and the first that it does not: those of `TimeSeriesSplit`."""
    size = math.ceil(split.holdout * n_moments - 1e-9) if split.holdout else n_moments // (split.folds + 1)
    first = n_moments - size * (1 if split.holdout else split.folds)
    if size < 1 or first - split.gap < 1:
        raise FoldwiseError(f"{n_moments} different moments are too few for {split.describe(False)}.")
    return [(start, start + size) for start in range(first, n_moments, size)]


class Folds:
    """The folds of some rows. They are scikit-learn's, repeat after repeat from one random state."""

    def __init__(self, rows: Rows, split: Split | None, problem: Problem, seed: int) -> None:
        self.rows, self.split, self.problem = rows, split, problem
        self._strata = rows.y if problem.splits.stratified else None
        self._state = np.random.RandomState(seed)
        self._repeats: list[np.ndarray] = []
        self.described = split.describe(self._strata is not None) if split else "fitting all rows"
        self.count = 1 if split is None or split.holdout else split.folds
        if split and rows.times is not None:
            self._moments, self._moment_of = np.unique(rows.times, return_inverse=True)
            self._windows = _windows(len(self._moments), split)
        elif split and rows.given_folds is not None:
            self._repeats = [_predefined(rows.given_folds, split)]
            self.count = int(self._repeats[0].max()) + 1
        elif split:
            problem.splits.check_size(rows, None if split.holdout else split.folds, self.described)

    def _test_sets(self, split: Split) -> list[np.ndarray]:
        groups, n = self.rows.groups, len(self.rows)
        plain = self._strata is None
        strata = np.zeros(n, int) if self._strata is None else self._strata
        if split.holdout and not split.shuffle:
            # The last rows of each class, or the last groups.
            units = pd.Series(np.arange(n) if groups is None else groups)
            place = units.groupby(strata if groups is None else np.zeros(n)).rank(method="dense", pct=True)
            return [np.flatnonzero(place > 1 - split.holdout + 1e-12)]
        grouped = "Group" * (groups is not None)
        if split.holdout:
            kind = getattr(model_selection, f"{grouped or 'Stratified' * (not plain)}ShuffleSplit")
            splitter = kind(1, test_size=split.holdout, random_state=self._state)
        else:
            kind = getattr(model_selection, f"{'Stratified' * (not plain)}{grouped}KFold")
            splitter = kind(
                split.folds, shuffle=split.shuffle, random_state=self._state if split.shuffle else None
            )
        with warnings.catch_warnings(action="ignore"):  # small classes are reported before the first fit
            try:
                return [test for _, test in splitter.split(strata, strata, groups)]
            except ValueError as error:
                raise FoldwiseError(f"{self.described} is not possible: {error}") from None

    def _fold_of(self, split: Split, repeat: int) -> np.ndarray:
        while len(self._repeats) <= repeat:
            fold_of = np.full(len(self.rows), NEVER_TESTED, dtype=np.int32)
            for fold, test in enumerate(self._test_sets(split)):
                fold_of[test] = fold
            self._repeats.append(fold_of)
        return self._repeats[repeat]

    def partition(self, repeat: int, fold: int) -> Partition:
        """In the order of the file; for a split in time, in the order of time."""
        if self.split is None:
            return np.arange(len(self.rows)), np.arange(len(self.rows))
        if self.rows.times is not None:
            start, stop = self._windows[fold]
            order = np.argsort(self._moment_of, kind="stable")
            end, first, last = np.searchsorted(self._moment_of[order], [start - self.split.gap, start, stop])
            return order[:end], order[first:last]
        tested = self._fold_of(self.split, repeat) == fold
        if tested.all() or not tested.any():
            side = "training" if tested.all() else "test"
            raise FoldwiseError(f"{self.described} leaves fold {fold} with no {side} rows.")
        return np.flatnonzero(~tested), np.flatnonzero(tested)

    @property
    def numbers(self) -> list[tuple[int, int]]:
        """Every repeat and fold."""
        return [
            (r, fold) for r in range(self.split.repeats if self.split else 1) for fold in range(self.count)
        ]

    def __iter__(self) -> Iterator[Partition]:
        return (self.partition(*number) for number in self.numbers)

    def periods(self) -> list[tuple[float, float]]:
        """The first and the last moment that each fold of a split in time tests."""
        if self.rows.times is None:
            return []
        return [(self._moments[start], self._moments[stop - 1]) for start, stop in self._windows]


def inner_split(inner: Split, outer: Split | None) -> Split | None:
    """Inner folds are of the outer kind: grouped stays grouped, and time stays in order."""
    if outer is None:
        return None
    rolling = {"time": outer.time, "gap": outer.gap, "repeats": 1} if outer.time else {}
    return inner.model_copy(update={"groups": outer.groups, **rolling})
