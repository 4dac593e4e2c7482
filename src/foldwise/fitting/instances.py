"""From steps in a config to objects.

This file and `observer.py` also run in a rival's own environment, so they use the standard library of
Python 3.8 and nothing of foldwise.
"""

from __future__ import annotations

import inspect
from functools import lru_cache
from importlib import import_module
from typing import Any

PAIRS = "$pairs"
OFFERS = ("fit", "predict", "fit_predict", "decision_function", "predict_proba", "predict_candidates")
BOOSTERS = ("xgboost", "lightgbm", "catboost")
_SEEDS = ("random_state", "random_seed", "seed")


class Unknown(ValueError):
    """Its arguments are the place, the kind of name, the name, and the known ones."""


def import_path(path: str) -> Any:
    module_name, _, name = path.rpartition(".")
    try:
        module = import_module(module_name)
    except Exception as error:  # importing runs the user's code
        raise ImportError(f"{path} cannot be imported ({type(error).__name__}: {error}).") from error
    if not hasattr(module, name):
        public = [known for known in dir(module) if not known.startswith("_")]
        raise Unknown(f"{path} cannot be imported", "name", name, public)
    return getattr(module, name)


def booster_of(thing: Any) -> str | None:
    """The boosting library that a class or its instance comes from, or inherits from."""
    bases = (thing if isinstance(thing, type) else type(thing)).__mro__
    return next(
        (top for top in (base.__module__.partition(".")[0] for base in bases) if top in BOOSTERS), None
    )


def parts_of(estimator: Any) -> dict[str, Any]:
    """Its parameters, nested ones too."""
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def _like(default: Any, value: Any) -> Any:
    """YAML has no tuples."""
    return tuple(value) if isinstance(default, tuple) and isinstance(value, list) else value


def _seed_late(estimator: Any, given: dict[str, Any], seed: int) -> None:
    """Nested estimators, and one that takes its seed through `**kwargs`."""
    if not hasattr(estimator, "set_params"):
        return
    parameters = parts_of(estimator)
    unset = [
        key
        for key, value in parameters.items()
        if value is None
        and key.rpartition("__")[2] == "random_state"
        and not _has_seed(parameters.get(key.rpartition("__")[0], estimator), {**given, **parameters}, key)
    ]
    if unset:
        estimator.set_params(**dict.fromkeys(unset, seed))


def _has_seed(owner: Any, parameters: dict[str, Any], key: str) -> bool:
    """The boosters know their seed by several names, and CatBoost refuses two."""
    return bool(booster_of(owner)) and any(
        parameters.get(key.replace("random_state", n)) is not None for n in _SEEDS
    )


@lru_cache(maxsize=256)
def _signature(kind: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(kind).parameters.values())


def arguments(kind: Any, spec: dict[str, Any], seed: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """What to call a class or function with, and the parameters of nested estimators."""
    given, signature = spec.get("params") or {}, _signature(kind)
    defaults = {p.name: p.default for p in signature}
    nested = {key: value for key, value in given.items() if "__" in key and key not in defaults}
    own = {
        key: _like(defaults.get(key), realise(value, seed))
        for key, value in given.items()
        if key not in nested
    }
    strays = sorted(own.keys() - defaults.keys())
    if strays and not any(p.kind is p.VAR_KEYWORD for p in signature):
        raise Unknown(spec["class"], "parameter", strays[0], list(defaults))
    # A splitter refuses a seed that it would not use.
    unshuffled = hasattr(kind, "get_n_splits") and not own.get("shuffle", defaults.get("shuffle", True))
    unset = "random_state" in defaults and own.get("random_state", defaults["random_state"]) is None
    if unset and not unshuffled and not _has_seed(kind, own, "random_state"):
        own["random_state"] = seed
    return own, nested


def _instance(spec: dict[str, Any], seed: int) -> Any:
    strays = spec.keys() - {"class", "params"}
    if strays:
        raise Unknown(spec["class"], "key", min(strays), ["class", "params"])
    kind = import_path(spec["class"])
    if not callable(kind):
        raise TypeError(f"{spec['class']} is not a class.")
    own, nested = arguments(kind, spec, seed)
    instance = kind(**own)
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
    return {key: realise(item, seed) for key, item in value.get(PAIRS, value.items())}


def abilities(method: Any) -> tuple[str, str | None, list[str]]:
    """Its name, its kind in scikit-learn's words, and what it offers."""
    try:
        kind = method.__sklearn_tags__().estimator_type
    except AttributeError:  # a plain class, or one from before scikit-learn had tags
        kind = getattr(method, "_estimator_type", None)
    kind = kind if isinstance(kind, str) else None
    offers = [name for name in OFFERS if hasattr(method, name)]
    fitting = inspect.signature(method.fit).parameters.values() if "fit" in offers else []
    weighs = any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in fitting)
    return type(method).__name__, kind, offers + ["sample_weight"] * weighs
