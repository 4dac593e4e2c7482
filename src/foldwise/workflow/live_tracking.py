"""Keep MLflow in step with the cells while they run, through one worker."""

import threading
from contextlib import suppress

from foldwise.errors import FoldwiseError
from foldwise.execution.failures import Cancelled
from foldwise.execution.pool import Pool
from foldwise.study.model import Plan, Study

SYNC_INTERVAL = 10
_SYNC = "foldwise.tracking.sync:sync"


class Tracker:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.pool = plan, Pool(1, plan.code)
        self.fault: str | None = None
        self._final: set[str] = set()
        self._stopped = threading.Event()

    def follow(self, studies: list[Study]) -> None:
        threading.Thread(target=self._keep_syncing, args=(studies,), daemon=True).start()

    def _keep_syncing(self, studies: list[Study]) -> None:
        with suppress(FoldwiseError, Cancelled):  # the final sync tries again, and reports the fault
            while not self._stopped.is_set():
                for study in studies:
                    if study.name not in self._final:
                        self.pool.call(_SYNC, study, self.plan.tracking, False)
                self._stopped.wait(SYNC_INTERVAL)

    def finish(self, study: Study) -> None:
        """A fault here costs no result, so it does not stop the run."""
        self._final.add(study.name)
        try:
            self.pool.call(_SYNC, study, self.plan.tracking, True)
        except FoldwiseError as fault:
            self.fault = f"{fault}\nThe results are safe, and the next run catches up."

    def stop(self) -> None:
        self._stopped.set()
        self.pool.stop()
