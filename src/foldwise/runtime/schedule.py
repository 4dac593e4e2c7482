"""The jobs that fit a run's cells.

A finished cell never enters the DAG of a run, so nothing can make it rerun.
"""

import secrets
from dataclasses import replace
from pathlib import Path

from foldwise.files import JOBS
from foldwise.plan.cells import Cell, Plan
from foldwise.plan.estimates import Estimates
from foldwise.plan.survey import Survey
from foldwise.records import save
from foldwise.runtime.batches import Batch, batch_size, batches, dealt
from foldwise.runtime.due import Due
from foldwise.runtime.engine import Engine
from foldwise.store.cells import restore


class Schedule:
    def __init__(self, due: Due, engine: Engine) -> None:
        self.due, self.engine = due, engine
        self.cells: dict[str, Cell] = {}
        self.batches: dict[str, Batch] = {}
        self.turn: dict[str, int] = {}  # of each job's study, so that the first report comes early
        self._job_of: dict[str, str] = {}
        self._studies: list[str] = []
        self._run = secrets.token_hex(4)  # in the names of receipts, so that none is left from an earlier run

    def _add_batches(self, plan: Plan, cells: list[Cell], size: int) -> None:
        cells = cells if self.engine.on_cluster else dealt(cells, size, self.engine.cores)
        for batch, members in batches(cells, size, plan.study.code, Estimates(plan).seconds):
            name = f"{self._run}-{len(self.batches)}"
            self.batches[name] = batch = replace(batch, retries=self.engine.retries)
            self._job_of |= {cell.path: f"{JOBS}/{name}.done" for cell in members}
            self.turn[name] = len(self._studies)
            save(JOBS / f"{name}.json", batch)

    def _add_cells(self, cells: list[Cell]) -> None:
        for path in (cell.path for cell in cells):
            self._job_of[path], self.turn[path] = path, len(self._studies)
            if Path(path).exists():
                self.engine.make_due(path)

    def add(self, plans: list[Plan]) -> Survey | None:
        """Returns the survey of the studies that were not scheduled yet, if there are any."""
        engine, plans = self.engine, [plan for plan in plans if plan.study.name not in self._studies]
        whole = Survey.joined(map(self.due.survey, plans))
        size = batch_size(len(whole.pending), self.due.config.batch_size, engine.cores, engine.on_cluster)
        for path, earlier in whole.earlier.items() if engine.executes else ():
            restore(path, earlier)
        for plan in plans:
            cells = {
                path: cell for path, cell in self.due.survey(plan).pending.items() if path not in self.cells
            }
            self.cells |= cells
            if size and engine.executes and cells:
                self._add_batches(plan, list(cells.values()), size)
            else:
                self._add_cells(list(cells.values()))
            self._studies.append(plan.study.name)
        return whole if plans else None

    def awaited(self, plan: Plan) -> list[str]:
        """The outputs that stand for a study's pending cells."""
        return list(dict.fromkeys(self._job_of[path] for path in self.due.survey(plan).pending))
