"""The configs that have been run in this folder, and which studies they still name."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from foldwise.config.origin import Origin, config_origin
from foldwise.errors import FoldwiseError
from foldwise.files import RECORDS, digest, path_name
from foldwise.migration import format1
from foldwise.plan.model import ResolvedConfig, Study
from foldwise.plan.state import MERGED
from foldwise.records import load, save
from foldwise.reports.index import Entry, entries_on_disk

CONFIGS = RECORDS / ".configs"
_ORIGIN = "origin.json"


@dataclass(frozen=True)
class Remembered:
    """A config. Its `folder` keeps each study as it was last run, to stand for a file that is gone."""

    origin: Origin
    folder: Path | None = None

    @property
    def absent_files(self) -> list[str]:
        return [file for file in self.origin.files if not Path(file).exists()]

    def _study_files(self) -> list[Path]:
        return sorted(self.folder.glob("*.study")) if self.folder else []

    def last_studies(self) -> list[Study]:
        studies = [load(Study, path) for path in self._study_files()]
        return [study for study in studies if study]

    def study_folders(self) -> list[str]:
        """The studies that it names now or, if it cannot be read, those that it was last run with."""
        try:
            return [path_name(str(name)) for name in self.origin.read()["studies"]]
        except (FoldwiseError, OSError, KeyError, TypeError):
            return [path.stem for path in self._study_files()] or format1.reported_folders()


def remember_config(config: ResolvedConfig, snakefile: str) -> None:
    """A config that a Snakefile passes to foldwise's module has no file, and goes by that Snakefile."""
    origin = config.origin
    identity = [origin.files, repr(origin.overrides)] if origin.files else [snakefile]
    folder = CONFIGS / digest(identity)
    save(folder / _ORIGIN, origin)
    for study in config.studies:
        save(folder / f"{study.folder}.study", study)
    unselected = {path.stem for path in folder.glob("*.study")} - {study.folder for study in config.studies}
    if unselected:
        for name in unselected - set(Remembered(origin, folder).study_folders()):
            (folder / f"{name}.study").unlink()


def remembered_configs() -> list[Remembered]:
    """The configs that have been run here, and the folder's usual one."""
    configs = []
    for folder in sorted(CONFIGS.glob("*")):
        if origin := load(Origin, folder / _ORIGIN):
            configs.append(Remembered(origin, folder))
    others = [Remembered(Origin(files)) for files in format1.config_files()]
    usual = Remembered(config_origin([]))
    if not usual.absent_files:
        others.append(usual)
    for other in others:
        if all(other.origin.files != known.origin.files for known in configs):
            configs.append(other)
    return configs


def forget_config(file: str) -> None:
    for known in remembered_configs():
        if known.folder and file in known.origin.files:
            shutil.rmtree(known.folder, ignore_errors=True)
    format1.forget_config(file)


class Usage:
    """Which of the studies that have records here are `removed`: no config names them, and no pack.

    Studies go by their folders' names. One whose config file is gone is kept, with a note in `notes`.
    The configs with a `forgotten` file do not count.
    """

    def __init__(self, forgotten: Collection[str] = ()) -> None:
        named = {path.parent.name for path in RECORDS.glob(f"*/{MERGED}")}
        notes: dict[str, str] = {}
        for config in remembered_configs():
            if any(file in forgotten for file in config.origin.files):
                continue
            if absent := config.absent_files:
                notes |= dict.fromkeys(config.study_folders(), f"Its config, {absent[0]}, is gone.")
            else:
                named.update(config.study_folders())
        self.notes = {folder: note for folder, note in notes.items() if folder not in named}
        recorded = sorted(path.name for path in RECORDS.glob("[!.]*/"))
        self.kept = [folder for folder in recorded if folder in named or folder in notes]
        self.removed = [folder for folder in recorded if folder not in self.kept]

    def index_entries(self) -> list[Entry]:
        entries = [entry for entry in entries_on_disk() if entry.folder not in self.removed]
        return [replace(entry, note=self.notes.get(entry.folder, "")) for entry in entries]
