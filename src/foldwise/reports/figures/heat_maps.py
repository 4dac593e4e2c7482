"""Tables as colours: pipelines against each other, on each dataset, and over a grid."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import colormaps
from matplotlib.colors import Colormap
from matplotlib.figure import Figure

from foldwise.drawing import extra_lines, inches, panels, short, wrapped
from foldwise.reports.content.view import View
from foldwise.reports.formats.text import number
from foldwise.stats.estimates import family_means
from foldwise.stats.rounding import difference, mean_difference
from foldwise.ticks import space_ticks

MOST_ANNOTATED = 12
MOST_STARRED = 40
MOST_ANNOTATED_GRID_CELLS = 150
BAR_INCHES = 1.8


def _heat_map(
    table: pd.DataFrame,
    cell_size: tuple[float, float],
    legend: str,
    colours: Colormap,
    reach: float | None = None,
    texts: pd.DataFrame | None = None,
) -> Figure:
    """The table in colours that span its values, or else -`reach` to `reach`. `texts` go in its cells."""
    cell_width, cell_height = cell_size
    if texts is not None:
        lines = [line for text in texts.to_numpy().ravel() for line in text.splitlines()]
        cell_width = max(cell_width, inches(lines))
    legend = wrapped(legend, BAR_INCHES)
    row_labels = [short(name) for name in table.index]
    column_labels = [short(name) for name in table.columns]
    width = cell_width * len(column_labels)
    height = cell_height * len(row_labels)
    slanted = inches(column_labels) > cell_width
    top = 0.72 * inches(column_labels) + 0.3 if slanted else 0.3
    bottom = max(0.1, BAR_INCHES + 0.2 - height)
    figure, (axes,) = panels(
        1, (width, height), (inches(row_labels) + 0.2, bottom, max(1.5 + extra_lines([legend]), top), top)
    )
    axes.set_facecolor("0.6")  # which shows where a value is missing
    bar = axes.inset_axes((1 + 0.15 / width, 1 - BAR_INCHES / height, 0.12 / width, BAR_INCHES / height))
    sns.heatmap(
        table.to_numpy(dtype=float),
        cmap=colours.resampled(31),  # with more shades, the bar would be a bitmap in the PDF
        vmin=None if reach is None else -reach,
        vmax=reach,
        annot=texts,
        fmt="",
        annot_kws={"fontsize": 8},
        xticklabels=False,
        yticklabels=False,
        cbar_ax=bar,
        cbar_kws={"label": legend},
        ax=axes,
    )
    space_ticks(bar.yaxis)
    # Plain texts: a tick costs several times as much to draw.
    for row, label in enumerate(row_labels):
        axes.text(0, row + 0.5, label + " ", ha="right", va="center", fontsize=8)
    slant = {"rotation": 45, "rotation_mode": "anchor", "ha": "left"} if slanted else {"ha": "center"}
    for column, label in enumerate(column_labels):
        axes.text(column + 0.5, -0.06 / cell_height, label, va="bottom", **slant)
    return figure


def _difference_map(
    differences: pd.DataFrame,
    cell_size: tuple[float, float],
    legend: str,
    view: View,
    texts: pd.DataFrame | None = None,
) -> Figure:
    """A heat map in which zero is white and blue is better, whichever direction that is."""
    colours = colormaps["RdBu" if view.design.higher_is_better else "RdBu_r"]
    reach = np.nanmax(differences.abs().to_numpy()) or 1
    return _heat_map(differences, cell_size, legend, colours, reach, texts)


def _pair_texts(view: View, differences: np.ndarray, mean_differences: np.ndarray) -> pd.DataFrame:
    """A star where one is better and, where there is room, the difference and the wins/ties/losses."""
    names = view.order
    ahead = view.design.sign * differences
    wins = (ahead > 0).sum(axis=0)
    ties = (ahead == 0).sum(axis=0)
    losses = (ahead < 0).sum(axis=0)
    texts = np.full(mean_differences.shape, "", dtype=object)
    for (row, column), size in np.ndenumerate(mean_differences):
        star = "*" if view.sign(names[row], names[column]) else ""
        if len(names) > MOST_ANNOTATED:
            texts[row, column] = star
        elif row != column:
            texts[row, column] = number(size, signed=True) + star
            if not view.single_dataset:
                texts[row, column] += f"\n{wins[row, column]}/{ties[row, column]}/{losses[row, column]}"
    return pd.DataFrame(texts)


def pairwise_matrix(view: View) -> Figure:
    """The difference of every two pipelines, as a claim would estimate it."""
    names = view.order
    if view.single_dataset:
        table, families = view.folds, np.arange(len(view.folds))
    else:
        table, families = view.means, view.evidence.families[view.means.index].to_numpy()
    scores = table.reindex(columns=names).to_numpy()
    differences = difference(scores[:, :, None], scores[:, None, :])  # datasets or folds x rows x columns
    mean_differences = mean_difference(family_means(differences, families))
    texts = _pair_texts(view, differences, mean_differences) if len(names) <= MOST_STARRED else None
    cell_size = (0.75, 0.42) if len(names) <= MOST_ANNOTATED else (0.22, 0.22)
    return _difference_map(
        pd.DataFrame(mean_differences, names, names), cell_size, "row minus column", view, texts
    )


def dataset_heat_map(view: View) -> Figure:
    """Each pipeline's score on each dataset, minus that dataset's mean."""
    means = view.means[view.order].dropna(how="all")
    centred = means.sub(means.mean(axis=1), axis=0).rename(index=view.evidence.shown)
    cell_width = 0.75 if len(view.order) <= 8 else 0.25
    cell_height = 0.14 if len(means) > 20 else 0.25
    return _difference_map(centred, (cell_width, cell_height), "minus the dataset's mean", view)


def grid_heat_map(table: pd.DataFrame, title: str, higher_is_better: bool) -> Figure:
    """Scores by two parameters, whose names are those of the table's index and columns."""
    labelled = table.rename(
        index=lambda value: f"{table.index.name}={value}",
        columns=lambda value: f"{table.columns.name}={value}",
    )
    colours = colormaps["Blues" if higher_is_better else "Blues_r"]
    texts = table.map(number) if table.size <= MOST_ANNOTATED_GRID_CELLS else None
    return _heat_map(labelled, (0.55, 0.35), short(title), colours, texts=texts)
