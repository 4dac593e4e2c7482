"""Cells in batches: for a cluster, and where Snakemake's cost per job would outweigh small cells."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from foldwise.config.schema import Limits
from foldwise.plan.cells import Cell, Evaluation, Fold
from foldwise.plan.code import Code
from foldwise.runtime.process import KILLED
from foldwise.store.cells import read_failure, read_stamp

MOST_SINGLE_JOBS = 64
BATCHES_PER_CORE = 16
LOCAL_BATCH_SIZE = 500
CLUSTER_BATCH_SIZE = 200
CLUSTER_MEMORY_MB = 3500
JOB_OVERHEAD_MB = 500
CLUSTER_MINUTES = 120
MOST_MINUTES = 24 * 60
PLANNED_SHARE = 0.25  # of a job's time limit, since a node may be slower than where the cells were timed


@dataclass(frozen=True)
class Member:
    """`before` is the checksum of the file that the cell is to replace."""

    evaluation: int
    fold: Fold
    afresh: bool
    before: str | None


def _checksum(path: str) -> str | None:
    return stamp.checksum if (stamp := read_stamp(path)) else None


@dataclass(frozen=True)
class Batch:
    """All that a cluster job needs, so that it does not depend on a config that may have been edited."""

    limits: Limits
    code: Code
    features_mb: int
    evaluations: list[Evaluation]
    members: list[Member]
    expected_seconds: float
    retries: int = 0

    def memory_mb(self, attempt: int) -> int:
        """More than a cell's limit, so that we stop a greedy cell before the cluster stops the job."""
        return (self.limits.memory_mb or CLUSTER_MEMORY_MB * 2 ** (attempt - 1)) + JOB_OVERHEAD_MB

    @property
    def runtime(self) -> int:
        """In minutes. With a timeout, enough for every cell to use it up."""
        usual = max(CLUSTER_MINUTES, math.ceil(self.expected_seconds / 60 / PLANNED_SHARE))
        worst = math.ceil(len(self.members) * self.limits.timeout / 60) + 10 if self.limits.timeout else usual
        return self.limits.runtime or min(worst, MOST_MINUTES)

    def out_of_memory(self, cells: list[Cell], attempt: int) -> list[str]:
        """The paths of those that another attempt, with more memory, may still fit."""
        if self.limits.memory_mb or attempt > self.retries:
            return []
        failures = {cell.path: read_failure(cell.path) for cell in cells}
        return [
            path
            for path, found in failures.items()
            if found and (found.kind == "memory" or found.message == KILLED)
        ]

    def unfinished(self) -> list[Cell]:
        """A job that is submitted again carries on."""
        cells = (
            Cell(self.evaluations[m.evaluation], m.fold, self.limits, self.features_mb, m.afresh)
            for m in self.members
        )
        return [
            cell
            for cell, m in zip(cells, self.members, strict=True)
            if _checksum(cell.path) in (m.before, None)
        ]


def _batch(cells: list[Cell], code: Code, seconds: float) -> Batch:
    evaluations = {id(cell.evaluation): cell.evaluation for cell in cells}
    position = {key: i for i, key in enumerate(evaluations)}
    members = [Member(position[id(c.evaluation)], c.fold, c.afresh, _checksum(c.path)) for c in cells]
    return Batch(cells[0].limits, code, cells[0].features_mb, list(evaluations.values()), members, seconds)


def batch_size(n_cells: int, asked: int | None, cores: int, on_cluster: bool) -> int | None:
    """None for one job per cell."""
    if asked or on_cluster:
        return asked or CLUSTER_BATCH_SIZE
    size = min(LOCAL_BATCH_SIZE, math.ceil(n_cells / (BATCHES_PER_CORE * cores)))
    return size if n_cells > MOST_SINGLE_JOBS else None


def dealt(cells: list[Cell], size: int, cores: int) -> list[Cell]:
    """In such an order that the folds of one slow pipeline fall into batches that run side by side."""
    rounds = (cells[start : start + size * cores] for start in range(0, len(cells), size * cores))
    return [cell for some in rounds for core in range(cores) for cell in some[core::cores]]


def batches(
    cells: list[Cell], size: int, code: Code, seconds: Callable[[Cell], float | None]
) -> Iterator[tuple[Batch, list[Cell]]]:
    """A batch is full at `size` cells, or when their measured times reach a share of its time limit."""
    alike = defaultdict(list)
    for cell in cells:
        alike[cell.limits, seconds(cell) is None].append(cell)
    for (limits, _), queue in alike.items():
        room = (limits.runtime or CLUSTER_MINUTES) * 60 * PLANNED_SHARE
        taken: list[Cell] = []
        total = 0.0
        for cell in queue:
            if taken and (len(taken) == size or total + (seconds(cell) or 0) > room):
                yield _batch(taken, code, total), taken
                taken, total = [], 0.0
            taken.append(cell)
            total += seconds(cell) or 0
        yield _batch(taken, code, total), taken
