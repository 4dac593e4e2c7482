"""`foldwise_run` in a Snakefile: what joins the rules to their inputs and their jobs."""

import atexit
import gc
import json
import os
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

from snakemake.logging import logger

from foldwise.errors import FoldwiseError
from foldwise.files import JOBS
from foldwise.plan.cells import Cell
from foldwise.plan.configs import remember_config
from foldwise.plan.resolve import resolve
from foldwise.plan.survey import Survey
from foldwise.records import load
from foldwise.runtime.batches import Batch
from foldwise.runtime.console import STOPPED, Console, summary
from foldwise.runtime.engine import Engine
from foldwise.runtime.inputs import NOT_OURS, Inputs, batch_file, cell_path
from foldwise.runtime.jobs import Jobs, Workers
from foldwise.runtime.lock import lock_folder
from foldwise.tracking.records import closing_line
from foldwise.workflow import STUDIES_VARIABLE


class Run:
    """The config is read on first use. A cluster job never reads it."""

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self.engine = Engine(workflow, config)
        self.console = Console(self.engine.is_our_rule, self.engine.verbose)
        self.workers = Workers(self.console)
        logger.addFilter(self.console)
        atexit.register(self.workers.stop)
        # The collector would walk all of Snakemake's imports, now and then and at the end.
        gc.freeze()
        atexit.register(gc.freeze)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        """While the DAG is built, a mistake ends the process with its message."""
        try:
            yield
        except (FoldwiseError, OSError) as error:
            self.console.end(f"foldwise: {error}")
            self.workers.stop()
            os._exit(1)  # Snakemake would wrap any exception in a traceback of the Snakefile

    @cached_property
    def jobs(self) -> Jobs:
        engine = self.engine
        with self._refusing():
            engine.take_over(self._start)
            config = resolve(
                engine.origin(), json.loads(os.environ.get(STUDIES_VARIABLE, "[]")), engine.executes
            )
            jobs = Jobs(Inputs(config, engine, self._announce), self.workers)
            if config.mistakes:
                jobs.refuse(config.mistakes)
            if engine.executes:
                self._lock = lock_folder()
                shutil.rmtree(JOBS, ignore_errors=True)
                remember_config(config)
                self.console.quiet = not (engine.verbose or engine.on_cluster)
            return jobs

    def _start(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._interrupted)
        self.jobs.warm_up_tracker()

    def _interrupted(self, *_: Any) -> None:
        """It takes no lock and acts once: a second signal may arrive while it runs."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: None)
        self.console.end(STOPPED)
        self.workers.stop()
        raise KeyboardInterrupt

    def _announce(self, found: Survey) -> None:
        if not self.engine.displays:
            stored, pending = len(found.stored), len(found.pending)
            self.console.say(f"{stored + pending:,} cells: {stored:,} cached, {pending:,} to run.")
        if self.engine.executes and not self.engine.on_cluster:
            self.console.expect(len(found.pending))

    def inputs(self, rule: str, *more: Any) -> Callable[[Any], list[str]]:
        """The input function of a rule: the method of `Inputs` with that name."""

        def of(wildcards: Any) -> list[str]:
            if not self.engine.is_main:
                return []
            inputs = self.jobs.inputs
            subject = inputs.studies.get(wildcards.study) if "study" in wildcards.keys() else wildcards  # noqa: SIM118
            with self._refusing():
                return (
                    NOT_OURS if subject is None else getattr(inputs, rule)(subject, *(get() for get in more))
                )

        return of

    def targets(self, _wildcards: Any) -> list[str]:
        """For `rule all`: every study's scores and report, their index, and their MLflow runs."""
        return self.jobs.inputs.targets() if self.engine.is_main else []

    def cell(self, wildcards: Any) -> Cell:
        cell = self.jobs.inputs.cell_at(cell_path(wildcards))
        assert cell
        return cell

    def threads(self, wildcards: Any) -> int:
        cell = self.jobs.inputs.cell_at(cell_path(wildcards))
        return cell.limits.threads if cell else 1

    def priority(self, wildcards: Any) -> int:
        """Earlier studies first."""
        job = wildcards.get("batch") or cell_path(wildcards)
        return -self.jobs.inputs.schedule.turn.get(job, 0) if self.engine.is_main else 0

    def batch(self, wildcards: Any) -> Batch:
        return (
            self.jobs.inputs.schedule.batches[wildcards.batch]
            if self.engine.is_main
            else _stored_batch(wildcards.batch)
        )

    def run_batch(self, wildcards: Any, output: Any, attempt: int) -> None:
        self.workers.run_batch(
            self.batch(wildcards), output[0], attempt, self.jobs.pool if self.engine.is_main else None
        )

    def finish(self) -> None:
        """For `rule all`: print the summary, and fail if cells failed that may not."""
        config = self.jobs.config
        lines, refused = summary(config.studies)
        lines += (
            [closing_line([study.name for study in config.studies], config.tracking)]
            if config.tracking.enabled
            else []
        )
        self.workers.stop()
        if not self.console.ending:  # a profile may retry the rule
            print("\n".join(lines), flush=True)
        if refused:
            self.workers.end("")


@cache
def _stored_batch(name: str) -> Batch:
    if (batch := load(Batch, batch_file(name))) is None:
        raise FoldwiseError(f"{batch_file(name)} is gone: a later run has taken over this folder.")
    return batch


_runs: dict[int, Run] = {}


def run_of(workflow: Any, config: dict[str, Any]) -> Run:
    """One for a workflow, since Snakemake reads a module's Snakefile for each `use rule`."""
    if id(workflow) not in _runs:
        _runs[id(workflow)] = Run(workflow, config)
    return _runs[id(workflow)]
