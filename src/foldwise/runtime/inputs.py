"""The input functions of the rules. Each also tells Snakemake whether its job is due."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from foldwise.data.pins import known_source
from foldwise.data.spec import Source
from foldwise.files import CELLS, JOBS, REPORTS
from foldwise.plan.cells import Cell
from foldwise.plan.model import ResolvedConfig, Study
from foldwise.plan.state import CHECKED, PLANNED, REPORTED, SCORED
from foldwise.plan.survey import Survey
from foldwise.runtime.due import Due
from foldwise.runtime.engine import Engine
from foldwise.runtime.schedule import Schedule
from foldwise.tracking.records import REPORT_RUN, RUNS

# Nothing makes this, so Snakemake turns to a user's rule for the same file, or says that it is missing.
NOT_OURS = ["(not in foldwise's config)"]


def cell_path(wildcards: Any) -> str:
    return f"{CELLS}/{wildcards.cell}.cell"


class Inputs:
    """`announce` hears how many cells there are, as soon as that is known."""

    def __init__(self, config: ResolvedConfig, engine: Engine, announce: Callable[[Survey], None]) -> None:
        self.config, self.engine, self.announce = config, engine, announce
        self.due = Due(config, lambda path: engine.forces(("cell", "batch"), path))
        self.schedule = Schedule(self.due, engine)
        self.studies = {study.folder: study for study in config.studies}
        self._asked: dict[str, Study] = {}

    @cached_property
    def sources(self) -> dict[str, Source]:
        """The remote files whose checksum is known. Any other is fetched when its table is read."""
        remote = (
            known_source(d.source)
            for d in self.config.datasets.values()
            if not (d.source.path or d.generator)
        )
        return {
            source.sha256: source for source in remote if source.sha256 and (source.url or source.package)
        }

    @property
    def asked(self) -> list[Study]:
        """The studies whose scores the run's targets need."""
        return [study for study in self.config.studies if study.name in self._asked]

    def _given(self, inputs: Sequence[object], output: Path, due: bool) -> list[str]:
        if due:
            self.engine.make_due(output)
        # What the command line forces must reach the jobs after it, as in any workflow.
        return [str(path) if due or self.engine.forces_any else ancient(str(path)) for path in inputs]

    def targets(self) -> list[str]:
        tracked = [
            study.record_folder / REPORT_RUN for study in self.config.studies if self.config.tracking.enabled
        ]
        pages = [
            study.report_folder / name
            for study in self.config.studies
            for name in ("scores.csv", "index.html")
        ]
        return list(map(str, [*pages, REPORTS / "index.html", *tracked]))

    def download(self, wildcards: Any) -> list[str]:
        return [] if wildcards.sha256 in self.sources else NOT_OURS

    def table(self, wildcards: Any) -> list[str]:
        if (dataset := self.config.datasets.get(wildcards.key)) is None:
            return NOT_OURS
        source = known_source(dataset.source)
        files = (
            dataset.generator.inputs
            if dataset.generator
            else [str(source.local_path)] * bool(source.path or source.sha256 in self.sources)
        )
        return self._given(
            [file for file in files if "{" not in file], dataset.table_path, self.due.table(dataset)
        )

    def _tables(self, study: Study) -> list[Path]:
        return list(dict.fromkeys(dataset.table_path for dataset in study.datasets.values()))

    def check(self, study: Study) -> list[str]:
        files = [*self.config.origin.files, *self._tables(study)]
        return self._given(files, study.record_folder / CHECKED, self.due.plan(study) is None)

    def plan(self, study: Study) -> list[str]:
        files = [study.record_folder / CHECKED, *self._tables(study)]
        return self._given(files, study.record_folder / PLANNED, self.due.plan(study) is None)

    @cached_property
    def _planned_cells(self) -> dict[str, Cell]:
        """For a cell that is asked for by its path, or that is only displayed."""
        plans = filter(None, map(self.due.plan, self.config.studies))
        found: dict[str, Cell] = {}
        for plan in plans:
            found |= {
                e.path(f): Cell(e, f, e.pipeline.limits) for e, folds in plan.evaluations for f in folds
            }
            found |= self.due.survey(plan).pending
        return found

    def cell_at(self, path: str) -> Cell | None:
        return self.schedule.cells.get(path) or self._planned_cells.get(path)

    def cell(self, wildcards: Any) -> list[str]:
        path = cell_path(wildcards)
        if (cell := self.cell_at(path)) is None:
            return NOT_OURS
        plans = (self.due.plan(study) for study in self.asked or self.config.studies)
        plan = next(
            p
            for p in plans
            if p and (path in self.due.survey(p).pending or path in self.due.survey(p).stored)
        )
        if path in self.due.survey(plan).pending:
            self.engine.make_due(path)
        files = (cell.evaluation.resampling.dataset.table_path, plan.study.record_folder / PLANNED)
        return [ancient(str(file)) for file in files]

    def scores(self, study: Study, checkpoint: Any) -> list[str]:
        """It waits for the plans of all studies that are asked for, so that every check comes first."""
        self._asked[study.name] = study
        for asked in (study, *self._asked.values()):
            checkpoint.get(study=asked.folder)
        plans = [self.due.plan(asked) for asked in self.asked]
        if found := self.schedule.add([plan for plan in plans if plan]):
            self.announce(found)
        plan, cells = self.due.plan(study), []
        if plan and not self.engine.deletes:
            cells = list(dict.fromkeys(plan.paths())) if self.engine.displays else self.schedule.awaited(plan)
        files = [study.record_folder / PLANNED, *cells]
        return self._given(files, study.record_folder / SCORED, self.due.scores(study))

    def study_report(self, study: Study) -> list[str]:
        files = [study.report_folder / "scores.csv", study.record_folder / SCORED]
        return self._given(files, study.record_folder / REPORTED, self.due.report(study))

    def report_file(self, study: Study) -> list[str]:
        return [str(study.report_folder / "index.html")]

    def index(self, _wildcards: Any) -> list[str]:
        return [str(study.report_folder / "index.html") for study in self.config.studies]

    def track(self, study: Study) -> list[str]:
        files = [study.report_folder / "scores.csv", study.record_folder / SCORED]
        return self._given(files, study.record_folder / RUNS, self.due.runs(study))

    def track_report(self, study: Study) -> list[str]:
        files = [study.report_folder / "index.html", study.record_folder / RUNS]
        return self._given(files, study.record_folder / REPORT_RUN, self.due.report_run(study))


def batch_file(name: str) -> Path:
    return JOBS / f"{name}.json"
