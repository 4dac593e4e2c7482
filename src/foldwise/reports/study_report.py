"""The report of a study."""

from typing import Any

from foldwise.errors import FoldwiseError
from foldwise.files import write_json
from foldwise.reports import sections, study_sections
from foldwise.reports.analysis import Evidence, analyse
from foldwise.reports.blocks import Block, Section, Text
from foldwise.reports.findings import changed_conclusions, conclusions, findings, headline
from foldwise.reports.paper import design_paragraph, tests_paragraph
from foldwise.reports.published import beside_published
from foldwise.reports.text import counted
from foldwise.reports.write import write_index, write_report
from foldwise.results.collect import CELL, collect
from foldwise.results.survey import last_report, survey
from foldwise.study.model import Study, record_path

MOST_CHANGES = 40


def _changes(earlier: dict[str, Any] | None, state: str, now: dict[str, str]) -> list[str] | None:
    if earlier is None:
        return None
    # A report rebuilt from the same cells still tells what the last real change did.
    return (
        earlier["changes"] if earlier["state"] == state else changed_conclusions(earlier["conclusions"], now)
    )


def _change_blocks(changes: list[str] | None) -> list[Block]:
    if not changes:
        return [] if changes is None else [Text("No conclusion changed since the previous report.")]
    told = Text(
        f"{counted(len(changes), 'conclusion')} changed since the previous report.", changes, lead=True
    )
    return [told] if len(changes) <= MOST_CHANGES else [Section(told.text, [Text("", changes)], folded=True)]


def build_report(study: Study) -> None:
    found = survey([study])
    if (state := found.state(study)) is None:
        raise FoldwiseError(f"{next(iter(found.pending))} is missing or damaged. Run again to refit it.")
    collected = collect(study)
    ratios = collected.times.groupby("dataset")["test_train_ratio"].mean().to_dict()
    evidence = Evidence(study.name, collected.scores, study.metrics, study.compare, ratios, collected.pooled)
    analyses = analyse(evidence)
    first = next(iter(analyses.values())).pipelines
    answers = conclusions(analyses)
    changes = _changes(last_report(study.name), state, answers)
    n_failed = len(found.failed) + len(
        collected.failures[collected.failures["kind"] == "metric"].drop_duplicates(CELL)
    )
    failed = f"{counted(n_failed, 'cell')} failed, so some comparisons leave datasets out. See below."
    warning = [Text(failed, lead=True)] if n_failed else []
    verdicts, published = (
        beside_published(study.published, analyses, collected.fitted) if study.published else ([], None)
    )
    protocol = f"{design_paragraph(study)} {tests_paragraph(analyses)}"
    caveats = [
        *study_sections.failure_blocks(collected),
        *sections.omissions(analyses),
        *study_sections.method_caveats(study),
        *study_sections.data_blocks(study, collected),
    ]
    parts = [
        Section("Findings", [*warning, *findings(analyses), *verdicts, *_change_blocks(changes)]),
        Section("Failures and caveats", caveats),
        *filter(None, [published]),
        *sections.metric_sections(analyses),
        Section(
            "Overview", [*sections.radar(analyses), *study_sections.behaviour_blocks(study, first, collected)]
        ),
        Section("Protocol", [Text(protocol), study_sections.pipelines_table(study)]),
    ]
    data = {
        "scores.csv": collected.scores,
        "scores_pooled.csv": collected.pooled,
        "fitted.csv": collected.fitted,
        "failures.csv": collected.failures,
        "confusions.csv": study_sections.confusion_counts(collected),
    }
    sizes = (
        (len(evidence.families), "dataset"),
        (len(evidence.pipelines), "pipeline"),
        (len(found.stored), "cell"),
    )
    subtitle = ", ".join(counted(*size) for size in sizes)
    files = write_report(study.report_folder, subtitle, parts, analyses, protocol, data)
    write_index()
    record = {
        "state": state,
        "files": files,
        "cells": len(found.stored),
        "failed_cells": n_failed,
        "failures": study_sections.failure_lines(collected.failures),
        "headline": headline(first),
        "conclusions": answers,
        "changes": changes,
        "study": study.model_dump(mode="json"),
    }
    write_json(record_path(study.name, "report"), record)
