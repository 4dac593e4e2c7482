"""Which cells are stored and still hold, and which are to run."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foldwise.config.schema import Limits
from foldwise.plan.cells import Cell, Plan
from foldwise.plan.model import ResolvedConfig, Study
from foldwise.store.cells import Stamp, earlier_versions, read_failure, read_stamp
from foldwise.store.inputs import Present


@dataclass(frozen=True)
class Survey:
    """All by cell path. `earlier` names the set-aside file that holds again, since an edit was undone."""

    stored: dict[str, Stamp] = field(default_factory=dict)
    pending: dict[str, Cell] = field(default_factory=dict)
    earlier: dict[str, str] = field(default_factory=dict)

    @property
    def failed(self) -> list[str]:
        return [path for path, stamp in self.stored.items() if stamp.failed]

    @classmethod
    def joined(cls, parts: Iterable["Survey"]) -> "Survey":
        whole = cls()
        for part in parts:
            whole.stored.update(part.stored)
            whole.pending.update(part.pending)
            whole.earlier.update(part.earlier)
        return whole


def _raised(now: dict[str, Any], before: dict[str, Any]) -> list[str]:
    limits = ("timeout", "memory_mb", "threads")
    return [key for key in limits if (now.get(key) or math.inf) > (before.get(key) or math.inf)]


def raised_limits(path: str, limits: Limits) -> list[str]:
    """The limits that are higher now than when this cell failed."""
    failure = read_failure(path)
    return _raised(limits.model_dump(), failure.limits) if failure else []


def _widest_limits(studies: list[Study]) -> dict[str, Limits]:
    """By pipeline: a cell that several methods or studies share gets the most that any allows."""
    widest: dict[str, Limits] = {}
    for pipeline in (pipeline for study in studies for pipeline in study.used_pipelines):
        own = pipeline.limits
        other = widest.setdefault(pipeline.key, own)
        if other != own:
            higher = _raised(own.model_dump(), other.model_dump())
            widest[pipeline.key] = other.model_copy(update={key: getattr(own, key) for key in higher})
    return widest


class Surveyor:
    """Looks at each input once, however many cells and studies use it."""

    def __init__(self, config: ResolvedConfig, forced: Callable[[str], bool] = lambda _: False) -> None:
        self.config, self.forced = config, forced
        self.present = Present(
            {name for study in config.studies for p in study.pipelines for name in p.programs}
        )
        self._widest = _widest_limits(config.studies)

    def _holds(self, stamp: Stamp, path: str, limits: Limits) -> bool:
        return not self.present.changed(stamp.inputs) and not (stamp.failed and raised_limits(path, limits))

    def _find(self, path: str, limits: Limits) -> tuple[str, Stamp] | None:
        if not (stamp := read_stamp(path)):
            return None
        if self._holds(stamp, path, limits):
            return path, stamp
        for other in earlier_versions(path):
            if (stamp := read_stamp(other)) and self._holds(stamp, other, limits):
                return other, stamp
        return None

    def survey(self, plan: Plan) -> Survey:
        found = Survey()
        for evaluation, folds in plan.evaluations:
            limits = self._widest.get(evaluation.pipeline.key, evaluation.pipeline.limits)
            started = Path(evaluation.folder).is_dir()
            for fold in folds:
                path = evaluation.path(fold)
                if path in found.stored or path in found.pending:
                    continue
                afresh = self.forced(path)
                if held := started and not afresh and self._find(path, limits):
                    found.stored[path] = held[1]
                    found.earlier.update({path: held[0]} if held[0] != path else {})
                else:
                    found.pending[path] = Cell(evaluation, fold, limits, self.config.features_mb, afresh)
        return found
