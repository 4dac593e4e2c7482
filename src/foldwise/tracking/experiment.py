"""The runs that an experiment holds, by their keys."""

from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path

from mlflow.entities import Run, RunInfo, RunTag

from foldwise.config.schema import Tracking
from foldwise.tracking.client import all_runs, connect, open_experiment, safe_tags
from foldwise.tracking.location import database_file
from foldwise.tracking.tags import CODE_TAG, KEY_TAG, KIND_TAG, PACKAGE_TAG, PARENT_TAG


def _is_active(run: Run) -> bool:
    return run.info.lifecycle_stage == "active"


def _may_adopt(run: Run, tags: dict[str, str]) -> bool:
    """Whether another version of foldwise logged the run, for the same estimator code if it says which."""
    own = run.data.tags
    return own.get(PACKAGE_TAG) != tags[PACKAGE_TAG] and own.get(CODE_TAG) in (None, tags[CODE_TAG])


class Experiment:
    """A study's experiment. It sees only the runs that foldwise made, of the given `kinds`."""

    def __init__(self, tracking: Tracking, study_name: str, kinds: Collection[str]) -> None:
        self.client = connect(tracking)
        self.id = open_experiment(tracking, study_name)
        self._is_local = database_file(tracking) is not None
        self._runs: list[Run] = []
        for kind in kinds:
            self._runs += all_runs(self.client, self.id, f"tags.`{KIND_TAG}` = '{kind}'")
        self._by_key: dict[str | None, Run] = {}
        self._by_name: dict[str, list[Run]] = defaultdict(list)
        self._children: dict[str, list[Run]] = defaultdict(list)
        for run in self._runs:
            if parent := run.data.tags.get(PARENT_TAG):
                self._children[parent].append(run)
            elif self._is_whole(run):
                self._by_key.setdefault(run.data.tags.get(KEY_TAG), run)
                self._by_name[run.info.run_name].append(run)
        self._kept: set[str] = set()

    def _is_whole(self, run: Run) -> bool:
        artifacts = run.info.artifact_uri
        if self._is_local and artifacts.startswith("/") and not Path(artifacts).exists():
            return False
        return run.info.status in ("FINISHED", "FAILED")

    def has_children(self, run: Run) -> bool:
        return bool(self._children[run.info.run_id])

    def _keep(self, kept: Run) -> RunInfo:
        for run in (kept, *self._children[kept.info.run_id]):
            if not _is_active(run) and run.info.run_id not in self._kept:
                self.client.restore_run(run.info.run_id)
            self._kept.add(run.info.run_id)
        return kept.info

    def ensure(self, key: str, kind: str, log: Callable[[dict[str, str]], RunInfo]) -> RunInfo:
        """The run with this key: the one that is there, restored if need be, or else a new one.

        `log` makes the new one, with the tags that it is given.
        """
        if key in self._by_key:
            return self._keep(self._by_key[key])
        return log({KEY_TAG: key, KIND_TAG: kind})

    def adopt(
        self,
        key: str,
        name: str,
        tags: dict[str, str],
        shows_the_same: Callable[[Run], bool],
        renew_artifacts: Callable[[RunInfo], None],
    ) -> None:
        """Give the key to a run of another version of foldwise that shows the same, to keep it in use."""
        if key in self._by_key:
            return
        candidates = [run for run in self._by_name[name] if _may_adopt(run, tags) and shows_the_same(run)]
        if not candidates:
            return
        run = max(candidates, key=_is_active)
        renew_artifacts(self._keep(run))
        new_tags = {tag: value for tag, value in tags.items() if tag not in run.data.tags}
        new_tags |= {KEY_TAG: key, PACKAGE_TAG: tags[PACKAGE_TAG]}
        self.client.log_batch(run.info.run_id, tags=[RunTag(*pair) for pair in safe_tags(new_tags).items()])
        self._by_key[key] = run

    def retire_the_rest(self) -> None:
        """Delete the runs that were not asked for. MLflow only hides them, under its Deleted filter."""
        for run in self._runs:
            if _is_active(run) and run.info.run_id not in self._kept:
                self.client.delete_run(run.info.run_id)
