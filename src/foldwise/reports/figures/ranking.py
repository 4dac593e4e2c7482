"""Who is ahead: the leaderboard, the critical-difference diagram, and score against time."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

from foldwise.drawing import PALETTE, inches, looks, panels, short
from foldwise.reports.figures.canvas import legend_below, plain_log_ticks

MOST_IN_LEGEND = 20


def leaderboard_plot(values: pd.DataFrame, label: str, beside: list[str], heading: str) -> Figure:
    """`values` has the columns value, low and high, best first. `beside` is a text for each row."""
    n = len(values)
    margins = (inches(values.index) + 0.25, 0.5, max(inches([heading]), inches(beside)) + 0.3, 0.25)
    figure, (axes,) = panels(1, (3.0, max(0.6, min(0.3, 3 / n + 0.04) * n)), margins)
    colours = [PALETTE[0] if value == values["value"].iloc[0] else "0.45" for value in values["value"]]
    axes.hlines(range(n), values["low"], values["high"], colours, linewidth=2, alpha=0.5)
    axes.scatter(values["value"], range(n), 28, colours, zorder=3)
    axes.set(ylim=(n - 0.4, -0.6), xlabel=label)
    axes.set_yticks(range(n), map(short, values.index))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(color="0.92")
    axes.locator_params(axis="x", nbins=6)
    for row, text in enumerate(beside):
        axes.text(1.04, row, text, transform=axes.get_yaxis_transform(), va="center")
    axes.text(1.04, 1.01, short(heading), transform=axes.transAxes, va="bottom", color="0.35")
    return figure


def spread_out(ranks: np.ndarray, gap: float) -> np.ndarray:
    """The nearest positions that are `gap` apart, so that no bar touches a line beyond its end."""
    steps = gap * np.arange(len(ranks))
    return isotonic_regression(ranks - steps).x + steps


def critical_difference_diagram(
    ranks: pd.Series,
    title: str,
    bars: list[tuple[int, int]],
    marks: dict[str, str],
    note: str,
    ruler: float | None,
) -> Figure:
    k, width = len(ranks), max(3.6, 0.2 * len(ranks))
    labels = [f"{short(name)} ({rank:.2f}) {marks.get(name, '')}".strip() for name, rank in ranks.items()]
    half, first_label = -(-k // 2), 0.6 * len(bars) + 1.5
    depth, sides = first_label + half - 0.4, [inches(part) + 0.75 for part in (labels[:half], labels[half:])]
    lines = textwrap.wrap(note, int(15 * (width + sum(sides))))
    figure, (axes,) = panels(
        1, (width, 0.2 * depth), (sides[0], 0.15 + 0.15 * len(lines), sides[1], 0.85 if ruler else 0.55)
    )
    figure.text(
        0.5,
        0.05 / figure.get_figheight(),
        "\n".join(lines),
        ha="center",
        va="bottom",
        fontsize=8,
        color="0.3",
    )
    axes.set(xlim=(1, k), ylim=(depth, 0), yticks=[], xticks=range(1, k + 1, 1 + k // 16))
    axes.xaxis.set(
        ticks_position="top", label_position="top", label_text=f"mean rank on {short(title)} (1 is best)"
    )
    axes.spines[:].set_visible(False)
    axes.spines["top"].set_visible(True)
    places = spread_out(ranks.to_numpy(), 0.11 * (k - 1) / width)
    edges = min(1, places[0]) - 0.03 * (k - 1), max(k, places[-1]) + 0.03 * (k - 1)
    for position, (label, rank, place) in enumerate(zip(labels, ranks, places, strict=True)):
        on_right = position >= half
        level = first_label + (k - 1 - position if on_right else position)
        axes.plot(
            [rank, place, place, edges[on_right]],
            [0, 0.6, level, level],
            color="0.35",
            linewidth=0.8,
            clip_on=False,
        )
        axes.text(edges[on_right], level, f" {label} ", ha="left" if on_right else "right", va="center")
    for level, (first, last) in enumerate(bars):
        joined = places[first : last + 1]
        axes.plot(
            joined,
            [1.1 + 0.6 * level] * len(joined),
            color=PALETTE[0],
            linewidth=2.5,
            marker="o",
            markersize=3.5,
            clip_on=False,
        )
    if ruler:
        axes.plot([1, min(1 + ruler, k)], [-3, -3], color="k", marker="|", clip_on=False)
        axes.text(1, -3.3, f"critical difference {ruler:.2f}")
    return figure


def quality_against_time(quality: pd.Series, seconds: pd.Series, front: list[str], title: str) -> Figure:
    figure, (axes,) = panels(1, (3.9, 2.6), (0.75, 0.5, 0.2, 0.15))
    named = list(quality.index) if len(quality) <= MOST_IN_LEGEND else front
    axes.plot(seconds.drop(named), quality.drop(named), ".", color="0.7")
    line = axes.step(seconds[front], quality[front], where="post", color="0.5", linewidth=1, linestyle="--")[
        0
    ]
    points = {
        name: axes.plot(seconds[name], quality[name], linestyle="", markersize=6, **looks(i))[0]
        for i, name in enumerate(named)
    }
    axes.set(xscale="log", xlabel="mean fit time per fold (s)", ylabel=f"mean {short(title)}")
    plain_log_ticks(axes.xaxis, seconds)
    axes.grid(color="0.92")
    legend_below(figure, points | {"Pareto front": line})
    return figure


def difference_plots(differences: pd.Series, properties: pd.DataFrame, label: str) -> Figure:
    """A panel for each property of the datasets."""
    figure, all_axes = panels(
        properties.shape[1], (2.5, 2.1), (0.85, 0.5, 0.15, 0.35), columns=2, gap=(0.65, 0)
    )
    for axes, (name, values) in zip(all_axes, properties.items(), strict=True):
        axes.axhline(0, color="0.5", linewidth=0.8)
        axes.plot(values, differences, "o", markersize=4, alpha=0.7, markeredgewidth=0, color=PALETTE[0])
        axes.set(xscale="log", xlabel=name)
        plain_log_ticks(axes.xaxis, values)
    all_axes[0].set_ylabel("difference")
    figure.text(0.5, 1 - 0.08 / figure.get_figheight(), short(label), ha="center", va="top")
    return figure
