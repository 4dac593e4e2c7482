"""Bring a study's experiment in line with its cells. One process does this, so there is one writer."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run

from foldwise.errors import FoldwiseError
from foldwise.files import digest, write_json
from foldwise.results.store import read_stamp
from foldwise.results.survey import last_report
from foldwise.study.model import Group, Study, record_path
from foldwise.study.schema import Tracking
from foldwise.tracking.client import all_runs, connect, experiment, save_view
from foldwise.tracking.location import database_file, shown_uri, tracking_state, tracking_uri
from foldwise.tracking.runs import log_group, log_summary

KEY_TAG = "foldwise.key"


def _group_key(study: Study, group: Group, tracking: Tracking) -> str | None:
    """A digest of all that the group's run shows; None while cells are missing."""
    paths = [group.cell_path(*fold) for fold in group.folds()]
    if not all(Path(path).exists() for path in reversed(paths)):
        return None
    dataset = group.sample.dataset
    stamps = [read_stamp(path) for path in paths]
    metrics = {name: metric.model_dump() for name, metric in study.metrics.items()}
    shown = [group.names, dataset.family, dataset.positive, group.pipeline.select, tracking.fold_runs]
    return (
        digest([shown, group.folder, stamps, metrics, study.metric_code.model_dump()])
        if all(stamps)
        else None
    )


class _Experiment:
    def __init__(self, client: MlflowClient, tracking: Tracking, study_name: str) -> None:
        self.client = client
        self.id = experiment(client, tracking, study_name).experiment_id
        self.local = database_file(tracking_uri(tracking)) is not None
        self.runs: dict[str, list[Run]] = defaultdict(list)
        for run in all_runs(client, self.id, f"tags.`{KEY_TAG}` LIKE '%'"):
            self.runs[run.data.tags[KEY_TAG]].append(run)
        self.current: set[str] = set()
        self.run_of: dict[tuple[str, ...], str] = {}

    def _whole(self, run: Run) -> bool:
        has_files = (
            not self.local
            or not run.info.artifact_uri.startswith("/")
            or Path(run.info.artifact_uri).exists()
        )
        return (
            run.info.status in ("FINISHED", "FAILED")
            and "mlflow.parentRunId" not in run.data.tags
            and has_files
        )

    def ensure(self, key: str, kind: str, log: Callable[..., str]) -> str:
        """The run for `key`: the one that is there, restored if need be, or else a new one."""
        kept = next((run.info.run_id for run in self.runs[key] if self._whole(run)), None)
        for run in self.runs[key]:
            if kept and kept in (run.info.run_id, run.data.tags.get("mlflow.parentRunId")):
                self.current.add(run.info.run_id)
                if run.info.lifecycle_stage != "active":
                    self.client.restore_run(run.info.run_id)
        return kept or log(tags={KEY_TAG: key, "foldwise.kind": kind})

    def retire_the_rest(self) -> None:
        """MLflow's delete only hides a run: it stays under the Deleted filter."""
        for run in (run for runs in self.runs.values() for run in runs):
            if run.info.run_id not in self.current and run.info.lifecycle_stage == "active":
                self.client.delete_run(run.info.run_id)


@cache
def _experiment(tracking: Tracking, study_name: str) -> _Experiment:
    """Once per writer: listing thousands of runs takes seconds, and a sync comes every few."""
    return _Experiment(connect(tracking), tracking, study_name)


def _sync(study: Study, tracking: Tracking, final: bool) -> None:
    known = _experiment(tracking, study.name)
    client = known.client
    for group in study.groups:
        if group.names not in known.run_of and (key := _group_key(study, group, tracking)):
            log = partial(log_group, client, known.id, study, group, fold_runs=tracking.fold_runs)
            known.run_of[group.names] = known.ensure(key, "pipeline", log)
    if final and (record := last_report(study.name)):
        summary = known.ensure(
            record["state"], "summary", partial(log_summary, client, known.id, study, record)
        )
        known.retire_the_rest()
        save_view(client, known.id, list(study.metrics))
        synced = {
            "study": study.name,
            "experiment": known.id,
            "state": tracking_state(tracking, record["state"]),
            "runs": [*known.run_of.values(), summary],
            "artifacts": client.get_run(summary).info.artifact_uri,
        }
        write_json(record_path(study.name, "tracking"), synced)


def sync(study: Study, tracking: Tracking, final: bool) -> None:
    """Log every finished group. The `final` sync adds the report and hides superseded runs."""
    try:
        _sync(study, tracking, final)
    except Exception as error:  # MLflow raises its own, SQLAlchemy's and the network's
        _experiment.cache_clear()  # a run may be half written
        reason = str(error).partition("\n")[0].replace(tracking_uri(tracking), shown_uri(tracking))[:300]
        raise FoldwiseError(f"Tracking to {shown_uri(tracking)} failed: {reason}") from None
