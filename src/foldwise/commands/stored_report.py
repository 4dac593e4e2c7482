"""`foldwise report`: draw a report from the cells that are here, whatever code and versions fitted them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from foldwise.commands.planning import plan_of
from foldwise.config.origin import config_origin
from foldwise.errors import FoldwiseError, unknown
from foldwise.plan.cells import Plan
from foldwise.plan.model import Pipeline, ResolvedConfig
from foldwise.plan.reasons import pipeline_changes
from foldwise.plan.resolve import resolve
from foldwise.plan.state import MERGED, record_path, scored_studies
from foldwise.plan.survey import Surveyor
from foldwise.records import load
from foldwise.reports.index import write_index
from foldwise.reports.study_report import write_study_report
from foldwise.runtime.lock import lock_folder
from foldwise.stages.results import About, last_about
from foldwise.stages.scores import dataset_facts, write_scores
from foldwise.store.cells import read_stamp
from foldwise.store.environments import shown_input
from foldwise.store.inputs import Present


def _records(name: str) -> list[About]:
    """This folder's own last results, then what was merged, newest first."""
    merged = sorted(record_path(name, MERGED).glob("*.json"), key=lambda path: -path.stat().st_mtime)
    return [about for about in (last_about(name), *(load(About, path) for path in merged)) if about]


def _is_stored(plan: Plan) -> bool:
    return all(map(read_stamp, plan.paths()))


def _as_stored(plan: Plan, position: int, records: list[About]) -> Pipeline:
    """The pipeline itself, or the same one under the code that its stored cells were fitted with."""
    study, own = plan.study, plan.study.pipelines[position]
    others = (p for about in records for p in about.plan.study.pipelines if p.steps == own.steps)
    alone = [pair._replace(pipeline=0) for pair in study.pairs if pair.pipeline == position]
    for candidate in (own, *(replace(own, code=other.code) for other in others)):
        if _is_stored(Plan(replace(study, pipelines=[candidate], pairs=alone), plan.state, plan.tables)):
            return candidate
    raise FoldwiseError(
        f"No stored cells cover {own.preprocessing} / {own.method} on every fold. Run the study, or leave "
        "it out."
    )


def _changed_inputs(plan: Plan, present: Present) -> Iterator[str]:
    for evaluation, folds in plan.evaluations:
        for stamp in filter(None, (read_stamp(evaluation.path(fold)) for fold in folds)):
            yield from (
                f"{evaluation.pipeline.method}: {shown_input(name)} is not as it was"
                for name in present.changed(stamp.inputs)
            )


def _from_config(config: ResolvedConfig, records: list[About]) -> tuple[Plan, About, list[str]] | None:
    """None if the config's data is not here."""
    plan = plan_of(config.studies[0])
    if not all(plan.tables[i] for i, _ in plan.study.pairs):
        return None
    pipelines = [_as_stored(plan, j, records) for j in range(len(plan.study.pipelines))]
    stored = Plan(replace(plan.study, pipelines=pipelines), plan.state, plan.tables)
    pairs = zip(pipelines, plan.study.pipelines, strict=True)
    drift = [f"{now.method}: {change}" for then, now in pairs for change in pipeline_changes(then, now)]
    return (
        stored,
        replace(records[0], datasets=dataset_facts(plan)),
        [*drift, *_changed_inputs(stored, Surveyor(config).present)],
    )


def _as_recorded(records: list[About]) -> tuple[Plan, About, list[str]]:
    """Without the metrics that would run the record's own functions, or need its data."""
    if not (about := next((about for about in records if _is_stored(about.plan)), None)):
        raise FoldwiseError("Some of its cells are gone. Run the study again.")
    study = about.plan.study
    metrics = {
        name: metric
        for name, metric in study.metrics.items()
        if not metric.function and metric.needs != "features"
    }
    if not metrics:
        raise FoldwiseError("Its metrics need its own code or data. Put its config and data in this folder.")
    left_out = [f"the metric {name} is left out" for name in study.metrics if name not in metrics]
    plan = Plan(replace(study, metrics=metrics), about.plan.state, about.plan.tables)
    return plan, about, ["its config or data is not here, so it is shown as it was recorded", *left_out]


def report_stored(name: str, config_file: Path | None) -> tuple[Path, list[str]]:
    """The page, and how its cells differ from what would be fitted here."""
    if not (records := _records(name)):
        raise FoldwiseError(
            f"{unknown('study', name, scored_studies())} It must have been run or merged in this folder."
        )
    origin = config_origin([config_file] if config_file else [])
    config = resolve(origin, [name]) if all(Path(file).exists() for file in origin.files) else None
    with lock_folder():
        plan, about, drift = (
            config and not config.mistakes and _from_config(config, records)
        ) or _as_recorded(records)
        drift = list(dict.fromkeys(drift))
        write_scores(plan, about, drift)
        write_study_report(name)
        write_index()
    return plan.study.report_folder / "index.html", drift
