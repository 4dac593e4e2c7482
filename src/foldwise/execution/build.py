"""From steps in a config to an estimator."""

import inspect
from functools import cache
from importlib import import_module
from typing import Any

from foldwise.errors import FoldwiseError, unknown
from foldwise.study.model import Pipeline
from foldwise.study.pipelines import PAIRS

METHOD_STEP = "method"


@cache
def import_path(path: str) -> Any:
    module_name, _, name = path.rpartition(".")
    try:
        module = import_module(module_name)
    except Exception as error:  # importing runs the user's code
        raise FoldwiseError(f"{path} cannot be imported ({type(error).__name__}: {error}).") from None
    if not hasattr(module, name):
        public = [known for known in dir(module) if not known.startswith("_")]
        raise FoldwiseError(f"{path} cannot be imported: {unknown('name', name, public)}")
    return getattr(module, name)


@cache
def _defaults(kind: Any) -> tuple[dict[str, Any], bool]:
    """A class's parameters with their defaults, and whether it takes any other."""
    parameters = inspect.signature(kind).parameters.values()
    return {p.name: p.default for p in parameters}, any(p.kind is p.VAR_KEYWORD for p in parameters)


def _like(default: Any, value: Any) -> Any:
    """YAML has no tuples."""
    return tuple(value) if isinstance(default, tuple) and isinstance(value, list) else value


def _seed_nested(estimator: Any, seed: int) -> None:
    if hasattr(estimator, "get_params") and hasattr(estimator, "set_params"):
        parameters = estimator.get_params()
        unset = [key for key, value in parameters.items() if key.endswith("__random_state") and value is None]
        if unset:
            estimator.set_params(**dict.fromkeys(unset, seed))


def _instance(spec: dict[str, Any], seed: int) -> Any:
    path, given = spec["class"], spec.get("params") or {}
    if strays := spec.keys() - {"class", "params"}:
        raise FoldwiseError(f"{path}: {unknown('key', min(strays), ['class', 'params'])}")
    kind = import_path(path)
    if not callable(kind):
        raise FoldwiseError(f"{path} is not a class.")
    defaults, takes_any = _defaults(kind)
    nested = {key: value for key, value in given.items() if "__" in key and key not in defaults}
    own = {
        key: _like(defaults.get(key), realise(value, seed))
        for key, value in given.items()
        if key not in nested
    }
    if not takes_any and (strays := own.keys() - defaults.keys()):
        raise FoldwiseError(
            f"{path}: " + " ".join(unknown("parameter", key, defaults) for key in sorted(strays))
        )
    # A splitter refuses a seed that it would not use.
    unshuffled_splitter = hasattr(kind, "get_n_splits") and not own.get(
        "shuffle", defaults.get("shuffle", True)
    )
    if (
        "random_state" in defaults
        and own.get("random_state", defaults["random_state"]) is None
        and not unshuffled_splitter
    ):
        own["random_state"] = seed
    instance = kind(**own)
    if nested:
        instance.set_params(**realise(nested, seed))
    _seed_nested(instance, seed)
    return instance


def realise(value: Any, seed: int) -> Any:
    """A stored parameter value as Python objects, with every unset `random_state` filled."""
    if isinstance(value, list):
        return [realise(item, seed) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("class"), str):
        return _instance(value, seed)
    if value.keys() == {"function"}:
        return import_path(value["function"])
    if value.keys() == {"$float"}:
        return float(value["$float"])
    return {key: realise(item, seed) for key, item in value.get(PAIRS, value.items())}


def step_names(pipeline: Pipeline) -> list[str]:
    """A preprocessing step is known by its class in lower case; a repeated one gets a number."""
    kinds = [step["class"].rpartition(".")[2].lower() for step in pipeline.steps[:-1]]
    return [
        kind + (str(kinds[: i + 1].count(kind)) if kind in kinds[:i] else "") for i, kind in enumerate(kinds)
    ] + [METHOD_STEP]


def with_values(pipeline: Pipeline, values: dict[str, Any]) -> list[dict[str, Any]]:
    """The steps with `values` set. `step__name` is a preprocessing's; any other is the method's."""
    names = step_names(pipeline)
    steps = [{**step, "params": dict(step["params"])} for step in pipeline.steps]
    for key, value in values.items():
        prefix, _, rest = key.partition("__")
        position, name = (names.index(prefix), rest) if rest and prefix in names else (-1, key)
        steps[position]["params"][name] = value
    return steps


def build_steps(pipeline: Pipeline, values: dict[str, Any] | None = None) -> list[Any]:
    return realise(with_values(pipeline, values or {}), pipeline.seed)
