"""What the MLflow run of one pipeline on one dataset shows. Its numbers are those of the scores table."""

import json
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.schema import TIMES
from foldwise.files import digest
from foldwise.plan.cells import Evaluation
from foldwise.plan.values import shown
from foldwise.problems import problem_named
from foldwise.stages.outcomes import Outcome, outcomes
from foldwise.stages.results import DatasetFacts, Results

CODE_TAG = "foldwise.code"
KEYS = ["dataset", "preprocessing", "method", "level"]


@dataclass(frozen=True)
class Contents:
    """`by_fold` has the values of each of `folds`."""

    evaluation: Evaluation
    facts: DatasetFacts
    folds: list[Outcome]
    names: dict[str, Any]
    parameters: dict[str, Any]
    means: dict[str, float]
    by_fold: list[dict[str, float]]
    errors: list[str]
    tags: dict[str, str]

    @property
    def key(self) -> str:
        """A digest of what decides the run. Who logged it, and with which version, does not."""
        checksums = [outcome.stamp.checksum for outcome in self.folds]
        return digest(
            [self.parameters, self.means, self.by_fold, self.errors, checksums, self.evaluation.folder]
        )


@cache
def _commit() -> dict[str, str]:
    def git(*words: str) -> str:
        try:
            done = subprocess.run(["git", *words], capture_output=True, text=True)
        except OSError:
            return ""
        return "" if done.returncode else done.stdout.strip()

    commit = git("rev-parse", "HEAD")
    dirty = str(bool(git("status", "--porcelain", "--untracked-files=no"))).lower()
    return {"mlflow.source.git.commit": commit, "mlflow.source.git.dirty": dirty} if commit else {}


def source_tags(name: str, code: Any) -> dict[str, str]:
    return {"mlflow.source.name": name, "mlflow.source.type": "LOCAL", CODE_TAG: digest(code), **_commit()}


def dataset_checksum(evaluation: Evaluation, facts: DatasetFacts) -> dict[str, str]:
    sha256 = facts.pin.sha256 if facts.pin else evaluation.resampling.dataset.source.sha256
    return {"dataset_sha256": sha256} if sha256 else {}


def _tuning_parameters(
    evaluation: Evaluation, folds: list[Outcome], resolved: dict[str, str]
) -> dict[str, Any]:
    """A tuned parameter has no one value: give what each fold chose, not the class's default."""
    pipeline, found = evaluation.pipeline, {}
    if search := pipeline.search:
        tuned = {key for name in search.space for key in (f"method.{name}", name.replace("__", ".", 1))}
        found = {key: "tuned" for key in resolved if key in tuned}
        found |= {
            "tune.metric": search.objective.name,
            "tune.n_iter": str(search.size),
            "tune.sampler": search.sampler,
        }
        for name, options in search.plain_space.items():
            chosen = [str(outcome.fitted[name]) for outcome in folds if name in outcome.fit.tuned]
            found[f"tune.space.{name}"] = shown(options)
            found[f"tuned.{name}"] = "".join(value for value, _ in Counter(chosen).most_common(1))
            found[f"tuned_by_fold.{name}"] = ", ".join(chosen)
    return found | ({"threshold.metric": pipeline.threshold.name} if pipeline.threshold else {})


def _parameters(evaluation: Evaluation, folds: list[Outcome], stratified: bool) -> dict[str, Any]:
    resampling, pipeline = evaluation.resampling, evaluation.pipeline
    method = pipeline.steps[-1]
    declared = {
        f"method.{key}": shown(value) for key, value in {"class": method["class"], **method["params"]}.items()
    }
    resolved = next((outcome.fit.parameters for outcome in folds if outcome.predictions), declared)
    cv = resampling.split.describe(stratified) if resampling.split else "none: all rows are fitted and scored"
    found = {"seed": resampling.seed, "cv": cv, "select": pipeline.select}
    found |= {f"grid.{key}": value for key, value in (resampling.dataset.grid | pipeline.grid).items()}
    found |= (
        {f"method.{key}": value for key, value in vars(pipeline.elsewhere).items() if value}
        if pipeline.elsewhere
        else {}
    )
    return found | resolved | _tuning_parameters(evaluation, folds, resolved)


def _grouped(table: pd.DataFrame, columns: list[str]) -> dict[tuple[Any, ...], list[Any]]:
    found = defaultdict(list)
    for row in zip(*(table[column].tolist() for column in (*KEYS, *columns)), strict=True):
        found[row[: len(KEYS)]].append(row[len(KEYS) :])
    return found


def _own_values(outcome: Outcome) -> dict[str, float]:
    values = {name: getattr(outcome.fit, name) for name in TIMES}
    values |= {
        f"fitted.{name}": float(value) for name, value in outcome.fitted.items() if isinstance(value, Real)
    }
    return {name: value for name, value in values.items() if np.isfinite(value)}


def all_contents(results: Results) -> Iterator[Contents]:
    about, plan = results.about, results.about.plan
    study, stratified = plan.study, problem_named(plan.study.problem).splits.stratified
    scores = _grouped(results.tables["scores"], ["repeat", "fold", "metric", "value", "status"])
    pooled = _grouped(results.tables["pooled"], ["metric", "value", "status"]) if study.compare.pooled else {}
    failures = _grouped(results.tables["failures"], ["message"])
    for evaluation, numbers in plan.evaluations:
        key, folds = (
            (*evaluation.names, study.levels.index(evaluation.level)),
            outcomes(plan, evaluation, numbers),
        )
        by_fold = {outcome.fold[:2]: _own_values(outcome) for outcome in folds}
        for repeat, fold, metric, value, status in scores[key]:
            by_fold[repeat, fold] |= {metric: value} if status == "ok" else {}
        series: dict[str, list[float]] = defaultdict(list)
        for name, value in (pair for values in by_fold.values() for pair in values.items()):
            series[name] += [] if pooled and name in study.metrics else [value]
        for metric, value, status in pooled.get(key, []):
            series[metric] += [value] if status == "ok" else []
        # No mean over the folds that happened to survive.
        broken = {row[-3] for row in pooled.get(key, scores[key]) if row[-1] == "failed"}
        n_failed = sum(not outcome.predictions for outcome in folds)
        means = {
            name: float(np.mean(found)) for name, found in series.items() if found and name not in broken
        }
        dataset, pipeline = evaluation.resampling.dataset, evaluation.pipeline
        names = dict(zip(KEYS, evaluation.names, strict=False), family=dataset.family)
        levels = {axis: shown(value) for axis, value in evaluation.level.on(study.axes).items()}
        versions = {
            name.lower(): version for name, version in about.software.items()
        } | pipeline.code.libraries
        versions |= {
            f"rival.{name or 'program'}": v
            for name, v in folds[0].fit.versions.items()
            if name in ("", "Python")
        }
        facts = about.datasets[dataset.name]
        yield Contents(
            evaluation,
            facts,
            folds,
            names,
            names | levels | _parameters(evaluation, folds, stratified),
            {"failed_cells": n_failed} if n_failed else means,
            list(by_fold.values()),
            [message for (message,) in failures.get(key, [])],
            {f"version.{name}": version for name, version in versions.items()}
            | dataset_checksum(evaluation, facts)
            | source_tags(
                pipeline.elsewhere and pipeline.elsewhere.command or pipeline.steps[-1]["class"],
                pipeline.code.identity,
            ),
        )


def dataset_description(facts: DatasetFacts) -> dict[str, str]:
    """The `schema` and `profile` of an MLflow dataset."""
    audit = facts.audit
    kinds = {
        name: "double" if column.kind == "numeric" else "string" for name, column in audit.columns.items()
    }
    if audit.target:
        kinds[audit.target.name] = "string" if audit.target.classes else "double"
    columns = [{"type": kind, "name": name, "required": True} for name, kind in list(kinds.items())[-500:]]
    profile = {"num_rows": audit.rows, "num_elements": audit.rows * len(kinds), **audit.summary}
    classes = {"class counts": audit.target.classes} if audit.target and audit.target.classes else {}
    return {"schema": json.dumps({"mlflow_colspec": columns}), "profile": json.dumps(profile | classes)}
