"""Scores against a number or a setting."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from foldwise.drawing import inches, looks, panels, short
from foldwise.reports.figures.canvas import COLUMN_INCHES, legend_below, plain_log_ticks
from foldwise.reports.figures.comparison import heat_map
from foldwise.reports.formats.text import number

MOST_TICKS = 7


def _positions(axes: Any, values: pd.Series) -> dict[Any, float]:
    """Sets the axis for numbers, on a log scale if they grow by factors, or for named settings."""
    distinct = list(values.unique())
    if any(isinstance(value, str) for value in distinct):
        labels = [short(str(value)) for value in distinct]
        slant: Any = (
            {"rotation": 20, "ha": "right", "rotation_mode": "anchor"}
            if inches(labels) * len(labels) > 2.4
            else {}
        )
        axes.set_xticks(range(len(distinct)), labels, **slant)
        return {value: position for position, value in enumerate(distinct)}
    ordered = np.sort(np.array(distinct, dtype=float))
    if (
        len(ordered) > 2
        and ordered[0] > 0
        and np.std(gaps := np.diff(np.log(ordered))) / gaps.mean()
        < 0.5 * np.std(steps := np.diff(ordered)) / steps.mean()
    ):
        axes.set_xscale("log")
        plain_log_ticks(axes.xaxis, ordered)
        axes.minorticks_off()
    if len(ordered) <= MOST_TICKS:
        axes.set_xticks(ordered, [f"{value:g}" for value in ordered])
    elif axes.get_xscale() == "linear":
        axes.locator_params(axis="x", integer=bool((ordered % 1 == 0).all()), nbins=6)
    return {value: value for value in distinct}


def curve_panels(points: pd.DataFrame, x_label: str, y_label: str, log_y: bool = False) -> Figure:
    """`points` has the columns panel, series, x, value, low and high. One panel fits a paper's column."""
    groups, series = dict(list(points.groupby("panel", sort=False))), list(points["series"].unique())
    alone = len(groups) == 1
    named = [short(value) for value in points["x"].unique() if isinstance(value, str)]
    below = 0.5 + (0.35 * inches(named) if inches(named) * len(named) > 2.4 else 0)
    size = (
        (COLUMN_INCHES - 0.85, 2.0)
        if alone
        else (2.5, 1.9)
        if len(groups) == 2
        else (max(1.55, min(2.2, inches(map(str, groups)) - 0.3)), 1.35)
    )
    columns = 2 if len(groups) in (2, 4) else 3
    figure, all_axes = panels(
        len(groups),
        size,
        (0.7, below, 0.15 if alone else 0.3, 0.1 if alone and not next(iter(groups)) else 0.3),
        columns,
        (0.6, below + 0.3),
    )
    lines = {}
    for position, (axes, (panel, rows)) in enumerate(zip(all_axes, groups.items(), strict=True)):
        place = _positions(axes, rows["x"])
        for name, curve in (
            rows.assign(x=rows["x"].map(place).astype(float)).sort_values("x").groupby("series", sort=False)
        ):
            style = looks(series.index(name))
            axes.fill_between(
                curve["x"], curve["low"], curve["high"], color=style["color"], alpha=0.13, linewidth=0
            )
            lines[name] = axes.plot(
                curve["x"],
                curve["value"],
                linewidth=1.2,
                markersize=4,
                markevery=max(1, len(curve) // 8),
                **style,
            )[0]
        axes.set(
            title=short(str(panel)), xlabel=short(x_label), ylabel=short(y_label) * (position % columns == 0)
        )
        if log_y and (rows["value"] > 0).all():
            axes.set_yscale("log")
            axes.set_ylim(rows["value"].min() / 1.5, rows["value"].max() * 1.5)
            plain_log_ticks(axes.yaxis, axes.get_ylim())
        axes.grid(color="0.93")
    legend_below(figure, {name: lines[name] for name in series})
    return figure


def grid_heat_map(table: pd.DataFrame, title: str, higher_is_better: bool) -> Figure:
    """The names of its index and its columns are those of the two parameters."""
    labelled = table.rename(
        index=lambda v: f"{table.index.name}={v}", columns=lambda v: f"{table.columns.name}={v}"
    )
    figure, axes = heat_map(
        labelled, (0.55, 0.35), short(title), cmap="Blues" if higher_is_better else "Blues_r"
    )
    low, high = np.nanmin(table), np.nanmax(table)
    for (row, column), value in np.ndenumerate(table.to_numpy()) if table.size <= 150 else ():
        dark = ((value - low) if higher_is_better else (high - value)) > 0.55 * (high - low)
        axes.text(
            column + 0.5,
            row + 0.5,
            number(value),
            ha="center",
            va="center",
            fontsize=8,
            color="w" if dark else "k",
        )
    return figure
