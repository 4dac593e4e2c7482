"""The scores of a split in time, period by period."""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd

from foldwise.reports.content.paper_table import best_of_each_row
from foldwise.reports.content.view import View
from foldwise.reports.figures.curves import curve_panels
from foldwise.reports.formats.blocks import Block, Figure, Table
from foldwise.reports.formats.text import capitalised, number

MOST_SERIES = 10
MOST_PANELS = 24


def _by_period(view: View) -> pd.DataFrame:
    """The scores as (dataset, period's number) x pipelines, for the datasets that are split in time."""
    folds = view.folds.droplevel("repeat")[view.table_order]
    in_time = folds[folds.index.get_level_values("dataset").isin(list(view.evidence.periods))]
    return in_time.rename(index=lambda fold: int(fold) + 1, level="fold").sort_index()


def _table(view: View, scores: pd.DataFrame, for_paper: bool) -> Table:
    evidence = view.evidence
    rows = []
    for (dataset, period), values in scores.iterrows():
        name = f"{period}: {evidence.periods[dataset][period - 1]}"
        if not view.single_dataset:
            name = f"{evidence.shown(dataset)}, {name}"
        rows.append([name, *map(number, values)])
    caption = f"{capitalised(view.plain_title)} in each test period. Bold is the best."
    bold = best_of_each_row(view.design.sign * scores)
    return Table(view.file_name("periods"), caption, ["period", *scores], rows, bold, for_paper=for_paper)


def _figure(view: View, scores: pd.DataFrame, for_paper: bool) -> Figure:
    datasets = scores.index.unique("dataset")[:MOST_PANELS]
    best = [name for name in scores if name in view.order[:MOST_SERIES]]
    points = scores.loc[datasets, best].melt(var_name="series", ignore_index=False).dropna().reset_index()
    panels = "" if view.single_dataset else points["dataset"].map(view.evidence.shown)
    points = points.assign(panel=panels, x=points["fold"], low=math.nan, high=math.nan)
    caption = f"{capitalised(view.plain_title)} by test period, earliest first. The table gives their dates."
    draw = partial(curve_panels, points, "test period", view.plain_title)
    return Figure(view.file_name("periods"), caption, draw, for_paper=for_paper)


def period_blocks(views: list[View]) -> Iterator[Block]:
    """`views` are those of each metric. The paper gets the first."""
    for view in views:
        if not view.evidence.periods or not view.evidence.has_folds:
            return
        scores = _by_period(view)
        if scores.notna().any(axis=None):
            yield _figure(view, scores, for_paper=view is views[0])
            yield _table(view, scores, for_paper=view is views[0])
