"""Refit a study's pipeline on a whole dataset, and log it as an MLflow model."""

import numpy as np

from foldwise.datasets.names import find
from foldwise.errors import FoldwiseError, listing
from foldwise.execution.refit import refit
from foldwise.results.outcomes import outcomes, scores
from foldwise.results.survey import survey
from foldwise.study.model import Group, Study
from foldwise.study.schema import Tracking
from foldwise.tracking.models import log_model


def _best(study: Study, groups: list[Group]) -> tuple[Group, str]:
    name, metric = next(iter(study.metrics.items()))
    if survey([study]).pending:
        raise FoldwiseError(
            f"{study.name} has cells still to run. Run it first, or name a --method and --preprocessing."
        )
    means: list[float] = []
    for group in groups:
        found = [scores(outcome.predictions, {name: metric})[name] for outcome in outcomes(group)]
        values = [score.value for score in found if score.status != "undefined"]
        means.append(float(np.mean(values)) if values else np.nan)
    if np.isnan(means).all():
        raise FoldwiseError(f"No pipeline has a complete {name} on this dataset.")
    best = int((np.nanargmax if metric.direction == "higher" else np.nanargmin)(means))
    return (
        groups[best],
        f"It has the best mean {name} of {len(groups)} ({means[best]:.3f}). Being the best of several, "
        "that score is optimistic.",
    )


def fit_winner(study: Study, tracking: Tracking, wanted: dict[str, str | None]) -> tuple[str, list[str]]:
    """The model's URI, and what was chosen. `wanted` may name a dataset, preprocessing and method."""
    groups = study.groups
    for position, (kind, name) in enumerate(wanted.items()):
        names = list(dict.fromkeys(group.names[position] for group in groups))
        if name is not None:
            groups = [group for group in groups if group.names[position] == find(kind, name, names)]
        elif kind == "dataset" and len(names) > 1:
            raise FoldwiseError(f"Name one of the study's datasets with --dataset: {listing(names)}.")
    group, *told = _best(study, groups) if len(groups) > 1 else groups
    try:
        model, parameters = refit(group)
    except Exception as error:  # the estimator's own
        raise FoldwiseError(f"{group.label} could not be fitted: {type(error).__name__}: {error}") from None
    return log_model(model, study, group, parameters, tracking), [f"Fitted {group.label} on all rows.", *told]
