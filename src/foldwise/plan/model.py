"""A study with every name resolved. Its data has not been read yet."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from foldwise.axes import AXIS_NAMES, ROW_AXES, SEED_AXIS
from foldwise.config.origin import Origin
from foldwise.config.published import Published
from foldwise.config.schema import Compare, EarlyStopping, Limits, Metric, Range, Style, Subset, Tracking
from foldwise.config.split import Split
from foldwise.data.spec import ReadOptions, Source, TargetKind
from foldwise.files import PREPARED, RECORDS, REPORTS, digest, path_name
from foldwise.plan.code import Code, own_code_digest
from foldwise.store.environments import input_name

METHOD_STEP = "method"
Step = dict[str, Any]  # `class` and `params`, as JSON data: they nest inside parameters in the same form


@dataclass(frozen=True)
class Generator:
    function: str
    params: dict[str, Any]
    seed: int
    code: Code
    inputs: list[str]


@dataclass(frozen=True)
class Dataset:
    """`grid` holds the values that set a generated dataset apart from the others of its family."""

    name: str
    family: str
    source: Source
    options: ReadOptions
    generator: Generator | None = None
    problem: str = "classification"
    target_kind: TargetKind = "labels"
    positive: str | None = None
    weights: str | None = None
    n_clusters: int | None = None
    credit: str | None = None
    caveats: list[str] = field(default_factory=list)
    grid: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def reading(self) -> dict[str, Any]:
        """The options that are set, whatever the order of their lists."""
        options = self.options.model_dump(exclude_defaults=True)
        for unordered in {"drop", "categorical", "missing"} & options.keys():
            options[unordered] = sorted(options[unordered], key=repr)
        if self.options.merge:
            options["merge"] = {name: sorted(labels) for name, labels in self.options.merge.items()}
        return options

    @cached_property
    def key(self) -> str:
        """Names the prepared table: what is read, how, and by which code. Cells go by its content."""
        source = self.source
        origin = (
            asdict(self.generator)
            if self.generator
            else [source.sha256 or source.url, source.openml, source.task]
        )
        code = own_code_digest("data", "problems", "stages/table.py", "store/tables.py", "pandas", "pyarrow")
        return digest([origin, self.reading, self.problem, self.target_kind, code])

    @property
    def table_path(self) -> Path:
        return PREPARED / f"{self.key}.parquet"

    @property
    def record_path(self) -> Path:
        return PREPARED / f"{self.key}.json"


@dataclass(frozen=True)
class Resampling:
    """A dataset with its split. Without one, all rows are fitted and scored."""

    dataset: Dataset
    split: Split | None
    seed: int

    @property
    def roles(self) -> list[str | None]:
        """The columns that are no features."""
        split = self.split or Split()
        return [split.groups, split.predefined, split.time, self.dataset.weights]

    @property
    def expected_folds(self) -> int:
        """Only the data can tell how many folds are predefined. They count as one here."""
        split = self.split
        return (
            1 if split is None else split.repeats * (1 if split.holdout or split.predefined else split.folds)
        )


@dataclass(frozen=True)
class Level:
    """One value of each axis that a study varies. As JSON it maps every axis to its value, or to null."""

    values: tuple[tuple[str, float], ...] = ()  # by axis, in the order of the table of axes

    @classmethod
    def of(cls, values: Mapping[str, float | None]) -> "Level":
        """The level with these values by axis. None leaves an axis as in the plain study."""
        return cls(tuple((axis, value) for axis in AXIS_NAMES if (value := values.get(axis)) is not None))

    def value(self, axis: str) -> float | None:
        return dict(self.values).get(axis)

    def on(self, axes: list[str]) -> dict[str, float | None]:
        """The value of each of these axes."""
        return {axis: self.value(axis) for axis in axes}

    def at(self, axis: str, value: float | None) -> "Level":
        """The level that differs from this one only in having that value on that axis."""
        return Level.of({**dict(self.values), axis: value})

    @property
    def model_seed(self) -> int | None:
        seed = self.value(SEED_AXIS)
        return None if seed is None else int(seed)

    @property
    def without_seed(self) -> "Level":
        """The part of the level that decides the training rows."""
        return self.at(SEED_AXIS, None)

    @classmethod
    def __get_pydantic_core_schema__(cls, _: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        by_axis = handler.generate_schema(dict[str, int | float | None])
        dumping = core_schema.plain_serializer_function_ser_schema(lambda level: level.on(AXIS_NAMES))
        return core_schema.no_info_after_validator_function(cls.of, by_axis, serialization=dumping)


@dataclass(frozen=True)
class Objective:
    """A metric that inner folds optimise."""

    name: str
    metric: Metric

    @property
    def identity(self) -> Any:
        ignored = {"title", "rope", "units", "best"}
        return self.metric.model_dump(exclude=ignored) if self.metric.function else self.name

    @property
    def title(self) -> str:
        return self.metric.title or self.name


@dataclass(frozen=True)
class Search:
    space: dict[str, Range | list[Any]]
    objective: Objective
    n_iter: int | None
    sampler: str = "random"
    ensemble: bool = False

    @property
    def listed(self) -> bool:
        """Whether the candidates can be drawn from lists, without repeating one."""
        return self.sampler == "random" and not any(isinstance(o, Range) for o in self.space.values())

    @property
    def size(self) -> int:
        """How many candidates are tried."""
        lists = [len(options) for options in self.space.values() if isinstance(options, list)]
        return min(math.prod(lists), self.n_iter or math.prod(lists)) if self.listed else self.n_iter or 0

    @property
    def plain_space(self) -> dict[str, Any]:
        return {
            name: options.model_dump(mode="json", by_alias=True, exclude_defaults=True)
            if isinstance(options, Range)
            else options
            for name, options in self.space.items()
        }


@dataclass(frozen=True)
class Elsewhere:
    """A method that runs outside the worker: a class in another `environment`, or a `command`."""

    environment: str | None
    command: str | None
    versions: str | None

    @property
    def input_name(self) -> str:
        """The name under which a cell records its versions."""
        return input_name(self.environment, self.command, self.versions)


@dataclass(frozen=True)
class Pipeline:
    """The method is the last of `steps`. `step_code[i]` stands for the code of the steps up to the i-th.

    `select` names what a method takes from a cell that it may share: `fold`, a value of a sweep
    (`dataset`, `classes`), or the `ensemble` of its trials.
    """

    preprocessing: str
    method: str
    steps: list[Step]
    seed: int
    code: Code
    limits: Limits
    select: str = "fold"
    step_code: list[str] = field(default_factory=list)
    search: Search | None = None
    threshold: Objective | None = None
    inner: Split | None = None
    early_stopping: EarlyStopping | None = None
    elsewhere: Elsewhere | None = None
    inputs: list[str] = field(default_factory=list)
    # The rest only describes: the entries that it came from, and how it differs from their other pipelines.
    entries: tuple[str, str] = ("", "")
    variant: str = ""
    grid: dict[str, Any] = field(default_factory=dict)
    implied_preprocessing: str | None = None

    @cached_property
    def fitting(self) -> dict[str, Any]:
        """What decides one fit, apart from its rows and its candidate."""
        extras = {
            "early_stopping": self.early_stopping and self.early_stopping.model_dump(),
            "elsewhere": self.elsewhere and asdict(self.elsewhere),
            "inputs": sorted(self.inputs),
        }
        found = {"steps": self.steps, "seed": self.seed, "code": self.code.identity}
        return found | {name: value for name, value in extras.items() if value}

    @cached_property
    def choosing(self) -> dict[str, Any]:
        """What decides the choices made on inner folds, without display names."""
        found: dict[str, Any] = {"cv": self.inner.model_dump(exclude_defaults=True)} if self.inner else {}
        if search := self.search:
            found |= {
                "space": search.plain_space,
                "metric": search.objective.identity,
                "n_iter": search.n_iter,
            }
            found |= {"sampler": search.sampler} if search.sampler != "random" else {}
            found |= {"ensemble": True} if search.ensemble else {}
        return found | ({"threshold": self.threshold.identity} if self.threshold else {})

    @cached_property
    def key(self) -> str:
        return digest([self.fitting, self.choosing])

    @cached_property
    def is_apart(self) -> bool:
        """Whether it may leave state or processes behind, and so needs a process of its own."""
        return self.code.needs_own_process or "n_jobs" in str(self.steps)

    @cached_property
    def step_names(self) -> list[str]:
        return step_names(self.steps)

    @property
    def environment(self) -> str | None:
        return self.elsewhere.environment if self.elsewhere else None

    @property
    def programs(self) -> set[str]:
        return {self.elsewhere.input_name} if self.elsewhere else set()

    @property
    def objectives(self) -> list[Objective]:
        return [
            objective for objective in (self.search and self.search.objective, self.threshold) if objective
        ]


def step_names(steps: list[Step]) -> list[str]:
    """A preprocessing step is known by its class in lower case; a repeated one gets a number."""
    kinds = [step["class"].rpartition(".")[2].lower() for step in steps[:-1]]
    return [
        kind + (str(kinds[: i + 1].count(kind)) if kind in kinds[:i] else "") for i, kind in enumerate(kinds)
    ] + [METHOD_STEP]


def with_values(steps: list[Step], values: dict[str, Any]) -> list[Step]:
    """The steps with `values` set. `step__name` is a preprocessing's; any other is the method's."""
    names = step_names(steps)
    steps = [{**step, "params": dict(step["params"])} for step in steps]
    for key, value in values.items():
        prefix, _, rest = key.partition("__")
        position, name = (names.index(prefix), rest) if rest and prefix in names else (-1, key)
        steps[position]["params"][name] = value
    return steps


@dataclass(frozen=True)
class Study:
    name: str
    problem: str
    resamplings: list[Resampling]
    pipelines: list[Pipeline]
    pairs: list[tuple[int, int]]  # indices into resamplings and pipelines, without the excluded ones
    metrics: dict[str, Metric]
    metric_code: Code
    compare: Compare
    axes: list[str] = field(default_factory=list)
    levels: list[Level] = field(default_factory=lambda: [Level()])
    box_plots: list[str] = field(default_factory=list)
    published: Published | None = None
    allow_failures: bool = False
    subsets: dict[str, Subset] = field(default_factory=dict)
    style: Style = Style()

    @property
    def folder(self) -> str:
        return path_name(self.name)

    @property
    def report_folder(self) -> Path:
        return REPORTS / self.folder

    @property
    def record_folder(self) -> Path:
        return RECORDS / self.folder

    @cached_property
    def used_resamplings(self) -> list[Resampling]:
        return [self.resamplings[i] for i in sorted({i for i, _ in self.pairs})]

    @cached_property
    def used_pipelines(self) -> list[Pipeline]:
        return [self.pipelines[j] for j in sorted({j for _, j in self.pairs})]

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        return {resampling.dataset.name: resampling.dataset for resampling in self.used_resamplings}

    @property
    def environments(self) -> list[str]:
        return sorted({p.environment for p in self.used_pipelines if p.environment})

    def values_of(self, axis: str) -> list[float | None]:
        """The distinct values that the levels have on an axis, in the config's order."""
        return list(dict.fromkeys(level.value(axis) for level in self.levels))

    @property
    def main_levels(self) -> list[Level]:
        """The levels of the main comparison: the nearest to the plain study, under every seed."""
        nearest = {name: min(self.values_of(name), key=axis.distance) for name, axis in ROW_AXES.items()}
        main = Level.of(nearest)
        return [main.at(SEED_AXIS, seed) for seed in self.values_of(SEED_AXIS)]

    @cached_property
    def code(self) -> Code:
        generators = [r.dataset.generator for r in self.resamplings]
        parts = [self.metric_code, *(p.code for p in self.pipelines), *(g.code for g in generators if g)]
        return Code.joined(parts)


@dataclass(frozen=True)
class ResolvedConfig:
    """`mistakes` were found without reading data or importing estimators; the check adds the rest."""

    origin: Origin
    studies: list[Study]
    tracking: Tracking
    batch_size: int | None
    features_mb: int
    mistakes: list[str]
    warnings: list[str]

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        return {dataset.key: dataset for study in self.studies for dataset in study.datasets.values()}

    @cached_property
    def code(self) -> Code:
        return Code.joined([study.code for study in self.studies])
