"""Join a preprocessing and a method into pipelines, with what their inner folds are to choose."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from foldwise.config.schema import TIMES, Budget, EarlyStopping, Limits, MethodEntry, Metric, Range
from foldwise.config.split import Split
from foldwise.errors import FoldwiseError
from foldwise.files import digest
from foldwise.plan.code import code_behind
from foldwise.plan.definitions import Variant
from foldwise.plan.model import Elsewhere, Objective, Pipeline, Search, with_values
from foldwise.plan.values import dotted_paths, storable
from foldwise.problems.declarations import Declaration

MAX_TRIALS = 10_000
DEFAULT_TRIALS = 30
STOPPING_PARAMETERS = ("early_stopping_rounds", "early_stopping_round")
COMMAND_CLASS = "command"


def _early_stopping(entry: MethodEntry) -> EarlyStopping | None:
    """A booster's own parameter asks for it too."""
    is_booster = str(entry.class_path).startswith(("xgboost.", "lightgbm.", "catboost."))
    rounds = next(filter(None, map(entry.params.get, STOPPING_PARAMETERS)), None)
    return entry.early_stopping or (EarlyStopping(rounds=rounds) if is_booster and rounds else None)


def _elsewhere(entry: MethodEntry) -> Elsewhere | None:
    if not (entry.command or entry.environment):
        return None
    if entry.early_stopping or entry.select != "fold":
        raise FoldwiseError("`early_stopping` and `select` need a class in foldwise's own environment.")
    if entry.environment and not Path(entry.environment).expanduser().exists():
        raise FoldwiseError(f"the environment {entry.environment} does not exist.")
    try:
        words = [shlex.split(text) for text in (entry.command, entry.versions) if text]
    except ValueError as error:
        raise FoldwiseError(f"the command cannot be split into words: {error}.") from None
    if words and not any("{predictions}" in word for word in words[0]):
        raise FoldwiseError("the command must name {predictions}, the file that it writes.")
    return Elsewhere(entry.environment, entry.command, entry.versions)


@dataclass(frozen=True)
class Assembler:
    """Holds what all pipelines of a study share."""

    problem: Declaration
    seed: int
    budget: Budget | None
    first_metric: str
    metric: Callable[[str], Metric]

    def _objective(self, name: str) -> Objective:
        if name in TIMES and not self.metric(name).function:
            raise FoldwiseError("a time cannot be the metric of `tune` or `threshold`.")
        return Objective(name, self.metric(name))

    def _tuning(self, entry: MethodEntry, variant: Variant) -> tuple[Search, Budget] | None:
        space = entry.tune.space if entry.tune else entry.space if self.budget else {}
        if not space:
            return None
        given = [
            {key: getattr(part, key) for key in part.model_fields_set}
            for part in (entry.tune, self.budget)
            if part
        ]
        budget = Budget(**{key: value for part in given for key, value in part.items() if key != "space"})
        if both := sorted(space.keys() & variant.grid.keys()):
            raise FoldwiseError(f"{both[0]!r} is in both `grid` and the space to tune.")
        search = Search(
            {
                key: options if isinstance(options, Range) else storable(options)
                for key, options in space.items()
            },
            self._objective(budget.metric or self.first_metric),
            budget.n_iter,
            budget.sampler,
            "ensemble" in budget.also,
        )
        if not search.listed:
            search = replace(search, n_iter=search.n_iter or DEFAULT_TRIALS)
        if search.size > MAX_TRIALS:
            raise FoldwiseError(
                f"tuning tries {search.size:,} candidates; the limit is {MAX_TRIALS:,}. Set `n_iter`."
            )
        return search, budget

    def _inner(self, entry: MethodEntry, budget: Budget | None) -> Split | None:
        given = entry.threshold and entry.threshold.cv
        if budget and given and given != budget.cv:
            raise FoldwiseError("`threshold` uses the inner folds of `tune`. Give `cv` there alone.")
        inner = budget.cv if budget else (given or Budget().cv) if entry.threshold else None
        if inner and inner.columns:
            raise FoldwiseError(
                "inner folds take no column: they follow the study's `groups` or `time` by themselves."
            )
        return inner

    def _refuse_misfits(self, pipeline: Pipeline) -> None:
        ensemble = pipeline.search and pipeline.search.ensemble
        asked = {
            "threshold": pipeline.threshold,
            "ensemble": ensemble,
            "early_stopping": pipeline.early_stopping,
            "select": pipeline.select != "fold",
        }
        for feature in filter(asked.get, asked):
            self.problem.require(feature)
        if asked["select"] and (ensemble or pipeline.threshold):
            raise FoldwiseError(
                f"`select: {pipeline.select}` keeps only labels, so it takes no threshold or ensemble."
            )
        if pipeline.threshold and pipeline.threshold.metric.needs != "labels":
            raise FoldwiseError(
                f"{pipeline.threshold.name} does not depend on a threshold. Choose a metric of labels."
            )

    def _with_code(self, pipeline: Pipeline) -> Pipeline:
        """A class in another environment is not ours to read: its code is observed as it runs."""
        here = pipeline.steps[:-1] if pipeline.elsewhere else pipeline.steps
        search = pipeline.search
        space = search.plain_space if search else {}
        ours = {
            k: v
            for k, v in space.items()
            if not pipeline.elsewhere or k.partition("__")[0] in pipeline.step_names
        }
        functions = [
            objective.metric.function for objective in pipeline.objectives if objective.metric.function
        ]
        sampler = ["optuna"] if search and not search.listed else []
        options = list(dotted_paths(ours))
        return replace(
            pipeline,
            code=code_behind([*dotted_paths(here), *options, *functions, *sampler]),
            step_code=[
                digest(code_behind([*dotted_paths(pipeline.steps[:end]), *options]).identity)
                for end in range(1, len(pipeline.steps))
            ],
        )

    def pipelines(
        self,
        names: tuple[str, str],
        preprocessing: Variant,
        entry: MethodEntry,
        method: Variant,
        limits: Limits,
    ) -> list[Pipeline]:
        """The pipeline, then those that `also` adds."""
        if missing := [
            path for path in (*preprocessing.inputs, *method.inputs, *entry.inputs) if not Path(path).exists()
        ]:
            raise FoldwiseError(f"`inputs` names {missing[0]}, which does not exist.")
        last = {"class": entry.class_path or COMMAND_CLASS, "params": storable(entry.params)}
        search, budget = self._tuning(entry, method) or (None, None)
        shared = preprocessing.grid.keys() & method.grid.keys()
        pipeline = Pipeline(
            *names,
            steps=with_values([*preprocessing.steps, *method.steps, last], method.values),
            seed=self.seed,
            code=code_behind([]),
            limits=limits,
            select=entry.select,
            search=search,
            threshold=self._objective(entry.threshold.metric) if entry.threshold else None,
            inner=self._inner(entry, budget),
            early_stopping=_early_stopping(entry),
            elsewhere=_elsewhere(entry),
            inputs=[*preprocessing.inputs, *method.inputs, *entry.inputs],
            entries=(preprocessing.entry, method.entry),
            variant="tuned" if search else "",
            grid={
                f"{preprocessing.entry}.{k}" if k in shared else k: v for k, v in preprocessing.grid.items()
            }
            | method.grid,
        )
        self._refuse_misfits(pipeline)
        changes: dict[str, dict[str, Any]] = {
            "default": {"search": None, "inner": pipeline.inner if pipeline.threshold else None},
            "ensemble": {"select": "ensemble"},
        }
        also = [
            replace(pipeline, method=f"{names[1]}[{name}]", variant=name, **changes[name])
            for name in dict.fromkeys(budget.also if budget else [])
        ]
        return [self._with_code(found) for found in (pipeline, *also)]
