"""What each parameter of a grid does: sensitivity, heat maps and ablations."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, islice
from typing import Any

import numpy as np
import pandas as pd

from foldwise.files import path_name
from foldwise.plan.model import Study
from foldwise.reports.content import intervals
from foldwise.reports.content.analysis import View
from foldwise.reports.content.findings import can_reject, test_in_words
from foldwise.reports.figures.curves import curve_panels
from foldwise.reports.figures.heat_maps import grid_heat_map
from foldwise.reports.formats.blocks import Block, Figure, Section, Table
from foldwise.reports.formats.text import ABSENT, capitalised, number, p_number

MOST_HEAT_MAPS = 3
MOST_SERIES = 10


def _grid_tables(study: Study, view: View) -> dict[str, pd.DataFrame]:
    """The pipelines that one entry's grid makes, by label, with a column for each parameter that varies."""
    label_of = {tuple(names): label for label, *names in view.evidence.pipelines.itertuples()}
    groups: dict[tuple[str, ...], dict[str, Any]] = defaultdict(dict)
    for pipeline in (pipeline for pipeline in study.used_pipelines if pipeline.grid):
        groups[*pipeline.entries, pipeline.variant][label_of[pipeline.preprocessing, pipeline.method]] = (
            pipeline.grid
        )
    several = len({pipeline.entries[0] for pipeline in study.used_pipelines}) > 1
    found = {}
    for (preprocessing, method, variant), grids in groups.items():
        table = pd.DataFrame(grids, dtype=object).T
        name = (
            f"{preprocessing} + "
            * (several or any(p.preprocessing != preprocessing for p in study.used_pipelines))
            + method
        )
        found[name + f"[{variant}]" * (variant in ("default", "ensemble"))] = table.loc[
            :, table.nunique() > 1
        ]
    return {name: table for name, table in found.items() if table.shape[1]}


def _sensitivity(view: View, grids: dict[str, pd.DataFrame], parameter: str) -> Iterator[Figure]:
    members = {
        (name, value): list(rows.index)
        for name, grid in grids.items()
        if parameter in grid
        for value, rows in grid.groupby(parameter, sort=False)
    }
    means, folds = (
        pd.concat({key: table[labels].mean(axis=1, skipna=False) for key, labels in members.items()}, axis=1)
        for table in (view.means, view.folds)
    )
    points, how = intervals.overall(view.evidence, means, folds)
    others = " Each point is a mean over the grid's other parameters." * any(
        len(labels) > 1 for labels in members.values()
    )
    if len(points):
        caption = f"{capitalised(view.title)} against {parameter}. {how}{others}"
        yield Figure(
            f"sensitivity_{path_name(parameter)}",
            caption,
            partial(curve_panels, points, parameter, view.title),
            for_paper=True,
        )


def _heat_maps(view: View, name: str, grid: pd.DataFrame) -> Iterator[Figure]:
    means = view.means[grid.index].dropna(axis=1, how="all").dropna().mean()
    for rows, columns in islice(combinations(grid.columns, 2), MOST_HEAT_MAPS if means.notna().any() else 0):
        table = (
            means.groupby([grid[rows], grid[columns]], sort=False)
            .mean()
            .unstack()
            .reindex(index=grid[rows].unique(), columns=grid[columns].unique())
        )
        caption = (
            f"{name}: mean {view.title} by {rows} and "
            f"{columns}{', over the other parameters' * (grid.shape[1] > 2)}. Darker is better."
        )
        draw = partial(
            grid_heat_map,
            table.rename_axis(index=rows, columns=columns),
            view.title,
            view.design.higher_is_better,
        )
        yield Figure(f"grid_{path_name(f'{name}_{rows}_{columns}')}", caption, draw, for_paper=True)


def _ablation(view: View, name: str, grid: pd.DataFrame) -> Table:
    controls = [control for control, _ in view.declared or [] if control in grid.index]
    full = controls[0] if controls else grid.index[0]
    own = replace(
        view,
        measured=view.measured[grid.index],
        declared=[(label, full) for label in grid.index if label != full],
    )
    whole = own.means.dropna(axis=1, how="all").dropna().mean().reindex(grid.index)
    rows = [[*map(str, grid.loc[full]), number(whole[full]), "", "", ""]]
    for pair in own.pairs.itertuples():
        interval = ABSENT if np.isnan(pair.low) else f"[{number(pair.low, True)}, {number(pair.high, True)}]"
        rows.append(
            [
                *map(str, grid.loc[pair.a]),
                number(whole[pair.a]),
                number(pair.mean_difference, True),
                interval,
                p_number(pair.p_adjusted),
            ]
        )
    changed = {(i, j) for i, row in enumerate(rows) for j in range(grid.shape[1]) if row[j] != rows[0][j]}
    caption = (
        f"Ablation of {name} on {view.title}. The first row is the full method: "
        f"{'the control' if controls else 'the first value of each list'}. "
        f"Bold is what a row changes. These differences are tested apart, by {test_in_words(view)}"
        + ("." if can_reject(own) else ", which cannot reject on so little data.")
    )
    header = [*grid.columns, "mean", "difference", f"{1 - view.design.alpha:.0%} interval", "p"]
    return Table(
        view.file_name(f"ablation_{path_name(name)}"),
        caption,
        header,
        rows,
        changed,
        keys=grid.shape[1],
        for_paper=True,
    )


def _generated(study: Study, view: View) -> Iterator[Figure]:
    """Against each parameter of a generator's grid."""
    families: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, dataset in study.datasets.items():
        families[dataset.family] |= {name: dataset.grid} if dataset.grid else {}
    for family, grids in families.items():
        grid = pd.DataFrame(grids, dtype=object).T
        for parameter in grid.columns[grid.nunique() > 1]:
            means, folds = (
                pd.concat({(name, None): table[name] for name in view.order[:MOST_SERIES]}, axis=1)
                for table in (view.measured, view.folds)
            )
            each = pd.concat(
                intervals.within_dataset(view.evidence, name, means, folds).assign(x=x)
                for name, x in grid[parameter].items()
            )
            points = (
                each.groupby(["series", "x"], sort=False, as_index=False)[["value", "low", "high"]]
                .mean()
                .assign(panel="")
            )
            alone = grid[parameter].is_unique
            points = points if alone else points.assign(low=np.nan, high=np.nan)
            how = (
                " Bands are corrected intervals over folds." * bool(points["low"].notna().any())
                if alone
                else " Each point is a mean over the other parameters."
            )
            if len(points):
                draw = partial(curve_panels, points, parameter, view.plain_title)
                yield Figure(
                    f"sensitivity_{path_name(f'{family}_{parameter}')}",
                    f"{family}: {view.plain_title} against the generator's {parameter}.{how}",
                    draw,
                    for_paper=True,
                )


def grid_blocks(study: Study, views: list[View]) -> Iterator[Block]:
    """`views` are those of each metric. The figures are of the first."""
    first, grids = views[0], _grid_tables(study, views[0])
    for parameter in dict.fromkeys(column for grid in grids.values() for column in grid):
        yield from _sensitivity(first, grids, parameter)
    for name, grid in grids.items():
        yield Section(
            f"The grid of {name}",
            [*_heat_maps(first, name, grid), *(_ablation(view, name, grid) for view in views)],
        )
    yield from _generated(study, first)


def grid_files(study: Study) -> dict[str, pd.DataFrame]:
    """Each grid's values as columns, to join with scores.csv."""

    def table(rows: list[tuple[dict[str, str], dict[str, Any]]]) -> pd.DataFrame:
        return pd.DataFrame(
            [
                names | {f"param_{k}" if k in names else k: v for k, v in grid.items()}
                for names, grid in rows
                if grid
            ]
        )

    found = {
        "grid.csv": table(
            [({"preprocessing": p.preprocessing, "method": p.method}, p.grid) for p in study.used_pipelines]
        ),
        "dataset_grid.csv": table(
            [({"dataset": name}, dataset.grid) for name, dataset in study.datasets.items()]
        ),
    }
    return {name: table for name, table in found.items() if len(table)}
