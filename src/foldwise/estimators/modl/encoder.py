"""MODL as a scikit-learn transformer."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from foldwise.estimators.columns import ColumnValues, ColumnwiseEncoder, categories, look_up
from foldwise.estimators.labels import count_table
from foldwise.estimators.modl.groups import best_groups, group_counts, grouping_cost
from foldwise.estimators.modl.intervals import best_intervals, interval_cost
from foldwise.estimators.private import StrOptions


@dataclass(frozen=True)
class Intervals:
    """Right-closed intervals. A first bound of -inf gives missing values an interval of their own."""

    counts: np.ndarray
    cost: float
    bounds: np.ndarray

    def parts(self, column: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.bounds, np.where(np.isnan(column), -np.inf, column))


@dataclass(frozen=True)
class Groups:
    """Groups of categories, with None for missing. An unseen category goes to `default_group`."""

    counts: np.ndarray
    cost: float
    groups: list[list[Hashable]]
    default_group: int

    def parts(self, column: ColumnValues) -> np.ndarray:
        index = {value: part for part, group in enumerate(self.groups) for value in group}
        return look_up(column, index, unseen=self.default_group)


def _discretise(column: np.ndarray, codes: np.ndarray, n_classes: int) -> Intervals:
    values, value_of = np.unique(np.where(np.isnan(column), -np.inf, column), return_inverse=True)
    counts = count_table(value_of, codes, len(values), n_classes)
    edges = best_intervals(counts)
    below, above = values[edges[1:-1] - 1], values[edges[1:-1]]
    midpoints = below / 2 + above / 2
    parts = np.add.reduceat(counts, edges[:-1])
    # Between neighbouring floats the midpoint can round up to the value above.
    return Intervals(parts, interval_cost(parts), np.where(midpoints < above, midpoints, below))


def _group(column: ColumnValues, codes: np.ndarray, n_classes: int) -> Groups:
    values, value_of = categories(column)
    counts = count_table(value_of, codes, len(values), n_classes)
    group_of = best_groups(counts)
    groups: list[list[Hashable]] = [[] for _ in range(group_of.max() + 1)]
    for value, group in zip(values, group_of, strict=True):
        groups[group].append(value)
    rarest = int(group_of[counts.sum(axis=1).argmin()])
    return Groups(group_counts(counts, group_of), grouping_cost(counts, group_of), groups, rarest)


def conditional_info(counts: np.ndarray) -> np.ndarray:
    """Smoothed ln P(part | class), as parts x classes."""
    smoothing = 1 / (counts.sum() + 1)
    return np.log((counts + smoothing) / (counts.sum(axis=0) + len(counts) * smoothing))


@dataclass(frozen=True)
class _PartTable:
    partition: Intervals | Groups
    table: np.ndarray
    suffixes: list[str]

    def encode(self, column: ColumnValues) -> np.ndarray:
        return self.table[self.partition.parts(column)]


class MODLEncoder(ColumnwiseEncoder):
    """Cut numeric columns into intervals and group categories, by the parameter-free MODL criterion.

    The search is exact up to 3,000 class changes along a numeric column and 13 categories. Beyond,
    it merges greedily and then improves the result by local moves. A missing number sorts below all
    others, a missing category is a category, and an unseen one joins the rarest one's group.

    Parameters
    ----------
    output : "binary", "conditional_info", "ordinal" or "combined"
        One-hot parts; ln P(part | class) for each class; the part's number; or the conditional
        information followed by the one-hot parts, scaled to the same total variance. "combined"
        tells apart parts of equal likelihood, and a column's pull on a distance grows with what it
        says about the class, not with its number of parts.

    Attributes
    ----------
    partitions_ : list
        One per input column, with `counts` (parts x classes), `cost`, and `bounds` or `groups`.

    References
    ----------
    M. Boullé, "MODL: a Bayes optimal discretization method for continuous attributes", 2006, and
    "A Bayes optimal approach for partitioning the values of categorical attributes", 2005.

    Examples
    --------
    >>> X, y = [[value] for value in range(20)], ["low"] * 10 + ["high"] * 10
    >>> MODLEncoder().fit(X, y).partitions_[0].bounds.tolist()
    [9.5]
    """

    _parameter_constraints = {"output": [StrOptions({"binary", "conditional_info", "ordinal", "combined"})]}

    def __init__(self, output: str = "binary") -> None:
        self.output = output

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._validate_params()
        if y is None:
            raise ValueError("MODLEncoder requires y to be passed, but the target y is None.")
        columns = self._columns(X, reset=True)
        labels = column_or_1d(y, warn=True)
        check_consistent_length(columns[0], labels)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.partitions_: list[Intervals | Groups] = []
        for column, categorical in zip(columns, self.categorical_, strict=True):
            if categorical:
                self.partitions_.append(_group(column, codes, len(self.classes_)))
            else:
                self.partitions_.append(_discretise(column, codes, len(self.classes_)))
        return self._keep([self._table(partition) for partition in self.partitions_])

    def _table(self, partition: Intervals | Groups) -> _PartTable:
        n_parts = len(partition.counts)
        if self.output == "ordinal":
            return _PartTable(partition, np.arange(n_parts), [""])
        by_part = [f"_part{part}" for part in range(n_parts)]
        by_class = [f"_given_{label}" for label in self.classes_]
        if self.output == "binary":
            return _PartTable(partition, np.eye(n_parts, dtype=bool), by_part)
        info = conditional_info(partition.counts)
        if self.output == "conditional_info":
            return _PartTable(partition, info, by_class)
        shares = partition.counts.sum(axis=1) / partition.counts.sum()
        info_variance = shares @ ((info - shares @ info) ** 2).sum(axis=1)
        scale = np.sqrt(info_variance / (1 - shares @ shares)) if n_parts > 1 else 0.0
        return _PartTable(partition, np.hstack([info, scale * np.eye(n_parts)]), by_class + by_part)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
