"""The jobs of one run. Only work that is due enters the DAG, so file times never decide anything."""

import math
import secrets
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from foldwise.datasets.spec import Dataset
from foldwise.files import JOBS
from foldwise.results.survey import Survey, Task, report_is_current
from foldwise.settings import Settings
from foldwise.study.model import Code, Group, Plan
from foldwise.study.schema import Limits
from foldwise.tracking.location import is_synced

MOST_SINGLE_JOBS = 5000  # beyond this, Snakemake's cost per job outweighs small cells
LOCAL_BATCH_SIZE = 500
CLUSTER_BATCH_SIZE = 200
CLUSTER_MEMORY_MB = 3500
JOB_OVERHEAD_MB = 500
CLUSTER_MINUTES = 120
MOST_MINUTES = 24 * 60


class Batch(Settings):
    """All that a cluster job needs, so that it does not depend on a config that may have been edited."""

    study_index: int
    limits: Limits
    code: Code
    groups: list[Group]
    cells: list[tuple[int, int, int]]  # index into groups, repeat, fold

    @property
    def memory_mb(self) -> int:
        """More than a cell's limit, so that we stop a greedy cell before the cluster stops the job."""
        return (self.limits.memory_mb or CLUSTER_MEMORY_MB) + JOB_OVERHEAD_MB

    @property
    def runtime(self) -> int:
        """In minutes. With a timeout, enough for every cell to use it up."""
        worst = (
            math.ceil(len(self.cells) * self.limits.timeout / 60) + 10
            if self.limits.timeout
            else CLUSTER_MINUTES
        )
        return self.limits.runtime or min(worst, MOST_MINUTES)

    def tasks(self) -> list[Task]:
        return [
            Task(self.groups[i], repeat, fold, self.limits, self.study_index)
            for i, repeat, fold in self.cells
        ]


def _batch(tasks: list[Task], code: Code) -> Batch:
    groups = {task.group.folder: task.group for task in tasks}
    position = {folder: i for i, folder in enumerate(groups)}
    cells = [(position[task.group.folder], task.repeat, task.fold) for task in tasks]
    return Batch(
        study_index=tasks[0].study_index,
        limits=tasks[0].limits,
        code=code,
        groups=list(groups.values()),
        cells=cells,
    )


def job_file(run: str, name: str) -> str:
    return f"{JOBS}/{run}/{name}"


@dataclass(frozen=True)
class Schedule:
    plan: Plan
    found: Survey
    cores: int
    on_cluster: bool

    @cached_property
    def run(self) -> str:
        """Receipts carry this, so none is left over from an earlier run."""
        return secrets.token_hex(4)

    @cached_property
    def checked(self) -> str:
        return job_file(self.run, "checked")

    @cached_property
    def batches(self) -> list[Batch]:
        n_pending = len(self.found.pending)
        if not (self.plan.batch_size or self.on_cluster or n_pending > MOST_SINGLE_JOBS):
            return []
        local_size = max(1, min(LOCAL_BATCH_SIZE, n_pending // (16 * self.cores)))
        size = self.plan.batch_size or (CLUSTER_BATCH_SIZE if self.on_cluster else local_size)
        alike = defaultdict(list)
        for task in self.found.pending.values():
            alike[task.study_index, task.limits].append(task)
        return [
            _batch(tasks[i : i + size], self.plan.code)
            for tasks in alike.values()
            for i in range(0, len(tasks), size)
        ]

    @cached_property
    def _job_of(self) -> dict[str, str]:
        """The output that stands for each pending cell."""
        if not self.batches:
            return {path: path for path in self.found.pending}
        return {
            task.path: job_file(self.run, f"{i}.batch")
            for i, batch in enumerate(self.batches)
            for task in batch.tasks()
        }

    @cached_property
    def _predecessor(self) -> dict[str, str]:
        # Snakemake looks at every ready job in every round. Chains keep the ready ones few.
        paths = list(self.found.pending)
        return dict(zip(paths[max(24, 3 * self.cores) :], paths, strict=False))

    def cell_inputs(self, path: str) -> list[str]:
        return [self._predecessor.get(path, self.checked)]

    @cached_property
    def due_reports(self) -> list[int]:
        return [i for i, study in enumerate(self.plan.studies) if not report_is_current(study, self.found)]

    @cached_property
    def due_syncs(self) -> list[int]:
        tracking = self.plan.tracking
        studies = self.plan.studies if self.plan.tracking.enabled else []
        return [
            i
            for i, study in enumerate(studies)
            if i in self.due_reports or not is_synced(study.name, tracking, self.found.state(study))
        ]

    @cached_property
    def unprepared(self) -> dict[str, Dataset]:
        datasets = [group.sample.dataset for i in self.due_reports for group in self.plan.studies[i].groups]
        return {
            key: dataset
            for key, dataset in {d.key: d for d in datasets}.items()
            if not dataset.audit_path.exists()
        }

    def prepare_inputs(self, key: str) -> list[str]:
        source = self.unprepared[key].source
        return [] if source.path else [str(source.local_path)]

    def check_inputs(self) -> list[str]:
        return [str(dataset.audit_path) for dataset in self.unprepared.values()]

    def report_inputs(self, index: int) -> list[str]:
        paths = (
            group.cell_path(*fold) for group in self.plan.studies[index].groups for fold in group.folds()
        )
        return [self.checked, *dict.fromkeys(self._job_of[path] for path in paths if path in self._job_of)]

    def track_inputs(self, index: int) -> list[str]:
        return [job_file(self.run, f"{index}.reported")] if index in self.due_reports else []

    def targets(self) -> list[str]:
        return [
            job_file(self.run, f"{i}.{done}")
            for done, due in (("reported", self.due_reports), ("tracked", self.due_syncs))
            for i in due
        ]

    def clear_the_way(self) -> None:
        """Snakemake would take a damaged or outdated cell file for a finished job."""
        for path in self.found.pending:
            Path(path).unlink(missing_ok=True)
