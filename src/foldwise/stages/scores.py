"""Rule `scores`: gather a study's cells into tables."""

import platform
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.schema import TIMES
from foldwise.files import digest, file_sha256, write_file
from foldwise.fitting.local_code import observed
from foldwise.fitting.standardised import standardised
from foldwise.plain_text import csv_text
from foldwise.plan.cells import Evaluation, Plan
from foldwise.plan.code import distributions
from foldwise.plan.model import Resampling
from foldwise.plan.state import SCORED, Scored, scores_state, sizes_of
from foldwise.problems import problem_named
from foldwise.problems.contract import concatenated
from foldwise.progress import with_progress
from foldwise.protocols import RowFeatures
from foldwise.records import save
from foldwise.stages.failures import failure_lines, search_warnings
from foldwise.stages.means import study_means
from foldwise.stages.outcomes import Outcome, outcomes, scores, table_use
from foldwise.stages.results import (
    COLUMNS,
    CSV_FILES,
    NAMES,
    REQUIREMENTS,
    About,
    DatasetFacts,
    MethodFacts,
    Results,
    save_results,
)
from foldwise.stages.rows import load_folds
from foldwise.stages.table import table_record
from foldwise.store.inputs import Inputs


class _Collector:
    def __init__(self, plan: Plan) -> None:
        self.study, self.problem = plan.study, problem_named(plan.study.problem)
        self.columns = COLUMNS | {
            name: [*NAMES, *diagnostic.columns] for name, diagnostic in self.problem.diagnostics.items()
        }
        self.rows: dict[str, list[tuple[Any, ...]]] = {name: [] for name in self.columns}
        self.checksums: dict[str, str] = {}
        self.failed: set[str] = set()
        self.methods: dict[str, dict[str, MethodFacts]] = defaultdict(dict)
        self._swept: set[tuple[Any, ...]] = set()

    def _add(self, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
        self.rows[table] += [(*self._names, *row, self._level) for row in rows]

    def _add_cell(self, outcome: Outcome, path: str, with_trials: bool) -> None:
        number, fit = outcome.fold[:2], outcome.fit
        found = scores(self.problem, outcome.predictions, self.study.metrics)
        failures = [(fit.failure.kind, fit.failure.message, fit.failure.traceback)] if fit.failure else []
        failures += [("metric", f"{name}: {score.error}", "") for name, score in found.items() if score.error]
        self.checksums[path] = outcome.stamp.checksum
        self.failed |= {path} if failures else set()
        self._add("failures", [(*number, *failure) for failure in failures])
        self._add(
            "scores", [(*number, name, s.value, s.status, outcome.fold.key[:12]) for name, s in found.items()]
        )
        self._add("fitted", [(*number, *pair) for pair in outcome.fitted.items()])
        trials = enumerate(fit.trials if with_trials else [])
        self._add(
            "trials",
            [(*number, i, t.score, t.test_score, t.fit_time, t.weight, t.error, t.values) for i, t in trials],
        )

    def _add_pooled(self, folds: list[Outcome]) -> None:
        for repeat, same in groupby(folds, key=lambda outcome: outcome.fold.repeat):
            parts = [outcome.predictions for outcome in same]
            whole = concatenated([part for part in parts if part]) if all(parts) else None
            found = scores(self.problem, whole, self.study.metrics)
            self._add("pooled", [(repeat, name, score.value, score.status) for name, score in found.items()])

    def _add_curve(self, folds: list[Outcome]) -> None:
        by_value = defaultdict(list)
        for sweep in filter(None, (outcome.fit.candidates for outcome in folds)):
            for value, score in zip(sweep.values, sweep.scores, strict=True):
                by_value[sweep.parameter, value, sweep.criterion].append(score)
        self._add(
            "curves", [(*key, np.mean(found)) for key, found in by_value.items() if len(found) == len(folds)]
        )

    def _add_method(self, evaluation: Evaluation, folds: list[Outcome]) -> None:
        pipeline, nothing = evaluation.pipeline, MethodFacts({}, {}, [], False)
        known = self.methods[pipeline.preprocessing].get(pipeline.method, nothing)
        fit = next((outcome.fit for outcome in folds if outcome.predictions), folds[0].fit)
        self.methods[pipeline.preprocessing][pipeline.method] = MethodFacts(
            known.parameters or fit.parameters,
            known.versions or fit.versions,
            sorted({*known.inputs, *(name for outcome in folds for name in outcome.stamp.inputs)}),
            known.unobserved
            or bool(pipeline.code.local and not all(outcome.stamp.observed for outcome in folds)),
        )

    def add(self, evaluation: Evaluation, folds: list[Outcome]) -> None:
        dataset, pipeline = evaluation.resampling.dataset, evaluation.pipeline
        self._names = (dataset.name, dataset.family, pipeline.preprocessing, pipeline.method)
        self._level = self.study.levels.index(evaluation.level)
        for outcome in folds:
            self._add_cell(outcome, evaluation.path(outcome.fold), pipeline.variant == "tuned")
        if self.problem.poolable:
            self._add_pooled(folds)
        self._add_method(evaluation, folds)
        self._add("warnings", list(Counter(message for o in folds for message in o.fit.warnings).items()))
        if (
            sweep := (dataset.name, evaluation.folder, self._level)
        ) not in self._swept:  # methods may share one
            self._swept.add(sweep)
            self._add_curve(folds)
        if len(done := [outcome.predictions for outcome in folds if outcome.predictions]) == len(folds):
            n_train = sum(outcome.fit.n_train for outcome in folds)
            times = [np.mean([getattr(p, name) for p in done]) for name in TIMES]
            self._add(
                "times", [(*times, sum(len(p.predicted) for p in done) / n_train, n_train / len(folds))]
            )
            for name, diagnostic in self.problem.diagnostics.items():
                self._add(name, diagnostic.rows(done))

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            name: pd.DataFrame(
                self.rows[name], columns=[*columns, "level"], dtype=object if name == "fitted" else None
            ).astype({"level": int})
            for name, columns in self.columns.items()
        }


def dataset_facts(plan: Plan) -> dict[str, DatasetFacts]:
    with_units = [name for name, metric in plan.study.metrics.items() if metric.units and not metric.function]
    found = {}
    for resampling in (r for r, table in zip(plan.study.resamplings, plan.tables, strict=True) if table):
        record, yardsticks = table_record(resampling.dataset), {}
        if with_units:
            folds = load_folds(resampling, record.digest)
            yardsticks = folds.problem.metrics.yardsticks(with_units, folds.rows)
        found[resampling.dataset.name] = DatasetFacts(record.audit, record.pin, yardsticks)
    return found


def _features(plan: Plan, resampling: Resampling) -> RowFeatures:
    table = table_use(plan, resampling.dataset.name).digest
    of_rows = cache(lambda: standardised(load_folds(resampling, table).rows))
    return lambda numbers: of_rows()(numbers)


@dataclass(frozen=True)
class Gathered:
    """`checksums` are of the cells, and `inputs` are what the study's own metrics read."""

    results: Results
    checksums: dict[str, str]
    inputs: Inputs


def gather(plan: Plan, earlier: About | None = None, drift: Sequence[str] = ()) -> Gathered:
    """With `earlier`, the cells are those of another machine or time, and what it recorded stands."""
    study, collector = plan.study, _Collector(plan)
    with observed([]) as inputs:
        for _, of_dataset in groupby(
            with_progress(plan.evaluations, "pipelines on datasets"), key=lambda pair: pair[0].names[0]
        ):
            features = None
            for evaluation, folds in of_dataset:
                features = features or _features(plan, evaluation.resampling)
                collector.add(evaluation, outcomes(plan, evaluation, folds, features))
    about = About(
        plan,
        earlier.datasets if earlier else dataset_facts(plan),
        dict(collector.methods),
        earlier.software
        if earlier
        else {"foldwise": version("foldwise"), "Python": platform.python_version()},
        len(collector.checksums),
        len(collector.failed),
        list(drift),
    )
    has_own = any(metric.function for metric in study.metrics.values())
    tables = collector.tables()
    tables["means"] = study_means(study, tables)
    return Gathered(Results(about, tables), collector.checksums, inputs if has_own else {})


def _requirements(plan: Plan) -> str:
    """For `pip install -r`: the versions that decide the cells' keys, and those that read and score them."""
    names = [name for top in {*plan.study.code.libraries, "pandas", "pyarrow"} for name in distributions(top)]
    pins = sorted(f"{found.name}=={found.version}" for found in names)
    return "\n".join(
        [f"# Python {platform.python_version()}, foldwise {version('foldwise')}", *dict.fromkeys(pins), ""]
    )


def write_scores(plan: Plan, earlier: About | None = None, drift: Sequence[str] = ()) -> None:
    study, gathered = plan.study, gather(plan, earlier, drift)
    results, about = gathered.results, gathered.results.about
    (study.record_folder / SCORED).unlink(missing_ok=True)
    files = save_results(results)
    for name, file in CSV_FILES.items():
        write_file(study.report_folder / file, csv_text(results.shown(name)))
        files.append(study.report_folder / file)
    if not earlier:
        write_file(study.report_folder / REQUIREMENTS, _requirements(plan))
        files.append(study.report_folder / REQUIREMENTS)
    scored = Scored(
        "" if earlier else scores_state(plan, gathered.checksums),
        sizes_of(files),
        gathered.inputs,
        about.cells,
        about.failed_cells,
        failure_lines(results),
        search_warnings(results),
        digest([file_sha256(study.report_folder / "scores.csv"), list(drift)]),
        [(t.dataset, t.preprocessing, t.method, t.fit_time) for t in results.main("times").itertuples()],
    )
    save(study.record_folder / SCORED, scored)
