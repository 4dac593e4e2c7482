"""Which classes a pipeline takes for which: the counts, and the report's heat maps of them."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foldwise.files import path_name
from foldwise.problems.classification_metrics import confusion_matrix
from foldwise.problems.contract import Predictions
from foldwise.problems.diagnostics import (
    MOST_SINGLED_OUT,
    ComparedDataset,
    Diagnostic,
    ProblemFigure,
    Standings,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PIPELINES = 10
PANELS_IN_A_ROW = 5
MOST_DRAWN_CLASSES = 20
MOST_ANNOTATED_CLASSES = 8


def _confusion_counts(folds: list[Predictions]) -> list[tuple[object, ...]]:
    """The number of rows for each true and predicted class that occur together, whatever their weights."""
    names = folds[0].target.class_names
    counts = sum(confusion_matrix(fold, weights=None) for fold in folds)
    return [
        (names[true], names[predicted], count) for (true, predicted), count in np.ndenumerate(counts) if count
    ]


def _shares_of_true_class(rows: pd.DataFrame, dataset: ComparedDataset) -> np.ndarray:
    classes = pd.Index(dataset.classes)
    counts = np.zeros((len(classes), len(classes)))
    places = (classes.get_indexer(rows["true"]), classes.get_indexer(rows["predicted"]))
    np.add.at(counts, places, rows["count"])
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _with_positive_last(rows: pd.DataFrame, dataset: ComparedDataset) -> np.ndarray:
    shares = _shares_of_true_class(rows, dataset)
    return shares if dataset.positive == 1 else np.flip(shares)


def _heat_maps(shares_by_pipeline: dict[str, np.ndarray], classes: list[str]) -> "Figure":
    import seaborn as sns

    from foldwise.drawing import extra_lines, inches, panels, short, wrapped

    labels = [short(name) for name in classes]
    centres = np.arange(len(labels)) + 0.5
    side = max(1.3, min(0.4 * len(labels), 3), 0.2 * len(labels), min(0.9 * inches(shares_by_pipeline), 2))
    titles = {pipeline: wrapped(pipeline, side + 0.23) for pipeline in shares_by_pipeline}
    above = 0.35 + extra_lines(titles.values())
    label_width = inches(labels)
    slanted_height = 0.72 * label_width
    figure, all_axes = panels(
        len(shares_by_pipeline),
        (side, side),
        (label_width + 0.5, slanted_height + 0.55, 0.3, above),
        columns=PANELS_IN_A_ROW,
        gap=(0.3, slanted_height + 0.55 + above),
    )
    for position, (pipeline, shares) in enumerate(shares_by_pipeline.items()):
        axes = all_axes[position]
        sns.heatmap(
            shares,
            vmin=0,
            vmax=1,
            cmap="Blues",
            cbar=False,
            annot=len(labels) <= MOST_ANNOTATED_CLASSES,
            fmt=".2f",
            annot_kws={"fontsize": 8},
            xticklabels=False,  # seaborn would render its own, to see whether they overlap
            yticklabels=False,
            ax=axes,
        )
        axes.set(title=titles[pipeline], xlabel="predicted")
        axes.set_xticks(centres, labels, rotation=45, ha="right", rotation_mode="anchor")
        if position % PANELS_IN_A_ROW == 0:
            axes.set_yticks(centres, labels, rotation=0)
            axes.set_ylabel("true")
    return figure


def _confusion_figures(table: pd.DataFrame, standings: Standings) -> Iterator[ProblemFigure]:
    """One figure for all two-class datasets if the study is large, and one each for a few of the others."""
    rows_of = dict(list(table.groupby(["dataset", "pipeline"])))
    pipelines = standings.ranked[:MOST_PIPELINES]
    datasets = [
        dataset
        for dataset in standings.datasets
        if all((dataset.name, pipeline) in rows_of for pipeline in pipelines)
    ]
    binary = [dataset for dataset in datasets if len(dataset.classes) == 2]
    if len(datasets) > MOST_SINGLED_OUT and len(binary) > 1:
        means = {}
        for pipeline in pipelines:
            by_dataset = [_with_positive_last(rows_of[dataset.name, pipeline], dataset) for dataset in binary]
            means[pipeline] = np.mean(by_dataset, axis=0)
        caption = (
            f"Shares of each true class, averaged over the {len(binary)} two-class datasets. confusions.csv "
            "has every count."
        )
        yield ProblemFigure("confusion", caption, partial(_heat_maps, means, ["negative", "positive"]))
        datasets = [dataset for dataset in datasets if len(dataset.classes) != 2]
    drawable = [dataset for dataset in datasets if len(dataset.classes) <= MOST_DRAWN_CLASSES]
    for dataset in drawable[:MOST_SINGLED_OUT]:
        shares = {
            pipeline: _shares_of_true_class(rows_of[dataset.name, pipeline], dataset)
            for pipeline in pipelines[:PANELS_IN_A_ROW]
        }
        caption = (
            f"{dataset.name}: shares of each true class over all test rows, for the best-ranked pipelines. "
            "confusions.csv has every count."
        )
        name = f"confusion_{path_name(dataset.name)}"
        yield ProblemFigure(name, caption, partial(_heat_maps, shares, dataset.classes))


CONFUSIONS = Diagnostic(["true", "predicted", "count"], _confusion_counts, _confusion_figures)
