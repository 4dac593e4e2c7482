"""Refit a pipeline on a whole dataset, as one scikit-learn model that takes raw columns."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from foldwise.datasets.raw_columns import RawColumns
from foldwise.execution.build import step_names
from foldwise.execution.cell import describe_steps, labelled, seed_global_generators
from foldwise.execution.fitting import fit_pipeline, is_sampler
from foldwise.results.outcomes import outcomes
from foldwise.study.model import Group


def _selected_value(group: Group) -> dict[str, Any]:
    """What `select` chose across the folds."""
    if group.pipeline.select == "fold":
        return {}
    done = [outcome for outcome in outcomes(group) if outcome.predictions]
    names = {outcome.about["candidates"]["parameter"] for outcome in done}
    return {name: max(outcome.fitted[name] for outcome in done) for name in names}


def refit(group: Group) -> tuple[Pipeline, dict[str, Any]]:
    """The model, and its parameters."""
    pipeline = group.pipeline
    data = labelled(group.sample)
    fixed = _selected_value(group)
    columns = RawColumns(group.sample.dataset.options.model_dump(exclude_defaults=True)).fit(data.X)
    seed_global_generators(pipeline.seed)
    steps, tuned = fit_pipeline(pipeline, data.take(np.arange(len(data.codes))), fixed)
    named = list(zip(step_names(pipeline), steps, strict=True))
    model = Pipeline(
        [
            ("columns", columns),
            *((name, step) for name, step in named[:-1] if not is_sampler(step)),
            named[-1],
        ]
    )
    return model, describe_steps(pipeline, steps) | {f"tuned.{key}": value for key, value in tuned.items()}
