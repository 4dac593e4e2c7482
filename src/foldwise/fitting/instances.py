"""From steps in a config to objects.

This file and `observer.py` also run in a rival's own environment, so they use the standard library of
Python 3.8 and nothing of foldwise.
"""

from __future__ import annotations

import inspect
from functools import lru_cache
from importlib import import_module
from typing import Any, Callable  # noqa: UP035 - for Python 3.8

PAIRS = "$pairs"
SET_OUTPUT = "set_output__transform"  # among the parameters of an estimator that was given as an object
OFFERS = ("fit", "predict", "fit_predict", "decision_function", "predict_proba", "predict_candidates")
BOOSTERS = ("xgboost", "lightgbm", "catboost")
_SEEDS = ("random_state", "random_seed", "seed")


class Unknown(ValueError):
    """A name that does not exist. The arguments are the place, the kind of name, it, and the known ones."""


def import_path(path: str) -> Any:
    """The class, function or other object at a dotted path."""
    module_name, _, name = path.rpartition(".")
    try:
        module = import_module(module_name)
    except Exception as error:  # importing runs the user's code
        raise ImportError(f"{path} cannot be imported ({type(error).__name__}: {error}).") from error
    if not hasattr(module, name):
        public = [known for known in dir(module) if not known.startswith("_")]
        raise Unknown(f"{path} cannot be imported", "name", name, public)
    return getattr(module, name)


def booster_of(thing: object) -> str | None:
    """The boosting library that a class or its instance comes from, or inherits from."""
    kind = thing if isinstance(thing, type) else type(thing)
    for base in kind.__mro__:
        library = base.__module__.partition(".")[0]
        if library in BOOSTERS:
            return library
    return None


def parts_of(estimator: object) -> dict[str, Any]:
    """An estimator's parameters, nested ones too. A plain class tells none."""
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def _like_default(value: object, default: object) -> object:
    """A list as a tuple, where the parameter's default is one. YAML has no tuples."""
    return tuple(value) if isinstance(default, tuple) and isinstance(value, list) else value


def _is_seeded_booster(owner: object, parameters: dict[str, Any], key: str) -> bool:
    """Whether the owner of a `random_state` key has a seed by another name. CatBoost refuses two."""
    if not booster_of(owner):
        return False
    return any(parameters.get(key.replace("random_state", name)) is not None for name in _SEEDS)


def _seed_late(estimator: object, given: dict[str, Any], seed: int) -> None:
    """Seed the estimators nested in this one, and one that takes its seed through `**kwargs`."""
    if not hasattr(estimator, "set_params"):
        return
    parameters = parts_of(estimator)
    seeds = {}
    for key, value in parameters.items():
        owner_key, _, name = key.rpartition("__")
        if name == "random_state" and value is None:
            owner = parameters.get(owner_key, estimator)
            if not _is_seeded_booster(owner, {**given, **parameters}, key):
                seeds[key] = seed
    if seeds:
        estimator.set_params(**seeds)


@lru_cache(maxsize=256)
def _parameters_of(factory: Callable[..., object]) -> list[inspect.Parameter]:
    return list(inspect.signature(factory).parameters.values())


def _wants_seed(factory: Callable[..., object], defaults: dict[str, Any], own: dict[str, Any]) -> bool:
    """Whether a class or function has a `random_state` that is unset, and that it would use."""
    settings = {**defaults, **own}
    if "random_state" not in defaults or settings["random_state"] is not None:
        return False
    is_splitter = hasattr(factory, "get_n_splits")
    if is_splitter and not settings.get("shuffle", True):  # it would refuse a seed
        return False
    return not _is_seeded_booster(factory, own, "random_state")


def arguments(
    factory: Callable[..., object], step: dict[str, Any], seed: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """What to call a class or function with, and the parameters of nested estimators."""
    parameters = _parameters_of(factory)
    defaults = {parameter.name: parameter.default for parameter in parameters}
    own = {}
    nested = {}
    for key, value in (step.get("params") or {}).items():
        if "__" in key and key not in defaults:
            nested[key] = value
        else:
            own[key] = _like_default(realise(value, seed), defaults.get(key))
    strays = own.keys() - defaults.keys()
    takes_any_keyword = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    if strays and not takes_any_keyword:
        raise Unknown(step["class"], "parameter", min(strays), list(defaults))
    if _wants_seed(factory, defaults, own):
        own["random_state"] = seed
    return own, nested


def _instance(step: dict[str, Any], seed: int) -> object:
    strays = step.keys() - {"class", "params"}
    if strays:
        raise Unknown(step["class"], "key", min(strays), ["class", "params"])
    factory = import_path(step["class"])
    if not callable(factory):
        raise TypeError(f"{step['class']} is not a class.")
    own, nested = arguments(factory, step, seed)
    instance = factory(**own)
    if SET_OUTPUT in nested:  # as `clone` does: `set_output` would also reach the estimators in it
        instance._sklearn_output_config = {"transform": nested.pop(SET_OUTPUT)}
    if nested:
        instance.set_params(**realise(nested, seed))
    _seed_late(instance, own, seed)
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
    pairs = value.get(PAIRS, value.items())
    return {key: realise(item, seed) for key, item in pairs}


def takes_weights(function: Callable[..., object]) -> bool:
    """Whether a function can be called with `sample_weight`."""
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name == "sample_weight" or parameter.kind is parameter.VAR_KEYWORD:
            return True
    return False


def abilities(method: Any) -> tuple[str, str | None, list[str]]:
    """A method's name, its kind in scikit-learn's words, and what it offers."""
    try:
        kind = method.__sklearn_tags__().estimator_type
    except AttributeError:  # a plain class, or one from before scikit-learn had tags
        kind = getattr(method, "_estimator_type", None)
    kind = kind if isinstance(kind, str) else None
    offers = [name for name in OFFERS if hasattr(method, name)]
    if "fit" in offers and takes_weights(method.fit):
        offers.append("sample_weight")
    return type(method).__name__, kind, offers
