"""What can be told about a pipeline by building its steps, without data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from foldwise.config.schema import Metric, Range
from foldwise.errors import FoldwiseError, unknown
from foldwise.estimators.private import validate_parameters
from foldwise.fitting import boosters, build, foreign
from foldwise.fitting.instances import abilities, booster_of, parts_of
from foldwise.plan.model import Pipeline, Step, with_values
from foldwise.problems.contract import Abilities, Target
from foldwise.problems.declarations import declarations
from foldwise.problems.parts import Problem

_SUPPLIERS = {"scores": ["decision_function", "predict_proba"], "probabilities": ["predict_proba"]}
_ANY_TARGET = Target(n_clusters=2)


@dataclass(frozen=True)
class Demands:
    """What the datasets that a pipeline meets ask of it."""

    problem: Problem
    metrics: dict[str, Metric]
    held_out: bool
    in_sample: bool
    weighted: bool


def probes(pipeline: Pipeline) -> list[dict[str, Any]]:
    """Each listed value and each end of a range, once."""
    space = pipeline.search.space if pipeline.search else {}
    options = {key: list(o.ends) if isinstance(o, Range) else o for key, o in space.items()}
    first = {key: values[0] for key, values in options.items()}
    return [first, *({**first, key: value} for key, values in options.items() for value in values[1:])]


def steps_of(
    pipeline: Pipeline, values: dict[str, Any], problem: Problem, target: Target = _ANY_TARGET
) -> list[Step]:
    return [problem.training.filled(step, target) for step in with_values(pipeline.steps, values)]


def _built(spec: Step, seed: int) -> Any:
    step = build.build(spec, seed)
    for part in (step, *parts_of(step).values()):
        validate_parameters(part)
    for booster in boosters.boosters_in(step):
        if strays := boosters.unknown_parameters(booster):
            known = [name for name in booster.get_params() if name not in strays]
            raise FoldwiseError(f"{type(booster).__name__}: {unknown('parameter', strays[0], known)}")
    return step


def _needs_target(step: Any) -> bool:
    return build.is_sampler(step) or (
        hasattr(step, "__sklearn_tags__") and step.__sklearn_tags__().target_tags.required
    )


def step_problems(spec: Step, pipeline: Pipeline, demands: Demands) -> Iterator[str]:
    step, name = _built(spec, pipeline.seed), spec["class"]
    if not build.is_sampler(step) and not (hasattr(step, "fit") and hasattr(step, "transform")):
        yield f"{name} is neither a transformer nor a sampler."
    elif demands.in_sample and _needs_target(step):
        yield f"{name} learns from the target, so it must be scored on other rows. Give the study a `cv`."
    elif demands.weighted and build.is_sampler(step):
        yield f"{name} makes and drops rows, so it cannot be used with the dataset's `weights`."


def _abilities(spec: Step, pipeline: Pipeline) -> Abilities:
    if pipeline.elsewhere:
        return foreign.abilities_of(pipeline.elsewhere, spec, pipeline.seed)
    method = _built(spec, pipeline.seed)
    name, kind, offers = abilities(method)
    if pipeline.early_stopping and not booster_of(method):
        raise FoldwiseError(
            f"`early_stopping` is for XGBoost, LightGBM and CatBoost. {name} may have a parameter of its own."
        )
    return Abilities(name, kind, frozenset(offers))


def _misfit(method: Abilities, demands: Demands) -> str | None:
    """Why the method is of no use for the study's problem, if it is not."""
    training = demands.problem.training
    if objection := training.objection(method, demands.held_out):
        return objection
    types = demands.problem.declaration.estimator_types
    wanted = types[0] if types else "method"
    if types and method.kind and method.kind not in types:
        suited = [name for name, other in declarations().items() if method.kind in other.estimator_types]
        remedy = f" Give it a study with `problem: {suited[0]}`." if suited else ""
        return f"{method.name} is not a {wanted}.{remedy}"
    if lacking := training.required_calls(method, demands.held_out) - method.offers:
        return f"{method.name} is not a {wanted} with {' and '.join(sorted(lacking))}."
    return None


def method_problems(spec: Step, pipeline: Pipeline, demands: Demands) -> Iterator[str]:
    method = _abilities(spec, pipeline)
    name, sweeps = method.name, pipeline.select not in ("fold", "ensemble")
    if misfit := _misfit(method, demands):
        yield misfit
        return
    if sweeps and "predict_candidates" not in method.offers:
        yield f"`select: {pipeline.select}` needs predict_candidates, which {name} does not have."
    if pipeline.threshold and not method.offers & set(_SUPPLIERS["scores"]):
        yield f"`threshold` needs predict_proba or decision_function, which {name} does not offer."
    if demands.weighted and "sample_weight" not in method.offers:
        yield (
            f"{name} takes no {'{weights}' if name == 'the command' else 'sample_weight'}, and the dataset "
            "has `weights`."
        )
    objectives = {objective.name: objective.metric for objective in pipeline.objectives}
    for title, metric in (demands.metrics | objectives).items():
        suppliers = _SUPPLIERS.get(metric.needs, [])
        if suppliers and not method.offers & set(suppliers):
            yield f"the metric {title} needs {' or '.join(suppliers)}, which {name} does not offer."
        elif suppliers and sweeps and title in demands.metrics:
            yield (
                f"the metric {title} needs {metric.needs}, but `select: {pipeline.select}` keeps only labels."
            )
        elif demands.in_sample and title in objectives and metric.needs != "features":
            yield (
                f"tuning for {title} would show it the target of the rows that are scored. Give the study a "
                "`cv`, or tune for silhouette."
            )
