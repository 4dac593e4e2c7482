"""Figures that any score table can have."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from foldwise.drawing import PALETTE, inches, looks, panels, short
from foldwise.reports.content.analysis import View
from foldwise.reports.formats.text import number
from foldwise.stats import bayes
from foldwise.stats.comparison import leads

MOST_ANNOTATED = 12
MOST_STARRED = 40
MOST_ON_RADAR = 8


def heat_map(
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
    colours = colormaps["RdBu" if view.design.higher_is_better else "RdBu_r"]
    return {"cmap": colours.resampled(31), "vmin": -(limit or 1), "vmax": limit or 1}


def pairwise_matrix(view: View) -> Figure:
    order, annotated = view.order, len(view.order) <= MOST_ANNOTATED
    means = view.means[order] if view.design.test == "wilcoxon" else view.block.reindex(columns=order)
    gaps = means.to_numpy()[:, :, None] - means.to_numpy()[:, None, :]
    shared, ahead = (~np.isnan(gaps)).sum(axis=0), np.round(view.design.sign * gaps, 10)
    table = pd.DataFrame(np.nansum(gaps, axis=0) / np.where(shared, shared, np.nan), order, order)
    marks = []
    for (row, column), difference in np.ndenumerate(table.to_numpy()) if len(order) <= MOST_STARRED else ():
        star, own = "*" * bool(view.verdicts.get((order[row], order[column]))), ahead[:, row, column]
        text = (
            f"{number(difference, True)}{star}\n{(own > 0).sum()}/{(own == 0).sum()}/{(own < 0).sum()}"
            if annotated
            else star
        )
        if text and row != column and not np.isnan(difference):
            marks.append((column + 0.5, row + 0.5, text, difference))
    limit = np.nanmax(table.abs().to_numpy())
    figure, axes = heat_map(
        table, (0.75, 0.42) if annotated else (0.22, 0.22), "row minus column", **_diverging(view, limit)
    )
    for x, y, text, value in marks:
        axes.text(
            x, y, text, ha="center", va="center", fontsize=8, color="w" if abs(value) > 0.6 * limit else "k"
        )
    return figure


def dataset_heat_map(view: View) -> Figure:
    means = view.means[view.order].dropna(how="all")
    centred = means.sub(means.mean(axis=1), axis=0).rename(index=view.evidence.shown)
    cell = (0.75 if len(view.order) <= 8 else 0.25, 0.14 if len(means) > 20 else 0.25)
    return heat_map(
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
