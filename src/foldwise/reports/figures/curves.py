"""Scores against a number or a setting."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foldwise.drawing import inches, panels, short
from foldwise.reports.figures.guides import (
    colours_of,
    legend_below,
    legend_handles,
    markers_of,
    plain_log_ticks,
)

COLUMN_INCHES = 3.4  # of a paper in two columns
MOST_TICKS = 7
MARKERS_PER_CURVE = 8


def _need_slant(labels: list[str]) -> bool:
    return inches(labels) * len(labels) > 2.4


def _unevenness(values: np.ndarray) -> float:
    steps = np.diff(values)
    return steps.std() / steps.mean()


def _grow_by_factors(ordered: np.ndarray) -> bool:
    """Whether rising values are far more evenly spaced on a log scale."""
    if len(ordered) < 3 or ordered[0] <= 0:
        return False
    return _unevenness(np.log(ordered)) < 0.5 * _unevenness(ordered)


def _place_settings(axes: Axes, settings: pd.Series) -> pd.Series:
    """Tick the x axis with named settings, and give each row's position on it."""
    position_of = {setting: position for position, setting in enumerate(settings.unique())}
    labels = [short(str(setting)) for setting in position_of]
    if _need_slant(labels):
        axes.set_xticks(range(len(labels)), labels, rotation=20, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(range(len(labels)), labels)
    return settings.map(position_of).astype(float)


def _place_numbers(axes: Axes, numbers: pd.Series) -> pd.Series:
    """Scale and tick the x axis for numbers, and give each row's position on it."""
    positions = numbers.astype(float)
    ordered = np.unique(positions)
    if _grow_by_factors(ordered):
        axes.set_xscale("log")
        plain_log_ticks(axes.xaxis, ordered)
        axes.minorticks_off()
    if len(ordered) <= MOST_TICKS:
        axes.set_xticks(ordered, [f"{value:g}" for value in ordered])
    elif axes.get_xscale() == "linear":
        all_whole = bool((ordered % 1 == 0).all())
        axes.locator_params(axis="x", integer=all_whole, nbins=6)
    return positions


def _draw_curves(axes: Axes, points: pd.DataFrame, series: list[str]) -> None:
    if any(isinstance(x, str) for x in points["x"]):
        positions = _place_settings(axes, points["x"])
    else:
        positions = _place_numbers(axes, points["x"])
    points = points.assign(x=positions).sort_values("x", ignore_index=True)
    colours = colours_of(series)
    sns.lineplot(
        points,
        x="x",
        y="value",
        estimator=None,
        hue="series",
        palette=colours,
        style="series",
        markers=markers_of(series),
        dashes=False,
        linewidth=1.2,
        markersize=5,
        markeredgewidth=0.4,
        markevery=max(1, positions.nunique() // MARKERS_PER_CURVE),
        legend=False,
        ax=axes,
    )
    # seaborn's own bands would resample the points, as if datasets and folds were independent.
    for name, curve in points.dropna(subset="low").groupby("series", sort=False):
        axes.fill_between(
            curve["x"], curve["low"], curve["high"], color=colours[name], alpha=0.13, linewidth=0
        )
    axes.grid(color="0.93")


def _panel_size(titles: list[str]) -> tuple[float, float]:
    if len(titles) == 1:
        return COLUMN_INCHES - 0.85, 2.0
    if len(titles) == 2:
        return 2.5, 1.9
    return max(1.55, min(2.2, inches(titles) - 0.3)), 1.35


def curve_panels(points: pd.DataFrame, x_label: str, y_label: str, log_y: bool = False) -> Figure:
    """Curves with bands, from a table with the columns panel, series, x, value, low and high.

    A single panel fits a paper's column.
    """
    titles = list(points["panel"].unique())
    series = list(points["series"].unique())
    settings = [short(x) for x in points["x"].unique() if isinstance(x, str)]
    below = 0.5
    if _need_slant(settings):
        below += 0.35 * inches(settings)
    right = 0.15 if len(titles) == 1 else 0.3
    top = 0.3 if any(titles) else 0.1
    n_columns = 2 if len(titles) in (2, 4) else 3
    figure, all_axes = panels(
        len(titles),
        size=_panel_size(titles),
        margins=(0.7, below, right, top),
        columns=n_columns,
        gap=(0.6, below + 0.3),
    )
    for axes, (title, rows) in zip(all_axes, points.groupby("panel", sort=False), strict=True):
        _draw_curves(axes, rows, series)
        axes.set(title=short(title), xlabel=short(x_label), ylabel="")
        if log_y and (rows["value"] > 0).all():
            axes.set_yscale("log")
            axes.set_ylim(rows["value"].min() / 1.5, rows["value"].max() * 1.5)
            plain_log_ticks(axes.yaxis, axes.get_ylim())
    for axes in all_axes[::n_columns]:
        axes.set_ylabel(short(y_label))
    legend_below(figure, legend_handles(series, linewidth=1.2, markersize=4))
    return figure
