"""The format of published figures that a study shows beside its own."""

from typing import Literal

from foldwise.settings import Settings
from foldwise.study.schema import Correction, Test


class PublishedRank(Settings):
    method: str
    preprocessing: str | None = None
    rank: float
    beats: list[str] = []


class PublishedRanks(Settings):
    title: str
    best: Literal["lowest", "highest"] = "lowest"
    test: Test
    correction: Correction
    alpha: float = 0.05
    metrics: dict[str, list[PublishedRank]]


class PublishedRow(Settings):
    """`values` are metrics or fitted values. Without a dataset they are means over all datasets."""

    dataset: str | None = None
    preprocessing: str | None = None
    method: str
    values: dict[str, int | float]
    sd: dict[str, float] = {}


class PublishedTable(Settings):
    title: str
    note: str = ""
    rows: list[PublishedRow]


class Claim(Settings):
    """Holds if side `a` of the study's contrast of that name is significantly better."""

    text: str
    metric: str
    contrast: str


class Published(Settings):
    source: str
    ranks: PublishedRanks | None = None
    tables: list[PublishedTable] = []
    claims: list[Claim] = []
