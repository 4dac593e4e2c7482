"""Which rows each fold trains on and tests."""

import math
import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import model_selection

from foldwise.config.split import Split
from foldwise.data.long_integers import is_integer
from foldwise.data.names import find, plain_label
from foldwise.errors import FoldwiseError, listing
from foldwise.problems.contract import Partition, TableRows
from foldwise.problems.parts import Problem

NEVER_TESTED = -1
MAX_PREDEFINED_FOLDS = 1000
# scikit-learn's splitters, by whether they are (grouped, stratified).
_HOLD_OUTS = {
    (False, False): model_selection.ShuffleSplit,
    (False, True): model_selection.StratifiedShuffleSplit,
    (True, False): model_selection.GroupShuffleSplit,
    (True, True): model_selection.GroupShuffleSplit,  # it has none that is both
}
_K_FOLDS = {
    (False, False): model_selection.KFold,
    (False, True): model_selection.StratifiedKFold,
    (True, False): model_selection.GroupKFold,
    (True, True): model_selection.StratifiedGroupKFold,
}


class FoldNumber(NamedTuple):
    repeat: int
    fold: int


class _Window(NamedTuple):
    """The moments that a fold in time tests, by their positions: the first, and the one after the last."""

    start: int
    stop: int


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
    """The fold that tests each row, from the column that names it."""
    codes, values = pd.factorize(column, sort=True)
    names = [plain_label(str(value)) for value in values]
    has_fractions = column.dtype.kind == "f" and (column != column.round()).any()
    test = split.test
    if test and column.dtype.kind == "f" and is_integer(test):  # a long one is spelt as its float is
        test = plain_label(str(float(test)))
    fold_of = {name: fold for fold, name in enumerate(_tested_values(names, test))}
    if has_fractions or not fold_of or len(names) > MAX_PREDEFINED_FOLDS:
        raise FoldwiseError(f"the column {split.predefined!r} does not hold fold numbers or names.")
    fold_of_code = np.array([fold_of.get(name, NEVER_TESTED) for name in names])
    return fold_of_code[codes]


def _windows(n_moments: int, split: Split) -> list[_Window]:
    """The moments that each fold tests, as `TimeSeriesSplit` has them."""
    if split.holdout:
        size = math.ceil(split.holdout * n_moments - 1e-9)
        first = n_moments - size
    else:
        size = n_moments // (split.folds + 1)
        first = n_moments - size * split.folds
    if size < 1 or first - split.gap < 1:
        raise FoldwiseError(
            f"{n_moments} different moments are too few for {split.describe(stratified=False)}."
        )
    return [_Window(start, start + size) for start in range(first, n_moments, size)]


def _last_share(strata: np.ndarray, groups: np.ndarray | None, share: float) -> np.ndarray:
    """The numbers of the last rows of each stratum, or of the rows of the last groups."""
    if groups is None:
        place = pd.Series(np.arange(len(strata))).groupby(strata).rank(method="dense", pct=True)
    else:
        place = pd.Series(groups).rank(method="dense", pct=True)
    return np.flatnonzero(place > 1 - share + 1e-12)


class Folds:
    """The folds of some rows. They are scikit-learn's, repeat after repeat from one random state.

    `count` is the number of folds in one repeat, and `described` the split in words.
    """

    def __init__(self, rows: TableRows, split: Split | None, problem: Problem, seed: int) -> None:
        self.rows = rows
        self.split = split
        self.problem = problem
        self._strata = rows.y if problem.splits.stratified else None
        self._state = np.random.RandomState(seed)
        self._repeats: list[np.ndarray] = []  # for each repeat so far, the fold that tests each row
        if split is None:
            self.described = "fitting all rows"
            self.count = 1
            return
        self.described = split.describe(stratified=self._strata is not None)
        self.count = 1 if split.holdout else split.folds
        if rows.times is not None:
            self._moments, self._moment_of = np.unique(rows.times, return_inverse=True)
            self._windows = _windows(len(self._moments), split)
        elif rows.given_folds is not None:
            self._repeats = [_predefined(rows.given_folds, split)]
            self.count = int(self._repeats[0].max()) + 1
        else:
            problem.splits.check_size(rows, None if split.holdout else split.folds, self.described)

    def _splitter(self, split: Split) -> model_selection.BaseCrossValidator:
        is_grouped = self.rows.groups is not None
        is_stratified = self._strata is not None
        if split.holdout:
            hold_out = _HOLD_OUTS[is_grouped, is_stratified]
            return hold_out(n_splits=1, test_size=split.holdout, random_state=self._state)
        k_fold = _K_FOLDS[is_grouped, is_stratified]
        return k_fold(split.folds, shuffle=split.shuffle, random_state=self._state if split.shuffle else None)

    def _test_sets(self, split: Split) -> list[np.ndarray]:
        """The test rows of each fold of the next repeat."""
        groups = self.rows.groups
        strata = np.zeros(len(self.rows), int) if self._strata is None else self._strata
        if split.holdout and not split.shuffle:
            return [_last_share(strata, groups, split.holdout)]
        splitter = self._splitter(split)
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

    def _partition_in_time(self, window: _Window, gap: int) -> Partition:
        order = np.argsort(self._moment_of, kind="stable")
        bounds = [window.start - gap, window.start, window.stop]
        train_stop, test_start, test_stop = np.searchsorted(self._moment_of[order], bounds)
        return order[:train_stop], order[test_start:test_stop]

    def partition(self, repeat: int, fold: int) -> Partition:
        """A fold's training and test rows, in the order of the file; for a split in time, in that of time."""
        if self.split is None:
            return np.arange(len(self.rows)), np.arange(len(self.rows))
        if self.rows.times is not None:
            return self._partition_in_time(self._windows[fold], self.split.gap)
        tested = self._fold_of(self.split, repeat) == fold
        if tested.all() or not tested.any():
            side = "training" if tested.all() else "test"
            raise FoldwiseError(f"{self.described} leaves fold {fold} with no {side} rows.")
        return np.flatnonzero(~tested), np.flatnonzero(tested)

    @property
    def numbers(self) -> list[FoldNumber]:
        """Every fold of every repeat."""
        n_repeats = self.split.repeats if self.split else 1
        return [FoldNumber(repeat, fold) for repeat, fold in product(range(n_repeats), range(self.count))]

    def __iter__(self) -> Iterator[Partition]:
        return (self.partition(number.repeat, number.fold) for number in self.numbers)

    def periods(self) -> list[tuple[float, float]]:
        """The first and the last moment that each fold of a split in time tests."""
        if self.rows.times is None:
            return []
        return [(self._moments[window.start], self._moments[window.stop - 1]) for window in self._windows]


def inner_split(inner: Split, outer: Split | None) -> Split | None:
    """The `inner` split, made of the `outer` kind: grouped stays grouped, and time stays in order."""
    if outer is None:
        return None
    inherited: dict[str, object] = {"groups": outer.groups}
    if outer.time:
        inherited |= {"time": outer.time, "gap": outer.gap, "repeats": 1}
    return inner.model_copy(update=inherited)
