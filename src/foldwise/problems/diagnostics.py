"""An optional part of a problem: a table about its predictions, and what the report shows of that table."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from foldwise.problems.contract import Predictions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SINGLED_OUT = 3  # datasets that get a figure of their own


@dataclass(frozen=True)
class ComparedDataset:
    """A dataset of the report's ranking. `positive` is a position in `classes`."""

    name: str
    target_name: str | None
    classes: list[str]
    positive: int | None


@dataclass(frozen=True)
class Standings:
    """How a study came out on its first metric. Pipelines go by their labels, with the best first.

    `pipelines` are the `ranked` ones, and then those that lack too many datasets to be ranked.
    """

    datasets: list[ComparedDataset]
    ranked: list[str]
    pipelines: list[str]


@dataclass(frozen=True)
class ProblemFigure:
    """A figure for the report. Only `draw` should import seaborn or Matplotlib: a fit needs neither."""

    name: str
    caption: str
    draw: Callable[[], "Figure"]


@dataclass(frozen=True)
class ProblemTable:
    """A table for the report, with its cells as text."""

    name: str
    caption: str
    header: list[str]
    rows: list[list[str]]


Exhibit = ProblemFigure | ProblemTable


@dataclass(frozen=True)
class Diagnostic:
    """A table of the results, which is also written as a CSV file.

    `rows` gives its rows under `columns`, from the folds of one pipeline on one dataset. `exhibits` is given
    all such rows of the main comparison, with the further columns `dataset`, `pipeline` and `level`.
    """

    columns: list[str]
    rows: Callable[[list[Predictions]], list[tuple[object, ...]]]
    exhibits: Callable[[pd.DataFrame, Standings], Iterable[Exhibit]]
