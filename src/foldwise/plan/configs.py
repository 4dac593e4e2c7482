"""The configs that have been run in this folder. `gc` keeps their cells."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from foldwise.config.origin import Origin
from foldwise.files import RECORDS, digest, read_json, write_json
from foldwise.plan.model import ResolvedConfig, Study
from foldwise.records import load, save

CONFIGS = RECORDS / ".configs"
_FORMAT_1_LIST = RECORDS / "configs.json"


@dataclass(frozen=True)
class Remembered:
    """`studies` are as they were last run, and stand for a file that is gone. Format 1 kept none."""

    origin: Origin
    studies: list[Study]


def _folder(origin: Origin) -> Path:
    return CONFIGS / digest([origin.files, repr(origin.overrides)])


def remember_config(config: ResolvedConfig) -> None:
    save(_folder(config.origin) / "origin.json", config.origin)
    for study in config.studies:
        save(_folder(config.origin) / f"{study.folder}.study", study)


def remembered_configs() -> list[Remembered]:
    found = [
        Remembered(origin, [study for path in folder.glob("*.study") if (study := load(Study, path))])
        for folder in sorted(CONFIGS.glob("*"))
        if (origin := load(Origin, folder / "origin.json"))
    ]
    files = [known.origin.files for known in found]
    return found + [
        Remembered(Origin(names), []) for names in read_json(_FORMAT_1_LIST) or [] if names not in files
    ]


def forget_config(file: str) -> None:
    for known in remembered_configs():
        if file in known.origin.files:
            shutil.rmtree(_folder(known.origin), ignore_errors=True)
    if listed := read_json(_FORMAT_1_LIST):
        write_json(_FORMAT_1_LIST, [names for names in listed if file not in names])
