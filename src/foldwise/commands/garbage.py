"""`foldwise gc`: drop what no config of this folder names."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from foldwise import files
from foldwise.commands.planning import plan_of
from foldwise.config.origin import config_origin
from foldwise.config.schema import Tracking
from foldwise.errors import FoldwiseError, raise_all, unknown
from foldwise.plan.cells import Plan, log_path
from foldwise.plan.configs import Remembered, forget_config, remembered_configs
from foldwise.plan.resolve import resolve
from foldwise.plan.state import MERGED, last_plan, merged_plans, record_path
from foldwise.plan.survey import Surveyor
from foldwise.runtime.lock import lock_folder
from foldwise.store import environments, format1
from foldwise.tracking.database import stages_of_runs
from foldwise.tracking.location import ARTIFACTS, database_file


@dataclass
class _Kept:
    """`names` are those of cells, tables and folders. `absent` are config files that are gone."""

    names: set[str] = field(default_factory=set)
    absent: list[str] = field(default_factory=list)
    trackings: list[Tracking] = field(default_factory=list)

    def add_plan(self, plan: Plan) -> None:
        self.names |= {*plan.paths(), *(dataset.key for dataset in plan.study.datasets.values())}
        self.names |= {name for e, _ in plan.evaluations for name in (e.trials, Path(e.folder).parent.name)}
        for file in filter(environments.is_conda_file, plan.study.environments):
            with suppress(FoldwiseError):
                self.names.add(environments.python_of(file).parents[1].name)

    def add_last_results(self, study: str) -> None:
        if plan := last_plan(study):
            self.add_plan(plan)
        elif record := files.read_json(record_path(study, "report.json")):
            self.names |= {
                path for _, _, cells in format1.reported_cells(record["study"]) for _, _, path in cells
            }
            self.names |= format1.reported_tables(record["study"])

    def add_config(self, known: Remembered) -> None:
        if gone := [file for file in known.origin.files if not Path(file).exists()]:
            self.absent += gone
            for study in known.studies:
                with suppress(FoldwiseError, OSError):  # its data may be gone too
                    self.add_plan(plan_of(study))
            names = [study.name for study in known.studies] or [
                p.parent.name for p in files.RECORDS.glob("*/report.json")
            ]
        else:
            config = resolve(known.origin)
            raise_all([f"{known.origin.name}: {problem}" for problem in config.mistakes])
            self.trackings.append(config.tracking)
            for plan in map(plan_of, config.studies):
                self.add_plan(plan)
                self.names |= set(Surveyor(config).survey(plan).earlier.values())
            names = [study.name for study in config.studies]
        for name in names:
            self.add_last_results(name)


def _kept(forgotten: Sequence[str]) -> _Kept:
    kept, configs = _Kept(), remembered_configs()
    known = [file for config in configs for file in config.origin.files]
    raise_all([unknown("config that was run here", file, known) for file in forgotten if file not in known])
    usual = config_origin([])
    unlisted = usual.files not in [config.origin.files for config in configs] and all(
        Path(f).exists() for f in usual.files
    )
    for config in [*configs, *[Remembered(usual, [])] * unlisted]:
        if not set(config.origin.files) & set(forgotten):
            kept.add_config(config)
    for folder in files.RECORDS.glob(f"*/{MERGED}"):
        for plan in merged_plans(folder):
            kept.add_plan(plan)
    return kept


def _orphaned_artifacts(trackings: list[Tracking]) -> list[Path]:
    """Those of our runs that no database here knows, as after one was deleted and rebuilt."""
    databases = {database_file(tracking) for tracking in trackings} | set(Path().glob("*.db"))
    known = [stages_of_runs(database) for database in databases if database and database.exists()]
    if not known or None in known:
        return []
    runs = {run for stages in known for run in stages or {}}
    ours = (
        path.parents[1]
        for name in ("predictions.parquet", "macros.tex")
        for path in Path(ARTIFACTS).glob(f"*/*/artifacts/{name}")
    )
    return [folder for folder in ours if folder.name not in runs and not (folder / "meta.yaml").exists()]


def _size(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path, *path.rglob("*")) if file.is_file())


def collect_garbage(
    confirm: Callable[[dict[str, int], int, list[str]], bool], forgotten: Sequence[str] = ()
) -> int:
    """`confirm` gets how many of each kind would go, their bytes, and the absent configs.

    Returns the cells dropped.
    """
    with lock_folder():
        kept = _kept(forgotten)
        cells = [path for path in files.CELLS.rglob("*.cell") if str(path) not in kept.names]
        unused = {
            "cells": cells,
            "trials": [
                p
                for p in files.TRIALS.glob("*/*/*.cell")
                if str(p.parent.relative_to(files.TRIALS)) not in kept.names
            ],
            "shared features": [
                path for path in files.FEATURES.glob("*/*.cell") if path.parent.name not in kept.names
            ],
            "tables": [
                path for path in files.PREPARED.glob("[!.]*") if path.name.partition(".")[0] not in kept.names
            ],
            "environments": [path for path in files.ENVIRONMENTS.glob("*/") if path.name not in kept.names],
            "artifacts of lost MLflow runs": _orphaned_artifacts(kept.trackings),
            "partial files": list(files.DATA.rglob(f".*{files.PARTIAL_SUFFIX}")),
        }
        paths = [path for found in unused.values() for path in found]
        if not confirm(
            {kind: len(found) for kind, found in unused.items()}, sum(map(_size, paths)), kept.absent
        ):
            return 0
        for path in [*paths, files.COMPILED, *(log_path(str(cell)) for cell in cells)]:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        for file in forgotten:
            forget_config(file)
        for folder in (
            f
            for root in (files.CELLS, files.TRIALS, files.FEATURES)
            for f in (*root.glob("*/*/"), *root.glob("*/"))
        ):
            with suppress(OSError):  # not empty
                folder.rmdir()
    return len(cells)
