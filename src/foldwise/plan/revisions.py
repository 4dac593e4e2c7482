"""Changes to how foldwise fits a given pipeline. Each refits the cells that it concerns, and only those.

tests/fitting/test_recorded_predictions.py fails when a pipeline's predictions change under an unchanged key.
Declare the change here, with the narrowest condition that covers it.
"""

import json
from collections.abc import Callable

from foldwise.plan.model import Pipeline

_RANDOM_TRIALS_OF_TPE = 10  # it starts with these, whatever they score


def _mentions(pipeline: Pipeline, text: str) -> bool:
    return text in json.dumps([pipeline.steps, pipeline.choosing])


def _one_against_one(pipeline: Pipeline, classes: list[str]) -> bool:
    return len(classes) > 2 and _mentions(pipeline, '"ovo"')


def _metric_of_the_wrong_class(pipeline: Pipeline, classes: list[str]) -> bool:
    metrics = [objective.metric for objective in pipeline.objectives]
    return len(classes) == 2 and any(
        metric.needs != "labels" and "average" in metric.params for metric in metrics
    )


def _is_guided_by_tpe(pipeline: Pipeline) -> bool:
    search = pipeline.search
    return search is not None and search.sampler == "tpe" and search.size > _RANDOM_TRIALS_OF_TPE


_REVISIONS: dict[str, Callable[[Pipeline, list[str]], bool]] = {
    "one-against-one decisions are turned into one per class": _one_against_one,
    "a user's tuning metric judges the positive class": _metric_of_the_wrong_class,
}

# These change only which candidates a search tries or picks. Its stored trials still hold.
_REVISIONS_OF_CHOICES: dict[str, Callable[[Pipeline], bool]] = {
    "TPE learns from failed trials, and from scores in any unit": _is_guided_by_tpe,
}


def revisions_of_fits(pipeline: Pipeline, classes: list[str]) -> list[str]:
    """The changes that concern each single fit of this pipeline, on a dataset with these classes."""
    return [name for name, concerns in _REVISIONS.items() if concerns(pipeline, classes)]


def revisions(pipeline: Pipeline, classes: list[str]) -> list[str]:
    """All the changes that concern this pipeline's cells, on a dataset with these classes."""
    of_choices = [name for name, concerns in _REVISIONS_OF_CHOICES.items() if concerns(pipeline)]
    return [*revisions_of_fits(pipeline, classes), *of_choices]
