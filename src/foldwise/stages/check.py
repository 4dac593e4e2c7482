"""Rule `check`: find every problem of a design before the first fit."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from foldwise.errors import FoldwiseError, raise_all
from foldwise.files import staying_here
from foldwise.fitting.build import explaining
from foldwise.fitting.instances import import_path
from foldwise.plan.model import Pipeline, Resampling, Study
from foldwise.plan.state import is_at_hand
from foldwise.problems import problem_named
from foldwise.stages import check_data
from foldwise.stages.check_pipelines import Demands, method_problems, probes, step_problems, steps_of
from foldwise.stages.rows import load_folds
from foldwise.stages.table import table_record
from foldwise.store import environments


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def noting(self, where: str, fatal: bool = True) -> Iterator[None]:
        try:
            with staying_here(), explaining():
                yield
        except Exception as error:  # also from a constructor or a parameter check
            told = str(error) if isinstance(error, FoldwiseError) else f"{type(error).__name__}: {error}"
            self.add("" if told.startswith(where) else where, [told], fatal)

    def add(self, where: str, found: list[str], fatal: bool = True) -> None:
        told = [f"{where}: {text}" if where else text for text in found]
        (self.problems if fatal else self.warnings).extend(
            told if fatal else [text.rstrip(".") for text in told]
        )


def _check_metrics(study: Study, findings: Findings) -> None:
    objectives = {objective.name: objective.metric for p in study.pipelines for objective in p.objectives}
    for name, metric in (study.metrics | objectives).items():
        with findings.noting(f"metric {name!r}"):
            if metric.function and not callable(function := import_path(metric.function)):
                raise FoldwiseError(f"{metric.function} is not a function.")
            if metric.function and any(dataset.weights for dataset in study.datasets.values()):
                takes = inspect.signature(function).parameters.values()
                if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in takes):
                    raise FoldwiseError(
                        f"{metric.function} takes no sample_weight, and a dataset has `weights`."
                    )


def _check_pipeline(study: Study, pipeline: Pipeline, met: list[Resampling], findings: Findings) -> None:
    demands = Demands(
        problem_named(study.problem),
        study.metrics,
        held_out=any(resampling.split for resampling in met),
        in_sample=not all(resampling.split for resampling in met),
        weighted=any(resampling.dataset.weights for resampling in met),
    )
    for values in probes(pipeline)[: 1 if pipeline.elsewhere else None]:
        *preprocessing, method = steps_of(pipeline, values, demands.problem)
        for spec in preprocessing:
            with findings.noting(where := f"preprocessing {pipeline.preprocessing!r}"):
                findings.add(where, list(step_problems(spec, pipeline, demands)))
        with findings.noting(where := f"method {pipeline.method!r}"):
            if pipeline.environment:
                environments.create(pipeline.environment)
            findings.add(where, list(method_problems(method, pipeline, demands)))


def _check_dataset(
    study: Study, resampling: Resampling, pipelines: list[Pipeline], findings: Findings
) -> None:
    record, where = table_record(resampling.dataset), f"dataset {resampling.dataset.name!r}"
    folds = load_folds(resampling, record.digest)
    findings.add(where, check_data.fold_warnings(folds), fatal=False)
    sets = check_data.training_sets(folds, resampling, study.levels)
    fewest: dict[object, int] = {}
    for pipeline in pipelines:
        steps = steps_of(pipeline, probes(pipeline)[0], folds.problem, folds.rows.target)
        check_data.check_width(steps[0], record.audit)
        # A study that allows failures is only warned of cells that will fail.
        with findings.noting(both := f"{where}, method {pipeline.method!r}", not study.allow_failures):
            if (inside := (pipeline.inner, pipeline.early_stopping)) not in fewest:
                fewest[inside] = check_data.fewest_rows(pipeline, sets, folds)
            sizes = fewest[inside], max(map(len, sets))
            found = list(check_data.certain_failures(pipeline, steps, folds.rows, record.audit, sizes))
            findings.add(both, found, not study.allow_failures)


def examine(studies: list[Study], findings: Findings, download: bool) -> None:
    for study in studies:
        _check_metrics(study, findings)
        sound = set()
        for j, pipeline in enumerate(study.pipelines):
            met, before = (
                [study.resamplings[i] for i, other in study.pairs if other == j],
                len(findings.problems),
            )
            if met or not study.resamplings:
                _check_pipeline(study, pipeline, met, findings)
            sound |= {j} if len(findings.problems) == before else set()
        for i, resampling in enumerate(study.resamplings):
            used = [j for other, j in study.pairs if other == i]
            if (used or not study.pipelines) and (download or is_at_hand(resampling.dataset)):
                with findings.noting(f"dataset {resampling.dataset.name!r}"):
                    _check_dataset(
                        study, resampling, [study.pipelines[j] for j in used if j in sound], findings
                    )


def check(studies: list[Study], known_problems: list[str], download: bool = False) -> list[str]:
    """Raise with every problem; else return the warnings.

    Remote data is left out, unless `download` is set.
    """
    findings = Findings(list(known_problems))
    examine(studies, findings, download)
    raise_all(findings.problems)
    return list(dict.fromkeys(findings.warnings))
