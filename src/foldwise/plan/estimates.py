"""How long cells will take, going by those that have run."""

from collections import defaultdict
from statistics import fmean

from foldwise.plan.cells import Cell, Plan
from foldwise.plan.state import SCORED, Scored
from foldwise.records import load
from foldwise.store.cells import read_fit_time


class Estimates:
    def __init__(self, plan: Plan) -> None:
        scored = load(Scored, plan.study.record_folder / SCORED)
        measured = {tuple(row[:3]): row[3] for row in (scored.seconds if scored else [])}
        for evaluation, folds in plan.evaluations:
            if evaluation.names not in measured and (seconds := read_fit_time(evaluation.path(folds[0]))):
                measured[evaluation.names] = seconds
        alike = defaultdict(list)
        for names, seconds in measured.items():
            for start in range(len(names)):
                alike[names[start:]].append(seconds)
        self._means = {names: fmean(found) for names, found in alike.items()}

    def seconds(self, cell: Cell) -> float | None:
        """By the same pipeline on this dataset; else on the others; else by the same method.

        None if it is new.
        """
        names = cell.evaluation.names
        return next((self._means[names[i:]] for i in range(len(names)) if names[i:] in self._means), None)
