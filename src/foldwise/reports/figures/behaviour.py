"""Figures that need more than scores: each fold's value, and sweeps."""

import pandas as pd
from matplotlib.figure import Figure

from foldwise.drawing import inches, looks, panels, short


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
