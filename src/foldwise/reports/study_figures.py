"""Figures that need more than scores: predictions, times and sweeps."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from foldwise.reports.canvas import PALETTE, inches, looks, panels, short

MOST_ANNOTATED_CLASSES = 8


def confusion_matrices(tables: dict[str, np.ndarray], classes: list[str]) -> Figure:
    """Each table holds shares of the true class."""
    n, labels = len(classes), list(map(short, classes))
    side = max(1.3, min(0.4 * n, 3), 0.9 * inches(tables))
    room = inches(labels)
    figure, all_axes = panels(
        len(tables),
        (side, side),
        (room + 0.5, 0.72 * room + 0.55, 0.3, 0.35),
        columns=5,
        gap=(0.3, 0.72 * room + 0.9),
    )
    for position, (axes, (name, shares)) in enumerate(zip(all_axes, tables.items(), strict=True)):
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set(title=short(name), ylim=(n, 0), yticks=[], xlabel="predicted")
        axes.set_xticks(np.arange(n) + 0.5, labels, rotation=45, ha="right", rotation_mode="anchor")
        if position % 5 == 0:
            axes.set_yticks(np.arange(n) + 0.5, labels)
            axes.set_ylabel("true")
        for (row, column), share in np.ndenumerate(shares) if n <= MOST_ANNOTATED_CLASSES else ():
            axes.text(
                column + 0.5,
                row + 0.5,
                f"{share:.2f}",
                ha="center",
                va="center",
                fontsize=8,
                color="w" if share > 0.55 else "k",
            )
    return figure


def quality_against_time(quality: pd.Series, seconds: pd.Series, title: str) -> Figure:
    columns = -(-len(quality) // 18)
    figure, (axes,) = panels(
        1, (4.2, 3.2), (0.75, 0.55, columns * (inches(quality.index) + 0.75) + 0.1, 0.15)
    )
    points = [
        axes.plot(seconds[name], value, linestyle="", markersize=7, **looks(i))[0]
        for i, (name, value) in enumerate(quality.items())
    ]
    axes.set(xscale="log", xlabel="mean fit time per fold (s)", ylabel=f"mean {short(title)}")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if seconds.max() < 100 * seconds.min() else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="0.92")
    figure.legend(points, list(map(short, quality.index)), loc="center right", ncols=columns)
    return figure


def box_plots(folds: pd.DataFrame, title: str) -> Figure:
    """`folds` is (dataset, repeat, fold) x preprocessings."""
    datasets = dict(list(folds.dropna(how="all").groupby(level="dataset", sort=False)))
    labels = list(map(short, folds.columns))
    below = 0.72 * inches(labels) + 0.3
    figure, all_axes = panels(
        len(datasets),
        (max(1.9, 0.3 * len(labels)), 1.7),
        (0.75, below, 0.15, 0.3),
        columns=4,
        gap=(0.55, below + 0.3),
    )
    for position, (axes, (dataset, values)) in enumerate(zip(all_axes, datasets.items(), strict=True)):
        columns = [values[name].dropna().to_numpy() for name in values]
        sns.boxplot(
            data=columns,
            ax=axes,
            palette=[PALETTE[i % len(PALETTE)] for i in range(len(columns))],
            fliersize=2,
            linewidth=0.8,
        )
        axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
        axes.set(title=short(dataset), ylabel=short(title) if position % 4 == 0 else "")
    return figure


def sweep_curves(curves: pd.DataFrame) -> Figure:
    """`curves` has the columns dataset, series, parameter, value, criterion and score."""
    series = list(curves["series"].unique())
    datasets = dict(list(curves.groupby("dataset", sort=False)))
    figure, all_axes = panels(
        len(datasets), (1.9, 1.6), (0.7, 0.5, inches(series) + 0.8, 0.3), columns=4, gap=(0.65, 0.8)
    )
    lines = {}
    for position, (axes, (dataset, rows)) in enumerate(zip(all_axes, datasets.items(), strict=True)):
        for name, curve in rows.groupby("series", sort=False):
            best = [int(curve["score"].to_numpy().argmax())]
            lines[name] = axes.plot(
                curve["value"],
                curve["score"],
                linewidth=1,
                markevery=best,
                markersize=4,
                **looks(series.index(name)),
            )[0]
        axes.set(
            title=short(dataset),
            xlabel=rows["parameter"].iloc[0],
            ylabel=rows["criterion"].iloc[0] if position % 4 == 0 else "",
        )
    figure.legend(list(lines.values()), list(map(short, lines)), loc="center right")
    return figure
