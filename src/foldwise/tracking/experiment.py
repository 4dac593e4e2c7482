"""The runs that an experiment holds, by their keys."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run, RunInfo, RunTag

from foldwise.config.schema import Tracking
from foldwise.tracking.client import all_runs, connect, experiment, safe_tags
from foldwise.tracking.contents import CODE_TAG
from foldwise.tracking.location import database_file

KEY_TAG, KIND_TAG, PARENT_TAG = "foldwise.key", "foldwise.kind", "mlflow.parentRunId"


class Experiment:
    """It sees only runs of the given `kinds`, and only those that foldwise made."""

    def __init__(self, tracking: Tracking, study_name: str, kinds: tuple[str, ...]) -> None:
        self.client: MlflowClient = connect(tracking)
        self.id = experiment(self.client, tracking, study_name).experiment_id
        self.local = database_file(tracking) is not None
        self.runs = [
            run for kind in kinds for run in all_runs(self.client, self.id, f"tags.`{KIND_TAG}` = '{kind}'")
        ]
        self._by_key: dict[str | None, list[Run]] = defaultdict(list)
        self._children: dict[str, list[Run]] = defaultdict(list)
        self._earlier: dict[str, list[Run]] = defaultdict(list)
        for run in self.runs:
            tags = run.data.tags
            if PARENT_TAG in tags:
                self._children[tags[PARENT_TAG]].append(run)
            elif self._is_whole(run):
                self._by_key[tags.get(KEY_TAG)].append(run)
                self._earlier[run.info.run_name] += [] if CODE_TAG in tags else [run]
        self._current: set[str] = set()

    def _is_whole(self, run: Run) -> bool:
        files = run.info.artifact_uri
        has_files = not self.local or not files.startswith("/") or Path(files).exists()
        return run.info.status in ("FINISHED", "FAILED") and has_files

    def has_children(self, run: Run) -> bool:
        return bool(self._children[run.info.run_id])

    def _keep(self, kept: Run) -> RunInfo:
        for run in (kept, *self._children[kept.info.run_id]):
            self._current.add(run.info.run_id)
            if run.info.lifecycle_stage != "active":
                self.client.restore_run(run.info.run_id)
        return kept.info

    def ensure(self, key: str, kind: str, log: Callable[[dict[str, str]], RunInfo]) -> RunInfo:
        """The run for `key`: the one that is there, restored if need be, or else a new one."""
        return self._keep(self._by_key[key][0]) if self._by_key[key] else log({KEY_TAG: key, KIND_TAG: kind})

    def adopt(
        self,
        key: str,
        name: str,
        matches: Callable[[Run], bool],
        upgrade: Callable[[RunInfo], None],
        tags: dict[str, str],
    ) -> None:
        """Give `key` to a run of cell format 1 that shows the same results."""
        candidates = sorted(filter(matches, self._earlier[name]), key=lambda run: run.info.lifecycle_stage)
        if candidates and not self._by_key[key]:
            run = candidates[0]
            upgrade(self._keep(run))
            new_tags = safe_tags(
                {name: value for name, value in tags.items() if name not in run.data.tags} | {KEY_TAG: key}
            )
            self.client.log_batch(run.info.run_id, tags=[RunTag(*pair) for pair in new_tags.items()])
            self._by_key[key].append(run)

    def retire_the_rest(self) -> None:
        """MLflow's delete only hides a run: it stays under the Deleted filter."""
        for run in self.runs:
            if run.info.run_id not in self._current and run.info.lifecycle_stage == "active":
                self.client.delete_run(run.info.run_id)
