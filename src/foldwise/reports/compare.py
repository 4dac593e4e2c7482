"""The report of any score table, with no workflow."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.checked import parsed
from foldwise.config.schema import Compare, Metric
from foldwise.data.names import find
from foldwise.data.read import naming
from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError
from foldwise.problems.declarations import built_in_metrics
from foldwise.reports.content import sections
from foldwise.reports.content.analysis import Evidence, MetricAnalysis, analyse
from foldwise.reports.content.findings import findings, verdict
from foldwise.reports.content.leaderboard import first_screen, leaderboard_table, time_blocks
from foldwise.reports.content.macros import macros
from foldwise.reports.content.protocol import tests_paragraph
from foldwise.reports.content.subsets import where_it_wins
from foldwise.reports.content.tables import data_files
from foldwise.reports.formats.blocks import Block, Report, Section, Text
from foldwise.reports.formats.write import write_report
from foldwise.reports.scores.printed import read_score_file
from foldwise.reports.scores.roles import UNSAID, Roles
from foldwise.reports.scores.table import ScoreTable, read_scores
from foldwise.stats.means import mean_table
from foldwise.words import counted

_LOWER_IS_BETTER = re.compile(
    r"err(or)?|(log)?loss|b?brier|(run)?time|seconds|sec|duration|r?mse|rmsle|s?map?e|rank|cost|ce"
)
_WITH_UNITS = re.compile(r"r?mse|mae|medae")


@dataclass(frozen=True)
class Asked:
    """`settings` are keys of a study's `compare`. A rope under the empty name is for every metric."""

    settings: dict[str, Any] = field(default_factory=dict)
    directions: dict[str, str] = field(default_factory=dict)
    test_share: float | None = None


def _metric(name: str, directions: dict[str, Any], notes: list[str]) -> Metric:
    words = re.findall(r"[a-z0-9]+", name.casefold())
    built_in = built_in_metrics().get("_".join(words))
    known = {
        key: value for key, value in (built_in or {}).items() if key != "title" or name == "_".join(words)
    }
    if not built_in:
        lower = any(map(_LOWER_IS_BETTER.fullmatch, words)) and "neg" not in words
        direction, other = ("lower", "higher") if lower else ("higher", "lower")
        known = {"direction": direction, "units": any(map(_WITH_UNITS.fullmatch, words))}
        if name not in directions:
            notes.append(
                f"{name!r} is taken to be better when {direction}. If that is wrong, pass --{other} "
                f"{shlex.quote(name)}."
            )
    turned = directions.get(name, known["direction"]) != known["direction"]
    return Metric(**known | ({"direction": directions[name], "best": None} if turned else {}))


def _settings(scores: pd.DataFrame, given: dict[str, Any]) -> Compare:
    names, ropes = list(scores["metric"].unique()), given.get("rope", {})
    rope = dict.fromkeys(names, ropes[""]) if "" in ropes else {}
    rope |= {find("metric", name, names): width for name, width in ropes.items() if name}
    control = (
        {"control": find("method", given["control"], list(scores["method"].unique()))}
        if "control" in given
        else {}
    )
    return parsed(Compare, given | control | {"rope": rope}, "options")


def analysed(title: str, table: ScoreTable, asked: Asked) -> dict[str, MetricAnalysis]:
    """What it assumes is added to the table's notes."""
    scores, share = table.scores, asked.test_share
    if share is not None and not 0 < share < 1:
        raise FoldwiseError("--test-share must be between 0 and 1.")
    names = list(scores["metric"].unique())
    directions = {find("metric", name, names): direction for name, direction in asked.directions.items()}
    n_folds = scores.groupby(["dataset", "repeat"])["fold"].nunique().groupby(level="dataset").max()
    ratios = {
        name: share / (1 - share) if share else 1 / (k - 1) for name, k in n_folds.items() if share or k > 1
    }
    if ratios and not share:
        table.notes.append(
            "Tests within a dataset take its folds to be k-fold cross-validation. If they are not, pass "
            "--test-share."
        )
    metrics = {name: _metric(name, directions, table.notes) for name in names}
    times = scores[scores["metric"] == "fit_time"].rename(columns={"value": "fit_time"})
    analyses = analyse(
        Evidence(
            title,
            scores,
            mean_table(scores),
            metrics,
            _settings(scores, asked.settings),
            ratios,
            fit_times=times,
        )
    )
    if all(len(analysis.pipelines.ranks) < 2 for analysis in analyses.values()):
        gaps = [
            item for block in sections.omissions(analyses) if isinstance(block, Text) for item in block.items
        ]
        raise FoldwiseError(
            "\n  ".join(
                [
                    "There is nothing to compare: no two methods have whole results on the same dataset.",
                    *table.reading,
                    *gaps[:5],
                ]
            )
        )
    return analyses


def table_report(table: ScoreTable, analyses: dict[str, MetricAnalysis], origin: str) -> Report:
    views = [analysis.pipelines for analysis in analyses.values()]
    first, evidence, protocol = views[0], views[0].evidence, tests_paragraph(analyses)
    caveats: list[Block] = [
        Text("How the table was read:", [*table.reading, *table.notes]),
        *sections.omissions(analyses),
    ]
    parts = [
        Section("Summary", list(first_screen(first, views, []))),
        Section("Findings", [*([leaderboard_table(first)] if len(first.ranks) else []), *findings(analyses)]),
        Section("Failures and caveats", caveats),
        Section("Where it wins", list(where_it_wins(views, {}))),
        *sections.metric_sections(analyses),
        Section("Overview", [*time_blocks(first), *sections.radar(analyses)]),
        Section("Protocol", [Text(protocol)]),
    ]
    subtitle = (
        f"{counted(len(evidence.families), 'dataset')}, {counted(len(evidence.pipelines), 'pipeline')}, from "
        f"{origin}"
    )
    data = {"scores.csv": table.scores} | data_files(analyses)
    return Report(
        evidence.title,
        subtitle,
        verdict(first),
        [part for part in parts if part.blocks],
        protocol,
        macros(analyses, evidence.title),
        data,
    )


def compare_table(
    path: Path, out: Path, asked: Asked, options: ReadOptions, roles: Roles = UNSAID
) -> list[Text]:
    """Write the report. Returns how the table was read, and then the findings."""
    if path.resolve() in {
        (out / name).resolve() for name in ("scores.csv", "ranks.csv", "pairwise.csv", "leaderboard.csv")
    }:
        raise FoldwiseError(f"The report would overwrite {path}. Choose another --out.")
    with naming(path):
        table = read_scores(read_score_file(path, options), options, roles)
    analyses = analysed(path.stem, table, asked)
    report = table_report(table, analyses, path.name)
    write_report(out, report)
    return [
        Text("How the table was read:", [*table.reading, *table.notes]),
        Text(report.verdict),
        *findings(analyses),
    ]
