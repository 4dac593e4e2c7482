"""Resolve preprocessing, method and metric names into steps and parameters."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

from foldwise import catalogue
from foldwise.errors import FoldwiseError, unknown
from foldwise.settings import parse
from foldwise.study.code import code_behind
from foldwise.study.model import Pipeline, Tuning
from foldwise.study.schema import Config, Limits, MethodEntry, Metric, PreprocessingEntry, Step

MAX_GRID_METHODS = 1000
MAX_TUNING_CANDIDATES = 10_000
PAIRS = "$pairs"  # JSON has only text keys, and `class_weight: {0: 1}` needs its integer


class AlreadyReported(FoldwiseError):
    """The entry has a fault of its own, which is in the list of problems."""


def storable(value: Any) -> Any:
    """A parameter value as JSON data."""
    if isinstance(value, list):
        return [storable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if not isinstance(value, dict):
        if not isinstance(value, str | int | float | None):
            raise FoldwiseError(f"the parameter value {value!r} is not a number, text, list or mapping.")
        return value
    if all(isinstance(key, str) for key in value):
        return {key: storable(item) for key, item in value.items()}
    return {PAIRS: [[key, storable(value[key])] for key in sorted(value, key=repr)]}


def dotted_paths(value: Any) -> Iterator[str]:
    """Every class and function that steps or parameters name."""
    if isinstance(value, dict):
        yield from (value[key] for key in ("class", "function") if isinstance(value.get(key), str))
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from dotted_paths(item)


def shown(value: Any) -> str:
    """A parameter value as a user would write it."""
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if not isinstance(value, dict):
        return (
            {None: "null", True: "true", False: "false"}[value]
            if value is None or isinstance(value, bool)
            else str(value)
        )
    if isinstance(value.get("class"), str):
        arguments = ", ".join(f"{key}={shown(item)}" for key, item in sorted(value.get("params", {}).items()))
        return f"{value['class'].rpartition('.')[2]}({arguments})"
    pairs = value.get(PAIRS, sorted(value.items(), key=lambda pair: str(pair[0])))
    return value.get("$float") or f"{{{', '.join(f'{key}: {shown(item)}' for key, item in pairs)}}}"


class Definitions:
    """The built-in and the config's own preprocessings, methods and metrics. An own entry wins."""

    def __init__(self, config: Config, problems: list[str]) -> None:
        def checked(section: str, kind: Any, entries: dict[str, Any]) -> dict[str, Any]:
            return {
                name: parse(kind, entry, f"{section}.{name}", problems) for name, entry in entries.items()
            }

        steps = {**catalogue.load("preprocessings"), **config.preprocessings}
        built_in = catalogue.load("methods")
        self._collections = {
            name: names for name, names in built_in["collections"].items() if name not in config.methods
        }
        self._entries = {
            "preprocessing": checked(
                "preprocessings", PreprocessingEntry, {n: {"steps": s or []} for n, s in steps.items()}
            ),
            "method": checked("methods", MethodEntry, {**built_in["methods"], **config.methods}),
            "metric": checked("metrics", Metric, {**catalogue.load("metrics"), **config.metrics}),
        }
        problems += [
            f"metrics.{name}: give the `function` that computes it."
            for name in config.metrics
            if self._entries["metric"][name] and not self._entries["metric"][name].function
        ]

    def _entry(self, kind: str, name: str) -> Any:
        if name not in self._entries[kind]:
            raise FoldwiseError(
                unknown(kind, name, [*self._entries[kind], *(self._collections if kind == "method" else ())])
            )
        if self._entries[kind][name] is None:
            raise AlreadyReported
        return self._entries[kind][name]

    def metric(self, name: str) -> Metric:
        return self._entry("metric", name)

    def steps(self, name: str, within: tuple[str, ...] = ()) -> list[dict[str, Any]]:
        if name in within:
            raise FoldwiseError(f"the preprocessing {name!r} contains itself.")
        return self._expand(self._entry("preprocessing", name).steps, (*within, name))

    def _expand(self, steps: list[Step], within: tuple[str, ...] = ()) -> list[dict[str, Any]]:
        expanded = []
        for step in steps:
            expanded += (
                self.steps(step.name, within)
                if step.name
                else [{"class": step.class_path, "params": storable(step.params)}]
            )
        return expanded

    def methods(self, name: str) -> dict[str, MethodEntry]:
        """The methods that a name stands for: a collection's, a grid's, or one."""
        if name in self._collections:
            return {
                key: entry
                for member in self._collections[name]
                for key, entry in self.methods(member).items()
            }
        entry = self._entry("method", name)
        size = math.prod(map(len, entry.grid.values()))
        if size > MAX_GRID_METHODS:
            raise FoldwiseError(
                f"the grid of {name!r} gives {size:,} methods; the limit is {MAX_GRID_METHODS:,}."
            )
        keys, variants = sorted(entry.grid), {}
        for values in product(*(entry.grid[key] for key in keys)):
            chosen = dict(zip(keys, values, strict=True))
            suffix = ", ".join(f"{key}={shown(storable(value))}" for key, value in chosen.items())
            variants[f"{name}[{suffix}]" if keys else name] = entry.model_copy(
                update={"params": entry.params | chosen}
            )
        return variants

    def _tuning(self, entry: MethodEntry) -> Tuning | None:
        if not (tune := entry.tune):
            return None
        size = min(math.prod(map(len, tune.space.values())), tune.n_iter or math.inf)
        if size > MAX_TUNING_CANDIDATES:
            raise FoldwiseError(
                f"tuning tries {size:,} candidates; the limit is {MAX_TUNING_CANDIDATES:,}. Set `n_iter`."
            )
        if tune.cv.columns:
            raise FoldwiseError(
                "`tune.cv` takes no column: inner folds follow the study's `groups` by themselves."
            )
        if tune.metric.endswith("_time") and not self.metric(tune.metric).function:
            raise FoldwiseError("a time cannot be the metric of `tune`.")
        if both := sorted(tune.space.keys() & entry.grid.keys()):
            raise FoldwiseError(f"{both[0]!r} is in both `grid` and `tune`.")
        space = {key: storable(values) for key, values in tune.space.items()}
        return Tuning(
            space=space,
            metric_name=tune.metric,
            metric=self.metric(tune.metric),
            cv=tune.cv,
            n_iter=tune.n_iter,
        )

    def pipeline(
        self, preprocessing: str, method: str, entry: MethodEntry, seed: int, limits: Limits
    ) -> Pipeline:
        steps = self.steps(preprocessing)
        if not steps and entry.default_preprocessing:
            steps = self.steps(entry.default_preprocessing)
        steps += [*self._expand(entry.before), {"class": entry.class_path, "params": storable(entry.params)}]
        tune = self._tuning(entry)
        code = code_behind(dotted_paths([steps, tune.model_dump() if tune else None]))
        return Pipeline(
            preprocessing=preprocessing,
            method=method,
            steps=steps,
            tune=tune,
            seed=seed,
            code=code,
            select=entry.select,
            limits=limits,
        )
