"""Where does it win? Rankings on subsets of the datasets, and two pipelines side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from foldwise.config.schema import Bounds, Subset
from foldwise.reports.content.analysis import Evidence, View
from foldwise.reports.content.findings import verdict
from foldwise.reports.figures.comparison import difference_plots
from foldwise.reports.formats.blocks import Block, Figure, Picker, Table, Text
from foldwise.reports.formats.text import ABSENT, capitalised, joined
from foldwise.words import counted

LEAST_POINTS = 3
_PROPERTIES = {"imbalance_ratio": "imbalance ratio", "missing_values": "missing values"}


def members(subset: Subset, evidence: Evidence) -> list[str]:
    """A dataset that lacks a property, as one without classes does, meets no condition on it."""
    families = evidence.families
    kept = (families.index.isin(subset.datasets) | (not subset.datasets)) & (
        families.isin(subset.family) | (not subset.family)
    )
    for name, bounds in subset:
        if isinstance(bounds, Bounds) and evidence.properties is not None:
            values = evidence.properties.reindex(columns=[_PROPERTIES.get(name, name)]).iloc[:, 0]
            kept &= values.between(
                -float("inf") if bounds.min is None else bounds.min,
                float("inf") if bounds.max is None else bounds.max,
            )
    return list(families.index[kept])


def _on(view: View, datasets: list[str]) -> View:
    parts = {"measured": view.measured.loc[datasets], "scale": view.scale[datasets]}
    return replace(view, evidence=view.evidence.only(datasets), **parts)


def _subsets_table(view: View, subsets: dict[str, list[str]]) -> Table:
    views = {"all": view} | {name: _on(view, datasets) for name, datasets in subsets.items()}
    header = ["pipeline", *(f"{name} ({len(own.block)})" for name, own in views.items())]
    rows = [
        [name, *(f"{own.ranks[name]:.2f}" if name in own.ranks else ABSENT for own in views.values())]
        for name in view.order
    ]
    bold = {(view.order.index(name), j) for j, own in enumerate(views.values(), start=1) for name in own.best}
    data = pd.concat(
        pd.DataFrame(
            {"subset": name, "datasets": len(own.block), "mean_rank": own.ranks, "mean": own.block.mean()}
        )
        .rename_axis("pipeline")
        .reset_index()
        for name, own in views.items()
    )
    caption = f"{capitalised(view.title)}: mean rank (1 is best) on each subset, with its number of datasets."
    return Table(view.file_name("subsets"), caption, header, rows, bold, data, for_paper=True)


def _difference(view: View, against: Sequence[str]) -> Iterator[Figure]:
    first = view.ranks.index[0]
    second = next((control for control, _ in view.declared or [] if control != first), view.ranks.index[1])
    differences = (view.means[first] - view.means[second]).dropna()
    if view.evidence.properties is None or len(differences) < LEAST_POINTS:
        return
    properties = view.evidence.properties.loc[differences.index].filter(against)
    if (properties := properties.loc[:, properties.nunique() > 1]).shape[1]:
        side = "Above" if view.design.higher_is_better else "Below"
        caption = (
            f"{first} minus {second} in {view.title}, on each dataset, against its "
            f"{joined(properties.columns)}. {side} the line, {first} is ahead."
        )
        yield Figure(
            "difference",
            caption,
            partial(difference_plots, differences, properties, f"{first} minus {second}"),
            for_paper=True,
        )


def where_it_wins(
    views: list[View], subsets: dict[str, Subset], against: Sequence[str] = ()
) -> Iterator[Block]:
    """`views` are those of each metric. `against` are the properties that a difference is drawn against."""
    first = views[0]
    if len(first.ranks) < 2:
        return
    found = {name: members(subset, first.evidence) for name, subset in subsets.items()}
    if found:
        told = [
            f"{name} ({counted(len(datasets), 'dataset')}: {joined(datasets, 3)}). "
            f"{verdict(_on(first, datasets))}"
            if datasets
            else f"{name}: no dataset meets its conditions."
            for name, datasets in found.items()
        ]
        yield Text(
            "Each subset is ranked and tested by itself, with no correction for the number of subsets.", told
        )
        yield from (
            _subsets_table(view, {name: datasets for name, datasets in found.items() if datasets})
            for view in views
        )
    if first.single_dataset:
        return
    yield from _difference(first, against)
    scores = {
        view.title: view.means[first.order]
        .round(6)
        .astype(object)
        .where(view.means.notna(), None)
        .to_numpy()
        .tolist()
        for view in views
    }
    signs = {view.title: view.design.sign for view in views}
    yield Picker(first.order, list(map(first.evidence.shown, first.means.index)), scores, signs)
