"""How results change along a study's axes. Each level is compared by itself: none is pooled with another."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd

from foldwise.axes import ROW_AXES
from foldwise.reports.content import intervals
from foldwise.reports.content.analysis import Evidence, View, view_of
from foldwise.reports.content.evidence import evidence_of
from foldwise.reports.content.findings import can_reject, unconfirmed
from foldwise.reports.figures.curves import curve_panels
from foldwise.reports.formats.blocks import Block, Figure, Section, Table, Text
from foldwise.reports.formats.text import ABSENT, capitalised, joined, number
from foldwise.stages.results import Results

MOST_SERIES = 10
MOST_PANELS = 24


def _along(results: Results, axis: str) -> dict[float, Evidence]:
    """With the other axes as in the main comparison."""
    study = results.about.plan.study
    values = sorted(value for value in study.values_of(axis) if value is not None)
    return {
        value: evidence_of(results, [level.at(axis, value) for level in study.main_levels])
        for value in values
    }


def _side_by_side(tables: dict[float, pd.DataFrame], names: list[str]) -> pd.DataFrame:
    return pd.concat(
        {(name, x): table[name] for name in names for x, table in tables.items() if name in table}, axis=1
    )


def _lead(view: View, leaders: list[str], means: pd.Series) -> str:
    """Nothing, where no test can tell."""
    rivals = (view.design.sign * means.drop(leaders)).nlargest(1).index
    pair = view.pair(leaders[0], rivals[0]) if len(leaders) == 1 and len(rivals) else None
    if pair is None or not can_reject(view):
        return ""
    if unconfirmed(pair, view):
        return " (not established)"
    return " (significant)" if pair.verdict > 0 else " (not significant)"


def _lead_changes(axis: str, main: View, views: dict[float, View], means: pd.DataFrame) -> str:
    """`means` is pipelines x levels."""
    signed = (main.design.sign * means).round(10)
    leaders = {x: list(signed.index[signed[x] == signed[x].max()]) for x in means}
    spans = [(names, list(levels)) for names, levels in groupby(leaders, leaders.__getitem__)]
    told = [
        f"{joined(names, 3)} at {joined(f'{x:g}{_lead(views[x], names, means[x].dropna())}' for x in levels)}"
        for names, levels in spans
    ]
    changes = [
        f"between {before[-1]:g} and {after[0]:g}"
        for (_, before), (_, after) in zip(spans, spans[1:], strict=False)
    ]
    outcome = f"changes hands {joined(changes)}" if changes else "never changes hands"
    how = "with the test of its lead over the next" if any(map(can_reject, views.values())) else "untested"
    return f"Along {axis}, the lead in mean {main.title} {outcome}. The best, {how}: {'; '.join(told)}."


def _per_dataset(axis: str, main: View, views: dict[float, View], names: list[str]) -> Figure:
    means = _side_by_side({x: view.measured for x, view in views.items()}, names)
    folds = _side_by_side({x: view.folds for x, view in views.items()}, names)
    points = pd.concat(
        intervals.within_dataset(views[max(views)].evidence, name, means, folds)
        for name in means.index[:MOST_PANELS]
    )
    rest = f" These are the first {MOST_PANELS}; curves.csv has all." * (len(means) > MOST_PANELS)
    caption = (
        f"{capitalised(main.plain_title)} against {axis} on each dataset, with corrected intervals over "
        f"folds.{rest}"
    )
    return Figure(
        main.file_name(f"curve_{axis}_datasets"),
        caption,
        partial(curve_panels, points, ROW_AXES[axis].label, main.plain_title),
    )


def _times(axis: str, main: View, levels: dict[float, Evidence], names: list[str]) -> Iterator[Block]:
    def seconds(evidence: Evidence) -> pd.DataFrame:
        assert evidence.fit_times is not None
        return evidence.labelled(evidence.fit_times).pivot_table(
            index="dataset", columns="pipeline", values="fit_time"
        )

    logs = np.log(_side_by_side({x: seconds(evidence) for x, evidence in levels.items()}, names))
    points, how = intervals.overall(main.evidence, logs)
    each = pd.concat(
        intervals.overall(main.evidence, logs.loc[[name]])[0].assign(panel=main.evidence.shown(name))
        for name in logs.index[:MOST_PANELS]
    )
    points, each = (
        table.assign(**{key: np.exp(table[key]) for key in ("value", "low", "high")})
        for table in (points, each)
    )
    if len(points):
        caption = f"Fit time against {axis}. {how.replace('Means', 'Geometric means')}"
        yield Figure(
            f"curve_{axis}_time",
            caption,
            partial(curve_panels, points, ROW_AXES[axis].label, "fit time (s)", True),
            for_paper=True,
        )
    if len(logs) > 1 and len(each):
        draw = partial(curve_panels, each, ROW_AXES[axis].label, "fit time (s)", True)
        yield Section(
            "Fit time per dataset",
            [Figure(f"curve_{axis}_time_datasets", f"Mean fit time against {axis} on each dataset.", draw)],
            folded=True,
        )


def _axis(
    results: Results, axis: str, mains: list[View]
) -> tuple[list[str], list[Block], list[pd.DataFrame]]:
    levels = _along(results, axis)
    findings: list[str] = []
    blocks: list[Block] = []
    data = []
    for main in mains if len(levels) > 1 else ():
        # One yardstick for every level, or the curve would move with it.
        views = {
            x: replace(view_of(evidence, main.metric), scale=main.scale) for x, evidence in levels.items()
        }
        means = _side_by_side({x: view.means for x, view in views.items()}, main.order)
        points, how = intervals.overall(
            main.evidence, means, _side_by_side({x: view.folds for x, view in views.items()}, main.order)
        )
        data += [
            view.evidence.pipelines.join(view.measured.stack().rename("mean").reset_index(0)).assign(
                metric=main.metric, axis=axis, level=x
            )
            for x, view in views.items()
        ]
        if points.empty:
            blocks.append(Text(f"No dataset has {main.title} at every level."))
            continue
        table = points.pivot(index="series", columns="x", values="value").reindex(points["series"].unique())
        findings += [_lead_changes(axis, main, views, table)] * (len(table) > 1)
        # In one order for every metric, so that a pipeline keeps its colour.
        names = [name for name in mains[0].order if name in table.index[:MOST_SERIES]]
        caption = (
            f"{capitalised(main.title)} against {axis}. {how}"
            + f" These are the best {MOST_SERIES}." * (len(table) > MOST_SERIES)
        )
        draw = partial(
            curve_panels,
            points.set_index("series").loc[names].reset_index(),
            ROW_AXES[axis].label,
            main.title,
        )
        rows = [[name, *map(number, values)] for name, values in table.iterrows()]
        name = main.file_name(f"curve_{axis}")
        blocks += [
            Figure(name, caption, draw, for_paper=True),
            Table(name, f"Mean {main.title} at each {axis}.", ["pipeline", *(f"{x:g}" for x in table)], rows),
        ]
        if not main.single_dataset:
            blocks.append(
                Section(
                    f"{capitalised(main.plain_title)} per dataset",
                    [_per_dataset(axis, main, views, names)],
                    folded=True,
                )
            )
    if blocks:
        blocks += _times(axis, mains[0], levels, mains[0].order[:MOST_SERIES])
    return findings, blocks, data


def spread_shares(values: pd.Series) -> list[float]:
    """Of the sum of squares: between datasets, between folds of a dataset, and between seeds of a fold."""
    by_dataset = values.groupby(level="dataset").transform("mean")
    by_fold = values.groupby(level=["dataset", "repeat", "fold"]).transform("mean")
    parts = np.array(
        [(gaps**2).sum() for gaps in (by_dataset - values.mean(), by_fold - by_dataset, values - by_fold)]
    )
    return list(parts / parts.sum()) if parts.sum() > 1e-20 else [np.nan] * 3


def _seeds(results: Results, main: View) -> tuple[str, Table]:
    levels = results.about.plan.study.main_levels
    views = {
        level.model_seed: replace(view_of(evidence_of(results, [level]), main.metric), scale=main.scale)
        for level in levels
    }
    folds = pd.concat(
        {seed: view.folds.div(main.scale, axis=0, level="dataset") for seed, view in views.items()},
        names=["seed"],
    )
    folds = folds[folds.index.get_level_values("dataset").isin(main.block.index)]
    rows = []
    for name in main.ranks.index:
        means = [view.means.loc[main.block.index, name].mean() for view in views.values()]
        shares = [
            ABSENT if np.isnan(share) else f"{share:.1%}" for share in spread_shares(folds[name].dropna())
        ]
        rows.append(
            [
                name,
                *shares,
                number(min(means)),
                number(max(means)),
                str(sum(name in view.best for view in views.values())),
            ]
        )
    others = [
        f"{joined(view.best, 3)} under seed {seed}"
        for seed, view in views.items()
        if not set(main.best) & set(view.best)
    ]
    outcome = (
        f"does not hold under every seed: first is {joined(others)}"
        if others
        else f"holds under each of the {len(views)} seeds"
    )
    caption = (
        f"{capitalised(main.title)}: the share of each pipeline's spread (its sum of squares) that is "
        "between datasets, between folds and between seeds; its lowest and highest mean under one seed; and "
        "under how many seeds it ranks first."
    )
    header = ["pipeline", "datasets", "folds", "seeds", "lowest mean", "highest mean", "seeds won"]
    return f"On {main.title}, the first place of {joined(main.best, 3)} {outcome}.", Table(
        main.file_name("seeds"), caption, header, rows, for_paper=True
    )


def axis_content(
    results: Results, mains: list[View]
) -> tuple[list[Block], list[Block], dict[str, pd.DataFrame]]:
    """Findings, the blocks of their own section, and data files. `mains` are the views of each metric."""
    study, ranked = results.about.plan.study, [view for view in mains if len(view.ranks)]
    findings: list[str] = []
    blocks: list[Block] = []
    data = []
    for axis in (axis for axis in study.axes if axis in ROW_AXES):
        own_findings, own_blocks, own_data = _axis(results, axis, ranked)
        findings += own_findings
        blocks += [Section(capitalised(ROW_AXES[axis].label), own_blocks)] * bool(own_blocks)
        data += own_data
    if len(study.main_levels) > 1 and ranked:
        sentences, tables = zip(*(_seeds(results, view) for view in ranked), strict=True)
        findings += sentences
        blocks.append(Section("Seeds", list(tables)))
    at = [
        f"{axis} {value:g}"
        for axis, value in study.main_levels[0].on(study.axes).items()
        if axis in ROW_AXES and value is not None
    ]
    at += ["the mean over seeds"] * (len(study.main_levels) > 1)
    lead = (
        f"Along the axes. The other findings are at {joined(at)}."
        if at
        else "Along the axes. The other findings are on the training rows as read."
    )
    columns = ["dataset", "preprocessing", "method", "metric", "axis", "level", "mean"]
    return (
        [Text(lead, findings, lead=True)] * bool(study.axes),
        blocks,
        {"curves.csv": pd.concat(data)[columns]} if data else {},
    )
