"""The first step of a saved model: new rows get the column types that the training data had."""

from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, TransformerMixin

from foldwise.data.labels import declared_missing
from foldwise.data.names import find
from foldwise.data.numbers import is_missing_number
from foldwise.data.read import naming
from foldwise.data.spec import ReadOptions
from foldwise.data.values import typed_column
from foldwise.errors import FoldwiseError


class RawColumns(TransformerMixin, BaseEstimator):
    """Picks the training columns by name and reads their values as the dataset's file was read."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self.dtypes_ = X.dtypes.to_dict()
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(X, columns=list(self.dtypes_))
        X = X.rename(columns=lambda name: str(name).strip())
        columns = {}
        for name, dtype in self.dtypes_.items():
            with naming(f"column {name!r}"):
                columns[name] = self._conform(X[find("column", name, list(X.columns))], dtype)
        return pd.DataFrame(columns)

    def _conform(self, column: pd.Series, dtype: Any) -> Any:
        categorical = isinstance(dtype, pd.CategoricalDtype)
        options, given = ReadOptions(**self.options), column
        if column.dtype.kind not in "iuf":
            given = column.astype("string")
            given = given.mask(given.isin(declared_missing(given.dropna().unique(), options)))
        if categorical and column.dtype.kind not in "iuf" and given.dropna().isin(dtype.categories).all():
            return pd.Categorical(given.astype(object), dtype=dtype)  # codes such as 250.0 stay as they are
        options = options.model_copy(update={"letter_case": "keep"})  # the training data chose the spellings
        values, _ = typed_column(pa.chunked_array([pa.array(given)]), categorical, options.decimal, options)
        if categorical and isinstance(values, pd.Categorical):
            by_case = (
                {}
                if self.options.get("letter_case") == "keep"
                else {c.casefold(): c for c in dtype.categories}
            )
            labels = [c if c in dtype.categories else by_case.get(c.casefold(), c) for c in values.categories]
            unseen = sorted(set(labels) - set(dtype.categories))
            return pd.Categorical(np.array([*labels, None])[values.codes], [*dtype.categories, *unseen])
        if isinstance(values, pd.Categorical):
            words = [label for label in values.categories if not is_missing_number(label)]
            if words:
                raise FoldwiseError(f"it was numeric in training, but holds {words[0]!r}.")
            return np.full(len(values), np.nan)
        return values
