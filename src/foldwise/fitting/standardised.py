"""The space in which metrics of the features measure distances. It is the same for every pipeline."""

from functools import cache

import numpy as np

from foldwise.problems.contract import TableRows
from foldwise.protocols import RowFeatures


def standardised(rows: TableRows) -> RowFeatures:
    """A function from row numbers to those rows under the preprocessing `standard`, fitted on first use."""

    @cache
    def encoded() -> np.ndarray:
        from foldwise.estimators.unsupervised import ScalingEncoder

        return ScalingEncoder(scaling="standard").fit_transform(rows.X)

    return lambda numbers: encoded()[numbers]
