"""Rules `track` and `track_report`: bring a study's experiment in line with its results.

One process does this.
"""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from mlflow.entities import Run, RunInfo

from foldwise.config.schema import Tracking
from foldwise.errors import FoldwiseError
from foldwise.files import digest
from foldwise.plain_text import from_spreadsheet_text, markdown
from foldwise.plan.state import REPORTED, SCORED, Reported, Scored, record_path
from foldwise.progress import with_progress
from foldwise.records import load, save
from foldwise.stages.results import About, stored_about, stored_results
from foldwise.tracking.client import connect, reaching, safe_key, safe_tags, save_view
from foldwise.tracking.contents import Contents, all_contents, source_tags
from foldwise.tracking.experiment import Experiment
from foldwise.tracking.location import OVERALL_VIEW, SCORES_VIEW
from foldwise.tracking.records import REPORT_RUN, RUNS, Synced, tracking_state
from foldwise.tracking.runs import copy_files, log_artifacts, log_pipeline, log_plain

_OVERALL = {"mean": "mean", "mean_rank": "rank", "elo": "elo"}


def warm_up(tracking: Tracking) -> None:
    with reaching(tracking):
        connect(tracking)


def _shows(run: Run, parameters: dict[str, object], metrics: dict[str, float]) -> bool:
    """Times are among the metrics, so a run that agrees in all of them is of the same cells."""
    ours, said = {safe_key(name): value for name, value in metrics.items()}, safe_tags(parameters)
    theirs = {name: value for name, value in run.data.metrics.items() if not name.startswith("fold.")}
    same = theirs.keys() == ours.keys() and all(
        math.isclose(theirs[name], ours[name], rel_tol=1e-9) for name in ours
    )
    return same and all(said.get(name) == value for name, value in run.data.params.items() if name != "cv")


def _pipeline_run(known: Experiment, contents: Contents, fold_runs: bool) -> RunInfo:
    key, client = digest([contents.key, fold_runs]), known.client

    def matches(run: Run) -> bool:
        return known.has_children(run) == fold_runs and _shows(run, contents.parameters, contents.means)

    known.adopt(
        key,
        contents.evaluation.label,
        matches,
        lambda run: log_artifacts(client, run, contents),
        contents.tags,
    )
    return known.ensure(key, "pipeline", partial(log_pipeline, client, known.id, contents, fold_runs))


def _runs(name: str, tracking: Tracking) -> tuple[Experiment, list[RunInfo]]:
    results, known = stored_results(name), Experiment(tracking, name, ("pipeline", "cell"))
    each = with_progress(all_contents(results), "runs", len(results.about.plan.evaluations))
    runs = [_pipeline_run(known, contents, tracking.fold_runs) for contents in each]
    study = results.about.plan.study
    columns = [f"params.`{name}`" for name in ("method", "preprocessing", "dataset", *study.axes)]
    columns += [f"metrics.`{safe_key(name)}`" for name in dict.fromkeys([*study.metrics, "fit_time"])]
    save_view(known.client, known.id, SCORES_VIEW, "pipeline", columns, "tags.`mlflow.runName`")
    return known, runs


def _overall_runs(known: Experiment, about: About, tags: dict[str, str]) -> list[RunInfo]:
    """Their names and keys differ from those of other runs, so that no search for those finds them."""
    study, runs = about.plan.study, []
    names = dict.fromkeys(("metric", "preprocessing", "method"), from_spreadsheet_text)
    board = pd.read_csv(
        study.report_folder / "leaderboard.csv", converters=names, float_precision="round_trip"
    )
    for (preprocessing, method), rows in board.groupby(["preprocessing", "method"], sort=False):
        metrics = {
            f"{word}.{row['metric']}": row[column]
            for _, row in rows.iterrows()
            for column, word in _OVERALL.items()
            if math.isfinite(row[column])
        }
        parameters = {"overall.preprocessing": preprocessing, "overall.method": method}
        label = f"{method} / {preprocessing}: overall"
        log = partial(log_plain, known.client, known.id, label, parameters, metrics, {}, tags)
        runs.append(known.ensure(digest([parameters, metrics]), "overall", log))
    columns = [
        f"metrics.`{safe_key(f'{word}.{metric}')}`" for metric in study.metrics for word in _OVERALL.values()
    ]
    save_view(known.client, known.id, OVERALL_VIEW, "overall", columns, columns[1])
    return runs


def _report(name: str, tracking: Tracking) -> tuple[Experiment, list[RunInfo]]:
    earlier, reported = load(Synced, record_path(name, RUNS)), load(Reported, record_path(name, REPORTED))
    if earlier and earlier.fault:
        raise FoldwiseError(earlier.fault)
    assert reported
    about, known = stored_about(name), Experiment(tracking, name, ("summary", "overall"))
    study, client = about.plan.study, known.client
    tags = source_tags(f"study {name}", study.code.identity)
    overall = _overall_runs(known, about, tags)
    paths = [path for path in map(Path, reported.files) if path.is_relative_to(study.report_folder)]
    files = {str(path.relative_to(study.report_folder)): path for path in paths}
    label, parameters = (
        f"{name}: report",
        {"test": study.compare.test, "correction": study.compare.correction},
    )
    counts = {"cells": float(about.cells), "failed_cells": float(about.failed_cells)}

    def matches(run: Run) -> bool:
        return run.info.lifecycle_stage == "active" and _shows(run, dict(parameters), counts)

    known.adopt(reported.state, label, matches, lambda run: copy_files(client, run, files), tags)
    summary = known.ensure(
        reported.state,
        "summary",
        partial(log_plain, client, known.id, label, parameters, counts, files, tags),
    )
    link = (
        f"#/experiments/{known.id}/runs/{summary.run_id}/artifacts/index.html?workflowType=machine_learning"
    )
    client.set_experiment_tag(
        known.id, "mlflow.note.content", f"{markdown(reported.verdict)[:4500]} [Open the report]({link})"
    )
    return known, [summary, *overall]


def _sync(
    name: str,
    tracking: Tracking,
    record: str,
    log: Callable[[str, Tracking], tuple[Experiment, list[RunInfo]]],
) -> None:
    scored = load(Scored, record_path(name, SCORED))
    assert scored
    try:
        with reaching(tracking):
            known, runs = log(name, tracking)
            known.retire_the_rest()
        ids = [run.run_id for run in runs]
        synced = Synced(name, tracking_state(record, tracking, scored), known.id, ids, runs[0].artifact_uri)
    except FoldwiseError as fault:
        synced = Synced(name, fault=str(fault))
    save(record_path(name, record), synced)


def sync_runs(name: str, tracking: Tracking) -> None:
    """One run for each pipeline on each dataset."""
    _sync(name, tracking, RUNS, _runs)


def sync_report(name: str, tracking: Tracking) -> None:
    """A run with the report, and an overall run for each pipeline."""
    _sync(name, tracking, REPORT_RUN, _report)
