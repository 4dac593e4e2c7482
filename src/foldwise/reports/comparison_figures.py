"""Figures that any score table can have."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from foldwise.reports.analysis import View
from foldwise.reports.canvas import PALETTE, inches, looks, panels, short
from foldwise.reports.text import number
from foldwise.stats import bayes
from foldwise.stats.comparison import leads
from foldwise.stats.ranks import cliques, critical_difference

MOST_ANNOTATED = 12
MOST_ON_RADAR = 8


def rank_cliques(view: View) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    differs = pd.DataFrame(False, view.means.columns, view.means.columns)
    for pair in view.all_pairs[view.all_pairs["verdict"] != 0].itertuples():
        differs.loc[pair.a, pair.b] = differs.loc[pair.b, pair.a] = True
    return cliques(differs.loc[view.ranks.index, view.ranks.index].to_numpy())


def critical_difference_diagram(view: View) -> Figure:
    ranks, (bars, _), k = view.ranks, rank_cliques(view), len(view.ranks)
    labels = [f"{short(name)} ({rank:.2f})" for name, rank in ranks.items()]
    half = -(-k // 2)
    first_label = 0.6 * len(bars) + 1
    has_ruler = view.design.test == "nemenyi"
    depth = first_label + half - 0.4
    margins = (inches(labels[:half]) + 0.55, 0.05, inches(labels[half:]) + 0.55, 0.85 if has_ruler else 0.55)
    figure, (axes,) = panels(1, (max(3.6, 0.16 * k), 0.2 * depth), margins)
    axes.set(xlim=(1, k), ylim=(depth, 0), yticks=[], xticks=range(1, k + 1, 1 + k // 16))
    axes.xaxis.set(
        ticks_position="top", label_position="top", label_text=f"mean rank on {short(view.title)} (1 is best)"
    )
    axes.spines[:].set_visible(False)
    axes.spines["top"].set_visible(True)
    for position, (label, rank) in enumerate(zip(labels, ranks, strict=True)):
        on_left = position < half
        edge = 1 - 0.04 * (k - 1) if on_left else k + 0.04 * (k - 1)
        level = first_label + (position if on_left else k - 1 - position)
        axes.plot([rank, rank, edge], [0, level, level], color="0.35", linewidth=0.8, clip_on=False)
        axes.text(edge, level, f" {label} ", ha="right" if on_left else "left", va="center")
    for level, (first, last) in enumerate(bars, start=1):
        span = [ranks.iloc[first], ranks.iloc[last]]
        axes.plot(
            span, [0.6 * level] * 2, color=PALETTE[0], linewidth=3.5, marker="o", markersize=3, clip_on=False
        )
    if has_ruler:
        distance = critical_difference(len(view.block), k, view.design.alpha)
        axes.plot([1, min(1 + distance, k)], [-3, -3], color="k", marker="|", clip_on=False)
        axes.text(1, -3.3, f"critical difference {distance:.2f}")
    return figure


def _heat_map(
    table: pd.DataFrame, cell: tuple[float, float], legend: str, **colours: Any
) -> tuple[Figure, Any]:
    n_rows, n_columns = table.shape
    rows = list(map(short, table.index))
    columns = list(map(short, table.columns))
    slanted = inches(columns) > cell[0]
    top = 0.72 * inches(columns) + 0.3 if slanted else 0.3
    size = (cell[0] * n_columns, cell[1] * n_rows)
    bottom = max(0.1, 2.0 - size[1])
    figure, (axes,) = panels(1, size, (inches(rows) + 0.2, bottom, max(1.2, top), top))
    axes.set_facecolor("0.6")
    mesh = axes.pcolormesh(np.ma.masked_invalid(table.to_numpy(dtype=float)), **colours)
    axes.set(xticks=[], yticks=[], ylim=(n_rows, 0))
    axes.spines[:].set_visible(False)
    # Plain texts: a tick costs several times as much to draw.
    for row, label in enumerate(rows):
        axes.text(0, row + 0.5, label + " ", ha="right", va="center", fontsize=8)
    slant: Any = {"rotation": 45, "rotation_mode": "anchor", "ha": "left"} if slanted else {"ha": "center"}
    for column, label in enumerate(columns):
        axes.text(column + 0.5, -0.06 / cell[1], label, va="bottom", **slant)
    bar = axes.inset_axes((1 + 0.15 / size[0], 1 - 1.8 / size[1], 0.12 / size[0], 1.8 / size[1]))
    if solids := figure.colorbar(mesh, cax=bar, label=legend).solids:
        solids.set_rasterized(False)
    return figure, axes


def _diverging(view: View, limit: float) -> dict[str, Any]:
    """Blue is better, whichever direction that is."""
    colours = sns.color_palette("vlag_r" if view.design.higher_is_better else "vlag", as_cmap=True)
    return {"cmap": colours.resampled(31), "vmin": -(limit or 1), "vmax": limit or 1}


def pairwise_matrix(view: View) -> Figure:
    order, annotated = view.order, len(view.order) <= MOST_ANNOTATED
    table = pd.DataFrame(np.where(np.eye(len(order)), 0, np.nan), order, order)
    marks = []
    for pair in view.all_pairs.dropna(subset="mean_difference").itertuples():
        sides = (
            (pair.a, pair.b, 1, (pair.wins, pair.losses)),
            (pair.b, pair.a, -1, (pair.losses, pair.wins)),
        )
        for row, column, sign, (wins, losses) in sides:
            table.loc[row, column] = difference = sign * pair.mean_difference
            star = "*" if pair.verdict else ""
            text = f"{number(difference, True)}{star}\n{wins}/{pair.ties}/{losses}" if annotated else star
            if text:
                marks.append((order.index(column) + 0.5, order.index(row) + 0.5, text, difference))
    limit = np.nanmax(table.abs().to_numpy())
    figure, axes = _heat_map(
        table, (0.75, 0.42) if annotated else (0.22, 0.22), "row minus column", **_diverging(view, limit)
    )
    for x, y, text, value in marks:
        axes.text(
            x, y, text, ha="center", va="center", fontsize=8, color="w" if abs(value) > 0.7 * limit else "k"
        )
    return figure


def dataset_heat_map(view: View) -> Figure:
    means = view.means[view.order].dropna(how="all")
    centred = means.sub(means.mean(axis=1), axis=0)
    cell = (0.75 if len(view.order) <= 8 else 0.25, 0.14 if len(means) > 20 else 0.25)
    return _heat_map(
        centred, cell, "minus the dataset's mean", **_diverging(view, np.nanmax(centred.abs().to_numpy()))
    )[0]


def radar(ranks: pd.DataFrame) -> Figure:
    """`ranks` is pipelines x metrics."""
    k = len(ranks)
    shown = ranks.loc[ranks.mean(axis=1).sort_values(kind="stable").index[:MOST_ON_RADAR]]
    side = inches(ranks.columns) + 0.3
    figure, (axes,) = panels(
        1, (3.2, 3.2), (side, 0.45, side + inches(shown.index) + 0.7, 0.45), projection="polar"
    )
    angles = np.linspace(0, 2 * np.pi, ranks.shape[1], endpoint=False)
    axes.set(
        theta_offset=np.pi / 2,
        theta_direction=-1,
        rlim=(min(k, shown.max().max() + 0.5), max(1, shown.min().min() - 0.2)),
    )
    axes.set_rlabel_position(180 / len(angles))
    axes.set_xticks(angles, map(short, ranks.columns))
    axes.tick_params(axis="y", labelsize=7, labelcolor="0.4")
    axes.grid(True, color="0.88")
    for label, angle in zip(axes.get_xticklabels(), angles, strict=True):
        label.set_ha("center" if abs(np.sin(angle)) < 0.1 else "left" if np.sin(angle) > 0 else "right")
    lines = [
        axes.plot(np.r_[angles, 0], np.r_[row, row[0]], markersize=4, **looks(i))[0]
        for i, row in enumerate(shown.to_numpy())
    ]
    figure.legend(lines, list(map(short, shown.index)), loc="center right")
    return figure


def posterior_simplexes(view: View, pairs: pd.DataFrame) -> Figure:
    corners = np.array([[0, 0], [0.5, np.sqrt(0.75)], [1, 0]])
    width = max(2.3, inches([*pairs["a"], *pairs["b"]]))
    figure, all_axes = panels(len(pairs), (width, 2.0), (0.35, 0.35, 0.35, 0.75), columns=4, gap=(0.6, 1.1))
    for axes, pair in zip(all_axes, pairs.itertuples(), strict=True):
        ahead = leads(view.means, pair.a, pair.b, view.design)
        points = bayes.posterior(ahead, view.design.rope)[:1500] @ corners
        axes.plot(
            *points.T, ".", markersize=2, alpha=0.3, markeredgewidth=0, color=PALETTE[0], rasterized=True
        )
        axes.plot(*corners[[0, 1, 2, 0]].T, color="0.2", linewidth=0.8)
        for midpoint in (corners + np.roll(corners, 1, axis=0)) / 2:
            axes.plot(*np.array([midpoint, corners.mean(axis=0)]).T, color="0.6", linewidth=0.6)
        axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 0.88), aspect="equal")
        axes.set_axis_off()
        axes.text(0.5, 1.02, f"A: {short(pair.a)}\nB: {short(pair.b)}", ha="center", va="bottom")
        axes.text(0.5, 0.9, f"equivalent {pair.p_equivalent:.2f}", ha="center", fontsize=8)
        axes.text(0, -0.04, f"A better {pair.p_better:.2f}", ha="left", va="top", fontsize=8)
        axes.text(1, -0.04, f"B better {pair.p_worse:.2f}", ha="right", va="top", fontsize=8)
    return figure
