"""Look at and tidy the cell store: `plan`, `retry`, `gc` and `fetch`."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from foldwise.datasets.download import fetch, fill_cache
from foldwise.errors import raise_all
from foldwise.files import CELLS, DATA, PARTIAL_SUFFIX, PREPARED, RECORDS, read_record, write_json
from foldwise.results.reasons import reasons
from foldwise.results.survey import last_reported_study, survey
from foldwise.study.model import Plan, Study
from foldwise.study.plan import load_plan
from foldwise.study.sources import catalogue_datasets
from foldwise.workflow import DEFAULT_CONFIG
from foldwise.workflow.lock import lock_folder

CONFIGS = RECORDS / "configs.json"


def remember_config(plan: Plan) -> None:
    """`gc` keeps the cells of every config that has been run here."""
    known = read_record(CONFIGS) or []
    if plan.config_files not in known:
        write_json(CONFIGS, [*known, plan.config_files])


def describe_plan(plan: Plan) -> dict[str, Any]:
    """`cells` is the sum of `cached`, `to_run` and `failed`."""
    found = survey(plan.studies)
    counts = {
        "cached": len(found.stored) - len(found.failed),
        "to_run": len(found.pending),
        "failed": len(found.failed),
    }
    return {"cells": sum(counts.values()), **counts, "reasons": reasons(plan.studies, found)}


def forget_failures(plan: Plan) -> int:
    with lock_folder():
        failed = survey(plan.studies).failed
        for path in failed:
            Path(path).unlink()
    return len(failed)


def _named_studies() -> list[Study]:
    """As each config now has them, and as they were last reported."""
    configs = [list(map(Path, files)) for files in read_record(CONFIGS) or []]
    studies: list[Study] = []
    for paths in configs if [DEFAULT_CONFIG] in configs else [*configs, [DEFAULT_CONFIG]]:
        if all(path.exists() for path in paths):
            plan = load_plan(paths)
            raise_all([f"{paths[-1]}: {problem}" for problem in plan.problems])
            studies += [
                *plan.studies,
                *filter(None, (last_reported_study(study.name) for study in plan.studies)),
            ]
    return studies


def collect_garbage(confirm: Callable[[int, int], bool]) -> int:
    """`confirm` gets the number of unused cells and the bytes to be freed. Returns the cells dropped."""
    with lock_folder():
        groups = [group for study in _named_studies() for group in study.groups]
        kept = {group.cell_path(*fold) for group in groups for fold in group.folds()}
        datasets = {group.sample.dataset.key for group in groups}
        cells = [path for path in CELLS.rglob("*.cell") if str(path) not in kept]
        prepared = [path for path in PREPARED.glob("[!.]*") if path.name.partition(".")[0] not in datasets]
        unused = [*cells, *prepared, *DATA.rglob(f".*{PARTIAL_SUFFIX}")]
        if not unused or not confirm(len(cells), sum(path.stat().st_size for path in unused)):
            return 0
        for path in unused:
            path.unlink()
        for folder in [*CELLS.glob("*/*"), *CELLS.glob("*")]:
            with suppress(OSError):  # not empty
                folder.rmdir()
    return len(cells)


def fetch_data(plan: Plan, folder: Path | None) -> tuple[int, list[str]]:
    """Download remote files, or take them from `folder`. Returns how many are cached, and the rest."""
    sources = {d.source.sha256: d.source for d in plan.datasets.values() if not d.source.path}
    if folder:
        built_in = {dataset.source.sha256 for found in catalogue_datasets().values() for dataset in found}
        fill_cache(folder, built_in | sources.keys())
    else:
        for source in sources.values():
            fetch(source)
    missing = [source.file_name for source in sources.values() if not source.local_path.exists()]
    return len(sources) - len(missing), missing
