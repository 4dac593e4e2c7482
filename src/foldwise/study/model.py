"""A study with every name resolved, and the addresses of its cells."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from foldwise.datasets.spec import Dataset, Split
from foldwise.files import CELLS, RECORDS, REPORTS, digest, path_name
from foldwise.settings import Settings
from foldwise.study.published import Published
from foldwise.study.schema import Compare, Limits, Metric, Tracking


class Code(Settings):
    """Digests of local modules and versions of libraries, by import name."""

    modules: dict[str, str] = {}
    libraries: dict[str, str] = {}


class Tuning(Settings):
    space: dict[str, list[Any]]
    metric_name: str
    metric: Metric
    cv: Split
    n_iter: int | None


class Pipeline(Settings):
    """`steps` are `{class, params}` with the method last."""

    preprocessing: str
    method: str
    steps: list[dict[str, Any]]
    tune: Tuning | None
    seed: int
    code: Code
    select: str
    limits: Limits

    @cached_property
    def search(self) -> dict[str, Any]:
        """What decides the outcome of tuning, without display names."""
        if not self.tune:
            return {}
        metric = self.tune.metric
        how = metric.model_dump(exclude={"title", "rope"}) if metric.function else self.tune.metric_name
        return {
            "space": self.tune.space,
            "metric": how,
            "cv": self.tune.cv.model_dump(exclude_defaults=True),
            "n_iter": self.tune.n_iter,
        }

    @cached_property
    def key(self) -> str:
        return digest([self.steps, self.search, self.seed, self.code.model_dump()])


class Sample(Settings):
    """A dataset with its split."""

    dataset: Dataset
    split: Split
    n_folds: int
    seed: int

    @cached_property
    def key(self) -> str:
        # Without the number of repeats: another repeat keeps the earlier cells.
        return digest(
            [self.dataset.key, self.split.model_dump(exclude={"repeats"}, exclude_defaults=True), self.seed]
        )


class Group(Settings):
    """The cells of one pipeline on one dataset."""

    sample: Sample
    pipeline: Pipeline

    @cached_property
    def folder(self) -> str:
        key = self.pipeline.key
        if self.pipeline.tune and self.sample.dataset.positive:  # a tuning metric may depend on it
            key = digest([key, self.sample.dataset.positive])
        return f"{CELLS}/{self.sample.key}/{key}"

    @property
    def names(self) -> tuple[str, str, str]:
        return self.sample.dataset.name, self.pipeline.preprocessing, self.pipeline.method

    @property
    def label(self) -> str:
        return " / ".join(self.names)

    def folds(self) -> Iterator[tuple[int, int]]:
        return (
            (repeat, fold)
            for repeat in range(self.sample.split.repeats)
            for fold in range(self.sample.n_folds)
        )

    def cell_path(self, repeat: int, fold: int) -> str:
        return f"{self.folder}/r{repeat}-f{fold}.cell"


class Study(Settings):
    name: str
    samples: list[Sample]
    pipelines: list[Pipeline]
    grid: list[tuple[int, int]]  # indices into samples and pipelines, without the excluded pairs
    metrics: dict[str, Metric]
    metric_code: Code
    compare: Compare
    box_plots: list[str]
    published: Published | None
    allow_failures: bool

    @cached_property
    def groups(self) -> list[Group]:
        return [Group(sample=self.samples[i], pipeline=self.pipelines[j]) for i, j in self.grid]

    @property
    def report_folder(self) -> Path:
        return REPORTS / path_name(self.name)


class Plan(Settings):
    """`problems` were found without reading data or importing estimators; the check adds the rest."""

    config_files: list[str]
    studies: list[Study]
    tracking: Tracking
    batch_size: int | None
    problems: list[str]

    @cached_property
    def datasets(self) -> dict[str, Dataset]:
        return {sample.dataset.key: sample.dataset for study in self.studies for sample in study.samples}

    @cached_property
    def code(self) -> Code:
        parts = [pipeline.code for study in self.studies for pipeline in study.pipelines]
        parts += [study.metric_code for study in self.studies]
        return Code(
            modules={name: value for part in parts for name, value in part.modules.items()},
            libraries={name: value for part in parts for name, value in part.libraries.items()},
        )


def record_path(study_name: str, kind: str) -> Path:
    """What was last done for a study: `report` or `tracking`."""
    return RECORDS / path_name(study_name) / f"{kind}.json"
