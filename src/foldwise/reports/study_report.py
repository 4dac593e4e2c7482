"""Rule `study_report`."""

from dataclasses import replace

from foldwise.config.schema import Style
from foldwise.files import read_json, write_json
from foldwise.plan.state import REPORTED, SCORED, Reported, Scored, record_path, report_state, sizes_of
from foldwise.records import load, save
from foldwise.reports.content.analysis import analyse
from foldwise.reports.content.evidence import evidence_of
from foldwise.reports.content.findings import changed_conclusions, conclusions
from foldwise.reports.content.study import study_report
from foldwise.reports.formats.blocks import Block, Section, Text
from foldwise.reports.formats.write import write_report
from foldwise.stages.results import stored_results
from foldwise.words import counted

MOST_CHANGES = 40
CONCLUSIONS = "conclusions.json"  # not a rule's output, so that it outlasts the report that it is of


def _changes(name: str, content: str, now: dict[str, str]) -> list[str] | None:
    earlier = read_json(record_path(name, CONCLUSIONS)) or read_json(record_path(name, "report.json"))
    # A report that is rebuilt from the same scores still tells what the last real change did.
    same = earlier and earlier.get("content") == content and earlier["conclusions"] == now
    changes = earlier and (earlier["changes"] if same else changed_conclusions(earlier["conclusions"], now))
    write_json(record_path(name, CONCLUSIONS), {"content": content, "conclusions": now, "changes": changes})
    return changes


def _change_blocks(changes: list[str] | None) -> list[Block]:
    if not changes:
        return [] if changes is None else [Text("No conclusion changed since the previous report.")]
    told = Text(
        f"{counted(len(changes), 'conclusion')} changed since the previous report.", changes, lead=True
    )
    return [told] if len(changes) <= MOST_CHANGES else [Section(told.text, [Text("", changes)], folded=True)]


def write_study_report(name: str, processes: int = 1) -> None:
    results, scored = stored_results(name), load(Scored, record_path(name, SCORED))
    assert scored
    evidence = evidence_of(results)
    analyses = analyse(evidence)
    answers = conclusions(analyse(replace(evidence, style=Style())) if evidence.style.names else analyses)
    report = study_report(results, analyses, _change_blocks(_changes(name, scored.content, answers)))
    files = write_report(results.about.plan.study.report_folder, report, processes)
    save(record_path(name, REPORTED), Reported(report_state(scored), sizes_of(files), report.verdict))
