"""From a config file to the studies it describes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

from foldwise import catalogue
from foldwise.datasets.spec import Dataset, Split
from foldwise.errors import FoldwiseError, raise_all, unknown
from foldwise.files import path_name
from foldwise.settings import parse, read_yaml
from foldwise.study.code import code_behind, use_working_folder
from foldwise.study.model import Pipeline, Plan, Sample, Study
from foldwise.study.pipelines import AlreadyReported, Definitions
from foldwise.study.published import Published
from foldwise.study.schema import Compare, Config, DatasetEntry, Limits, MethodEntry, Selector, StudyEntry
from foldwise.study.sources import catalogue_datasets, count_folds, own_datasets

MAX_CELLS = 2_000_000
_KINDS_OF_SPLIT = {"folds", "holdout", "predefined"}


def _merged(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return {**base, **{key: _merged(base.get(key), value) for key, value in override.items()}}


def _relative(path: Path) -> str:
    """So that what is recorded about a config survives moving the folder."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _limits(*levels: Limits) -> Limits:
    """The innermost level that sets a limit decides it."""
    given = [level.model_dump(include=set(Limits.model_fields), exclude_unset=True) for level in levels]
    return Limits(**{key: value for limits in given for key, value in limits.items()})


class _Resolver:
    """Goes on past a fault, so that all of them can be listed at once."""

    def __init__(self, config: Config, problems: list[str]) -> None:
        self.config, self.problems = config, problems
        self.definitions = Definitions(config, problems)
        self.entries = {
            name: parse(DatasetEntry, e, f"datasets.{name}", problems) for name, e in config.datasets.items()
        }
        self.own: dict[str, list[Dataset]] = {}

    @contextmanager
    def noting(self, where: str) -> Iterator[None]:
        try:
            yield
        except AlreadyReported:
            pass
        except FoldwiseError as problem:
            self.problems.append(f"{where}: {problem}")

    def datasets(self, name: str) -> list[Dataset]:
        if name not in self.entries:
            if name not in catalogue_datasets():
                raise FoldwiseError(unknown("dataset", name, [*self.entries, *catalogue_datasets()]))
            return catalogue_datasets()[name]
        if name not in self.own:
            self.own[name] = []
            with self.noting(f"datasets.{name}"):
                if entry := self.entries[name]:
                    self.own[name] = own_datasets(name, entry)
        return self.own[name]

    def samples(
        self, entry: StudyEntry, seed: int, where: str, members: dict[str, list[str]]
    ) -> list[Sample]:
        samples: dict[str, Sample] = {}
        for listed in entry.datasets:
            inherited = entry.cv.model_dump(exclude_unset=True)
            if _KINDS_OF_SPLIT & listed.cv.keys():
                replaced = _KINDS_OF_SPLIT | ({"test", "repeats"} if "predefined" in listed.cv else {"test"})
                inherited = {key: value for key, value in inherited.items() if key not in replaced}
            split = parse(Split, inherited | listed.cv, f"{where}.{listed.name}.cv", self.problems)
            members[listed.name] = []
            with self.noting(where):
                for dataset in self.datasets(listed.name):
                    members[listed.name].append(dataset.name)
                    earlier = samples.get(dataset.name)
                    if earlier and earlier.dataset != dataset:
                        raise FoldwiseError(f"two different datasets are named {dataset.name!r}.")
                    if split and (listed.cv or not earlier):
                        n_folds = count_folds(dataset, split)
                        samples[dataset.name] = Sample(
                            dataset=dataset, split=split, n_folds=n_folds, seed=seed
                        )
        return list(samples.values())

    def pipelines(
        self, entry: StudyEntry, seed: int, where: str, members: dict[str, list[str]]
    ) -> list[Pipeline]:
        methods: dict[str, MethodEntry] = {}
        preprocessings, pipelines = [], []
        for name in entry.methods:
            members[name] = []
            with self.noting(f"{where}.methods"):
                variants = self.definitions.methods(name)
                methods |= variants
                members[name] = list(variants)
        for name in dict.fromkeys(entry.preprocessings):
            with self.noting(f"{where}.preprocessings"):
                self.definitions.steps(name)
                preprocessings.append(name)
        for preprocessing in preprocessings:
            for name, method in methods.items():
                with self.noting(f"methods.{name}"):
                    limits = _limits(self.config, entry, method)
                    pipelines.append(self.definitions.pipeline(preprocessing, name, method, seed, limits))
        return pipelines

    def selector(self, given: Selector, members: dict[str, dict[str, list[str]]], where: str) -> Selector:
        """With collections and grids replaced by their members."""
        expanded: dict[str, list[str]] = {}
        for kind, listed in members.items():
            known = {name: [name] for names in listed.values() for name in names} | listed
            for name in getattr(given, kind):
                if name not in known:
                    self.problems.append(f"{where}: {unknown(f'{kind} of this study', name, known)}")
                expanded.setdefault(kind, []).extend(known.get(name) or [name])
        return Selector(**expanded)

    def compare(
        self, entry: StudyEntry, pipelines: list[Pipeline], members: dict[str, Any], where: str
    ) -> Compare:
        def chosen(given: Selector, place: str) -> tuple[Selector, set[int]]:
            if given.dataset:
                self.problems.append(f"{place}: it selects pipelines, so it takes no dataset.")
            found = self.selector(given, members, place)
            return found, {
                i
                for i, p in enumerate(pipelines)
                if found.matches(preprocessing=p.preprocessing, method=p.method)
            }

        compare, contrasts = entry.compare, []
        self.problems += [
            f"{where}.rope: {unknown('metric of this study', name, entry.metrics)}"
            for name in compare.rope
            if name not in entry.metrics
        ]
        control = chosen(compare.control, f"{where}.control")[0] if compare.control else None
        for contrast in compare.contrasts:
            (a, in_a), (b, in_b) = (chosen(side, f"{where}.contrasts") for side in (contrast.a, contrast.b))
            if in_a & in_b:
                self.problems.append(
                    f"{where}.contrasts: the two sides of {contrast.name!r} share a pipeline."
                )
            contrasts.append(contrast.model_copy(update={"a": a, "b": b}))
        return compare.model_copy(update={"control": control, "contrasts": contrasts})

    def published(self, name: str | None, where: str) -> Published | None:
        with self.noting(where):
            if name:
                path = catalogue.published_files().get(name, Path(name))
                if not path.is_file():
                    raise FoldwiseError(unknown("file or catalogue name", name, catalogue.published_files()))
                return parse(Published, read_yaml(path), name, self.problems)
        return None

    def study(self, name: str, entry: StudyEntry) -> Study:
        where = f"studies.{name}"
        seed = self.config.seed if entry.seed is None else entry.seed
        members = {
            "dataset": {},
            "method": {},
            "preprocessing": {name: [name] for name in entry.preprocessings},
        }
        samples = self.samples(entry, seed, f"{where}.datasets", members["dataset"])
        pipelines = self.pipelines(entry, seed, where, members["method"])
        n_cells = len(pipelines) * sum(sample.n_folds * sample.split.repeats for sample in samples)
        if n_cells > MAX_CELLS:
            raise_all(
                [*self.problems, f"{where}: its grid has {n_cells:,} cells; the limit is {MAX_CELLS:,}."]
            )
        excluded = [self.selector(selector, members, f"{where}.exclude") for selector in entry.exclude]
        grid = [
            (i, j)
            for i, sample in enumerate(samples)
            for j, p in enumerate(pipelines)
            if not any(
                s.matches(dataset=sample.dataset.name, preprocessing=p.preprocessing, method=p.method)
                for s in excluded
            )
        ]
        if samples and pipelines and not grid:
            self.problems.append(f"{where}.exclude: it leaves no cell.")
        metrics, metric_code = {}, code_behind([])
        for metric in entry.metrics:
            with self.noting(f"{where}.metrics"):
                metrics[metric] = self.definitions.metric(metric)
                metric_code = code_behind(known.function for known in metrics.values() if known.function)
        used = [pipelines[j] for j in sorted({j for _, j in grid})]
        return Study(
            name=name,
            samples=samples,
            pipelines=pipelines,
            grid=grid,
            metrics=metrics,
            metric_code=metric_code,
            compare=self.compare(entry, used, members, f"{where}.compare"),
            box_plots=self.selector(Selector(method=entry.box_plots), members, f"{where}.box_plots").method,
            published=self.published(entry.published, f"{where}.published"),
            allow_failures=entry.allow_failures,
        )


def load_plan(
    paths: Sequence[Path], overrides: dict[str, Any] | None = None, only: Sequence[str] = ()
) -> Plan:
    """The studies of a config (those in `only`, if any are named). A later file extends an earlier one."""
    use_working_folder()
    problems: list[str] = []
    config = parse(
        Config, reduce(_merged, [*map(read_yaml, paths), *filter(None, [overrides])]), "", problems
    )
    if config is None:
        raise_all([f"{paths[-1]}: {problem}" for problem in problems])
    assert config is not None
    problems += [unknown("study", name, config.studies) for name in only if name not in config.studies]
    folders = [path_name(name).casefold() for name in config.studies]
    if len(set(folders)) < len(folders):
        problems.append("studies: two names differ only in letter case, and would share a report folder.")
    resolver = _Resolver(config, problems)
    entries = {
        name: parse(StudyEntry, entry, f"studies.{name}", problems) for name, entry in config.studies.items()
    }
    studies = [
        resolver.study(name, entry) for name, entry in entries.items() if entry and (not only or name in only)
    ]
    return Plan(
        config_files=[_relative(path) for path in paths],
        studies=studies,
        tracking=config.tracking,
        batch_size=config.batch_size,
        problems=problems,
    )
