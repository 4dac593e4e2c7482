"""What a run would do, outside Snakemake: `plan`, `check`, `retry` and `fetch`."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from foldwise.config.origin import config_origin
from foldwise.data.download import fetch, fill_cache
from foldwise.data.pins import known_source
from foldwise.errors import FoldwiseError, raise_all
from foldwise.files import TRIALS
from foldwise.plan.cells import Plan
from foldwise.plan.estimates import Estimates
from foldwise.plan.model import ResolvedConfig, Study
from foldwise.plan.reasons import why
from foldwise.plan.resolve import resolve
from foldwise.plan.sources import catalogue_datasets
from foldwise.plan.state import current_plan, is_at_hand, last_plan
from foldwise.plan.survey import Survey, Surveyor
from foldwise.plan.values import shown
from foldwise.runtime.lock import lock_folder
from foldwise.runtime.pool import Pool
from foldwise.store.cells import earlier_versions, has_failed_trial, read_failure, read_stamp
from foldwise.store.inputs import Present

CHECK = "foldwise.stages.check:check"


def load_config(file: Path | None, studies: Sequence[str] = (), online: bool = False) -> ResolvedConfig:
    """A config with mistakes is refused, with every problem that can be found without a download."""
    config = resolve(config_origin([file] if file else []), studies, online)
    if config.mistakes:
        with Pool(1, config.code) as pool:
            pool.call(CHECK, config.studies, config.mistakes)
    return config


def plan_of(study: Study) -> Plan:
    """It reads the data that is here, and downloads none."""
    if plan := current_plan(study, Present()):
        return plan
    from foldwise.stages.plan import make_plan

    return make_plan(
        study, frozenset(name for name, dataset in study.datasets.items() if not is_at_hand(dataset))
    )


def check_config(config: ResolvedConfig) -> None:
    """The checks of a run, and then one small fit of each pipeline."""
    with Pool(1, config.code) as pool:
        warnings = [*config.warnings, *pool.call(CHECK, config.studies, [], True, running=config.code)]
        problems: list[str] = []
        for study in config.studies:
            for j in {study.pipelines[j].key: j for _, j in study.pairs}.values():
                pipeline = study.pipelines[j]
                try:
                    found = pool.call(
                        "foldwise.stages.rehearsal:rehearse",
                        study,
                        j,
                        running=study.code,
                        limits=pipeline.limits,
                    )
                except FoldwiseError as error:
                    found = f"{pipeline.preprocessing} / {pipeline.method}: {error}"
                (warnings if study.allow_failures else problems).extend(filter(None, [found]))
    for warning in warnings:
        print(f"Warning: {warning.rstrip('.')}.", file=sys.stderr)
    raise_all(problems)


def _unread_cells(plan: Plan) -> Counter[str]:
    """By dataset, for those that are not downloaded."""
    study = plan.study
    distinct = {(i, study.pipelines[j].key) for i, j in study.pairs if plan.tables[i] is None}
    counts = Counter[str]()
    for i, _ in sorted(distinct):
        counts[study.resamplings[i].dataset.name] += study.resamplings[i].expected_folds * len(study.levels)
    return counts


def _levels(plan: Plan, found: Survey) -> list[dict[str, Any]]:
    study, unread, rows = plan.study, _unread_cells(plan).total(), []
    for axis in study.axes:
        values = study.values_of(axis)
        for value in values:
            paths = {
                e.path(fold)
                for e, folds in plan.evaluations
                if e.level.value(axis) == value
                for fold in folds
            }
            counts = {"cells": len(paths), "to_run": len(paths & found.pending.keys())}
            rows.append(
                {"study": study.name, "axis": axis, "level": shown(value)}
                | {k: n + unread // len(values) for k, n in counts.items()}
            )
    return rows


def describe_plan(config: ResolvedConfig) -> dict[str, Any]:
    """`cells` is the sum of `cached`, `to_run` and `failed`.

    `seconds` are for the `timed` ones of those to run.
    """
    surveyor, whole = Surveyor(config), Survey()
    reasons, levels, seconds = Counter[tuple[str, str]](), [], []
    for study in config.studies:
        plan, old = plan_of(study), last_plan(study.name)
        found, estimates = surveyor.survey(plan), Estimates(plan)
        for cell in (cell for path, cell in found.pending.items() if path not in whole.pending):
            reasons[study.name, why(cell, old, surveyor.present)] += 1
            seconds.append(estimates.seconds(cell))
        for name, count in _unread_cells(plan).items():
            reasons[study.name, f"{name}: not downloaded yet" if old else "not run before"] += count
        levels += _levels(plan, found)
        whole = Survey.joined([whole, found])
    counts = {
        "cached": len(whole.stored) - len(whole.failed),
        "to_run": reasons.total(),
        "failed": len(whole.failed),
    }
    timed = [estimate for estimate in seconds if estimate is not None]
    return {
        "cells": sum(counts.values()),
        **counts,
        "reasons": [{"study": study, "reason": reason, "cells": n} for (study, reason), n in reasons.items()],
        "levels": levels,
        "timed": len(timed),
        "seconds": sum(timed),
    }


def forget_failures(config: ResolvedConfig) -> int:
    """Failed cells, and failed trials with the cells that went on without them."""
    with lock_folder():
        plans, surveyor = list(map(plan_of, config.studies)), Surveyor(config)
        failed = set(Survey.joined(map(surveyor.survey, plans)).failed)
        for evaluation, folds in (pair for plan in plans for pair in plan.evaluations if pair[0].trials):
            for trial in (TRIALS / evaluation.trials).glob("*.cell"):
                if (stamp := read_stamp(str(trial))) and stamp.failed:
                    trial.unlink()
            failed |= {path for path in map(evaluation.path, folds) if has_failed_trial(path)}
        for path in failed:
            for file in (path, *(other for other in earlier_versions(path) if read_failure(other))):
                Path(file).unlink()
    return len(failed)


def fetch_data(config: ResolvedConfig, folder: Path | None) -> tuple[int, list[str]]:
    """Download remote files, or take them from `folder`. Returns how many are cached, and the rest."""
    remote = [d for d in config.datasets.values() if not (d.source.path or d.generator)]
    for dataset in (dataset for dataset in remote if not (folder or known_source(dataset.source).sha256)):
        from foldwise.stages.table import make_table

        make_table(dataset)  # a file is pinned once it has been read
    sources = {
        source.sha256 or source.file_name: source for source in (known_source(d.source) for d in remote)
    }
    if folder:
        built_in = {dataset.source.sha256 for found in catalogue_datasets().values() for dataset in found}
        fill_cache(folder, set(map(str, built_in)) | sources.keys())
    else:
        for source in sources.values():
            fetch(source)
    missing = [source.file_name for source in sources.values() if not source.local_path.exists()]
    return len(sources) - len(missing), missing
