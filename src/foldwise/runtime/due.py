"""Which stages of each study are due. Content decides, never the times of files."""

from collections.abc import Callable
from typing import Any, TypeVar

from foldwise.plan import state
from foldwise.plan.cells import Plan
from foldwise.plan.model import Dataset, ResolvedConfig, Study
from foldwise.plan.survey import Survey, Surveyor
from foldwise.store import environments
from foldwise.tracking.records import REPORT_RUN, RUNS, is_synced

T = TypeVar("T")


class Due:
    """`forced` says of a cell's path whether it is to be fitted in any case."""

    def __init__(self, config: ResolvedConfig, forced: Callable[[str], bool]) -> None:
        self.config, self.forced = config, forced
        self._surveyor = Surveyor(config, forced)
        self._known: dict[str, dict[str, Any]] = {}

    def _once(self, study: Study, what: str, find: Callable[[], T]) -> T:
        known = self._known.setdefault(study.name, {})
        if what not in known:
            known[what] = find()
        return known[what]

    def forget(self, study: Study) -> None:
        """After it has been planned anew. Its environments may have been made by then."""
        self._known.pop(study.name, None)
        environments.versions.cache_clear()
        self._surveyor = Surveyor(self.config, self.forced)

    def plan(self, study: Study) -> Plan | None:
        """None if it has to be made."""
        return self._once(study, "plan", lambda: state.current_plan(study, self._surveyor.present))

    def survey(self, plan: Plan) -> Survey:
        return self._once(plan.study, "survey", lambda: self._surveyor.survey(plan))

    def _scored(self, study: Study) -> state.Scored | None:
        plan, present = self.plan(study), self._surveyor.present
        if plan is None:
            return None
        return self._once(study, "scores", lambda: state.current_scores(plan, self.survey(plan), present))

    def table(self, dataset: Dataset) -> bool:
        return state.current_table(dataset, self._surveyor.present) is None

    def scores(self, study: Study) -> bool:
        return self._scored(study) is None

    def report(self, study: Study) -> bool:
        scored = self._scored(study)
        return not (scored and state.current_report(study, scored))

    def runs(self, study: Study) -> bool:
        scored = self._scored(study)
        return not (scored and is_synced(study.name, RUNS, self.config.tracking, scored))

    def report_run(self, study: Study) -> bool:
        scored = self._scored(study)
        synced = scored and is_synced(study.name, REPORT_RUN, self.config.tracking, scored)
        return self.report(study) or self.runs(study) or not synced
