"""The format of published figures that a study shows beside its own."""

from typing import Literal

from foldwise.checked import Checked
from foldwise.config.schema import Correction, Test


class PublishedRank(Checked):
    method: str
    preprocessing: str | None = None
    rank: float
    beats: list[str] = []


class PublishedRanks(Checked):
    title: str
    best: Literal["lowest", "highest"] = "lowest"
    test: Test
    correction: Correction
    alpha: float = 0.05
    metrics: dict[str, list[PublishedRank]]


class PublishedRow(Checked):
    """`values` are metrics or fitted values. Without a dataset they are means over all datasets."""

    dataset: str | None = None
    preprocessing: str | None = None
    method: str
    values: dict[str, int | float]
    sd: dict[str, float] = {}


class PublishedTable(Checked):
    title: str
    note: str = ""
    rows: list[PublishedRow]


class Claim(Checked):
    """Holds if side `a` of the study's contrast of that name is significantly better."""

    text: str
    metric: str
    contrast: str


class Published(Checked):
    source: str
    ranks: PublishedRanks | None = None
    tables: list[PublishedTable] = []
    claims: list[Claim] = []
