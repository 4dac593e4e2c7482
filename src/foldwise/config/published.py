"""The format of published figures that a study shows beside its own."""

from typing import Literal

from foldwise.checked import Checked
from foldwise.config.schema import Correction, Test


class PublishedRank(Checked):
    """A pipeline's mean rank in the paper, and those that it was significantly better than."""

    method: str
    preprocessing: str | None = None
    rank: float
    beats: list[str] = []


class PublishedRanks(Checked):
    """The paper's ranks by metric, and how it tested them. `best` is the end that its best rank is at."""

    title: str
    best: Literal["lowest", "highest"] = "lowest"
    test: Test
    correction: Correction
    alpha: float = 0.05
    metrics: dict[str, list[PublishedRank]]


class PublishedRow(Checked):
    """One pipeline's metrics or fitted values. Without a dataset they are means over all datasets."""

    dataset: str | None = None
    preprocessing: str | None = None
    method: str
    values: dict[str, int | float]
    sd: dict[str, float] = {}


class PublishedTable(Checked):
    """One of the paper's tables of values."""

    title: str
    note: str = ""
    rows: list[PublishedRow]


class Claim(Checked):
    """A statement of the paper. It holds if side `a` of the study's `contrast` is significantly better."""

    text: str
    metric: str
    contrast: str


class Published(Checked):
    """A whole file of published figures. `source` cites the paper."""

    source: str
    ranks: PublishedRanks | None = None
    tables: list[PublishedTable] = []
    claims: list[Claim] = []
