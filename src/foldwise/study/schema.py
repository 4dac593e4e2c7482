"""The keys of a config file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from foldwise.datasets.spec import ReadOptions, Split
from foldwise.settings import Many, Settings

Test = Literal["wilcoxon", "wilcoxon-ranks", "nemenyi"]
Correction = Literal["holm", "none"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
DottedPath = Annotated[str, Field(pattern=r"^\w+(\.\w+)+$")]


def _named(key: str) -> BeforeValidator:
    return BeforeValidator(lambda entry: entry if isinstance(entry, dict | Settings) else {key: entry})


class DatasetEntry(ReadOptions):
    path: str | None = None
    url: str | None = Field(None, pattern=r"^https?://")
    sha256: str | None = Field(None, pattern=r"^[0-9a-fA-F]{64}$")
    openml: int | None = Field(None, ge=1)
    positive: str | None = None
    family: str | None = None
    credit: str | None = None
    caveats: Many[str] = []

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.path, self.url, self.openml)) != 1:
            raise ValueError("give exactly one of path, url and openml.")
        return self


class Step(Settings):
    """An estimator by class path, or another preprocessing by name."""

    class_path: DottedPath | None = Field(None, alias="class")
    params: dict[str, Any] = {}
    name: str | None = None

    @model_validator(mode="after")
    def _class_or_name(self) -> Self:
        if (self.class_path is None) == (self.name is None) or (self.name and self.params):
            raise ValueError("a step is a preprocessing's name, or has a class.")
        return self


Steps = Many[Annotated[Step, _named("name")]]


class PreprocessingEntry(Settings):
    steps: Steps


class Limits(Settings):
    """What one cell may use. `runtime` is the minutes asked of a cluster for one batch."""

    timeout: float | None = Field(None, gt=0)
    memory_mb: int | None = Field(None, gt=0)
    threads: int = Field(1, ge=1)
    runtime: int | None = Field(None, gt=0)


class Tune(Settings):
    space: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)
    metric: str
    cv: Split = Split(folds=3)
    n_iter: int | None = Field(None, ge=1)


class MethodEntry(Limits):
    class_path: DottedPath = Field(alias="class")
    params: dict[str, Any] = {}
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    tune: Tune | None = None
    before: Steps = []
    default_preprocessing: str | None = None
    select: Literal["fold", "dataset", "classes"] = "fold"


class Metric(Settings):
    function: DottedPath | None = None
    direction: Literal["higher", "lower"]
    needs: Literal["labels", "scores", "probabilities"] = "labels"
    params: dict[str, Any] = {}
    title: str | None = None
    rope: float | None = Field(None, ge=0)


class Selector(Settings):
    """Matches the cells that have one of the listed names in every key that is given."""

    dataset: Many[str] = []
    preprocessing: Many[str] = []
    method: Many[str] = []

    def matches(self, **names: str) -> bool:
        return all(not getattr(self, key) or name in getattr(self, key) for key, name in names.items())


class Contrast(Settings):
    name: str
    a: Selector
    b: Selector


class Compare(Settings):
    test: Test = "wilcoxon"
    correction: Correction = "holm"
    alpha: float = Field(0.05, gt=0, lt=1)
    control: Annotated[Selector, _named("method")] | None = None
    rope: dict[str, Annotated[float, Field(ge=0)]] = {}
    contrasts: list[Contrast] = []
    pooled: bool = False


class StudyDataset(Settings):
    name: str
    cv: dict[str, Any] = {}


class StudyEntry(Limits):
    datasets: Many[Annotated[StudyDataset, _named("name")]] = Field(min_length=1)
    preprocessings: Many[str] = Field(["none"], min_length=1)
    methods: Many[str] = Field(min_length=1)
    exclude: Many[Selector] = []
    cv: Split = Split()
    seed: Seed | None = None
    metrics: Many[str] = Field(["balanced_accuracy", "accuracy", "f1"], min_length=1)
    compare: Compare = Compare()
    box_plots: Many[str] = []
    published: str | None = None
    allow_failures: bool = False


class Tracking(Settings):
    enabled: bool = True
    uri: str | None = None
    fold_runs: bool = False
    experiment_prefix: str = ""


Section = Annotated[dict[str, Any], BeforeValidator(lambda section: section or {})]


class Config(Limits):
    """The top level. Each entry of a section is checked apart, so that one fault hides no other."""

    seed: Seed = 0
    datasets: Section = {}
    preprocessings: Section = {}
    methods: Section = {}
    metrics: Section = {}
    studies: dict[str, Any] = Field(min_length=1)
    tracking: Tracking = Tracking()
    batch_size: int | None = Field(None, ge=1)
