"""Refit a pipeline on a whole dataset, as one scikit-learn model that takes raw columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from foldwise.data.raw_columns import RawColumns
from foldwise.errors import FoldwiseError
from foldwise.fitting.build import is_sampler
from foldwise.fitting.features import FeatureStore
from foldwise.fitting.saved import Combined, Fitted, Readable
from foldwise.fitting.search import Chooser
from foldwise.fitting.trainer import Trained, Trainer
from foldwise.fitting.trials import TrialStore
from foldwise.plan.cells import Evaluation, Fold, Plan
from foldwise.stages.outcomes import outcomes
from foldwise.stages.rows import load_folds

EXAMPLE_ROWS = 20


@dataclass(frozen=True)
class Refitted:
    model: Pipeline
    parameters: dict[str, Any]
    example: pd.DataFrame


def _selected_value(plan: Plan, evaluation: Evaluation, folds: list[Fold]) -> dict[str, Any]:
    """What `select` chose across the folds."""
    if evaluation.pipeline.select not in ("dataset", "classes"):
        return {}
    done = [
        (o.fit.candidates.parameter, o.fitted) for o in outcomes(plan, evaluation, folds) if o.fit.candidates
    ]
    return {name: max(fitted[name] for _, fitted in done) for name, _ in done}


def _steps(trained: Trained, names: list[str]) -> list[tuple[str, Any]]:
    named = zip(names, trained.features.steps, strict=False)
    steps = [(name, step) for name, step in named if not is_sampler(step)]
    steps += [("readable", Readable(trained.libraries))] if trained.libraries else []
    return [
        *steps,
        (
            names[-1],
            trained.method if hasattr(trained.method, "__sklearn_tags__") else Fitted(trained.method),
        ),
    ]


def refit(plan: Plan, evaluation: Evaluation, folds: list[Fold]) -> Refitted:
    pipeline, resampling = evaluation.pipeline, evaluation.resampling
    if pipeline.elsewhere:
        raise FoldwiseError("it runs outside foldwise's own environment, so there is no model to keep.")
    whole = load_folds(resampling, evaluation.table)
    rows = whole.rows
    rows = rows.take(np.arange(len(rows)) if rows.times is None else np.argsort(rows.times, kind="stable"))

    def trainer(keep_modules: bool) -> Trainer:
        features = FeatureStore(pipeline, 0, keep_modules=keep_modules)
        return Trainer(
            pipeline, whole.problem, resampling.split, pipeline.limits.threads, features, keep_modules
        )

    members, weights, threshold, tuned = [_selected_value(plan, evaluation, folds)], {0: 1.0}, None, {}
    as_ensemble = pipeline.select == "ensemble"
    if pipeline.inner:
        chooser = Chooser(TrialStore(trainer(False), None), rows, "all rows")
        weights = chooser.ensemble if as_ensemble else chooser.winner
        members = [chooser.tried[i].values | members[0] for i in weights]
        threshold = chooser.threshold(weights, as_ensemble)
        tuned = ({} if as_ensemble else chooser.chosen()) | (
            {} if threshold is None else {"threshold": threshold}
        )
    trained = [trainer(True).train(values, rows, [], "all rows") for values in members]
    if not hasattr(trained[0].method, "predict"):
        raise FoldwiseError("it cannot assign new rows, so there is no model to keep.")
    steps = _steps(trained[0], pipeline.step_names)
    if as_ensemble or threshold is not None:
        models = [Pipeline(_steps(member, pipeline.step_names)) for member in trained]
        steps = [
            (
                "method",
                Combined(
                    models, list(weights.values()), as_ensemble, threshold, whole.problem.name, rows.target
                ),
            )
        ]
    options = resampling.dataset.options
    columns = RawColumns(options.model_dump(exclude_defaults=True)).fit(rows.X)
    parameters = trained[0].about.parameters | {f"tuned.{key}": value for key, value in tuned.items()}
    return Refitted(Pipeline([("columns", columns), *steps]), parameters, rows.X.head(EXAMPLE_ROWS))
