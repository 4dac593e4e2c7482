"""The report of any score table, with no workflow."""

import re
from pathlib import Path
from typing import Any

from foldwise import catalogue
from foldwise.datasets.names import find
from foldwise.datasets.read import naming
from foldwise.datasets.spec import ReadOptions
from foldwise.errors import FoldwiseError, raise_all
from foldwise.reports import sections
from foldwise.reports.analysis import Evidence, analyse
from foldwise.reports.blocks import Block, Section, Text
from foldwise.reports.findings import findings
from foldwise.reports.paper import tests_paragraph
from foldwise.reports.score_table import read_scores
from foldwise.reports.text import counted
from foldwise.reports.write import write_report
from foldwise.settings import parse
from foldwise.study.schema import Compare, Metric

_LOWER_IS_BETTER = re.compile(r"err(or)?|(log)?loss|brier|(run)?time|seconds|r?mse|map?e|rank|cost|ce")


def _metric(name: str, directions: dict[str, Any], notes: list[str]) -> Metric:
    words = re.findall(r"[a-z0-9]+", name.casefold())
    built_in = catalogue.load("metrics").get("_".join(words))
    if name in directions or built_in:
        known = {
            key: value for key, value in (built_in or {}).items() if key != "title" or name == "_".join(words)
        }
        return Metric(**known | ({"direction": directions[name]} if name in directions else {}))
    lower = any(map(_LOWER_IS_BETTER.fullmatch, words)) and "neg" not in words
    direction, other = ("lower", "higher") if lower else ("higher", "lower")
    notes.append(f"{name!r} is taken to be better when {direction}. If that is wrong, pass --{other} {name}.")
    return Metric(direction="lower" if lower else "higher")


def compare_table(
    path: Path,
    out: Path,
    settings: dict[str, Any],
    directions: dict[str, str],
    test_share: float | None,
    options: ReadOptions,
) -> list[Text]:
    """Write the report, and return its findings after the notes on what was assumed."""
    if path.resolve() in {(out / name).resolve() for name in ("scores.csv", "ranks.csv", "pairwise.csv")}:
        raise FoldwiseError(f"The report would overwrite {path}. Choose another --out.")
    with naming(path):
        scores, notes = read_scores(path, options)
    names = list(scores["metric"].unique())
    directions = {find("metric", name, names): direction for name, direction in directions.items()}
    rope = {find("metric", name, names): width for name, width in settings.get("rope", {}).items() if name}
    rope = dict.fromkeys(names, settings["rope"][""]) | rope if "" in settings.get("rope", {}) else rope
    if "control" in settings:
        settings = {
            **settings,
            "control": find("method", settings["control"], list(scores["method"].unique())),
        }
    problems = [] if test_share is None or 0 < test_share < 1 else ["--test-share must be between 0 and 1."]
    compare = parse(Compare, {**settings, "rope": rope}, "options", problems)
    raise_all(problems)
    assert compare is not None
    n_folds = scores.groupby(["dataset", "repeat"])["fold"].nunique().groupby(level="dataset").max()
    ratios = {
        name: test_share / (1 - test_share) if test_share else 1 / (k - 1)
        for name, k in n_folds.items()
        if test_share or k > 1
    }
    if ratios and not test_share:
        notes.append(
            "Tests within a dataset take its folds to be k-fold cross-validation. If they are not, "
            "pass --test-share."
        )
    evidence = Evidence(
        path.stem, scores, {name: _metric(name, directions, notes) for name in names}, compare, ratios
    )
    analyses = analyse(evidence)
    found, protocol = findings(analyses), tests_paragraph(analyses)
    assumed = [Text("Assumed about the table:", notes)] if notes else []
    caveats: list[Block] = [*assumed, *sections.omissions(analyses)]
    overview: list[Block] = list(sections.radar(analyses))
    parts = [
        Section("Findings", list(found)),
        Section("Failures and caveats", caveats or [Text("Every pipeline has every score.")]),
        *sections.metric_sections(analyses),
        *([Section("Overview", overview)] if overview else []),
        Section("Protocol", [Text(protocol)]),
    ]
    subtitle = (
        f"{counted(len(evidence.families), 'dataset')}, {counted(len(evidence.pipelines), 'pipeline')}, "
        f"from {path.name}"
    )
    write_report(out, subtitle, parts, analyses, protocol, {"scores.csv": scores})
    return [*assumed, *found]
