"""Changes to how foldwise fits a given pipeline. Each refits the cells that it concerns, and only those.

tests/fitting/test_recorded_predictions.py fails when a pipeline's predictions change under an unchanged key.
Declare the change here, with the narrowest condition that covers it.
"""

import json
from collections.abc import Callable

from foldwise.plan.model import Pipeline


def _mentions(pipeline: Pipeline, text: str) -> bool:
    return text in json.dumps([pipeline.steps, pipeline.choosing])


def _one_against_one(pipeline: Pipeline, classes: list[str]) -> bool:
    return len(classes) > 2 and _mentions(pipeline, '"ovo"')


def _metric_of_the_wrong_class(pipeline: Pipeline, classes: list[str]) -> bool:
    metrics = [objective.metric for objective in pipeline.objectives]
    return len(classes) == 2 and any(
        metric.needs != "labels" and "average" in metric.params for metric in metrics
    )


_REVISIONS: dict[str, Callable[[Pipeline, list[str]], bool]] = {
    "one-against-one decisions are turned into one per class": _one_against_one,
    "a user's tuning metric judges the positive class": _metric_of_the_wrong_class,
}


def revisions(pipeline: Pipeline, classes: list[str]) -> list[str]:
    """The changes that concern this pipeline, on a dataset with these classes."""
    return [name for name, concerns in _REVISIONS.items() if concerns(pipeline, classes)]
