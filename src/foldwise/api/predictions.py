"""`foldwise.load_predictions`."""

from collections.abc import Sequence

import pandas as pd

from foldwise.errors import FoldwiseError, unknown
from foldwise.migration.predictions import reported_predictors
from foldwise.stages.predictions import Predictor, joined_predictions, predictors_of
from foldwise.stages.results import last_about, stored_about


def _predictors(study: str) -> list[Predictor]:
    if last_about(study) is None and (earlier := reported_predictors(study)):
        return earlier
    return predictors_of(stored_about(study).plan)


def _chosen(kind: str, wanted: Sequence[str], known: set[str]) -> list[str]:
    names = [wanted] if isinstance(wanted, str) else list(wanted)
    for name in names:
        if name not in known:
            raise FoldwiseError(unknown(kind, name, sorted(known)))
    return names


def load_predictions(
    study: str, *, datasets: Sequence[str] | None = None, methods: Sequence[str] | None = None
) -> pd.DataFrame:
    """The out-of-fold predictions behind a study's latest scores. Call it in the working folder.

    Columns: `dataset, preprocessing, method, repeat, fold, row, y_true, y_pred`; then `decision[CLASS]`
    and `probability[CLASS]` where a method gives them, `weight`, and each axis that the study varies.
    `row` is a position in `read_dataset(...).X`. A failed cell has no rows.
    """
    predictors = _predictors(study)
    if datasets is not None:
        chosen = _chosen("dataset", datasets, {predictor.names.dataset for predictor in predictors})
        predictors = [predictor for predictor in predictors if predictor.names.dataset in chosen]
    if methods is not None:
        chosen = _chosen("method", methods, {predictor.names.method for predictor in predictors})
        predictors = [predictor for predictor in predictors if predictor.names.method in chosen]
    return joined_predictions(predictors)
