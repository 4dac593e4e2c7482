"""How long cells will take, going by those that have run."""

from collections import defaultdict
from statistics import fmean

from foldwise.plan.cells import Cell, Names, Plan
from foldwise.plan.state import last_scored
from foldwise.store.fits import read_fit_time


def _ever_wider(names: Names) -> list[tuple[str, ...]]:
    """The same pipeline on this dataset; on any dataset; the same method after any preprocessing."""
    return [names, (names.preprocessing, names.method), (names.method,)]


def _measured(plan: Plan) -> dict[Names, float]:
    """The seconds of one fit of each pipeline on each dataset: by the last scores, or its first cell."""
    scored = last_scored(plan.study)
    times = scored.times if scored else []
    measured = {Names(time.dataset, time.preprocessing, time.method): time.seconds for time in times}
    for evaluation, folds in plan.evaluations:
        if evaluation.names in measured:
            continue
        seconds = read_fit_time(evaluation.path(folds[0]))
        if seconds:
            measured[evaluation.names] = seconds
    return measured


class Estimates:
    """The expected fit times of a plan's cells."""

    def __init__(self, plan: Plan) -> None:
        alike = defaultdict(list)
        for names, seconds in _measured(plan).items():
            for likeness in _ever_wider(names):
                alike[likeness].append(seconds)
        self._means = {likeness: fmean(times) for likeness, times in alike.items()}

    def seconds(self, cell: Cell) -> float | None:
        """The mean time of the cells that are most like this one. None if its method has never run."""
        for likeness in _ever_wider(cell.evaluation.names):
            if likeness in self._means:
                return self._means[likeness]
        return None
