"""Fit a pipeline with one set of values on some rows, and ask it about others."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.config.split import Split
from foldwise.fitting import boosters, build
from foldwise.fitting.features import Features, FeatureStore
from foldwise.fitting.foreign import Foreign
from foldwise.fitting.instances import booster_of
from foldwise.plan.model import METHOD_STEP, Pipeline, Step, with_values
from foldwise.problems.class_numbers import NumberedClasses
from foldwise.problems.contract import Arrays, Query, Rows
from foldwise.problems.parts import Problem
from foldwise.problems.splits import Folds, inner_split
from foldwise.store.cells import Fit, Sweep


@dataclass(frozen=True)
class Part:
    """Rows to fit on and rows to predict. `key` names both, and `numbers` are those of the test rows."""

    train: Rows
    test: Rows
    numbers: np.ndarray
    key: str


@dataclass(frozen=True)
class Trained:
    """`method` answers for rows as `features` has them, after `readable` if it is a booster."""

    features: Features
    method: Any
    libraries: set[str | None]
    about: Fit
    foreign: Foreign | None


def stopping_split(pipeline: Pipeline, outer: Split | None) -> Split | None:
    return (
        inner_split(Split(holdout=pipeline.early_stopping.holdout), outer)
        if pipeline.early_stopping
        else None
    )


@dataclass(frozen=True)
class Trainer:
    """`outer` is the study's split. Without one, the rows that are fitted are those that are scored."""

    pipeline: Pipeline
    problem: Problem
    outer: Split | None
    threads: int
    store: FeatureStore
    for_new_rows: bool = False

    def _method(self, spec: Step, train: Rows) -> Any:
        pipeline = self.pipeline
        if pipeline.elsewhere:
            return Foreign(pipeline.elsewhere, spec, pipeline.seed, self.threads, self.problem, train.target)
        return build.build(spec, pipeline.seed)

    def _stopping(self, method: Any, adapted: Any, features: Features, validation: Rows) -> dict[str, Any]:
        assert self.pipeline.early_stopping
        y = adapted.numbers(validation.values) if isinstance(adapted, NumberedClasses) else validation.values
        return boosters.stop_early(
            method, self.pipeline.early_stopping.rounds, features.held[-1], y, validation.weights
        )

    def train(self, values: dict[str, Any], train: Rows, held: list[Rows], key: str) -> Trained:
        pipeline, problem = self.pipeline, self.problem
        steps = [problem.training.filled(step, train.target) for step in with_values(pipeline.steps, values)]
        if split := stopping_split(pipeline, self.outer):
            kept, aside = Folds(train, split, problem, pipeline.seed).partition(0, 0)
            train, held, key = train.take(kept), [*held, train.take(aside)], f"{key}, less {split.holdout}"
        y = train.values if self.outer else None
        features = self.store.get(steps, train, None if y is None else y.copy(), held, key)
        self.store.start_clean(features)
        with build.collecting_warnings() as warnings:
            method = self._method(steps[-1], train)
            parameters = build.describe(METHOD_STEP, steps[-1], method)
            found = boosters.boosters_in(method)
            if libraries := set(map(booster_of, found)):
                # One that sits behind a user's own steps may never see our columns.
                categorical = boosters.categorical_columns(boosters.readable(features.X, set()))
                for booster in found:
                    boosters.configure(
                        booster, categorical if not hasattr(method, "steps") else [], self.threads
                    )
                X, *others = (boosters.readable(part, libraries) for part in (features.X, *features.held))
                features = replace(features, X=X, held=others)
            adapted = problem.training.adapted(method, train.target)
            options = {} if train.weights is None else {"sample_weight": train.weights.copy()}
            options |= self._stopping(method, adapted, features, held[-1]) if split else {}
            started = time.perf_counter()
            answering = problem.training.fit(
                adapted, features.X, features.y, options, not (self.outer or self.for_new_rows)
            )
            seconds = time.perf_counter() - started
        before = features.about
        about = replace(
            before,
            n_train=len(train),
            fit_time=before.fit_time + seconds,
            parameters=before.parameters | parameters,
            fitted=before.fitted
            | build.summary_of(method)
            | ({"rounds": boosters.rounds_kept(method)} if split else {}),
            warnings=before.warnings + warnings,
        )
        return Trained(features, answering, libraries, about, method if pipeline.elsewhere else None)

    def fit(self, values: dict[str, Any], part: Part) -> Fit:
        """Its arrays are the method's answers alone."""
        trained = self.train(values, part.train, [part.test], part.key)
        about, method = trained.about, trained.method
        query = Query(trained.features.held[0], len(part.test), part.train.target)
        with build.collecting_warnings() as warnings:
            started = time.perf_counter()
            arrays = self.problem.response.predict(method, query)
            seconds = time.perf_counter() - started
            sweep, swept = None, {}
            if self.problem.encode_sweep and hasattr(method, "predict_candidates"):
                answer = method.predict_candidates(query.X)
                swept_values = [build.plain(value) for value in answer["values"]]
                scores = [build.plain(score) for score in answer["scores"]]
                sweep = Sweep(answer["parameter"], answer["criterion"], swept_values, scores)
                swept = {"candidates": self.problem.encode_sweep(answer, query)}
            arrays |= self.problem.response.predict_further(method, query) | swept
        about = replace(
            about,
            arrays=arrays,
            candidates=sweep,
            warnings=about.warnings + warnings,
        )
        if trained.foreign:
            return trained.foreign.completed(about, trained.features.about)
        return replace(about, predict_time=about.predict_time + seconds)

    def known(self, part: Part) -> Arrays:
        """What is known about the test rows without a fit."""
        test = part.test
        found = {"rows": part.numbers.astype("<i4")}
        found |= {} if test.y is None else {"truth": test.y.astype(self.problem.target.stored_as)}
        return found | ({} if test.weights is None else {"weights": test.weights.astype("<f8")})
