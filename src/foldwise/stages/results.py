"""The results of a study. The report, MLflow, `fit` and Python all read these, so they cannot disagree."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from foldwise.data.facts import Audit
from foldwise.data.pins import Pin
from foldwise.errors import FoldwiseError, unknown
from foldwise.files import replacing
from foldwise.plan.cells import Plan
from foldwise.plan.model import Level
from foldwise.plan.state import RESULTS, record_path, scored_studies
from foldwise.records import load, save
from foldwise.stages.means import levels_label, study_means

NAMES = ["dataset", "family", "preprocessing", "method"]
CELL = [*NAMES, "repeat", "fold"]
# Every table also has `level`, a position in the study's levels.
COLUMNS = {
    "scores": [*CELL, "metric", "value", "status", "split"],
    "pooled": [*NAMES, "repeat", "metric", "value", "status"],
    "fitted": [*CELL, "name", "value"],
    "failures": [*CELL, "kind", "message", "traceback"],
    "warnings": [*NAMES, "message", "cells"],
    "times": [*NAMES, "fit_time", "predict_time", "test_train_ratio", "n_train"],
    "curves": [*NAMES, "parameter", "value", "criterion", "score"],
    "trials": [*CELL, "trial", "score", "test_score", "fit_time", "ensemble_weight", "error", "values"],
}
CSV_FILES = {
    "scores": "scores.csv",
    "pooled": "scores_pooled.csv",
    "fitted": "fitted.csv",
    "failures": "failures.csv",
}
REQUIREMENTS = "requirements.txt"
_MIXED = {
    "fitted": "value",
    "curves": "value",
    "trials": "values",
}  # kept as JSON, since Parquet wants one type


@dataclass(frozen=True)
class DatasetFacts:
    """`yardsticks` are what a trivial prediction scores, for the metrics that have units."""

    audit: Audit
    pin: Pin | None
    yardsticks: dict[str, float]


@dataclass(frozen=True)
class MethodFacts:
    """`unobserved` marks cells of format 1 whose own code may have read files that nobody noted."""

    parameters: dict[str, str]
    versions: dict[str, str]
    inputs: list[str]
    unobserved: bool


@dataclass(frozen=True)
class About:
    """`methods` are by preprocessing, then method.

    `drift` says how the cells differ from what would be fitted here.
    """

    plan: Plan
    datasets: dict[str, DatasetFacts]
    methods: dict[str, dict[str, MethodFacts]]
    software: dict[str, str]
    cells: int
    failed_cells: int
    drift: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Results:
    about: About
    tables: dict[str, pd.DataFrame]

    def shown(self, name: str) -> pd.DataFrame:
        """A table with a column for each axis, as users get it."""
        study, table = self.about.plan.study, self.tables[name]
        axes = pd.DataFrame([level.on(study.axes) for level in study.levels], columns=study.axes)
        found = table.join(axes, on="level").drop(columns="level")
        if name != "trials":
            return found
        return found.join(pd.DataFrame(found.pop("values").tolist(), found.index).add_prefix("param_"))

    def main(self, name: str) -> pd.DataFrame:
        """A table at the levels of the main comparison."""
        study, table = self.about.plan.study, self.tables[name]
        return table[table["level"].isin(list(map(study.levels.index, study.main_levels)))]

    def means_at(self, levels: list[Level]) -> pd.DataFrame:
        """The rows of the table of means for one level, or for all that differ only in their seed."""
        means = self.tables["means"]
        label = levels_label(self.about.plan.study, levels)
        return means[means["levels"] == label].drop(columns="levels")


def save_results(results: Results) -> list[Path]:
    folder = results.about.plan.study.record_folder / RESULTS
    for name, table in results.tables.items():
        mixed = (
            {column: table[column].map(json.dumps).astype(str) for column in [_MIXED[name]]}
            if name in _MIXED
            else {}
        )
        with replacing(folder / f"{name}.parquet") as partial:
            table.assign(**mixed).to_parquet(partial, index=False)
    save(folder / "about.json", results.about)
    return [folder / "about.json", *(folder / f"{name}.parquet" for name in results.tables)]


def last_about(study: str) -> About | None:
    return load(About, record_path(study, RESULTS) / "about.json")


def stored_about(study: str) -> About:
    if (about := last_about(study)) is None:
        if record_path(study, "report.json").exists():
            raise FoldwiseError(
                f"{study!r} was last run by an earlier foldwise. Run it once more: that refits nothing."
            )
        raise FoldwiseError(
            f"{unknown('study', study, scored_studies())} A study must have been run in this folder."
        )
    return about


def stored_results(study: str) -> Results:
    about = stored_about(study)
    tables = {path.stem: pd.read_parquet(path) for path in record_path(study, RESULTS).glob("*.parquet")}
    for name, column in _MIXED.items():
        tables[name][column] = pd.Series(list(map(json.loads, tables[name][column])), dtype=object)
    if "means" not in tables:
        tables["means"] = study_means(about.plan.study, tables)
    return Results(about, tables)
