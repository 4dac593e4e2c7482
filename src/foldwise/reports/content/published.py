"""Our results beside published ones, and whether the published conclusions hold."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.config.published import Published, PublishedRank, PublishedRanks, PublishedRow, PublishedTable
from foldwise.config.schema import Selector
from foldwise.reports.content.analysis import Evidence, MetricAnalysis, View
from foldwise.reports.content.findings import contrast_sentences, test_in_words
from foldwise.reports.content.tables import beaten_by
from foldwise.reports.formats.blocks import Block, Section, Table, Text
from foldwise.reports.formats.text import ABSENT, joined, number
from foldwise.stages.means import FITTED_PREFIX
from foldwise.words import counted


def _label(evidence: Evidence, entry: PublishedRank | PublishedRow) -> str | None:
    """The one pipeline that a published entry stands beside."""
    found = evidence.matching(
        Selector(method=[entry.method], preprocessing=list(filter(None, [entry.preprocessing])))
    )
    return found[0] if len(found) == 1 else None


def _rank_rows(
    view: View, entries: list[PublishedRank], published: PublishedRanks
) -> tuple[list[list[str]], list[str], int]:
    """Table rows, the published wins that we do not find or that are new, and how many we do find."""
    labels = {entry.method: str(_label(view.evidence, entry)) for entry in entries}
    beaten = beaten_by(view)
    name_of = {label: name for name, label in labels.items()}
    rows, differences, confirmed = [], [], 0
    for entry in entries:
        ours = [name_of[label] for label in beaten[labels[entry.method]]]
        rows.append(
            [
                view.title,
                entry.method,
                number(len(entries) + 1 - entry.rank if published.best == "highest" else entry.rank),
                number(view.ranks.get(labels[entry.method], np.nan)),
                ", ".join(entry.beats),
                ", ".join(ours),
                number(entry.rank),
            ]
        )
        confirmed += len(set(entry.beats) & set(ours))
        if lost := [name for name in entry.beats if name not in ours]:
            differences.append(f"Does not hold here: {entry.method} beats {joined(lost)} on {view.title}.")
        if gained := [name for name in ours if name not in entry.beats]:
            differences.append(
                f"Found here but not published: {entry.method} beats {joined(gained)} on {view.title}."
            )
    return rows, differences, confirmed


def _ranks(published: PublishedRanks, analyses: dict[str, MetricAnalysis]) -> tuple[list[Text], list[Block]]:
    rows, differences, confirmed, claimed = [], [], 0, 0
    for metric, entries in published.metrics.items():
        if metric not in analyses:
            continue
        view = analyses[metric].pipelines
        labels = [_label(view.evidence, entry) for entry in entries]
        if None in labels:
            return [], [
                Text(
                    f"{published.title} is not shown: this study does not have each of its "
                    "methods exactly once."
                )
            ]
        design = replace(
            view.design, test=published.test, correction=published.correction, alpha=published.alpha
        )
        view = replace(view, measured=view.measured[labels], design=design, declared=None)
        own_rows, own_differences, own_confirmed = _rank_rows(view, entries, published)
        rows += own_rows
        differences += own_differences
        confirmed += own_confirmed
        claimed += sum(len(entry.beats) for entry in entries)
    if not rows:
        return [], []
    caption = (
        f"{published.title}: mean ranks (1 is best; the last column is as printed, where the "
        f"{published.best} is best), and who beats whom by the publication's test: {test_in_words(view)}, at "
        f"{published.alpha:g}."
    )
    header = [
        "metric",
        "method",
        "published rank",
        "our rank",
        "published: beats",
        "ours: beats",
        "as printed",
    ]
    verdict = Text(
        f"By the publication's own test, {confirmed} of the {counted(claimed, 'win')} in its "
        f"{published.title} hold here.",
        sorted(differences),
        lead=True,
    )
    # The CSV file has both ranks on the publication's own scale.
    data = (
        pd.DataFrame(rows, columns=header)
        .drop(columns="published rank")
        .rename(columns={"as printed": "published rank"})[header[:-1]]
    )
    if published.best == "highest":
        ours = (
            data.groupby("metric")["method"].transform("size")
            + 1
            - pd.to_numeric(data["our rank"], errors="coerce")
        )
        data["our rank"] = ours.map(number)
    return [verdict], [Table("published_ranks", caption, header, rows, data=data)]


def _ours(
    row: PublishedRow,
    name: str,
    evidence: Evidence,
    analyses: dict[str, MetricAnalysis],
    fitted: pd.DataFrame,
) -> tuple[float, float]:
    """Our mean and standard deviation of a metric or a fitted value."""
    label = _label(evidence, row)
    if label is None or (row.dataset and row.dataset not in evidence.families):
        return np.nan, np.nan
    if name not in analyses:
        values = fitted[(fitted["pipeline"] == label) & (fitted["name"] == name)]
        means = evidence.means_of(FITTED_PREFIX + name)[label]
        if not row.dataset:
            return means.mean(), pd.to_numeric(values["value"]).std()
        on_dataset = values.loc[values["dataset"] == row.dataset, "value"]
        return means[row.dataset], pd.to_numeric(on_dataset).std()
    view = analyses[name].pipelines
    if row.dataset:
        return view.measured.at[row.dataset, label], view.folds[label].groupby(level="dataset").std().get(
            row.dataset, np.nan
        )
    return view.measured[label].mean(skipna=False), np.nan


def _with_spread(value: float, spread: float | None, whole: bool) -> str:
    shown = ABSENT if np.isnan(value) else f"{round(value, 1):g}" if whole else number(value)
    return shown if spread is None or np.isnan(spread) else f"{shown} ± {number(spread)}"


def _table(
    position: int,
    table: PublishedTable,
    evidence: Evidence,
    analyses: dict[str, MetricAnalysis],
    fitted: pd.DataFrame,
) -> Iterator[Block]:
    keys = [
        key for key in ("dataset", "preprocessing", "method") if any(getattr(row, key) for row in table.rows)
    ]
    names = list(dict.fromkeys(name for row in table.rows for name in row.values))
    rows, gaps = [], []
    for row in table.rows:
        cells = [getattr(row, key) or "" for key in keys]
        for name in names:
            theirs = row.values.get(name, np.nan)
            ours, spread = _ours(row, name, evidence, analyses, fitted)
            whole = isinstance(theirs, int)
            cells += [
                _with_spread(theirs, row.sd.get(name), whole),
                _with_spread(ours, spread if name in row.sd else None, whole),
            ]
            if name in analyses and not np.isnan(ours - theirs):
                gaps.append((name, abs(ours - theirs), " / ".join(filter(None, cells[: len(keys)]))))
        rows.append(cells)
    titles = [evidence.title_of(name) if name in analyses else name for name in names]
    header = [*keys, *(f"{who} {title}" for title in titles for who in ("published", "our"))]
    yield Table(f"published_{position}", f"{table.title}. {table.note}".strip(), header, rows)
    for name, found in pd.DataFrame(gaps, columns=["name", "gap", "where"]).groupby("name", sort=False):
        worst = found.loc[found["gap"].idxmax()]
        yield Text(
            f"Over {counted(len(found), 'row')}, our {evidence.title_of(name)} differs from the published "
            f"one by {found['gap'].mean():.4f} on average, and at most by {worst['gap']:.4f} "
            f"({worst['where']})."
        )


def beside_published(
    published: Published, analyses: dict[str, MetricAnalysis], fitted: pd.DataFrame
) -> tuple[list[Text], Section]:
    """Verdicts for the findings, and the section with the tables."""
    evidence = next(iter(analyses.values())).pipelines.evidence
    verdicts, blocks = _ranks(published.ranks, analyses) if published.ranks else ([], [])
    for claim in published.claims:
        contrasts = analyses[claim.metric].contrasts if claim.metric in analyses else None
        verdict, *_ = (contrast_sentences(contrasts) if contrasts else {}).get(claim.contrast, (None,))
        outcome = {
            1: "holds here",
            0: "is not confirmed here: the difference is not significant",
            -1: "is reversed here",
            None: "is not tested here",
        }[verdict]
        verdicts.append(
            Text(
                f"A published claim {outcome}.",
                [f'"{claim.text}" See the contrast "{claim.contrast}".'],
                lead=True,
            )
        )
    labelled = evidence.labelled(fitted)
    for position, table in enumerate(published.tables, start=1):
        blocks += _table(position, table, evidence, analyses, labelled)
    source = Text(
        f"Published figures are from: {published.source}. They are shown as published; "
        "ours are computed from this study's cells."
    )
    return verdicts, Section("Beside the published results", [source, *blocks])
