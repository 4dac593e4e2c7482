"""From steps in a config to objects.

This file also runs in a rival's own environment, so it uses the standard library of Python 3.8 and nothing
of foldwise.
"""

from __future__ import annotations

import dis
import inspect
import warnings
from functools import lru_cache
from importlib import import_module
from typing import Any, Callable, Collection  # noqa: UP035 - for Python 3.8

PAIRS = "$pairs"  # holds a mapping whose keys are not text, as a list of pairs
SET_OUTPUT = "set_output__transform"  # among the parameters of an estimator that was given as an object
OFFERS = ("fit", "predict", "fit_predict", "decision_function", "predict_proba", "predict_candidates")
BOOSTERS = ("xgboost", "lightgbm", "catboost")
SEEDS = ("random_state", "random_seed", "seed")
_WEIGH_THEIR_MEMBERS = ("Voting", "Stacking", "CalibratedClassifierCV", "AdaBoostClassifier")
# These take weights only under scikit-learn's metadata routing.
_NEED_ROUTING = (
    "OneVsRestClassifier",
    "OneVsOneClassifier",
    "OutputCodeClassifier",
    "SelfTrainingClassifier",
)
UNNAMED_WEIGHTS = "does not name sample_weight, so it may ignore the weights that it gets through **kwargs"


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


@lru_cache(maxsize=256)
def _parameters_of(factory: Callable[..., object]) -> list[inspect.Parameter]:
    return list(inspect.signature(factory).parameters.values())


def _defaults_of(factory: Callable[..., object]) -> dict[str, Any]:
    return {parameter.name: parameter.default for parameter in _parameters_of(factory)}


def _is_unset_seed(factory: Callable[..., object], name: str, given: dict[str, Any]) -> bool:
    """Whether the parameter with this name is a seed that the user has left to us."""
    defaults = _defaults_of(factory)
    settings = {**defaults, **given}
    is_splitter = hasattr(factory, "get_n_splits")
    if is_splitter and not settings.get("shuffle", True):  # it would refuse a seed
        return False
    if booster_of(factory) and any(given.get(other) is not None for other in SEEDS):  # CatBoost refuses two
        return False
    has_fixed_default = name not in given and type(defaults.get(name)) is int
    return settings.get(name) is None or has_fixed_default


def _seed_name(names: Collection[str]) -> str | None:
    """The one of an estimator's parameters that takes its seed."""
    return next((name for name in SEEDS if name in names), None)


def _inherited_default_seed(instance: object, given: dict[str, Any]) -> str | None:
    """The name of a seed that a class takes through `**kwargs`, and that has kept a parent's default."""
    kind, *parents = type(instance).__mro__[:-1]
    if not inspect.isfunction(kind.__init__) or _seed_name([*given, *_defaults_of(kind)]):  # type: ignore[misc]
        return None
    for parent in parents:
        defaults = _defaults_of(parent) if inspect.isfunction(parent.__init__) else {}  # type: ignore[misc]
        name = _seed_name(defaults)
        if name and type(defaults[name]) is int and getattr(instance, name, None) == defaults[name]:
            return name if _catch_all(kind) else None
    return None


def _seeds_by_owner(parameters: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The seeds among nested parameters, by the key of their estimator. That of the outermost is empty."""
    by_owner: dict[str, dict[str, Any]] = {}
    for key, value in parameters.items():
        owner, _, name = key.rpartition("__")
        if name in SEEDS:
            by_owner.setdefault(owner, {})[name] = value
    return by_owner


class _Maker:
    """Makes the objects of one step. It remembers them, since their seeds are settled."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._made: list[object] = []

    def arguments(
        self, factory: Callable[..., object], step: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """What to call a class or function with, and the parameters of nested estimators."""
        defaults = _defaults_of(factory)
        own = {}
        nested = {}
        for key, value in (step.get("params") or {}).items():
            if "__" in key and key not in defaults:
                nested[key] = value
            else:
                own[key] = _like_default(self.realise(value), defaults.get(key))
        strays = own.keys() - defaults.keys()
        if strays and not _catch_all(factory):
            raise Unknown(step["class"], "parameter", min(strays), list(defaults))
        return own, nested

    def _is_left_to_us(self, part: object, seeds: dict[str, Any], in_config: dict[str, Any]) -> bool:
        """Whether nobody chose the `seeds` that an estimator has: in the config, or against its defaults."""
        is_settled = any(part is made for made in self._made)
        defaults = _defaults_of(type(part))
        chosen = dict(in_config)
        for name, value in seeds.items():
            is_default = type(value) is int and value == defaults.get(name)
            counts_as_chosen = is_settled or not is_default
            if counts_as_chosen:
                chosen[name] = value
        return _is_unset_seed(type(part), str(_seed_name(seeds)), chosen)

    def _seed_late(self, estimator: object, given: dict[str, Any]) -> None:
        """Seed the estimators that this one made itself, and one that takes its seed through `**kwargs`."""
        if not hasattr(estimator, "set_params"):
            return
        parameters = parts_of(estimator)
        in_config = _seeds_by_owner(given)
        settings = {}
        for owner, seeds in _seeds_by_owner(parameters).items():
            part = parameters.get(owner) if owner else estimator
            if self._is_left_to_us(part, seeds, in_config.get(owner, {})):
                name = str(_seed_name(seeds))
                settings[f"{owner}__{name}" if owner else name] = self._seed
        if settings:
            estimator.set_params(**settings)

    def _instance(self, step: dict[str, Any]) -> object:
        strays = step.keys() - {"class", "params"}
        if strays:
            raise Unknown(step["class"], "key", min(strays), ["class", "params"])
        factory = import_path(step["class"])
        if not callable(factory):
            raise TypeError(f"{step['class']} is not a class.")
        own, nested = self.arguments(factory, step)
        name = _seed_name(_defaults_of(factory))
        if name and _is_unset_seed(factory, name, own):
            own[name] = self._seed
        instance = factory(**own)
        if SET_OUTPUT in nested:  # as `clone` does: `set_output` would also reach the estimators in it
            instance._sklearn_output_config = {"transform": nested.pop(SET_OUTPUT)}
        nested = self.realise(nested)
        if nested:
            instance.set_params(**nested)
        self._seed_late(instance, {**own, **nested})
        if inherited := _inherited_default_seed(instance, own):
            setattr(instance, inherited, self._seed)
        self._made += [instance, *parts_of(instance).values()]
        return instance

    def realise(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.realise(item) for item in value]
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("class"), str):
            return self._instance(value)
        if value.keys() == {"function"}:
            return import_path(value["function"])
        if value.keys() == {"$float"}:
            return float(value["$float"])
        pairs = value[PAIRS] if PAIRS in value else value.items()
        return {key: self.realise(item) for key, item in pairs}


def realise(value: Any, seed: int) -> Any:
    """A stored parameter value as Python objects. Each seed that nobody chose becomes `seed`."""
    return _Maker(seed).realise(value)


def generator_arguments(function: Callable[..., object], call: dict[str, Any], seed: int) -> dict[str, Any]:
    """What to call a dataset's generator with. A number as the default `random_state` is part of its data."""
    given, _ = _Maker(seed).arguments(function, call)
    defaults = _defaults_of(function)
    if "random_state" in defaults and {**defaults, **given}["random_state"] is None:
        given["random_state"] = seed
    if "seed" in defaults:
        given.setdefault("seed", seed)
    return given


def _catch_all(function: Callable[..., object]) -> str | None:
    """The name of a function's `**kwargs`, if it has them."""
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            return parameter.name
    return None


def _never_reads(function: Callable[..., object], variable: str) -> bool:
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or "locals" in code.co_names:
        return False
    for instruction in dis.get_instructions(code):
        operands = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
        if variable in operands:
            return False
    return True


def names_weights(function: Callable[..., object]) -> bool:
    return "sample_weight" in inspect.signature(function).parameters


def takes_weights(function: Callable[..., object]) -> bool:
    """Whether a function names `sample_weight`, or at least looks at the `**kwargs` that it would be in."""
    if names_weights(function):
        return True
    catch_all = _catch_all(function)
    return catch_all is not None and not _never_reads(function, catch_all)


def _is_pipeline(estimator: object) -> bool:
    return hasattr(estimator, "named_steps") and hasattr(estimator, "steps")


def _hands_on_keywords(method: Any) -> bool:
    """Whether it is one of scikit-learn's wrappers, which pass on any keyword of `fit`, or else raise."""
    home = str(getattr(method.fit, "__module__", ""))
    return home.startswith("sklearn.") and not names_weights(method.fit)


def _weighted_part(method: Any) -> tuple[str, Any]:
    """The keyword under which a method takes weights, and the estimator that they reach."""
    if _is_pipeline(method) and hasattr(method.steps[-1][1], "fit"):
        name, last = method.steps[-1]
        keyword, part = _weighted_part(last)
        return f"{name}__{keyword}", part
    if _hands_on_keywords(method) and type(method).__name__ not in _NEED_ROUTING:
        for name in ("estimator", "regressor"):
            inner = getattr(method, name, None)
            if hasattr(inner, "fit"):
                return _weighted_part(inner)
    return "sample_weight", method


def _members(part: Any) -> list[Any]:
    """The estimators to which one of scikit-learn's ensembles hands its weights, as `sample_weight`."""
    if not type(part).__name__.startswith(_WEIGH_THEIR_MEMBERS):
        return []
    members = [member for _, member in getattr(part, "estimators", [])]
    members += [getattr(part, name, None) for name in ("estimator", "final_estimator")]
    return [member for member in members if hasattr(member, "fit")]


def _can_be_weighted(method: Any) -> bool:
    if _is_pipeline(method) and any(hasattr(step, "fit_resample") for _, step in method.steps):
        return False
    _, part = _weighted_part(method)
    if type(part).__name__ in _NEED_ROUTING:
        return False
    if any(_is_pipeline(member) or not _can_be_weighted(member) for member in _members(part)):
        return False
    return takes_weights(method.fit) and takes_weights(part.fit)


def _may_ignore_weights(method: Any) -> list[Any]:
    """The estimators in a method that get the weights through `**kwargs` of their own."""
    _, part = _weighted_part(method)
    if not names_weights(part.fit) and not _hands_on_keywords(part):
        return [part]
    return [doubtful for member in _members(part) for doubtful in _may_ignore_weights(member)]


def weight_options(method: Any, weights: object) -> dict[str, Any]:
    """The keyword with which `fit` gets these weights, if there are any. It warns if they may be ignored."""
    if weights is None:
        return {}
    if not hasattr(method, "fit"):  # it has only fit_predict
        return {"sample_weight": weights}
    for part in _may_ignore_weights(method):
        warnings.warn(f"{type(part).__name__}.fit {UNNAMED_WEIGHTS}.", stacklevel=1)
    keyword, _ = _weighted_part(method)
    return {keyword: weights}


def abilities(method: Any) -> tuple[str, str | None, list[str]]:
    """A method's name, its kind in scikit-learn's words, and what it offers."""
    try:
        kind = method.__sklearn_tags__().estimator_type
    except AttributeError:  # a plain class, or one from before scikit-learn had tags
        kind = getattr(method, "_estimator_type", None)
    kind = kind if isinstance(kind, str) else None
    offers = [name for name in OFFERS if hasattr(method, name)]
    if "fit" in offers and _can_be_weighted(method):
        offers.append("sample_weight")
    return type(method).__name__, kind, offers
