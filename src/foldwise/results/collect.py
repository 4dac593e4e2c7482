"""Gather a study's cells into tables."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from foldwise.datasets.prepared import load_audit
from foldwise.results.outcomes import Outcome, outcomes, pooled, scores
from foldwise.study.model import Study

GROUP = ["dataset", "family", "preprocessing", "method"]
CELL = [*GROUP, "repeat", "fold"]
COLUMNS = {
    "scores": [*CELL, "metric", "value", "status"],
    "pooled": [*GROUP, "repeat", "metric", "value", "status"],
    "fitted": [*CELL, "name", "value"],
    "failures": [*CELL, "kind", "message", "traceback"],
    "warnings": [*GROUP, "message", "cells"],
    "times": [*GROUP, "fit_time", "test_train_ratio"],
    "curves": [*GROUP, "parameter", "value", "criterion", "score"],
    "confusions": [*GROUP, "counts"],
}


@dataclass(frozen=True)
class Collected:
    scores: pd.DataFrame
    pooled: pd.DataFrame
    fitted: pd.DataFrame
    failures: pd.DataFrame
    warnings: pd.DataFrame
    times: pd.DataFrame
    curves: pd.DataFrame
    confusions: pd.DataFrame
    audits: dict[str, dict[str, Any]]


def _add_cells(
    rows: dict[str, list[Any]], names: tuple[str, ...], folds: list[Outcome], study: Study
) -> None:
    for outcome in folds:
        cell = (*names, outcome.repeat, outcome.fold)
        if failure := outcome.about.get("failure"):
            rows["failures"].append((*cell, failure["kind"], failure["message"], failure["traceback"]))
        for metric, found in scores(outcome.predictions, study.metrics).items():
            rows["scores"].append((*cell, metric, found.value, found.status))
            if found.error:
                rows["failures"].append((*cell, "metric", f"{metric}: {found.error}", ""))
        rows["fitted"] += [(*cell, name, value) for name, value in outcome.fitted.items()]
    for repeat, same_repeat in groupby(folds, key=lambda outcome: outcome.repeat):
        found_pooled = scores(pooled(list(same_repeat)), study.metrics)
        rows["pooled"] += [(*names, repeat, metric, s.value, s.status) for metric, s in found_pooled.items()]


def _add_group(rows: dict[str, list[Any]], names: tuple[str, ...], folds: list[Outcome]) -> None:
    messages = Counter(message for outcome in folds for message in outcome.about.get("warnings", []))
    rows["warnings"] += [(*names, message, count) for message, count in messages.items()]
    done = [(outcome.about, outcome.predictions) for outcome in folds if outcome.predictions]
    if len(done) < len(folds):
        return
    ratio = sum(len(p.truth) for _, p in done) / sum(about["n_train"] for about, _ in done)
    rows["times"].append((*names, np.mean([p.fit_time for _, p in done]), ratio))
    rows["confusions"].append((*names, sum(p.confusion for _, p in done)))


def _add_curve(rows: dict[str, list[Any]], names: tuple[str, ...], folds: list[Outcome]) -> None:
    by_value = defaultdict(list)
    for offer in (outcome.about["candidates"] for outcome in folds if "candidates" in outcome.about):
        for value, score in zip(offer["values"], offer["scores"], strict=True):
            by_value[offer["parameter"], value, offer["criterion"]].append(score)
    rows["curves"] += [
        (*names, *key, np.mean(found)) for key, found in by_value.items() if len(found) == len(folds)
    ]


def collect(study: Study) -> Collected:
    rows: dict[str, list[Any]] = {name: [] for name in COLUMNS}
    drawn = set()
    for group in study.groups:
        dataset, folds = group.sample.dataset, outcomes(group)
        names = (dataset.name, dataset.family, group.pipeline.preprocessing, group.pipeline.method)
        _add_cells(rows, names, folds, study)
        _add_group(rows, names, folds)
        if (dataset.name, group.folder) not in drawn:  # methods that share a sweep share its curve
            _add_curve(rows, names, folds)
        drawn.add((dataset.name, group.folder))
    tables = {
        name: pd.DataFrame(rows[name], columns=COLUMNS[name], dtype=object if name == "fitted" else None)
        for name in COLUMNS
    }
    audits = {group.sample.dataset.name: group.sample.dataset for group in study.groups}
    return Collected(**tables, audits={name: load_audit(dataset) for name, dataset in audits.items()})
