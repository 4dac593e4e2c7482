"""The base of the encoders that treat each column of a mixed table by itself."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Protocol, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from foldwise.estimators.private import feature_names_in

MAX_OUTPUT_COLUMNS = 20_000
ColumnValues: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray


class ColumnCode(Protocol):
    """What one column's fit produced."""

    @property
    def suffixes(self) -> list[str]: ...

    def encode(self, column: ColumnValues) -> np.ndarray: ...


def categories(column: ColumnValues) -> tuple[list[Hashable], np.ndarray]:
    """The values that occur, sorted, with None last for missing; and each row's index among them."""
    codes, distinct = pd.factorize(column)
    values = list(distinct.tolist())
    order = sorted(range(len(values)), key=lambda i: (isinstance(values[i], str), values[i]))
    position = np.empty(len(values) + 1, dtype=np.int64)
    position[[*order, -1]] = np.arange(len(values) + 1)  # the code -1 is missing
    ordered = [values[i] for i in order]
    if (codes < 0).any():
        ordered.append(None)
    return ordered, position[codes]


def look_up(column: ColumnValues, index: Mapping[Hashable, int], unseen: int) -> np.ndarray:
    """What `index` holds for each row's value, or else `unseen`."""
    values, codes = categories(column)
    return np.array([index.get(value, unseen) for value in values], dtype=np.int64)[codes]


def one_hot(indices: np.ndarray, width: int) -> np.ndarray:
    return indices[:, None] == np.arange(width)


def _holds_categories(column: ColumnValues) -> bool:
    if column.dtype == object:
        return any(isinstance(value, str) for value in column)
    return isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "bOUS"


def _numbers(column: ColumnValues) -> np.ndarray:
    if isinstance(column, np.ndarray) and column.dtype != object:
        values = column.astype(np.float64, copy=False)
    else:
        values = pd.Series(column).to_numpy(dtype=np.float64, na_value=np.nan)
    if np.isinf(values).any():
        raise ValueError("Input X contains infinity.")
    return values


class ColumnwiseEncoder(TransformerMixin, BaseEstimator):
    """Text, boolean and `category` columns are categorical; the others are numeric."""

    def _columns(self, X: ArrayLike, reset: bool) -> list[ColumnValues]:
        """The checked columns of `X`, numeric ones as floats. With `reset`, their kinds are learnt."""
        if isinstance(X, pd.DataFrame) and X.size:
            validate_data(self, X, skip_check_array=True, reset=reset)
            # At once is quicker for a small table, but may copy a large one.
            at_once = len(X) < 10_000 and all(dtype == np.float64 for dtype in X.dtypes)
            columns = list(X.to_numpy().T) if at_once else [column.values for _, column in X.items()]
        else:
            # NumPy would turn a list of mixed rows into text throughout.
            X = np.array(X, dtype=object) if isinstance(X, list) else X
            columns = list(validate_data(self, X, dtype=None, ensure_all_finite=False, reset=reset).T)
        if reset:
            self.categorical_ = np.array([_holds_categories(column) for column in columns])
        kinds = zip(columns, self.categorical_, strict=True)
        return [column if categorical else _numbers(column) for column, categorical in kinds]

    def _keep(self, codes: Sequence[ColumnCode]) -> Self:
        """End a fit with a code for each column, unless together they give too many columns."""
        widths = [len(code.suffixes) for code in codes]
        if sum(widths) > max(MAX_OUTPUT_COLUMNS, len(widths)):
            widest = feature_names_in(self)[np.argmax(widths)]
            raise ValueError(
                f"Encoding gives {sum(widths):,} columns ({max(widths):,} from {widest!r}); "
                f"the limit is {MAX_OUTPUT_COLUMNS:,}."
            )
        self._codes = list(codes)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        columns = self._columns(X, reset=False)
        edges = np.cumsum([0] + [len(code.suffixes) for code in self._codes])
        encoded = np.empty((len(columns[0]), edges[-1]), order="F")
        for start, stop, code, column in zip(edges[:-1], edges[1:], self._codes, columns, strict=True):
            encoded[:, start:stop] = code.encode(column).reshape(len(encoded), -1)
        return encoded

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        check_is_fitted(self)
        names = []
        for name, code in zip(feature_names_in(self, input_features), self._codes, strict=True):
            names += [name + suffix for suffix in code.suffixes]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
