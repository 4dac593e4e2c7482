"""One run of the workflow. Each rule calls one method of it."""

import atexit
import json
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NoReturn

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from foldwise.datasets.download import fetch
from foldwise.errors import FoldwiseError
from foldwise.execution.failures import Cancelled
from foldwise.execution.pool import Pool, usable_cpus
from foldwise.files import CELLS, JOBS, write_file
from foldwise.results.store import read_stamp
from foldwise.results.survey import Task, survey
from foldwise.study.model import Plan
from foldwise.study.plan import load_plan
from foldwise.tracking.location import shown_uri
from foldwise.workflow import DEFAULT_CONFIG, STUDIES_VARIABLE
from foldwise.workflow.console import Console, summary
from foldwise.workflow.live_tracking import Tracker
from foldwise.workflow.lock import lock_folder
from foldwise.workflow.schedule import Batch, Schedule, job_file
from foldwise.workflow.upkeep import remember_config

CHECK = "foldwise.execution.check:check"


class Run:
    """In a cluster job only `batch` and `run_batch` are used, and the config is never read."""

    def __init__(self, workflow: Any) -> None:
        self.workflow, self.console = workflow, Console()
        self._pools: list[Pool] = []
        logger.addFilter(self.console)
        atexit.register(self._stop)
        if workflow.is_main_process:
            self.console.quiet = not (workflow.output_settings.verbose or workflow.output_settings.dryrun)
            with self._refusing():
                settings = workflow.config_settings
                paths = list(settings.configfiles) or [DEFAULT_CONFIG]
                only = json.loads(os.environ.get(STUDIES_VARIABLE, "[]"))
                self.plan: Plan = load_plan(paths, dict(settings.config), only)
                self.pool = Pool(min(self._cores, usable_cpus()), self.plan.code)
                self.tracker = Tracker(self.plan)
                self._pools.append(self.pool)
                if self.plan.problems:
                    self.pool.call(CHECK, self.plan.studies, self.plan.problems)

    @property
    def _cores(self) -> int:
        resources = self.workflow.resource_settings
        return min(resources.cores or resources.local_cores or 1, 1024)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        """Before any job has started, a mistake ends the process with its message."""
        try:
            yield
        except (FoldwiseError, OSError) as error:
            self.console.end(f"foldwise: {error}")
            self._stop()
            os._exit(1)  # Snakemake would wrap any exception in a traceback of the Snakefile

    @cached_property
    def schedule(self) -> Schedule:
        """Made while the DAG is built, when Snakemake knows its executor."""
        workflow = self.workflow
        executes = workflow.executor_plugin is not None and not workflow.dryrun
        forced = workflow.dag_settings.forceall or bool(
            {"cell", "batch"} & set(workflow.dag_settings.forcerun)
        )
        with self._refusing():
            if executes:
                self._lock = lock_folder()
            on_cluster = executes and workflow.non_local_exec
            schedule = Schedule(self.plan, survey(self.plan.studies, forced), self._cores, on_cluster)
            if executes:
                shutil.rmtree(JOBS, ignore_errors=True)
                schedule.clear_the_way()
                remember_config(self.plan)
            self.console.quiet &= executes and not on_cluster
            return schedule

    def _stop(self) -> None:
        for pool in self._pools:
            pool.stop()
        if hasattr(self, "tracker"):
            self.tracker.stop()

    def _end(self, message: str) -> NoReturn:
        self.console.end(message)
        self._stop()
        raise WorkflowError(message)

    def _interrupted(self, *_: Any) -> None:
        self._stop()
        self.console.end("Stopped. Finished cells are kept; run again to carry on.")
        raise KeyboardInterrupt

    @contextmanager
    def _job(self, *receipts: str) -> Iterator[None]:
        try:
            yield
            for receipt in receipts:
                write_file(Path(receipt), "")
        except (FoldwiseError, OSError) as error:
            self._end(f"foldwise: {error}")
        except Cancelled:
            self._end("Stopped. Finished cells are kept; run again to carry on.")

    def targets(self, _wildcards: Any) -> list[str]:
        return self.schedule.targets()

    def start(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._interrupted)
        if not self.schedule.on_cluster:
            # With a rate limit, every round sets a timer for one more round, so rounds pile up.
            self.workflow.scheduler.job_rate_limiter = None
        found = self.schedule.found
        self.console.say(
            f"{len(found.stored) + len(found.pending):,} cells: {len(found.stored):,} cached, "
            f"{len(found.pending):,} to run."
        )

    def _check(self, known_problems: list[str]) -> list[str]:
        return self.pool.call(
            CHECK, [self.plan.studies[i] for i in self.schedule.due_reports], known_problems
        )

    def download(self, sha256: str) -> None:
        with self._job():
            fetch(
                next(
                    d.source
                    for d in self.schedule.unprepared.values()
                    if d.source.sha256 == sha256 and not d.source.path
                )
            )

    def prepare(self, key: str) -> None:
        with self._job():
            try:
                self.pool.call("foldwise.datasets.prepared:prepare", self.schedule.unprepared[key])
            except FoldwiseError as problem:
                self._check([str(problem)])  # raises, with every other problem too

    def check(self, receipt: str) -> None:
        schedule = self.schedule
        with self._job(receipt):
            for warning in self._check([]):
                self.console.say(f"Warning: {warning}.")
            for index, batch in enumerate(schedule.batches if schedule.on_cluster else []):
                write_file(Path(job_file(schedule.run, f"{index}.json")), batch.model_dump_json())
            if not schedule.on_cluster:
                self.console.start_progress(len(schedule.found.pending))
            self.tracker.follow(
                [self.plan.studies[i] for i in schedule.due_reports if i in schedule.due_syncs]
            )

    def task(self, wildcards: Any) -> Task:
        return self.schedule.found.pending[f"{CELLS}/{wildcards.cell}.cell"]

    def run_cell(self, wildcards: Any) -> None:
        with self._job():
            self.pool.run_cells([self.task(wildcards)], self.console.advance)

    def batch(self, wildcards: Any) -> Batch:
        if self.workflow.is_main_process:
            return self.schedule.batches[int(wildcards.index)]
        return _stored_batch(job_file(wildcards.run, f"{wildcards.index}.json"))

    def run_batch(self, wildcards: Any, receipt: str) -> None:
        batch = self.batch(wildcards)
        if not self._pools:
            self._pools.append(Pool(1, batch.code))
        with self._job(receipt):
            # A resubmitted job carries on.
            missing = [task for task in batch.tasks() if read_stamp(task.path) is None]
            self._pools[0].run_cells(missing, self.console.advance)

    def report(self, index: int, receipt: str) -> None:
        study = self.plan.studies[index]
        with self._job(receipt):
            self.pool.call("foldwise.reports.study_report:build_report", study)
        if len(self.schedule.due_reports) > 1:
            self.console.say(f"Wrote {study.report_folder / 'index.html'}")

    def track(self, index: int, receipt: str) -> None:
        with self._job(receipt):
            self.tracker.finish(self.plan.studies[index])

    def finish(self) -> None:
        lines, refused = summary(self.plan.studies)
        if self.plan.tracking.enabled:
            lines.append(
                self.tracker.fault
                or f"MLflow runs are in {shown_uri(self.plan.tracking)}. Browse them with `foldwise ui`."
            )
        self._stop()
        print("\n".join(lines), flush=True)
        if refused:
            self._end("")


@cache
def _stored_batch(path: str) -> Batch:
    return Batch.model_validate_json(Path(path).read_bytes())
