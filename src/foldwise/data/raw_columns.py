"""The first step of a saved model: new rows get the column types that the training data had."""

from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from foldwise.data.labels import declared_missing
from foldwise.data.names import find
from foldwise.data.numbers import is_missing_number
from foldwise.data.read import naming
from foldwise.data.spec import ReadOptions
from foldwise.data.values import typed_column
from foldwise.errors import FoldwiseError


def _has_numeric_type(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


class RawColumns(TransformerMixin, BaseEstimator):
    """Picks the training columns by name and reads their values as the dataset's file was read."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        self.dtypes_ = X.dtypes.to_dict()
        return self

    def transform(self, X: pd.DataFrame | ArrayLike) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(X, columns=list(self.dtypes_))
        X = X.rename(columns=lambda name: str(name).strip())
        columns = {}
        for name, dtype in self.dtypes_.items():
            with naming(f"column {name!r}"):
                column = X[find("column", name, list(X.columns))]
                if isinstance(dtype, pd.CategoricalDtype):
                    columns[name] = self._as_categories(column, dtype)
                else:
                    columns[name] = self._as_numbers(column)
        return pd.DataFrame(columns)

    def _with_gaps(self, column: pd.Series) -> pd.Series:
        """A column that is not numeric as text, without the values that the options call missing."""
        if _has_numeric_type(column):
            return column
        text = column.astype("string")
        missing = declared_missing(text.dropna().unique(), ReadOptions(**self.options))
        return text.mask(text.isin(missing))

    def _typed(self, column: pd.Series, categorical: bool) -> np.ndarray | pd.Categorical:
        # Letter case is kept here, since the training data chose the spellings.
        options = ReadOptions(**self.options).model_copy(update={"letter_case": "keep"})
        raw = pa.chunked_array([pa.array(column)])
        return typed_column(raw, categorical, options.decimal, options).values

    def _as_categories(self, column: pd.Series, dtype: pd.CategoricalDtype) -> pd.Categorical:
        """The column with the training data's categories, and after them any that are new."""
        trained = dtype.categories
        column = self._with_gaps(column)
        if not _has_numeric_type(column) and column.dropna().isin(trained).all():
            return pd.Categorical(column.astype(object), dtype=dtype)  # codes such as 250.0 stay as they are
        values = self._typed(column, categorical=True)
        assert isinstance(values, pd.Categorical)
        labels = list(values.categories)
        if self.options.get("letter_case") != "keep":
            by_case = {label.casefold(): label for label in trained}
            labels = [label if label in trained else by_case.get(label.casefold(), label) for label in labels]
        unseen = sorted(set(labels) - set(trained))
        by_code = np.array([*labels, None])  # the code -1 is missing
        return pd.Categorical(by_code[values.codes], [*trained, *unseen])

    def _as_numbers(self, column: pd.Series) -> np.ndarray:
        values = self._typed(self._with_gaps(column), categorical=False)
        if not isinstance(values, pd.Categorical):
            return values
        words = [label for label in values.categories if not is_missing_number(label)]
        if words:
            raise FoldwiseError(f"it was numeric in training, but holds {words[0]!r}.")
        return np.full(len(values), np.nan)
