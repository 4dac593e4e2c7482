"""The table of datasets by pipelines, in the form that the study's `report` asks for."""

import numpy as np
import pandas as pd

from foldwise.reports.content.analysis import View, from_side_of
from foldwise.reports.formats.blocks import Table
from foldwise.reports.formats.text import ABSENT, capitalised, joined, number

BETTER, WORSE, QUOTED = "*", "†", "‡"


def _columns(view: View) -> list[str]:
    """By rank, unless `order` or `columns` lists names: of methods, preprocessings or quoted results."""
    evidence, style = view.evidence, view.evidence.style
    parts = {label: set(evidence.pipelines.loc[label]) for label in view.order}
    parts |= {
        evidence.shown(name) + QUOTED: {name}
        for name, quoted in style.quoted.items()
        if view.metric in quoted.scores
    }
    wanted = [set(style.columns) & set(evidence.pipelines[kind]) for kind in ("preprocessing", "method")]
    chosen = [
        label
        for label, names in parts.items()
        if not style.columns
        or (
            names <= set(style.columns)
            if label not in view.order
            else any(wanted) and all(names & of_kind for of_kind in wanted if of_kind)
        )
    ]
    listed = style.order or style.columns
    return sorted(
        chosen,
        key=lambda label: sorted([*(listed.index(n) for n in parts[label] if n in listed), len(listed)]),
    )


def _marks(view: View, tested: pd.DataFrame, key: str) -> dict[tuple[str, str], str]:
    """By the value of `key` and the pipeline: how it stands against its control."""
    controls = (
        dict.fromkeys(control for control, _ in view.declared or []) if view.evidence.style.marks else {}
    )
    found: dict[tuple[str, str], str] = {}
    for control in controls:
        for place, other, verdict in from_side_of(tested, control)[[key, "b", "verdict"]].to_numpy().tolist():
            found[place, other] = found.get((place, other), "") + {1: WORSE, 0: "", -1: BETTER}[verdict]
    return found


def _summary_rows(view: View, means: pd.DataFrame) -> list[list[str]]:
    style = view.evidence.style
    marks = {label: mark for (_, label), mark in _marks(view, view.pairs, "test").items()}
    overall = means.div(view.scale, axis=0).loc[view.block.index].mean(skipna=False)
    rows = {
        "mean": [
            "mean" + ", relative" * bool(view.yardstick),
            *(number(overall[c], digits=style.digits) + marks.get(c, "") for c in means),
        ],
        "rank": ["mean rank", *(f"{view.ranks[c]:.2f}" if c in view.ranks else ABSENT for c in means)],
    }
    return [] if view.single_dataset else [rows[name] for name in style.summary]


def _caption(view: View, columns: list[str], with_spread: bool, has_summary: bool) -> str:
    style = view.evidence.style
    how = (
        "pooled over the folds"
        if view.evidence.compare.pooled
        else "mean ± standard deviation over folds"
        if with_spread
        else "mean"
    )
    told = (
        f"{capitalised(view.plain_title)} per dataset: {how}. Bold is the best of our results in the table."
    )
    if has_summary and "rank" in style.summary:
        told += f" Ranks are among all {len(view.ranks)} pipelines; 1 is best."
    if has_summary and len(view.block) < len(view.means):
        told += f" The summary is over the {len(view.block)} datasets that all have."
    if view.declared and style.marks:
        controls = joined(dict.fromkeys(control for control, _ in view.declared))
        told += (
            f" {BETTER} is significantly better and {WORSE} worse than the control ({controls}): within a "
            "dataset by the corrected resampled t-test"
        )
        told += (
            ", and in the mean by the test across datasets."
            if has_summary and "mean" in style.summary
            else "."
        )
    for name, quoted in style.quoted.items():
        if (label := view.evidence.shown(name) + QUOTED) in columns:
            told += (
                f" {label} is quoted from {quoted.source.rstrip('.')}: it was not run here, and is in no "
                "rank or test."
            )
    return told


def datasets_table(view: View) -> Table:
    evidence, style, columns = view.evidence, view.evidence.style, _columns(view)
    quoted = {
        evidence.shown(name) + QUOTED: pd.Series(q.scores[view.metric], dtype=float)
        for name, q in style.quoted.items()
        if view.metric in q.scores
    }
    everything = view.measured[view.order].join(pd.DataFrame(quoted)) if quoted else view.measured[view.order]
    deviations = view.folds.groupby(level="dataset").std().reindex(view.measured.index)[view.order]
    deviations = deviations * np.nan if evidence.compare.pooled else deviations
    means, spread = everything[columns], deviations.reindex(columns=columns) * (1 if style.sd else np.nan)
    marks = _marks(view, view.within, "dataset") if view.declared else {}

    def cell(dataset: str, label: str, mean: float, sd: float) -> str:
        told = number(mean, digits=style.digits) + ("" if np.isnan(sd) else f" ± {sd:.{style.digits}f}")
        return told + marks.get((dataset, label), "")

    rows = [
        [evidence.shown(dataset), *(cell(dataset, *entry) for entry in zip(columns, own, sds, strict=True))]
        for dataset, own, sds in zip(means.index, means.to_numpy(), spread.to_numpy(), strict=True)
    ]
    signed = (view.design.sign * view.means.reindex(columns=columns)).round(10).to_numpy()
    best = np.argwhere(signed == np.fmax.reduce(signed, axis=1, keepdims=True, initial=-np.inf))
    summary = _summary_rows(view, means)
    data = (
        everything.join(deviations.add_suffix(" sd"))
        .rename_axis(index="dataset")
        .reset_index(allow_duplicates=True)
    )
    caption = _caption(view, columns, bool(spread.notna().any().any()), bool(summary))
    bold = {(i, j + 1) for i, j in best.tolist()}
    table = Table(
        view.file_name("datasets"),
        caption,
        ["dataset", *columns],
        rows + summary,
        bold,
        data,
        footer=len(summary),
        for_paper=True,
    )
    return table.transposed("pipeline") if style.transpose else table
