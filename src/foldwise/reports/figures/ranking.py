"""Who is ahead: the leaderboard, the critical-difference diagram, and score against time."""

import math
import textwrap

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

from foldwise.drawing import PALETTE, arrange, extra_lines, inches, panels, short, wrapped
from foldwise.reports.figures.guides import (
    colours_of,
    label_y,
    legend_below,
    legend_handles,
    markers_of,
    plain_log_ticks,
    tick_y,
)
from foldwise.ticks import space_ticks

MOST_IN_LEGEND = 20
# In the diagram, depths are counted in lines of text below the axis.
INCHES_PER_LINE = 0.2
BAR_SPACING = 0.6


def _interval_plot(
    values: pd.DataFrame, stressed: list[bool], label: str, beside: list[str], heading: str
) -> Figure:
    """A dot with its interval for each row of `values`, which has value, low and high.

    `beside` has a text for each row, which stands under `heading`.
    """
    n = len(values)
    left = max(inches(values.index) + 0.25, 0.5)
    right = max(inches([heading]), inches(beside)) + 0.3
    row_height = min(0.3, 3 / n + 0.04)
    label = wrapped(label, 3.4)
    margins = (left, 0.5 + extra_lines([label]), right, 0.25)
    figure, (axes,) = panels(1, size=(3.0, max(0.6, row_height * n)), margins=margins)
    colours = [PALETTE[0] if is_stressed else "0.45" for is_stressed in stressed]
    axes.hlines(range(n), values["low"], values["high"], colors=colours, linewidth=2, alpha=0.5)
    axes.scatter(values["value"], range(n), s=28, c=colours, zorder=3)
    axes.set(ylim=(n - 0.4, -0.6), xlabel=label)
    axes.set_yticks(range(n), map(short, values.index))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(color="0.92")
    space_ticks(axes.xaxis)
    for row, text in enumerate(beside):
        axes.text(1.04, row, text, transform=axes.get_yaxis_transform(), va="center")
    axes.text(1.04, 1.01, short(heading), transform=axes.transAxes, va="bottom", color="0.35")
    return figure


def leaderboard_plot(values: pd.DataFrame, label: str, beside: list[str], heading: str) -> Figure:
    """The rows of `values` come best first, and those that tie for the first place are stressed."""
    is_best = values["value"] == values["value"].iloc[0]
    return _interval_plot(values, list(is_best), label, beside, heading)


def claims_plot(values: pd.DataFrame, label: str, verdicts: list[str], subject: str, rope: float) -> Figure:
    """Differences with their intervals, against zero and the band of those that do not matter.

    The `verdicts` are about the `subject`.
    """
    is_decided = [verdict != "undecided" for verdict in verdicts]
    figure = _interval_plot(values, is_decided, label, verdicts, f"{subject} is")
    (axes,) = figure.axes
    axes.axvspan(-rope, rope, color="0.88", linewidth=0, zorder=0)
    axes.axvline(0, color="0.3", linewidth=0.8, zorder=2)
    return figure


def spread_out(ranks: np.ndarray, gap: float) -> np.ndarray:
    """The positions nearest to the ranks that are `gap` apart, so that no bar touches a line past its end."""
    steps = gap * np.arange(len(ranks))
    return isotonic_regression(ranks - steps).x + steps


def _draw_rank_axis(axes: Axes, k: int, depth: float, title: str) -> None:
    axes.set(xlim=(1, k), ylim=(depth, 0), yticks=[], xticks=range(1, k + 1, 1 + k // 16))
    label = f"mean rank on {short(title)} (1 is best)"
    axes.xaxis.set(ticks_position="top", label_position="top", label_text=label)
    axes.spines[:].set_visible(False)
    axes.spines["top"].set_visible(True)


def _draw_labels(axes: Axes, labels: list[str], ranks: pd.Series, places: np.ndarray, top: float) -> None:
    """Lead a line from each rank through its place to its label. The better half is on the left."""
    k = len(labels)
    overhang = 0.03 * (k - 1)
    left_edge = min(1, places[0]) - overhang
    right_edge = max(k, places[-1]) + overhang
    for position, (label, rank, place) in enumerate(zip(labels, ranks, places, strict=True)):
        on_left = position < math.ceil(k / 2)
        edge = left_edge if on_left else right_edge
        depth = top + (position if on_left else k - 1 - position)
        axes.plot(
            [rank, place, place, edge], [0, 0.6, depth, depth], color="0.35", linewidth=0.8, clip_on=False
        )
        axes.text(edge, depth, f" {label} ", ha="right" if on_left else "left", va="center")


def _draw_bars(axes: Axes, bars: list[tuple[int, int]], places: np.ndarray) -> None:
    for position, (first, last) in enumerate(bars):
        joined = places[first : last + 1]
        depths = np.full(len(joined), 1.1 + BAR_SPACING * position)
        axes.plot(joined, depths, color=PALETTE[0], linewidth=2.5, marker="o", markersize=3.5, clip_on=False)


def critical_difference_diagram(
    ranks: pd.Series,
    title: str,
    bars: list[tuple[int, int]],
    marks: dict[str, str],
    note: str,
    ruler: float | None,
) -> Figure:
    """Mean ranks, best first, with bars from one position to another and `marks` after the names.

    `ruler` is the critical difference, if the test has one.
    """
    k = len(ranks)
    labels = [f"{short(name)} ({rank:.2f}) {marks.get(name, '')}".strip() for name, rank in ranks.items()]
    n_on_left = math.ceil(k / 2)
    first_label_depth = BAR_SPACING * len(bars) + 1.5
    depth = first_label_depth + n_on_left - 0.4
    width = max(3.6, 0.2 * k)
    left = inches(labels[:n_on_left]) + 0.75
    right = inches(labels[n_on_left:]) + 0.75
    note_lines = textwrap.wrap(note, int(15 * (left + width + right)))
    bottom = 0.15 + 0.15 * len(note_lines)
    top = 0.85 if ruler else 0.55
    figure, (axes,) = panels(1, size=(width, INCHES_PER_LINE * depth), margins=(left, bottom, right, top))
    note_height = 0.05 / figure.get_figheight()
    figure.text(0.5, note_height, "\n".join(note_lines), ha="center", va="bottom", fontsize=8, color="0.3")

    _draw_rank_axis(axes, k, depth, title)
    places = spread_out(ranks.to_numpy(), gap=0.11 * (k - 1) / width)
    _draw_labels(axes, labels, ranks, places, first_label_depth)
    _draw_bars(axes, bars, places)
    if ruler:
        axes.plot([1, min(1 + ruler, k)], [-3, -3], color="k", marker="|", clip_on=False)
        axes.text(1, -3.3, f"critical difference {ruler:.2f}")
    return figure


def quality_against_time(quality: pd.Series, seconds: pd.Series, front: list[str], title: str) -> Figure:
    """A point for each pipeline, and a line through the Pareto `front`. Of many, only those are named."""
    figure, (axes,) = panels(1, size=(3.9, 2.6), margins=(0.75, 0.5, 0.2, 0.15))
    named = list(quality.index) if len(quality) <= MOST_IN_LEGEND else front
    axes.plot(seconds.drop(named), quality.drop(named), ".", color="0.7")
    (line,) = axes.step(
        seconds[front], quality[front], where="post", color="0.5", linewidth=1, linestyle="--"
    )
    sns.scatterplot(
        x=seconds[named].to_numpy(),
        y=quality[named].to_numpy(),
        hue=named,
        palette=colours_of(named),
        style=named,
        markers=markers_of(named),
        s=55,
        linewidth=0,
        zorder=3,
        legend=False,
        ax=axes,
    )
    axes.set(xscale="log", xlabel="mean fit time (s)")
    left = tick_y([axes]) + label_y([axes], f"mean {title}", 2.6)
    arrange(figure, (3.9, 2.6), (left, 0.5, 0.3, 0.15))
    plain_log_ticks(axes.xaxis, seconds)
    axes.grid(color="0.92")
    legend_below(figure, {**legend_handles(named, linewidth=0, markersize=6), "Pareto front": line})
    return figure
