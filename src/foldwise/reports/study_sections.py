"""The sections that need a study's cells and data, not just its scores."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from foldwise.datasets import audit
from foldwise.datasets.names import positive_class
from foldwise.files import path_name
from foldwise.reports import study_figures as figures
from foldwise.reports.analysis import View
from foldwise.reports.blocks import Block, Code, Figure, Section, Table, Text
from foldwise.reports.text import capitalised, counted, joined, number
from foldwise.results.collect import CELL, Collected
from foldwise.study.model import Study
from foldwise.study.pipelines import shown

MOST_TRACEBACKS = 10
MOST_PANELS = 24
MOST_CONFUSIONS = 10
MOST_CONFUSION_DATASETS = 3
MOST_CONFUSION_CLASSES = 20


def failure_lines(failures: pd.DataFrame) -> list[str]:
    """One line for each pipeline and kind of failure, with its first message."""
    return [
        f"{preprocessing} / {method}: {counted(len(rows.drop_duplicates(CELL)), 'cell')} on "
        f"{joined(rows['dataset'].unique(), 3)}. " + rows["message"].iloc[0].partition("\n")[0][:400]
        for (preprocessing, method, _), rows in failures.groupby(
            ["preprocessing", "method", "kind"], sort=False
        )
    ]


def failure_blocks(collected: Collected) -> Iterator[Block]:
    failures = collected.failures
    if failures.empty:
        yield Text("No cell failed.")
    else:
        yield Text(
            "These cells failed. They have no score; failures.csv lists each one.",
            failure_lines(failures),
            lead=True,
        )
        distinct = (
            failures[failures["traceback"] != ""]
            .drop_duplicates(["method", "traceback"])
            .head(MOST_TRACEBACKS)
        )
        for row in distinct.itertuples():
            title = (
                f"Traceback: {row.dataset} / {row.preprocessing} / {row.method}, repeat {row.repeat}, "
                f"fold {row.fold}"
            )
            yield Section(title, [Code(row.traceback)], folded=True)
    warned = (
        collected.warnings.groupby(["method", "message"], sort=False)["cells"]
        .sum()
        .sort_values(ascending=False)
    )
    if len(warned):
        items = [
            f"{method}, {counted(n, 'cell')}: {message}" for (method, message), n in warned.head(20).items()
        ]
        yield Section(
            f"Warnings from the estimators ({len(warned)})", [Text("Commonest first.", items)], folded=True
        )


def method_caveats(study: Study) -> Iterator[Block]:
    selects = {group.pipeline.method: group.pipeline.select for group in study.groups}
    if peeking := [name for name, select in selects.items() if select == "dataset"]:
        yield Text(
            f'Exception to "nothing sees test rows": {joined(peeking)} chooses one setting per dataset '
            "from the mean training "
            "score of all folds. Each fold's test rows are training rows of the others, "
            "so their labels touch that choice."
        )
    if sharing := [name for name, select in selects.items() if select != "fold"]:
        yield Text(
            f"The times of {joined(sharing)} are those of the whole sweep that the setting was taken from."
        )


def data_blocks(study: Study, collected: Collected) -> Iterator[Block]:
    datasets = {group.sample.dataset.name: group.sample.dataset for group in study.groups}
    caveats, credits, rows = [], defaultdict(list), []
    flagged: list[str] = []
    for name, dataset in datasets.items():
        about = collected.audits[name]
        caveats += [f"{name}: {caveat}" for caveat in (*dataset.caveats, *about["notes"])]
        if found := audit.warnings(about):
            (caveats if about["leaks"] or len(datasets) <= 12 else flagged).append(
                f"{name}: {'; '.join(found)}."
            )
        credits[dataset.credit].append(name)
        positive = positive_class(dataset.positive, about["classes"]) or "none (macro averages)"
        rows.append(
            [
                name,
                dataset.family,
                about["target"],
                positive,
                *(f"{value:,}" for value in audit.summary(about).values()),
            ]
        )
    if caveats:
        yield Text("About the data:", caveats)
    if flagged:
        yield Section(
            f"Audit remarks on {counted(len(flagged), 'more dataset')}",
            [Text("Duplicates, ids and constant columns.", flagged)],
            folded=True,
        )
    table = Table(
        "data_audit",
        "The datasets as they were read.",
        ["dataset", "family", "target", "positive class", *audit.summary(about)],
        rows,
    )
    sources = [Text(f"{joined(names, 3)}: {credit}") for credit, names in credits.items() if credit]
    yield Section("Datasets", [table, *sources], folded=len(rows) > 12)


def _confusions(study: Study, view: View, collected: Collected) -> Iterator[Figure]:
    counts = view.evidence.labelled(collected.confusions).set_index(["dataset", "pipeline"])["counts"]
    labels = list(view.ranks.index[:MOST_CONFUSIONS])
    whole = [name for name in view.block.index if all((name, label) in counts for label in labels)]
    classes = {name: list(collected.audits[name]["classes"]) for name in whole}
    positive = {s.dataset.name: s.dataset.positive for s in study.samples}

    def shares(dataset: str, label: str) -> np.ndarray:
        return counts[dataset, label] / np.maximum(counts[dataset, label].sum(axis=1, keepdims=True), 1)

    binary = [name for name in whole if len(classes[name]) == 2]
    if len(whole) > MOST_CONFUSION_DATASETS and len(binary) > 1:
        step = {
            n: 1 if positive_class(positive[n], collected.audits[n]["classes"]) == classes[n][1] else -1
            for n in binary
        }
        tables = {
            label: np.mean([shares(name, label)[:: step[name], :: step[name]] for name in binary], axis=0)
            for label in labels
        }
        caption = (
            f"Shares of each true class, averaged over the {len(binary)} two-class datasets. "
            "confusions.csv has every count."
        )
        yield Figure(
            "confusion", caption, partial(figures.confusion_matrices, tables, ["negative", "positive"])
        )
        whole = [name for name in whole if name not in binary]
    for name in [name for name in whole if len(classes[name]) <= MOST_CONFUSION_CLASSES][
        :MOST_CONFUSION_DATASETS
    ]:
        tables = {label: shares(name, label) for label in labels[:5]}
        caption = (
            f"{name}: shares of each true class over all folds, for the best-ranked pipelines. "
            "confusions.csv has every count."
        )
        yield Figure(
            f"confusion_{path_name(name)}",
            caption,
            partial(figures.confusion_matrices, tables, classes[name]),
        )


def confusion_counts(collected: Collected) -> pd.DataFrame:
    rows = [
        (
            row.dataset,
            row.preprocessing,
            row.method,
            classes[true],
            classes[predicted],
            row.counts[true, predicted],
        )
        for row in collected.confusions.itertuples()
        for classes in [list(collected.audits[row.dataset]["classes"])]
        for true, predicted in np.argwhere(row.counts)
    ]
    return pd.DataFrame(rows, columns=["dataset", "preprocessing", "method", "true", "predicted", "count"])


def _sweeps(view: View, collected: Collected) -> Iterator[Figure]:
    for (parameter, criterion), rows in view.evidence.labelled(collected.curves).groupby(
        ["parameter", "criterion"]
    ):
        rows = rows[rows["dataset"].isin(rows["dataset"].unique()[:MOST_PANELS])]
        curves = rows.assign(series=rows["preprocessing" if rows["method"].nunique() == 1 else "pipeline"])
        caption = f"Mean {criterion} over the folds against {parameter}. A marker shows the highest."
        yield Figure(
            f"sweep_{path_name(criterion)}_{path_name(parameter)}",
            caption,
            partial(figures.sweep_curves, curves),
        )


def _box_plots(study: Study, view: View) -> Iterator[Figure]:
    pipelines = view.evidence.pipelines
    datasets = view.means.index[:MOST_PANELS]
    folds = view.folds.reindex(datasets, level="dataset")
    for method in study.box_plots:
        own = pipelines.loc[pipelines["method"] == method, "preprocessing"]
        if folds[own.index].notna().any().any():
            caption = f"{method}: {view.title} on the test folds, by preprocessing."
            yield Figure(
                f"box_{path_name(method)}",
                caption,
                partial(figures.box_plots, folds[own.index].rename(columns=own), view.title),
            )


def behaviour_blocks(study: Study, view: View, collected: Collected) -> Iterator[Block]:
    """`view` is that of the study's first metric."""
    if view.ranks.empty:
        return
    yield from _box_plots(study, view)
    yield from _sweeps(view, collected)
    yield from _confusions(study, view, collected)
    times = view.evidence.labelled(collected.times).pivot(
        index="dataset", columns="pipeline", values="fit_time"
    )
    order = list(view.ranks.index)
    quality = view.block[order].mean()
    seconds = times.loc[view.block.index, order].mean()
    caption = (
        f"{capitalised(view.title)} against fit time, which includes preprocessing and tuning and comes "
        "from whichever machine ran each cell."
    )
    yield Figure(
        "quality_against_time", caption, partial(figures.quality_against_time, quality, seconds, view.title)
    )
    rows = [[name, number(quality[name]), number(seconds[name])] for name in order]
    yield Table(
        "times", "The figure's values.", ["pipeline", f"mean {view.title}", "mean fit time (s)"], rows
    )


def pipelines_table(study: Study) -> Table:
    steps = {group.names[1:]: ", then ".join(map(shown, group.pipeline.steps)) for group in study.groups}
    rows = [[*names, told] for names, told in steps.items()]
    return Table(
        "pipelines",
        "The steps of each pipeline. Other parameters have their defaults.",
        ["preprocessing", "method", "steps"],
        rows,
    )
