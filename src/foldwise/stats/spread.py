"""Where the spread of a pipeline's scores comes from."""

import numpy as np
import pandas as pd

_NO_SPREAD = 1e-20  # of the values' own squares: less is round-off


def spread_shares(values: pd.Series) -> list[float]:
    """The shares of the sum of squares between datasets, between folds of one, and between seeds of a fold.

    `values` are indexed by seed, dataset, repeat and fold. If they do not vary, the shares are NaN.
    """
    dataset_means = values.groupby(level="dataset").transform("mean")
    fold_means = values.groupby(level=["dataset", "repeat", "fold"]).transform("mean")
    deviations = [dataset_means - values.mean(), fold_means - dataset_means, values - fold_means]
    squares = np.array([(deviation**2).sum() for deviation in deviations])
    if squares.sum() <= _NO_SPREAD * (values**2).sum():
        return [np.nan] * len(squares)
    return list(squares / squares.sum())
