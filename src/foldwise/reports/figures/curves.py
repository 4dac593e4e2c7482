"""Scores against a number or a setting."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foldwise.drawing import arrange, extra_lines, inches, looks, panels, short, wrapped
from foldwise.reports.figures.guides import colours_of, label_y, legend_below, legend_handles, markers_of
from foldwise.ticks import space_ticks, tick_inches

COLUMN_INCHES = 3.4  # of a paper in two columns
LEAST_RIGHT_INCHES = 0.15
MARKERS_PER_CURVE = 8
POINT_INCHES = 0.09  # between the points of one setting
SETTING_SHARE = 0.7  # of a setting's width, which its points may fill
LEAST_SETTING_INCHES = 0.24  # at which slanted names stay apart
SLANT_DEGREES = 40


def have_order(values: Iterable[object]) -> bool:
    """Whether all are finite numbers, which a curve can join. Others get points with error bars."""
    return all(
        isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value) for value in values
    )


def _unevenness(values: np.ndarray) -> float:
    steps = np.diff(values)
    return steps.std() / steps.mean()


def _grow_by_factors(ordered: np.ndarray) -> bool:
    """Whether rising values are far more evenly spaced on a log scale."""
    if len(ordered) < 3 or ordered[0] <= 0:
        return False
    return _unevenness(np.log(ordered)) < 0.5 * _unevenness(ordered)


def _draw_curves(axes: Axes, points: pd.DataFrame, series: list[str]) -> None:
    points = points.astype({"x": float}).sort_values("x", ignore_index=True)
    ordered = np.unique(points["x"])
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
        markevery=max(1, len(ordered) // MARKERS_PER_CURVE),
        legend=False,
        ax=axes,
    )
    # seaborn's own bands would resample the points, as if datasets and folds were independent.
    for name, curve in points.dropna(subset="low").groupby("series", sort=False):
        axes.fill_between(
            curve["x"], curve["low"], curve["high"], color=colours[name], alpha=0.13, linewidth=0
        )
    if _grow_by_factors(ordered):
        axes.set_xscale("log")
    space_ticks(axes.xaxis, preferred=list(ordered))
    axes.grid(color="0.93")


def _draw_settings(axes: Axes, points: pd.DataFrame, series: list[str], settings: list[str]) -> None:
    """Points with error bars, those of one setting side by side."""
    for position, name in enumerate(series):
        rows = points[points["series"] == name]
        shift = (position - (len(series) - 1) / 2) * SETTING_SHARE / max(len(series), 4)
        places = np.array([settings.index(str(x)) for x in rows["x"]]) + shift
        style = looks(position)
        axes.vlines(places, rows["low"], rows["high"], color=style["color"], linewidth=1.2)
        axes.plot(places, rows["value"], linestyle="none", markersize=4.5, **style)
    axes.set_xlim(-0.5, len(settings) - 0.5)
    axes.grid(axis="y", color="0.93")


@dataclass(frozen=True)
class _Overhang:
    """The inches that tick labels need beside and below a panel, beyond one line of text."""

    left: float = 0
    below: float = 0
    right: float = 0


def _name_settings(all_axes: list[Axes], settings: list[str], panel_width: float) -> _Overhang:
    """Tick the x axes with the names of the settings, at a slant if they are too wide to lie flat."""
    labels = [short(setting) for setting in settings]
    room = panel_width / len(labels)
    if inches(labels) + 0.06 <= room:
        for axes in all_axes:
            axes.set_xticks(range(len(labels)), labels)
        return _Overhang()
    for axes in all_axes:
        axes.set_xticks(
            range(len(labels)), labels, rotation=SLANT_DEGREES, ha="right", rotation_mode="anchor"
        )
    slant = math.radians(SLANT_DEGREES)
    reaches = [inches([label]) * math.cos(slant) - (i + 0.5) * room for i, label in enumerate(labels)]
    return _Overhang(left=max(reaches) + 0.05, below=inches(labels) * math.sin(slant))


def _scale_y(axes: Axes, values: pd.Series, log_y: bool) -> None:
    if log_y and (values > 0).all():
        axes.set_yscale("log")
        axes.set_ylim(values.min() / 1.5, values.max() * 1.5)
    space_ticks(axes.yaxis)


def _panel_size(titles: list[str]) -> tuple[float, float]:
    if len(titles) == 1:
        return COLUMN_INCHES - 0.85, 2.0
    if len(titles) == 2:
        return 2.5, 1.9
    return max(1.55, min(2.2, inches(titles) - 0.3)), 1.35


def _label_panels(all_axes: list[Axes], titles: list[str], x_label: str, room: float) -> tuple[float, float]:
    """Write titles and x labels in lines of `room` inches. Returns the inches they need above and below."""
    titles = [wrapped(title, room) for title in titles]
    x_label = wrapped(x_label, room)
    for axes, title in zip(all_axes, titles, strict=True):
        axes.set(title=title, xlabel=x_label, ylabel="")
    above = 0.3 + extra_lines(titles) if any(titles) else 0.1
    return above, 0.5 + extra_lines([x_label])


def curve_panels(points: pd.DataFrame, x_label: str, y_label: str, log_y: bool = False) -> Figure:
    """Curves with bands, from a table with the columns panel, series, x, value, low and high.

    Values of x that have no order get points with error bars. A single panel fits a paper's column.
    """
    titles = list(points["panel"].unique())
    series = list(points["series"].unique())
    settings = [] if have_order(points["x"]) else list(dict.fromkeys(map(str, points["x"])))
    n_columns = 2 if len(titles) in (2, 4) else 3
    width, height = _panel_size(titles)
    figure, all_axes = panels(len(titles), (width, height), margins=(0, 0, 0, 0), columns=n_columns)
    for axes, (_, rows) in zip(all_axes, points.groupby("panel", sort=False), strict=True):
        if settings:
            _draw_settings(axes, rows, series, settings)
        else:
            _draw_curves(axes, rows, series)
        _scale_y(axes, rows["value"], log_y)

    y_ticks = max(tick_inches(axes.yaxis) for axes in all_axes) + 0.15
    left = y_ticks + label_y(all_axes[::n_columns], y_label, height)
    if len(titles) == 1:
        width = COLUMN_INCHES - left - LEAST_RIGHT_INCHES
    if settings:
        per_setting = max(LEAST_SETTING_INCHES, len(series) * POINT_INCHES / SETTING_SHARE)
        width = max(width, per_setting * len(settings))
        overhang = _name_settings(all_axes, settings, width)
    else:
        overhang = _Overhang(right=max(tick_inches(axes.xaxis) for axes in all_axes) / 2)
    right = max(LEAST_RIGHT_INCHES, overhang.right)
    if len(titles) == 1 and not settings:
        width = COLUMN_INCHES - left - right

    above, below = _label_panels(all_axes, titles, x_label, width + 0.2)
    below += overhang.below
    gap = (max(y_ticks, overhang.left) + right, below + above)
    arrange(figure, (width, height), (max(left, overhang.left), below, right, above), n_columns, gap)
    legend_below(figure, legend_handles(series, linewidth=0 if settings else 1.2, markersize=4))
    return figure
