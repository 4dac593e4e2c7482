"""Figures that need more than scores: predictions and sweeps."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from foldwise.reports.figures.canvas import PALETTE, inches, looks, panels, short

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


def residual_plots(points: dict[str, pd.DataFrame], target: str, as_residuals: bool) -> Figure:
    """Each table has the columns true and predicted."""
    figure, all_axes = panels(len(points), (1.6, 1.6), (0.85, 0.5, 0.2, 0.3), columns=4, gap=(0.25, 0.8))
    for position, (axes, (name, rows)) in enumerate(zip(all_axes, points.items(), strict=True)):
        if position:
            axes.sharex(all_axes[0])
            axes.sharey(all_axes[0])
        true, predicted = rows["true"], rows["predicted"]
        axes.plot(
            *((predicted, true - predicted) if as_residuals else (true, predicted)),
            ".",
            markersize=3,
            alpha=0.5,
            markeredgewidth=0,
            color=PALETTE[0],
        )
        axes.axline(
            (true.mean(), 0 if as_residuals else true.mean()),
            slope=0 if as_residuals else 1,
            color="0.3",
            linewidth=0.8,
        )
        axes.set(title=short(name), xlabel="predicted" if as_residuals else f"true {short(target)[:22]}")
        axes.locator_params(nbins=4)
        axes.tick_params(labelleft=position % 4 == 0)
        axes.set_ylabel(("true minus predicted" if as_residuals else "predicted") * (position % 4 == 0))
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
        drawn = axes.boxplot(
            columns,
            positions=range(len(columns)),
            widths=0.7,
            patch_artist=True,
            medianprops={"color": "k"},
            flierprops={"markersize": 2},
        )
        for i, box in enumerate(drawn["boxes"]):
            box.set(facecolor=looks(i)["color"], linewidth=0.8)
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
