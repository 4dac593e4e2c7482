"""The preprocessings, methods and metrics that a study can name: built-in ones, and the config's own."""

from dataclasses import dataclass, field
from typing import Any

from foldwise import catalogue
from foldwise.checked import parse
from foldwise.config import schema
from foldwise.config.schema import TIMES, Config, MethodEntry, Metric, PreprocessingEntry
from foldwise.errors import FoldwiseError, unknown
from foldwise.plan.model import Step, step_names
from foldwise.plan.values import grid_points, storable
from foldwise.problems.declarations import TIME_METRICS, Declaration, declarations


class AlreadyReported(FoldwiseError):
    """The entry has a fault of its own, which is in the list of problems."""


@dataclass(frozen=True)
class Variant:
    """Steps at one point of a grid. `values` are those still to be set, once the pipeline is whole."""

    entry: str
    steps: list[Step]
    inputs: list[str]
    grid: dict[str, Any]
    values: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Listed:
    """Steps with their grids, whose keys are still those of each step."""

    steps: list[Step]
    grids: list[dict[str, list[Any]]]
    inputs: list[str]


def _variants(name: str, listed: _Listed, own_grid: dict[str, list[Any]]) -> dict[str, Variant]:
    """A step's grid keeps its keys as written, unless another has the same."""
    names = step_names([*listed.steps, {}])
    written = [*own_grid, *(key for grid in listed.grids for key in grid)]
    grid, places = dict(own_grid), {}
    for position, of_step in enumerate(listed.grids):
        for key, options in of_step.items():
            parameter = key.removeprefix(f"{names[position]}__")
            label = key if written.count(key) == 1 else f"{names[position]}__{parameter}"
            grid[label], places[label] = options, (position, parameter)
    found = {}
    for label, values, columns in grid_points(name, grid):
        steps = [{**step, "params": dict(step["params"])} for step in listed.steps]
        for key, (position, parameter) in places.items():
            steps[position]["params"][parameter] = values.pop(key)
        found[label] = Variant(name, steps, listed.inputs, columns, values)
    return found


class Definitions:
    """An own entry wins over a built-in one."""

    def __init__(self, config: Config, problems: list[str]) -> None:
        def checked(section: str, kind: Any, entries: dict[str, Any]) -> dict[str, Any]:
            return {
                name: parse(kind, entry, f"{section}.{name}", problems) for name, entry in entries.items()
            }

        preprocessings = {
            name: given if isinstance(given, dict) and "steps" in given else {"steps": given or []}
            for name, given in (catalogue.load("preprocessings") | config.preprocessings).items()
        }
        self._preprocessings = checked("preprocessings", PreprocessingEntry, preprocessings)
        self._methods = checked("methods", MethodEntry, config.methods)
        self._metrics = checked("metrics", Metric, config.metrics)
        problems += [
            f"metrics.{name}: give the `function` that computes it."
            for name, metric in self._metrics.items()
            if metric and not metric.function
        ]

    @staticmethod
    def _own(entries: dict[str, Any], name: str) -> Any:
        if entries[name] is None:
            raise AlreadyReported
        return entries[name]

    @staticmethod
    def _stray(kind: str, name: str, problem: Declaration, known: list[str]) -> FoldwiseError:
        for other in declarations().values():
            if name in getattr(other, f"{kind}s"):
                return FoldwiseError(
                    f"the {kind} {name!r} is for {other.name}, not {problem.name}. "
                    f"Set `problem: {other.name}` in the study, or name another {kind}."
                )
        return FoldwiseError(unknown(kind, name, known))

    def metric(self, name: str, problem: Declaration) -> Metric:
        if name in self._metrics:
            metric: Metric = self._own(self._metrics, name)
            if metric.needs not in problem.needs:
                raise FoldwiseError(
                    f"the metric {name!r} has `needs: {metric.needs}`, which {problem.name} does not give."
                )
            units = problem.own_metrics_have_units if metric.units is None else metric.units
            return metric.model_copy(update={"units": units})
        if name not in (*problem.metrics, *TIMES):
            raise self._stray("metric", name, problem, [*problem.metrics, *TIMES, *self._metrics])
        return Metric(**(TIME_METRICS | problem.metrics)[name])

    def _listed(self, steps: list[schema.Step], within: tuple[str, ...] = ()) -> _Listed:
        found = _Listed([], [], [])
        for step in steps:
            own = _Listed(
                [{"class": step.class_path, "params": storable(step.params)}], [step.grid], step.inputs
            )
            part = self._named(step.name, within) if step.name else own
            found = _Listed(found.steps + part.steps, found.grids + part.grids, found.inputs + part.inputs)
        return found

    def _named(self, name: str, within: tuple[str, ...] = ()) -> _Listed:
        if name in within:
            raise FoldwiseError(f"the preprocessing {name!r} contains itself.")
        if name not in self._preprocessings:
            raise FoldwiseError(unknown("preprocessing", name, self._preprocessings))
        entry = self._own(self._preprocessings, name)
        listed = self._listed(entry.steps, (*within, name))
        names, grids = step_names([*listed.steps, {}])[:-1], [dict(grid) for grid in listed.grids]
        for key, values in entry.grid.items():
            prefix = key.partition("__")[0]
            if prefix not in names and len(names) != 1:
                raise FoldwiseError(
                    f"the grid of {name!r} takes keys like STEP__{key}: {unknown('step', prefix, names)}"
                )
            grids[names.index(prefix) if prefix in names else 0][key] = values
        return _Listed(listed.steps, grids, listed.inputs)

    def preprocessings(self, name: str) -> dict[str, Variant]:
        """Those that a name stands for: a grid's, or one."""
        return _variants(name, self._named(name), {})

    def methods(self, name: str, problem: Declaration) -> dict[str, tuple[MethodEntry, Variant]]:
        """Those that a name stands for: a collection's, a grid's, or one. A variant's steps come `before`."""
        if name in self._methods:
            entry: MethodEntry = self._own(self._methods, name)
        elif name in problem.collections:
            members = (self.methods(member, problem) for member in problem.collections[name])
            return {label: method for found in members for label, method in found.items()}
        elif name in problem.methods:
            entry = MethodEntry.model_validate(problem.methods[name])
        else:
            raise self._stray(
                "method", name, problem, [*problem.methods, *self._methods, *problem.collections]
            )
        variants = _variants(name, self._listed(entry.before), entry.grid)
        return {label: (entry, variant) for label, variant in variants.items()}
