"""What the pipelines did, beyond their scores. A problem's own tables decide which of it there is."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from foldwise.files import path_name
from foldwise.reports.content.analysis import View
from foldwise.reports.figures import behaviour as figures
from foldwise.reports.formats.blocks import Block, Figure, Table
from foldwise.stages.outcomes import table_use
from foldwise.stages.results import About, Results
from foldwise.words import counted

MOST_PANELS = 24
MOST_CONFUSIONS = 10
MOST_SINGLED_OUT = 3
MOST_CONFUSION_CLASSES = 20


def _confusions(table: pd.DataFrame, view: View, about: About) -> Iterator[Figure]:
    groups, labels = (
        dict(list(table.groupby(["dataset", "pipeline"]))),
        list(view.ranks.index[:MOST_CONFUSIONS]),
    )
    whole = [name for name in view.block.index if all((name, label) in groups for label in labels)]
    uses = {name: table_use(about.plan, name) for name in whole}

    def shares(dataset: str, label: str) -> np.ndarray:
        rows, classes = groups[dataset, label], pd.Index(uses[dataset].classes)
        counts = np.zeros((len(classes), len(classes)))
        np.add.at(
            counts, (classes.get_indexer(rows["true"]), classes.get_indexer(rows["predicted"])), rows["count"]
        )
        return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    binary = {name: 1 if use.positive else -1 for name, use in uses.items() if len(use.classes) == 2}
    if len(whole) > MOST_SINGLED_OUT and len(binary) > 1:
        tables = {
            label: np.mean([shares(name, label)[::step, ::step] for name, step in binary.items()], axis=0)
            for label in labels
        }
        caption = (
            f"Shares of each true class, averaged over the {len(binary)} two-class datasets. confusions.csv "
            "has every count."
        )
        yield Figure(
            "confusion", caption, partial(figures.confusion_matrices, tables, ["negative", "positive"])
        )
        whole = [name for name in whole if name not in binary]
    for name in [name for name in whole if len(uses[name].classes) <= MOST_CONFUSION_CLASSES][
        :MOST_SINGLED_OUT
    ]:
        tables = {label: shares(name, label) for label in labels[:5]}
        caption = (
            f"{name}: shares of each true class over all folds, for the best-ranked pipelines. "
            "confusions.csv has every count."
        )
        yield Figure(
            f"confusion_{path_name(name)}",
            caption,
            partial(figures.confusion_matrices, tables, uses[name].classes),
        )


def _residuals(table: pd.DataFrame, view: View, about: About) -> Iterator[Figure]:
    table = table[table["level"] == table["level"].min()]
    for position, name in enumerate(view.block.index[:MOST_SINGLED_OUT]):
        own, target = table[table["dataset"] == name], about.datasets[name].audit.target
        points = {label: rows for label in view.ranks.index[:4] if len(rows := own[own["pipeline"] == label])}
        if not points or not target:
            continue
        rest = " residuals.csv has such points for every dataset." * (position == 0)
        for kind, what in (
            ("predicted", "predicted against true values"),
            ("residuals", "residuals against predicted values"),
        ):
            caption = (
                f"{name}: {what} of {counted(len(next(iter(points.values()))), 'test row')}, for the "
                f"best-ranked pipelines.{rest}"
            )
            yield Figure(
                f"{kind}_{path_name(name)}",
                caption,
                partial(figures.residual_plots, points, target.name, kind == "residuals"),
            )


def _clusters(table: pd.DataFrame, view: View, _: About) -> Iterator[Table]:
    means = table.groupby("pipeline")[["clusters", "noise", "largest"]].mean().reindex(view.order).dropna()
    rows = [
        [row.Index, f"{row.clusters:.1f}", f"{row.noise:.1%}", f"{row.largest:.1%}"]
        for row in means.itertuples()
    ]
    caption = (
        "What each pipeline found, as means over the datasets; clusters.csv has each. A row that is called "
        "noise agrees with no other row, and has a silhouette of 0."
    )
    yield Table(
        "clusters",
        caption,
        ["pipeline", "clusters", "rows called noise", "rows in the largest cluster"],
        rows,
    )


DIAGNOSTICS: dict[str, Callable[[pd.DataFrame, View, About], Iterator[Block]]] = {
    "confusions": _confusions,
    "residuals": _residuals,
    "clusters": _clusters,
}


def _sweeps(view: View, results: Results) -> Iterator[Figure]:
    curves = results.main("curves")
    for (parameter, criterion), rows in view.evidence.labelled(
        curves[curves["level"] == curves["level"].min()]
    ).groupby(["parameter", "criterion"]):
        rows = rows[rows["dataset"].isin(rows["dataset"].unique()[:MOST_PANELS])]
        drawn = rows.assign(series=rows["preprocessing" if rows["method"].nunique() == 1 else "pipeline"])
        caption = f"Mean {criterion} over the folds against {parameter}. A marker shows the highest."
        yield Figure(
            f"sweep_{path_name(criterion)}_{path_name(parameter)}",
            caption,
            partial(figures.sweep_curves, drawn),
        )


def _box_plots(methods: list[str], view: View) -> Iterator[Figure]:
    pipelines, folds = (
        view.evidence.pipelines,
        view.folds.reindex(view.means.index[:MOST_PANELS], level="dataset"),
    )
    for method in methods:
        own = pipelines.loc[pipelines["method"] == method, "preprocessing"].map(view.evidence.shown)
        if folds[own.index].notna().any().any():
            caption = f"{method}: {view.plain_title} on the test folds, by preprocessing."
            yield Figure(
                f"box_{path_name(method)}",
                caption,
                partial(figures.box_plots, folds[own.index].rename(columns=own), view.plain_title),
            )


def behaviour_blocks(view: View, results: Results) -> Iterator[Block]:
    """`view` is that of the study's first metric."""
    if view.ranks.empty:
        return
    yield from _box_plots(results.about.plan.study.box_plots, view)
    yield from _sweeps(view, results)
    for name in DIAGNOSTICS.keys() & results.tables.keys():
        yield from DIAGNOSTICS[name](view.evidence.labelled(results.main(name)), view, results.about)


def diagnostic_files(results: Results) -> dict[str, pd.DataFrame]:
    return {
        f"{name}.csv": results.shown(name).drop(columns="family")
        for name in DIAGNOSTICS.keys() & results.tables.keys()
    }
