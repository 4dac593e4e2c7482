"""Preprocessings that do not look at the labels."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from foldwise.estimators.columns import ColumnValues, ColumnwiseEncoder, categories, look_up, one_hot
from foldwise.estimators.private import Interval, StrOptions


@dataclass(frozen=True)
class _OneColumn:
    suffixes: list[str] = field(default_factory=lambda: [""], kw_only=True)


@dataclass(frozen=True)
class _Affine(_OneColumn):
    fill: float
    shift: float = 0.0
    factor: float = 1.0

    def encode(self, column: np.ndarray) -> np.ndarray:
        return (np.where(np.isnan(column), self.fill, column) - self.shift) * self.factor


@dataclass(frozen=True)
class _Rank(_OneColumn):
    fill: float
    bounds: np.ndarray

    def encode(self, column: np.ndarray) -> np.ndarray:
        interval = np.searchsorted(self.bounds, np.where(np.isnan(column), self.fill, column))
        return (interval + 1) / (len(self.bounds) + 1)


@dataclass(frozen=True)
class _Ordinal(_OneColumn):
    index: dict[Hashable, int]

    def encode(self, column: ColumnValues) -> np.ndarray:
        return look_up(column, self.index, unseen=0)


@dataclass(frozen=True)
class _Groups:
    index: dict[Hashable, int]
    suffixes: list[str]

    def encode(self, column: ColumnValues) -> np.ndarray:
        return one_hot(look_up(column, self.index, unseen=-1), len(self.suffixes))


class OrdinalCoder(ColumnwiseEncoder):
    """Categories become codes in sorted order; missing values and unseen categories become 0.

    Examples
    --------
    >>> OrdinalCoder().fit_transform([["m", 1.5], ["f", None]]).tolist()
    [[1.0, 1.5], [0.0, 0.0]]
    """

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        columns = zip(self._columns(X, reset=True), self.categorical_, strict=True)
        codes = [
            self._number(column) if categorical else _Affine(fill=0.0) for column, categorical in columns
        ]
        return self._keep(codes)

    def _number(self, column: ColumnValues) -> _Ordinal:
        values, _ = categories(column)
        return _Ordinal({value: code for code, value in enumerate(values) if value is not None})


class ScalingEncoder(ColumnwiseEncoder):
    """Scale numeric columns, and one-hot encode groups of categories of near-equal frequency (BGB).

    A missing number takes the training median. A missing category is a category; an unseen one is
    in no group.

    Parameters
    ----------
    scaling : "standard", "minmax" or "rank"
        Zero mean and unit variance; the range [0, 1]; or r / H for the r-th of H equal-frequency
        intervals. With the first two, a constant column becomes 0.
    n_intervals : int
        H.
    max_groups : int
        A column with at most this many categories keeps them all apart. One with more gives a warning.

    References
    ----------
    O. Alaoui Ismaili, V. Lemaire and A. Cornuéjols, "Supervised pre-processings are useful for
    supervised clustering".

    Examples
    --------
    >>> ScalingEncoder("minmax").fit_transform([[2, "a"], [4, "b"]]).tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0]]
    """

    _parameter_constraints = {
        "scaling": [StrOptions({"standard", "minmax", "rank"})],
        "n_intervals": [Interval(Integral, 1, None, closed="left")],
        "max_groups": [Interval(Integral, 1, None, closed="left")],
    }

    def __init__(self, scaling: str = "standard", *, n_intervals: int = 100, max_groups: int = 32) -> None:
        self.scaling = scaling
        self.n_intervals = n_intervals
        self.max_groups = max_groups

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self._validate_params()
        columns = zip(self._columns(X, reset=True), self.categorical_, strict=True)
        codes = [
            self._group(column) if categorical else self._scale(column) for column, categorical in columns
        ]
        return self._keep(codes)

    def _scale(self, column: np.ndarray) -> _Affine | _Rank:
        missing = np.isnan(column)
        median = 0.0 if missing.all() else float(np.median(column[~missing]))
        column = np.where(missing, median, column)
        if self.scaling == "rank":
            shares = np.arange(1, self.n_intervals) / self.n_intervals
            return _Rank(median, np.quantile(column, shares, method="inverted_cdf"))
        low, high = column.min(), column.max()
        if low == high:
            return _Affine(median, low, 0.0)
        if self.scaling == "minmax":
            return _Affine(median, low, 1 / (high - low))
        return _Affine(median, column.mean(), 1 / column.std())

    def _group(self, column: ColumnValues) -> _Groups:
        values, codes = categories(column)
        if len(values) <= self.max_groups:
            return _Groups({value: i for i, value in enumerate(values)}, [f"={value}" for value in values])
        warnings.warn(
            f"The categories of a column are pooled into {self.max_groups} groups. To keep them apart, raise "
            "`max_groups`.",
            stacklevel=2,
        )
        counts = np.bincount(codes)
        sizes = np.zeros(self.max_groups, dtype=np.int64)
        index = {}
        for code in np.argsort(-counts, kind="stable"):
            smallest = int(sizes.argmin())
            index[values[code]] = smallest
            sizes[smallest] += counts[code]
        return _Groups(index, [f"_group{group}" for group in range(self.max_groups)])
