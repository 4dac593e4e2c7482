"""The sections of a study's report, in order."""

from foldwise.problems import problem_named
from foldwise.reports.content import caveats, sections
from foldwise.reports.content.analysis import MetricAnalysis
from foldwise.reports.content.axes import axis_content
from foldwise.reports.content.behaviour import behaviour_blocks, diagnostic_files
from foldwise.reports.content.findings import findings, verdict
from foldwise.reports.content.grids import grid_blocks, grid_files
from foldwise.reports.content.leaderboard import first_screen, leaderboard_table, time_blocks
from foldwise.reports.content.macros import macros
from foldwise.reports.content.protocol import design_paragraph, pipelines_table, tests_paragraph
from foldwise.reports.content.published import beside_published
from foldwise.reports.content.subsets import where_it_wins
from foldwise.reports.content.tables import data_files
from foldwise.reports.content.tuning import tuning_content
from foldwise.reports.formats.blocks import Block, Report, Section, Text
from foldwise.stages.exports import CSV_FILES
from foldwise.stages.results import Results
from foldwise.words import counted


def study_report(results: Results, analyses: dict[str, MetricAnalysis], changes: list[Block]) -> Report:
    about, study = results.about, results.about.plan.study
    views = {name: analysis.pipelines for name, analysis in analyses.items()}
    mains = list(views.values())
    first = mains[0]
    verdicts, published = (
        beside_published(study.published, analyses, results.main("fitted")) if study.published else ([], None)
    )
    axis_findings, curves, curve_files = axis_content(results, mains)
    tuning, edges = tuning_content(results, views)
    serious = caveats.serious_caveats(results) + [
        "Some tuned values pile up at the edge of their range: see Tuning."
    ] * bool(edges)
    protocol = f"{design_paragraph(about)} {tests_paragraph(analyses)}"
    board = [leaderboard_table(first)] if len(first.ranks) else []
    warnings = [
        *caveats.failure_blocks(results),
        *sections.omissions(analyses),
        *caveats.method_caveats(about),
        *caveats.data_blocks(about),
    ]
    parts = [
        Section("Summary", list(first_screen(first, mains, serious))),
        Section("Findings", [*board, *findings(analyses), *axis_findings, *verdicts, *changes]),
        Section("Failures and caveats", warnings),
        *filter(None, [published]),
        Section(
            "Where it wins",
            list(where_it_wins(mains, study.subsets, problem_named(study.problem).difficulties)),
        ),
        Section("Tuning", tuning),
        Section("Curves", curves),
        Section("Grids", list(grid_blocks(study, mains))),
        *sections.metric_sections(analyses),
        Section(
            "Overview", [*time_blocks(first), *sections.radar(analyses), *behaviour_blocks(first, results)]
        ),
        Section("Protocol", [Text(protocol), pipelines_table(study)]),
    ]
    data = data_files(analyses) | diagnostic_files(results) | grid_files(study) | curve_files
    data |= {"trials.csv": results.shown("trials")} if len(results.tables["trials"]) else {}
    sizes = (
        (len(study.datasets), "dataset"),
        (len(first.evidence.pipelines), "pipeline"),
        (about.cells, "cell"),
    )
    subtitle = ", ".join(counted(*size) for size in sizes)
    shown = [part for part in parts if part.blocks]
    return Report(
        study.name,
        subtitle,
        verdict(first),
        shown,
        protocol,
        macros(analyses, study.name),
        data,
        tuple(CSV_FILES.values()),
    )
