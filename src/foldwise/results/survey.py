"""Which cells exist, which are still to run, and whether a report matches them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from foldwise.files import digest, read_record
from foldwise.results.store import Stamp, read_cell, read_stamp
from foldwise.study.code import own_code_digest
from foldwise.study.model import Group, Study, record_path
from foldwise.study.schema import Limits


class Task(NamedTuple):
    group: Group
    repeat: int
    fold: int
    limits: Limits
    study_index: int

    @property
    def path(self) -> str:
        return self.group.cell_path(self.repeat, self.fold)


@dataclass(frozen=True)
class Survey:
    """Both by cell path. A cell that several methods or studies share appears once."""

    stored: dict[str, Stamp] = field(default_factory=dict)
    pending: dict[str, Task] = field(default_factory=dict)

    @property
    def failed(self) -> list[str]:
        return [path for path, stamp in self.stored.items() if stamp.status == "failed"]

    def state(self, study: Study) -> str | None:
        """A digest of all that the study's report depends on; None while cells are pending."""
        stamps = [self.stored.get(group.cell_path(*fold)) for group in study.groups for fold in group.folds()]
        code = own_code_digest("catalogue", "datasets", "stats", "results", "reports")
        return digest([study.model_dump(mode="json"), stamps, code]) if all(stamps) else None


def _raised(now: dict[str, Any], before: dict[str, Any]) -> list[str]:
    limits = ("timeout", "memory_mb", "threads")
    return [key for key in limits if (now.get(key) or math.inf) > (before.get(key) or math.inf)]


def raised_limits(path: str, limits: Limits) -> list[str]:
    """The limits that are higher now than when this failed cell ran."""
    return _raised(limits.model_dump(), read_cell(path).about["failure"]["limits"])


def _widest_limits(groups: Iterable[Group]) -> dict[str, Limits]:
    widest: dict[str, Limits] = {}
    for group in groups:
        own = group.pipeline.limits
        other = widest.setdefault(group.folder, own)
        if other != own:
            higher = _raised(own.model_dump(), other.model_dump())
            widest[group.folder] = other.model_copy(update={key: getattr(own, key) for key in higher})
    return widest


def survey(studies: list[Study], force: bool = False) -> Survey:
    found = Survey()
    widest = _widest_limits(group for study in studies for group in study.groups)
    for index, study in enumerate(studies):
        for group in study.groups:
            limits = widest[group.folder]
            started = not force and Path(group.folder).is_dir()
            for repeat, fold in group.folds():
                path = group.cell_path(repeat, fold)
                if path in found.stored or path in found.pending:
                    continue
                stamp = read_stamp(path) if started else None
                if stamp and not (stamp.status == "failed" and raised_limits(path, limits)):
                    found.stored[path] = stamp
                else:
                    found.pending[path] = Task(group, repeat, fold, limits, index)
    return found


def last_report(study_name: str) -> dict[str, Any] | None:
    return read_record(record_path(study_name, "report"))


def last_reported_study(study_name: str) -> Study | None:
    record = last_report(study_name)
    return Study.model_validate(record["study"]) if record else None


def report_is_current(study: Study, found: Survey) -> bool:
    record = last_report(study.name)
    if not record or record["state"] != found.state(study):
        return False
    files = {study.report_folder / name: size for name, size in record["files"].items()}
    return (study.report_folder.parent / "index.html").exists() and all(
        file.exists() and file.stat().st_size == size for file, size in files.items()
    )
