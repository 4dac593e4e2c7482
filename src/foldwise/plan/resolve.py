"""From a config to the studies that it describes. No data is read, and nothing is downloaded."""

import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from foldwise import catalogue
from foldwise.axes import ROW_AXES
from foldwise.checked import parse
from foldwise.config.origin import Origin
from foldwise.config.published import Published
from foldwise.config.schema import (
    TIMES,
    Config,
    DatasetEntry,
    Limits,
    MethodEntry,
    Metric,
    StudyDataset,
    StudyEntry,
)
from foldwise.config.split import Split
from foldwise.config.yaml_files import read_yaml
from foldwise.data.spec import OFFICIAL_FOLDS
from foldwise.errors import FoldwiseError, raise_all, unknown
from foldwise.files import path_name
from foldwise.plan.code import code_behind, use_working_folder
from foldwise.plan.definitions import AlreadyReported, Definitions, Variant
from foldwise.plan.model import Dataset, Level, Pipeline, Resampling, ResolvedConfig, Study
from foldwise.plan.pipelines import Assembler
from foldwise.plan.selection import Members
from foldwise.plan.sources import catalogue_datasets, own_datasets
from foldwise.problems.declarations import Declaration, declarations, problem_for

MAX_CELLS = 2_000_000
_KINDS_OF_SPLIT = {"folds", "holdout", "predefined"}


def _limits(*levels: Limits) -> Limits:
    """The innermost level that sets a limit decides it."""
    given = [level.model_dump(include=set(Limits.model_fields), exclude_unset=True) for level in levels]
    return Limits(**{key: value for limits in given for key, value in limits.items()})


def _resampling(dataset: Dataset, split: Split | None, own_split: bool, seed: int) -> Resampling:
    """An OpenML task keeps its official splits, unless the study gives this very dataset others."""
    if dataset.source.task and split and not own_split:
        return Resampling(dataset, Split(predefined=OFFICIAL_FOLDS), seed)
    drop = [*dataset.options.drop, *[OFFICIAL_FOLDS] * bool(dataset.source.task)]
    return Resampling(
        replace(dataset, options=dataset.options.model_copy(update={"drop": drop})), split, seed
    )


class _Resolver:
    """Resolves one study. It goes on past a fault, so that all of them can be listed at once."""

    def __init__(self, shared: "_Shared", name: str, entry: StudyEntry, problem: Declaration) -> None:
        self.shared, self.name, self.entry, self.problem = shared, name, entry, problem
        self.problems, self.definitions, self.where = shared.problems, shared.definitions, f"studies.{name}"
        self.seed = shared.config.seed if entry.seed is None else entry.seed
        self.members = Members(self.problems)
        self.metric_names = entry.metrics or problem.default_metrics

    def noting(self, key: str) -> AbstractContextManager[None]:
        return self.shared.noting(f"{self.where}.{key}")

    def split(self, listed: StudyDataset) -> Split | None:
        inherited = self.entry.cv.model_dump(exclude_unset=True)
        if self.problem.optional_cv and "cv" not in self.entry.model_fields_set and not listed.cv:
            return None
        if _KINDS_OF_SPLIT & listed.cv.keys():
            replaced = _KINDS_OF_SPLIT | (
                {"test", "repeats", "time", "gap"} if "predefined" in listed.cv else {"test"}
            )
            inherited = {key: value for key, value in inherited.items() if key not in replaced}
        if not (
            split := parse(
                Split, inherited | listed.cv, f"{self.where}.datasets.{listed.name}.cv", self.problems
            )
        ):
            raise AlreadyReported
        if split.time:
            self.problem.require("time")
        return split

    def for_problem(self, dataset: Dataset, built_in: bool, needs_target: bool) -> Dataset:
        if built_in and dataset.target_kind != self.problem.target:
            fitting = problem_for(dataset.target_kind)
            raise FoldwiseError(
                f"the target of {dataset.name!r} holds {dataset.target_kind}. Set `problem: {fitting}` in "
                "the study."
            )
        if dataset.weights:
            self.problem.require("weights")
        optional = self.problem.optional_target and not (built_in or needs_target)
        return replace(
            dataset, problem=self.problem.name, target_kind="declared" if optional else self.problem.target
        )

    def resamplings(self, needs_target: bool) -> list[Resampling]:
        found: dict[str, Resampling] = {}
        seen: dict[str, Dataset] = {}
        for listed in self.entry.datasets:
            self.members.add("dataset", listed.name, [])
            with self.noting("datasets"):
                datasets = self.shared.datasets(listed.name, self.seed)
                self.members.add("dataset", listed.name, [dataset.name for dataset in datasets])
                split = self.split(listed)
                for given in datasets:
                    dataset = self.for_problem(given, listed.name not in self.shared.entries, needs_target)
                    if seen.setdefault(dataset.name, dataset) != dataset:
                        raise FoldwiseError(f"two different datasets are named {dataset.name!r}.")
                    if listed.cv or dataset.name not in found:
                        found[dataset.name] = _resampling(dataset, split, bool(listed.cv), self.seed)
        return list(found.values())

    def _joined(
        self, names: tuple[str, str], preprocessing: Variant, entry: MethodEntry, method: Variant, alone: bool
    ) -> list[Pipeline]:
        """Beside other preprocessings, one without steps really is none.

        Alone, it leaves the choice to the method.
        """
        implied = entry.default_preprocessing if alone and not preprocessing.steps else None
        if implied:
            default, *others = self.definitions.preprocessings(implied).values()
            if others:
                raise FoldwiseError("a `default_preprocessing` cannot have a grid. List it in the study.")
            preprocessing = replace(default, entry=preprocessing.entry)
            if "preprocessings" in self.entry.model_fields_set:
                self.shared.warnings.append(
                    f"{self.where}: under {names[0]!r}, {method.entry} uses its default preprocessing "
                    f"{implied!r}"
                )
        metric = partial(self.definitions.metric, problem=self.problem)
        assembler = Assembler(self.problem, self.seed, self.entry.tune, self.metric_names[0], metric)
        limits = _limits(self.shared.config, self.entry, entry)
        return [
            replace(p, implied_preprocessing=implied)
            for p in assembler.pipelines(names, preprocessing, entry, method, limits)
        ]

    def pipelines(self) -> list[Pipeline]:
        methods: dict[str, tuple[MethodEntry, Variant]] = {}
        preprocessings: dict[str, Variant] = {}
        for name in self.entry.methods:
            self.members.add("method", name, [])
            with self.noting("methods"):
                methods |= (variants := self.definitions.methods(name, self.problem))
                self.members.add("method", name, list(variants))
        for name in self.entry.preprocessings:
            self.members.add("preprocessing", name, [])
            with self.noting("preprocessings"):
                preprocessings |= (own := self.definitions.preprocessings(name))
                self.members.add("preprocessing", name, list(own))
        found: list[Pipeline] = []
        for (label, preprocessing), (name, (entry, method)) in product(
            preprocessings.items(), methods.items()
        ):
            with self.shared.noting(f"methods.{name}"):
                found += (
                    joined := self._joined(
                        (label, name), preprocessing, entry, method, len(preprocessings) == 1
                    )
                )
                self.members.add_companions(name, [pipeline.method for pipeline in joined[1:]])
        if self.entry.tune and found and not any(pipeline.search for pipeline in found):
            self.problems.append(f"{self.where}.tune: none of its methods has a `space` to search.")
        return found

    def levels(self, resamplings: list[Resampling]) -> tuple[list[str], list[Level]]:
        listed = {axis: list(dict.fromkeys(values)) for axis, values in self.entry.vary if values}
        for axis in listed:
            with self.noting("vary"):
                if axis in ROW_AXES and ROW_AXES[axis].needs_classes and self.problem.target != "labels":
                    raise self.problem.refusal(
                        axis, [p for p in declarations().values() if p.target == "labels"]
                    )
                if axis in ROW_AXES and any(resampling.split is None for resampling in resamplings):
                    raise FoldwiseError(f"`{axis}` changes training rows and no test rows, so it needs `cv`.")
        if math.prod(map(len, listed.values())) > MAX_CELLS:
            raise_all(
                [
                    *self.problems,
                    f"{self.where}.vary: it has more levels than the limit of {MAX_CELLS:,} cells.",
                ]
            )
        return list(listed), [
            Level.of(dict(zip(listed, point, strict=True))) for point in product(*listed.values())
        ]

    def metrics(self) -> dict[str, Metric]:
        found = {}
        for name in self.metric_names:
            with self.noting("metrics"):
                found[name] = self.definitions.metric(name, self.problem)
        return found

    def published(self) -> Published | None:
        with self.noting("published"):
            if name := self.entry.published:
                path = catalogue.published_files().get(name, Path(name))
                if not path.is_file():
                    raise FoldwiseError(unknown("file or catalogue name", name, catalogue.published_files()))
                return parse(Published, read_yaml(path), name, self.problems)
        return None

    def study(self) -> Study:
        entry, where, members = self.entry, self.where, self.members
        metrics, pipelines = self.metrics(), self.pipelines()
        judging = metrics | {o.name: o.metric for pipeline in pipelines for o in pipeline.objectives}
        needs_target = any(
            metric.needs != "features" and name not in TIMES for name, metric in judging.items()
        )
        resamplings = self.resamplings(
            needs_target
            or any(
                values and name in ROW_AXES and ROW_AXES[name].needs_classes for name, values in entry.vary
            )
        )
        axes, levels = self.levels(resamplings)
        n_cells = len(pipelines) * len(levels) * sum(resampling.expected_folds for resampling in resamplings)
        if n_cells > MAX_CELLS:
            raise_all(
                [*self.problems, f"{where}: its grid has {n_cells:,} cells; the limit is {MAX_CELLS:,}."]
            )
        if entry.compare.pooled:
            with self.noting("compare"):
                self.problem.require("pooled")
        pairs = members.pairs(resamplings, pipelines, entry.exclude, f"{where}.exclude")
        used = [pipelines[j] for j in sorted({j for _, j in pairs})]
        return Study(
            name=self.name,
            problem=self.problem.name,
            resamplings=resamplings,
            pipelines=pipelines,
            pairs=pairs,
            metrics=metrics,
            metric_code=code_behind(metric.function for metric in metrics.values() if metric.function),
            compare=members.compare(entry.compare, self.metric_names, used, f"{where}.compare"),
            axes=axes,
            levels=levels,
            box_plots=members.expand("method", entry.box_plots, f"{where}.box_plots"),
            published=self.published(),
            allow_failures=entry.allow_failures,
            subsets=members.subsets(entry.subsets, resamplings, f"{where}.subsets"),
            style=members.style(entry.report, self.metric_names, f"{where}.report"),
        )


class _Shared:
    """What the studies of a config have in common."""

    def __init__(self, config: Config, problems: list[str], online: bool) -> None:
        self.config, self.problems, self.online = config, problems, online
        self.warnings: list[str] = []
        self.definitions = Definitions(config, problems)
        self.entries = {
            name: parse(DatasetEntry, e, f"datasets.{name}", problems) for name, e in config.datasets.items()
        }
        self._own: dict[tuple[str, int], list[Dataset]] = {}

    @contextmanager
    def noting(self, where: str) -> Iterator[None]:
        try:
            yield
        except AlreadyReported:
            pass
        except FoldwiseError as problem:
            self.problems.append(f"{where}: {problem}")

    def datasets(self, name: str, seed: int) -> list[Dataset]:
        if name not in self.entries:
            if name not in catalogue_datasets():
                raise FoldwiseError(unknown("dataset", name, [*self.entries, *catalogue_datasets()]))
            return catalogue_datasets()[name]
        if (name, seed) not in self._own:
            self._own[name, seed] = []
            with self.noting(f"datasets.{name}"):
                if entry := self.entries[name]:
                    self._own[name, seed] = own_datasets(name, entry, seed, self.online)
        return self._own[name, seed]

    def study(self, name: str, entry: StudyEntry) -> Study | None:
        if problem := declarations().get(entry.problem):
            return _Resolver(self, name, entry, problem).study()
        self.problems.append(f"studies.{name}.problem: {unknown('problem', entry.problem, declarations())}")
        return None


def resolve(origin: Origin, only: Sequence[str] = (), online: bool = False) -> ResolvedConfig:
    """The studies of a config; those in `only`, if any are named.

    `online` lets it ask what an OpenML suite holds.
    """
    use_working_folder()
    problems: list[str] = []
    config = parse(Config, origin.read(), "", problems)
    if config is None:
        raise_all([f"{origin.name}: {problem}" for problem in problems])
    assert config is not None
    problems += [unknown("study", name, config.studies) for name in only if name not in config.studies]
    folders = [path_name(name).casefold() for name in config.studies]
    if len(set(folders)) < len(folders):
        problems.append("studies: two names differ only in letter case, and would share a report folder.")
    shared = _Shared(config, problems, online)
    entries = {
        name: parse(StudyEntry, entry, f"studies.{name}", problems) for name, entry in config.studies.items()
    }
    studies = [
        shared.study(name, entry) for name, entry in entries.items() if entry and (not only or name in only)
    ]
    return ResolvedConfig(
        origin,
        [study for study in studies if study],
        config.tracking,
        config.batch_size,
        config.features_mb,
        problems,
        list(dict.fromkeys(shared.warnings)),
    )
