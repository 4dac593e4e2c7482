"""What the rules do. Each method hands one function of `stages`, `reports` or `tracking` to a worker."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from snakemake.exceptions import WorkflowError

from foldwise.data.download import fetch
from foldwise.errors import FoldwiseError
from foldwise.files import write_file, write_json
from foldwise.plan.cells import Cell, Plan
from foldwise.plan.code import Code
from foldwise.plan.model import Study
from foldwise.plan.state import CHECKED
from foldwise.progress import waiting
from foldwise.reports.index import write_index
from foldwise.runtime.batches import Batch
from foldwise.runtime.console import STOPPED, Console
from foldwise.runtime.inputs import Inputs
from foldwise.runtime.nursery import FITTING, TRACKING
from foldwise.runtime.pool import Pool, usable_cpus
from foldwise.runtime.process import Cancelled

CHECK = "foldwise.stages.check:check"
REPORT = "foldwise.reports.study_report:write_study_report"


class Workers:
    """The pools of a run, and the ways in which a job ends it."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self._pools: list[Pool] = []

    def pool(self, size: int, code: Code | None, modules: tuple[str, ...] = FITTING) -> Pool:
        self._pools.append(Pool(size, code, modules))
        return self._pools[-1]

    def stop(self) -> None:
        for pool in self._pools:
            pool.stop()

    def end(self, message: str) -> NoReturn:
        self.console.end(message)
        self.stop()
        raise WorkflowError(message)

    @contextmanager
    def job(self) -> Iterator[None]:
        try:
            yield
        except (FoldwiseError, OSError) as error:
            self.end(f"foldwise: {error}")
        except Cancelled:
            self.end(STOPPED)

    def run_batch(self, batch: Batch, receipt: str, attempt: int, pool: Pool | None = None) -> None:
        with self.job():
            cells = batch.unfinished()
            (pool or self.pool(1, batch.code)).run_cells(cells, self.console.advance)
            for path in (starved := batch.out_of_memory(cells, attempt)):
                Path(path).unlink()
            if starved:
                raise FoldwiseError(
                    f"{len(starved)} cells ran out of memory. They are submitted again, with more."
                )
            write_file(Path(receipt), "")


class Jobs:
    def __init__(self, inputs: Inputs, workers: Workers) -> None:
        self.inputs, self.config, self.workers, self.console = inputs, inputs.config, workers, workers.console
        self.pool = workers.pool(min(inputs.engine.cores, usable_cpus()), self.config.code)
        self._tracker = workers.pool(1, None, TRACKING)  # MLflow has one writer
        self._warned: set[str] = set()

    def warm_up_tracker(self) -> None:
        """Importing MLflow and making its database take seconds, which can pass beside the other jobs."""

        def connect() -> None:
            with suppress(FoldwiseError, Cancelled):  # the first sync reports any fault
                self._tracker.call("foldwise.tracking.sync:warm_up", self.config.tracking)

        if self.config.tracking.enabled and any(map(self.inputs.due.report_run, self.inputs.asked)):
            threading.Thread(target=connect, daemon=True).start()

    def refuse(self, problems: list[str]) -> None:
        """Raises, with every other problem of the config too."""
        self.pool.call(CHECK, self.config.studies, problems, running=self.config.code)

    def _call(
        self,
        doing: str,
        function: str,
        *arguments: Any,
        log: Any,
        running: Code | None = None,
        pool: Pool | None = None,
    ) -> Any:
        return (pool or self.pool).call(
            function, *arguments, log=Path(log[0]), running=running, watch=waiting(doing, self.console.say)
        )

    def download(self, wildcards: Any) -> None:
        source = self.inputs.sources[wildcards.sha256]
        with self.workers.job(), waiting(f"Downloading {source.file_name}", self.console.say):
            fetch(source).touch()

    def table(self, wildcards: Any, log: Any) -> None:
        dataset = self.config.datasets[wildcards.key]
        code = dataset.generator.code if dataset.generator else None
        with self.workers.job():
            try:
                self._call(
                    f"Reading {dataset.name}",
                    "foldwise.stages.table:make_table",
                    dataset,
                    log=log,
                    running=code,
                )
            except FoldwiseError as problem:
                self.refuse([str(problem)])

    def _study(self, wildcards: Any) -> Study:
        return self.inputs.studies[wildcards.study]

    def check(self, wildcards: Any, log: Any) -> None:
        study = self._study(wildcards)
        with self.workers.job():
            try:
                warnings = self._call(
                    f"Checking {study.name}", CHECK, [study], [], log=log, running=study.code
                )
            except FoldwiseError:
                self.refuse([])
                raise
            for warning in (
                warning for warning in [*self.config.warnings, *warnings] if warning not in self._warned
            ):
                self._warned.add(warning)
                self.console.say(f"Warning: {warning}.")
            write_json(study.record_folder / CHECKED, {"warnings": warnings})

    def plan(self, wildcards: Any, log: Any) -> None:
        with self.workers.job():
            study = self._study(wildcards)
            self._call(f"Planning {study.name}", "foldwise.stages.plan:write_plan", study, log=log)
            self.inputs.due.forget(study)
            self._plan_of(wildcards)

    def _plan_of(self, wildcards: Any) -> Plan:
        if (plan := self.inputs.due.plan(self._study(wildcards))) is None:
            raise FoldwiseError(
                f"what {self._study(wildcards).name!r} is made from changed after the run started. Run again."
            )
        return plan

    def cell(self, cell: Cell) -> None:
        with self.workers.job():
            self.pool.run_cells([cell], self.console.advance)

    def scores(self, wildcards: Any, log: Any) -> None:
        with self.workers.job():
            plan = self._plan_of(wildcards)
            doing, code = f"Scoring {plan.study.name}", plan.study.metric_code
            self._call(doing, "foldwise.stages.scores:write_scores", plan, log=log, running=code)

    def study_report(self, wildcards: Any, log: Any) -> None:
        study = self._study(wildcards)
        with self.workers.job():
            self._call(f"Reporting on {study.name}", REPORT, study.name, self.pool.size, log=log)
        if len(self.inputs.asked) > 1:
            self.console.say(f"Wrote {study.report_folder / 'index.html'}")

    def report_file(self, output: Any) -> None:
        with self.workers.job():
            if not Path(output[0]).exists():
                raise FoldwiseError(f"The report has no {output[0]}.")
            Path(output[0]).touch()

    def index(self) -> None:
        with self.workers.job():
            write_index()

    def track(self, wildcards: Any, log: Any, function: str) -> None:
        """A fault of MLflow's costs no result, so it is recorded and the run goes on."""
        name, function = self._study(wildcards).name, f"foldwise.tracking.sync:{function}"
        with self.workers.job():
            self._call(
                f"Logging {name} to MLflow", function, name, self.config.tracking, log=log, pool=self._tracker
            )
