"""The space in which metrics of the features measure distances. It is the same for every pipeline."""

from collections.abc import Callable
from functools import cache

import numpy as np

from foldwise.problems.contract import Rows

RowFeatures = Callable[[np.ndarray], np.ndarray]


def standardised(rows: Rows) -> RowFeatures:
    """Gives some of the rows by number, under the preprocessing `standard`. It is fitted on first use."""

    @cache
    def encoded() -> np.ndarray:
        from foldwise.estimators.unsupervised import ScalingEncoder

        return ScalingEncoder(scaling="standard").fit_transform(rows.X)

    return lambda numbers: encoded()[numbers]
