"""Pipelines side by side: on every metric, in the Bayesian test, and against the datasets' properties."""

from collections.abc import Hashable
from itertools import pairwise

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from foldwise.drawing import PALETTE, arrange, extra_lines, inches, looks, panels, short, wrapped
from foldwise.reports.figures.guides import label_y, legend_beside, legend_handles, plain_log_ticks, tick_y
from foldwise.stats import bayes

MOST_ON_RADAR = 8
RING_POINTS = 1.5
MARKER_POINTS = 4.5
DASH_LENGTH = 3  # in widths of the line
MOST_DRAWS = 1500
_CORNERS = np.array([[0, 0], [0.5, np.sqrt(0.75)], [1, 0]])  # A is better, they are equivalent, B is better


def _outward_alignment(angle: float) -> str:
    """How a label is aligned to point away from the centre, at an angle clockwise from the top."""
    if abs(np.sin(angle)) < 0.1:
        return "center"
    return "left" if np.sin(angle) > 0 else "right"


def _close_together(values: np.ndarray, distance: float) -> np.ndarray:
    """A number for each value, which it shares with those that it is within `distance` of."""
    ordered = np.sort(values)
    starts = ordered[1:][np.diff(ordered) > distance]
    return np.searchsorted(starts, values, side="right")


def _turns(groups: list[Hashable]) -> list[tuple[int, int]]:
    """For each member, its place in its group and the size of the group."""
    return [(groups[:position].count(group), groups.count(group)) for position, group in enumerate(groups)]


def _draw_rings(axes: Axes, ranks: np.ndarray, angles: np.ndarray, ranks_per_point: float) -> None:
    """Join each row's ranks. Rings that run together take turns, dash by dash."""
    groups = [_close_together(column, 2 * RING_POINTS * ranks_per_point) for column in ranks.T]
    for spoke, following in pairwise([*range(len(angles)), 0]):
        turns = _turns(list(zip(groups[spoke], groups[following], strict=True)))
        for position, (turn, n_together) in enumerate(turns):
            dashes = (DASH_LENGTH * turn, (DASH_LENGTH, DASH_LENGTH * (n_together - 1)))
            axes.plot(
                angles[[spoke, following]],
                ranks[position, [spoke, following]],
                color=looks(position)["color"],
                linewidth=RING_POINTS,
                linestyle=dashes if n_together > 1 else "solid",
            )


def _draw_markers(axes: Axes, ranks: np.ndarray, angles: np.ndarray, ranks_per_point: float) -> None:
    """Mark each rank on its spoke. Markers that would cover each other stand side by side, across it."""
    for angle, column in zip(angles, ranks.T, strict=True):
        groups = _close_together(column, MARKER_POINTS * ranks_per_point)
        for position, (turn, n_together) in enumerate(_turns(list(groups))):
            aside = (turn - (n_together - 1) / 2) * (MARKER_POINTS + 1.5) / 72
            shift = ScaledTranslation(
                aside * np.cos(angle), -aside * np.sin(angle), axes.figure.dpi_scale_trans
            )
            axes.plot(
                angle,
                column[position],
                markersize=MARKER_POINTS,
                transform=axes.transData + shift,
                clip_on=False,
                zorder=3,
                **looks(position),
            )


def radar(ranks: pd.DataFrame) -> Figure:
    """A spoke for each metric, and a ring for each of the best pipelines. `ranks` is pipelines x metrics."""
    best_first = ranks.mean(axis=1).sort_values(kind="stable").index
    shown = ranks.loc[best_first[:MOST_ON_RADAR]]
    angles = np.linspace(0, 2 * np.pi, len(ranks.columns), endpoint=False)
    diameter = max(3.2, 0.22 * len(angles))
    left = inches(ranks.columns) + 0.3
    right = left + inches(shown.index) + 0.7
    figure, (axes,) = panels(1, (diameter, diameter), (left, 0.45, right, 0.45), projection="polar")
    values = shown.to_numpy(dtype=float)
    # The worst rank stays well off the centre, where its ring would shrink to a dot.
    spread = max(np.ptp(values), 0.5)
    rank_at_centre = values.max() + 0.45 * spread
    rank_at_rim = values.min() - 0.08 * spread
    axes.set(theta_offset=np.pi / 2, theta_direction=-1)

    axes.set_rlabel_position(180 / len(angles))
    axes.set_xticks(angles, map(short, ranks.columns))
    round_ranks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(rank_at_rim, rank_at_centre)
    axes.set_yticks([rank for rank in round_ranks if 1 <= rank <= len(ranks)])
    axes.set_rlim(rank_at_centre, rank_at_rim)
    axes.tick_params(axis="y", labelsize=7, labelcolor="0.4")
    axes.grid(True, color="0.88")
    for label, angle in zip(axes.get_xticklabels(), angles, strict=True):
        label.set_ha(_outward_alignment(angle))

    ranks_per_point = (rank_at_centre - rank_at_rim) / (72 * diameter / 2)
    _draw_rings(axes, values, angles, ranks_per_point)
    _draw_markers(axes, values, angles, ranks_per_point)
    legend_beside(figure, legend_handles(list(shown.index), RING_POINTS, MARKER_POINTS))
    return figure


def _draw_simplex(axes: Axes, samples: np.ndarray) -> None:
    """Samples of three chances as points in a triangle, parted by which of the three is the largest."""
    x, y = (samples @ _CORNERS).T
    sns.scatterplot(x=x, y=y, s=1.5, alpha=0.3, linewidth=0, color=PALETTE[0], rasterized=True, ax=axes)
    outline = np.vstack([_CORNERS, _CORNERS[0]])
    axes.plot(*outline.T, color="0.2", linewidth=0.8)
    centre_x, centre_y = _CORNERS.mean(axis=0)
    for middle_x, middle_y in (outline[:-1] + outline[1:]) / 2:
        axes.plot([middle_x, centre_x], [middle_y, centre_y], color="0.6", linewidth=0.6)
    axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 0.88), aspect="equal")
    axes.set_axis_off()


def posterior_simplexes(leads: dict[tuple[str, str], np.ndarray], rope: float) -> Figure:
    """A triangle with the Bayesian test's posterior for each pair, from the `leads` of its first side."""
    width = max(2.3, inches([name for pair in leads for name in pair]))
    figure, all_axes = panels(
        len(leads), size=(width, 2.0), margins=(0.35, 0.35, 0.35, 0.75), columns=4, gap=(0.6, 1.1)
    )
    for axes, ((a, b), ahead) in zip(all_axes, leads.items(), strict=True):
        samples = bayes.posterior(ahead, rope)
        better, equivalent, worse = bayes.probabilities(samples)
        _draw_simplex(axes, samples[:MOST_DRAWS])
        axes.text(0.5, 1.02, f"A: {short(a)}\nB: {short(b)}", ha="center", va="bottom")
        axes.text(0.5, 0.9, f"equivalent {equivalent:.2f}", ha="center", fontsize=8)
        axes.text(0, -0.04, f"A better {better:.2f}", ha="left", va="top", fontsize=8)
        axes.text(1, -0.04, f"B better {worse:.2f}", ha="right", va="top", fontsize=8)
    return figure


def difference_plots(differences: pd.Series, properties: pd.DataFrame, title: str) -> Figure:
    """Each dataset's difference of two pipelines, with a panel for each property of the datasets."""
    figure, all_axes = panels(
        len(properties.columns), size=(2.5, 2.1), margins=(0.85, 0.5, 0.15, 0.35), columns=2, gap=(0.65, 0)
    )
    for axes, (name, values) in zip(all_axes, properties.items(), strict=True):
        axes.axhline(0, color="0.5", linewidth=0.8)
        sns.scatterplot(x=values, y=differences, s=22, alpha=0.8, color=PALETTE[0], zorder=3, ax=axes)
        axes.set(xscale="log", xlabel=name, ylabel="")
        plain_log_ticks(axes.xaxis, values)
    ticks = tick_y(all_axes)
    left = ticks + label_y(all_axes[::2], "difference", 2.1)
    title = wrapped(title, 2.5)
    arrange(
        figure, (2.5, 2.1), (left, 0.5, 0.3, 0.35 + extra_lines([title])), columns=2, gap=(ticks + 0.2, 0.6)
    )
    figure.text(0.5, 1 - 0.08 / figure.get_figheight(), title, ha="center", va="top")
    return figure
