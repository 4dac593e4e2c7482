"""What identifies a dataset and its splits."""

from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, StrictInt, model_validator

from foldwise.files import DOWNLOADS, PREPARED, digest
from foldwise.settings import Many, Settings

# Stands for our reading, splitting and tuning code in every fingerprint. Raise it when a change
# there can change a result.
RUNNER_VERSION = 1
AUDIT_VERSION = 1

MAX_FILE_BYTES = 8 * 2**30
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_VALUES = 2_000_000_000

Column = StrictInt | str  # a name, or a position from 1


class ReadOptions(Settings):
    target: Column | None = None
    drop: Many[Column] = []
    categorical: Many[Column] = []
    merge: dict[str, Many[str]] = {}
    missing: Many[str] = []
    member: str | None = None
    sheet: str | None = None
    header: bool | None = None
    separator: str | None = Field(None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    date_format: str | None = None
    letter_case: Literal["keep", "fold"] | None = None


class Source(Settings):
    """A local `path`, a `url`, or a wheel on the package index. `sha256` is the file's."""

    file_name: str
    sha256: str
    path: str | None = None
    url: str | None = None
    package: str | None = None

    @property
    def local_path(self) -> Path:
        return Path(self.path) if self.path else DOWNLOADS / self.sha256


class Dataset(Settings):
    name: str
    family: str
    source: Source
    options: ReadOptions
    positive: str | None = None
    credit: str | None = None
    caveats: list[str] = []

    @cached_property
    def key(self) -> str:
        options = self.options.model_dump(exclude_defaults=True)
        for unordered in {"drop", "categorical", "missing"} & options.keys():
            options[unordered] = sorted(options[unordered], key=repr)
        if self.options.merge:
            options["merge"] = {name: sorted(labels) for name, labels in self.options.merge.items()}
        return digest([RUNNER_VERSION, self.source.sha256, options])

    @property
    def table_path(self) -> Path:
        return PREPARED / f"{self.key}.parquet"

    @property
    def audit_path(self) -> Path:
        return PREPARED / f"{self.key}.audit{AUDIT_VERSION}.json"


class Split(Settings):
    """The `cv` settings. Stratified folds, unless `holdout` or `predefined` is given."""

    folds: int = Field(5, ge=2, le=1_000_000)
    repeats: int = Field(1, ge=1, le=1_000_000)
    shuffle: bool = True
    groups: str | None = None
    holdout: float | None = Field(None, gt=0, lt=1)
    predefined: str | None = None
    test: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        changed = self.model_dump(exclude_defaults=True).keys()
        if self.repeats > 1 and not self.shuffle:
            raise ValueError("repeats without shuffle would repeat the same folds.")
        if self.holdout and "folds" in changed:
            raise ValueError("give folds or holdout, not both.")
        if self.predefined and changed & {"folds", "repeats", "holdout"}:
            raise ValueError("predefined folds take no folds, repeats or holdout.")
        if self.test and not self.predefined:
            raise ValueError("test names a value of the predefined column, and there is none.")
        return self

    @property
    def columns(self) -> list[str]:
        """Columns that steer the split, and so are not features."""
        return [column for column in (self.groups, self.predefined) if column]

    def describe(self) -> str:
        if self.predefined:
            return f"folds predefined by the column {self.predefined}"
        kind = (
            f"a stratified {self.holdout:.0%} hold-out"
            if self.holdout
            else f"stratified {self.folds}-fold cross-validation"
        )
        if self.holdout and self.groups:
            kind = f"a hold-out of {self.holdout:.0%} of the groups"
        return (
            kind
            + (f", repeated {self.repeats} times" if self.repeats > 1 else "")
            + ("" if self.shuffle else " without shuffling")
            + (f", grouped by {self.groups}" if self.groups else "")
        )
