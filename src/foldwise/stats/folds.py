"""The folds that may be compared, and the test within one dataset."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from foldwise.stats.rounding import DIFFERENCE_DIGITS, significant


@dataclass(frozen=True)
class FoldScores:
    """One metric's scores. A pipeline's are all NaN on a dataset that it does not have in full."""

    folds: pd.DataFrame  # (dataset, repeat, fold) x pipelines, without folds that no pipeline defines
    gaps: pd.DataFrame  # dataset, pipeline, reason
    undefined_folds: pd.Series  # per dataset that has any


def fold_scores(scores: pd.DataFrame, pipelines: list[str]) -> FoldScores:
    """One metric's scores side by side, from the columns dataset, repeat, fold, pipeline, value and status.

    A mean over the folds that happened to survive would flatter a pipeline, so one failed or missing
    fold takes the dataset out of that pipeline's comparisons.
    """
    keyed = scores.set_index(["dataset", "repeat", "fold", "pipeline"])
    values = keyed["value"].where(keyed["status"] == "ok").unstack().reindex(columns=pipelines).astype(float)
    status = keyed["status"].unstack().reindex(columns=pipelines)
    defined = values.notna().any(axis=1)

    def per_dataset(flags: pd.DataFrame) -> pd.DataFrame:
        return flags.groupby(level="dataset").any()

    failed = per_dataset(status == "failed")
    ran = per_dataset(status.notna())
    partial = per_dataset(values.isna() & defined.to_numpy()[:, None])
    empty = ~per_dataset(values.notna())
    causes = ["not run", "failed", "undefined on every fold", "lacks folds that others have"]
    first_cause = np.select([~ran, failed, empty, partial], causes, "")
    reasons = pd.DataFrame(first_cause, failed.index, failed.columns)
    is_whole = (reasons == "").loc[values.index.get_level_values("dataset")].to_numpy()
    gaps = reasons.rename_axis(columns="pipeline").stack().rename("reason").reset_index()
    undefined_for_all = ~defined & (status == "undefined").any(axis=1)
    n_undefined = undefined_for_all.groupby(level="dataset").sum()
    return FoldScores(
        folds=values.where(is_whole)[defined],
        gaps=gaps[gaps["reason"] != ""],
        undefined_folds=n_undefined[n_undefined > 0],
    )


def corrected_t_test(differences: np.ndarray, test_train_ratio: float) -> np.ndarray:
    """The p of Nadeau and Bengio's test on each row of fold differences.

    Training sets overlap, so the variance is inflated by the ratio of test to training rows.
    """
    n = differences.shape[1]
    if n < 2:
        return np.full(len(differences), np.nan)
    error = np.sqrt((1 / n + test_train_ratio) * differences.var(axis=1, ddof=1))
    # Folds that all differ by the same amount give no estimate of the noise, and so no test.
    has_spread = np.ptp(significant(differences, DIFFERENCE_DIGITS), axis=1) > 0
    statistic = np.abs(differences.mean(axis=1)) / np.where(has_spread, error, np.nan)
    return np.where((differences == 0).all(axis=1), 1, 2 * stdtr(n - 1, -statistic))
