"""The protocol as a paragraph for a paper. Every sentence must be true of the study."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from foldwise.axes import ROW_AXES, SEED_AXIS
from foldwise.config.schema import Range
from foldwise.plan.model import Pipeline, Search, Study
from foldwise.plan.values import dotted_paths, shown
from foldwise.problems import problem_named
from foldwise.problems.splits import inner_split
from foldwise.reports.content.analysis import MetricAnalysis
from foldwise.reports.content.findings import can_reject, test_in_words
from foldwise.reports.formats.blocks import Table
from foldwise.reports.formats.text import joined
from foldwise.stages.results import About
from foldwise.words import counted

_LIBRARIES = {
    "sklearn": "scikit-learn",
    "imblearn": "imbalanced-learn",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "optuna": "Optuna",
}
_SELECTS = {
    "dataset": "one setting per dataset, by the mean training score",
    "classes": "the setting equal to the number of classes",
    "ensemble": "a weighted ensemble of the trials",
}
_MAIN_PACKAGES = ("", "python", "r-base", "numpy", "scipy", "pandas", "scikit-learn", "torch")
EVERY = 10_000


def tests_paragraph(analyses: dict[str, MetricAnalysis]) -> str:
    views = [analysis.pipelines for analysis in analyses.values()]
    view = views[0]
    evidence, metrics = view.evidence, joined([view.plain_title for view in views], EVERY)
    several_folds = (
        evidence.scores.drop_duplicates(["dataset", "repeat", "fold"])["dataset"].duplicated().any()
    )
    how = (
        ", computed on the pooled out-of-fold predictions of each repeat"
        if evidence.compare.pooled
        else ", averaged over the folds of each dataset" * int(several_folds)
    )
    told = [f"We report {metrics}{how}."]
    for yardstick in dict.fromkeys(view.yardstick for view in views if view.yardstick):
        titles = joined((view.plain_title for view in views if view.yardstick == yardstick), EVERY)
        told.append(f"Across datasets, we take {titles} relative to {yardstick}.")
    if not view.pairs["p_value"].notna().any():
        return " ".join([*told, "No statistical test was possible."])
    scope = "each against the control" if view.declared is not None else "all pairs"
    tested = (
        f"Pipelines ({scope}) were compared by {test_in_words(view)}, two-sided, at a level of "
        f"{view.design.alpha:g}"
    )
    if view.single_dataset:
        return " ".join([*told, f"{tested}."])
    told.append(
        f"{tested}, with datasets as the unit"
        + (", beside a Friedman test with the Iman-Davenport statistic." if view.friedman else ".")
    )
    if not can_reject(view):
        told.append("With so few datasets, that test cannot reject.")
    if contrasts := evidence.compare.contrasts:
        told.append(
            f"The declared contrasts ({joined(c.name for c in contrasts)}) were tested apart, by the "
            "Wilcoxon signed-rank test."
        )
    n_families = evidence.families.nunique()
    if n_families < len(evidence.families):
        told.append(
            f"Each test was repeated on the means of the {counted(n_families, 'family', 'families')} of "
            "datasets."
        )
    unit = "families" if n_families < len(evidence.families) else "datasets"
    told.append("Each significant result was checked with each dataset left out.")
    return " ".join(
        [
            *told,
            *[f"Intervals across datasets come from a percentile bootstrap over {unit}."] * (n_families > 1),
        ]
    )


def _splits(about: About) -> Iterator[str]:
    study, problem = about.plan.study, problem_named(about.plan.study.problem)
    splits, periods = defaultdict(list), defaultdict(list)
    for resampling, table in zip(study.resamplings, about.plan.tables, strict=True):
        if table:
            how = (
                resampling.split.describe(problem.splits.stratified and bool(table.classes))
                if resampling.split
                else "fitting and scoring all rows"
            )
            splits[how].append(resampling.dataset.name)
            periods["; ".join(table.periods)].append(resampling.dataset.name)
    how = joined(
        [
            split if len(splits) == 1 else f"{split} ({joined(names, EVERY)})"
            for split, names in splits.items()
        ],
        EVERY,
    )
    yield (
        f"We evaluated {counted(len(study.used_pipelines), 'pipeline')} on "
        f"{counted(len(study.datasets), 'dataset')} by {how}."
    )
    yield from (
        f"On {joined(names, EVERY)}, the folds tested {tested}."
        for tested, names in periods.items()
        if tested
    )
    if len(study.pairs) < len(study.used_pipelines) * len(study.datasets):
        yield "Not every pipeline was run on every dataset."
    if any(resampling.split for resampling in study.used_resamplings):
        where = (
            ""
            if all(resampling.split for resampling in study.used_resamplings)
            else "Where there are folds, "
        )
        yield (
            f"{where}{'a' if where else 'A'}ll pipelines saw the same folds, and every step was fitted on "
            "the training rows alone."
        )
    yield from problem.metrics.protocol(study.metrics)
    for name, dataset in study.datasets.items():
        if dataset.weights:
            yield (
                f"The rows of {name} were weighted by {dataset.weights}, in fitting the method and in "
                "scoring."
            )


def _seeds_and_axes(study: Study) -> Iterator[str]:
    values = {axis: study.values_of(axis) for axis in study.axes}
    random = [bool(resampling.split and resampling.split.is_random) for resampling in study.used_resamplings]
    decided = ["the splits" if all(random) else "the shuffled splits"] * any(random)
    decided += ["the generated data"] * any(dataset.generator for dataset in study.datasets.values())
    decided += ["the training rows at each level"] * bool(values.keys() & ROW_AXES.keys())
    decided += ["every unset random state"] * (SEED_AXIS not in values)
    if decided:
        yield f"The seed {study.resamplings[0].seed} decided {joined(decided)}."
    if SEED_AXIS in values:
        yield (
            f"Unset random states took each of the seeds {joined(map(str, values[SEED_AXIS]), EVERY)}, "
            "and scores were averaged over them."
        )
    for axis in (axis for axis in values if axis in ROW_AXES):
        levels = joined(("as read" if value is None else f"{value:g}" for value in values[axis]), EVERY)
        main = study.main_levels[0].value(axis)
        yield (
            f"We varied {ROW_AXES[axis].in_words} ({levels}) and left the test rows as they were; "
            f"the main comparison is {'on the rows as read' if main is None else f'at {main:g}'}."
        )


def space_in_words(search: Search) -> str:
    def options(given: Range | list[object]) -> str:
        if isinstance(given, list):
            return f"among {shown(given)}"
        kind = "whole numbers " * bool(given.whole)
        return f"{kind}from {given.ends[0]:g} to {given.ends[1]:g}{' on a log scale' * bool(given.log)}"

    return "; ".join(f"{name} {options(given)}" for name, given in search.space.items())


def budget_in_words(search: Search) -> str:
    if search.listed and search.size == replace(search, n_iter=None).size:
        return f"a grid search of {counted(search.size, 'candidate')}"
    return (
        f"{counted(search.size, 'trial')} of "
        f"{'the TPE sampler' if search.sampler == 'tpe' else 'random search'}"
    )


def _inner_folds(study: Study, pipeline: Pipeline) -> str:
    assert pipeline.inner
    stratified = problem_named(study.problem).splits.stratified
    inner = [inner_split(pipeline.inner, resampling.split) for resampling in study.used_resamplings]
    return " or ".join(
        dict.fromkeys(split.describe(stratified) if split else "no held-out rows" for split in inner)
    )


def _inner_searches(pipeline: Pipeline) -> list[str]:
    """Estimators that search by themselves, such as GridSearchCV and RidgeCV."""
    classes = [path.rpartition(".")[2] for path in dotted_paths(pipeline.steps)]
    return [
        name
        for name in classes
        if (name.endswith("CV") and name != "CalibratedClassifierCV") or "Search" in name
    ]


def _choices(about: About) -> Iterator[str]:
    study = about.plan.study
    methods = {pipeline.method: pipeline for pipeline in study.used_pipelines}
    searches, inside = defaultdict(list), {name: _inner_searches(p) for name, p in methods.items()}
    for name, pipeline in methods.items():
        if pipeline.search and pipeline.variant == "tuned":
            how = (
                f"for {pipeline.search.objective.title}, by {budget_in_words(pipeline.search)} with "
                f"{_inner_folds(study, pipeline)}"
            )
            searches[how].append(f"{name} ({space_in_words(pipeline.search)})")
    yield from (
        f"Inside each training set we tuned, {how}: {joined(names, EVERY)}."
        for how, names in searches.items()
    )
    variants = {pipeline.variant for pipeline in methods.values()}
    if "default" in variants:
        yield "Methods marked [default] were not tuned."
    if "ensemble" in variants:
        yield (
            "Methods marked [ensemble] weigh a search's trials by greedy selection on their validation "
            "predictions."
        )
    if searches and (untuned := [name for name, p in methods.items() if not p.variant and not inside[name]]):
        yield f"We did not tune {joined(untuned, EVERY)}."
    for name, pipeline in methods.items():
        if inside[name]:
            yield (
                f"{name} chose parameters inside each training set with its own "
                f"{joined(dict.fromkeys(inside[name]))}."
            )
        if pipeline.threshold:
            yield (
                f"The decision threshold of {name} was chosen for {pipeline.threshold.title} inside each "
                f"training set, with {_inner_folds(study, pipeline)}."
            )
        if stopping := pipeline.early_stopping:
            yield (
                f"{name} stopped early on {stopping.holdout:.0%} of the training rows, which were set aside "
                "before any other step."
            )
        if pipeline.select == "dataset":
            yield (
                f"As an exception, {name} chose one setting per dataset from the mean training score of all "
                "folds, so a fold's test labels could affect the choice through the other folds."
            )
    if not searches and not any(inside.values()):
        # A user's own code, or another program, may hold a search that we cannot see.
        opaque = any(pipeline.code.local or pipeline.elsewhere for pipeline in study.used_pipelines)
        yield (
            "No hyperparameter search was added to what the methods do themselves."
            if opaque
            else "No nested hyperparameter search was used."
        )


def _software(about: About) -> Iterator[str]:
    pipelines = about.plan.study.used_pipelines
    libraries = sorted(
        {(_LIBRARIES.get(name, name), v) for p in pipelines for name, v in p.code.libraries.items()}
    )
    yield (
        "We used "
        f"{joined((f'{name} {version}' for name, version in (*about.software.items(), *libraries)), EVERY)}."
    )
    for method, pipeline in {p.method: p for p in pipelines if p.elsewhere}.items():
        versions = about.methods[pipeline.preprocessing][method].versions
        main = {
            name: v
            for name, v in versions.items()
            if len(versions) <= 12
            or name.lower() in _MAIN_PACKAGES
            or name.replace("-", "_") in pipeline.steps[-1]["class"]
        }
        told = joined(
            (
                f"{name} {version}".strip()
                for name, version in sorted(main.items())
                if name not in ("pip", "setuptools", "python")
            ),
            EVERY,
        )
        yield f"{method} ran as a program of its own{f', with {told}' if told else ''}."


def design_paragraph(about: About) -> str:
    study = about.plan.study
    implied = defaultdict(list)
    for pipeline in (pipeline for pipeline in study.used_pipelines if pipeline.implied_preprocessing):
        implied[pipeline.implied_preprocessing].append(pipeline.method)
    defaults = [
        f"The preprocessing {name} came before {joined(methods, EVERY)}." for name, methods in implied.items()
    ]
    return " ".join(
        [*_splits(about), *defaults, *_seeds_and_axes(study), *_choices(about), *_software(about)]
    )


def _steps(pipeline: Pipeline) -> str:
    *before, method = map(shown, pipeline.steps)
    where = pipeline.elsewhere
    if where:
        method = (
            f"the command {where.command} {shown(pipeline.steps[-1]['params']).strip('{}')}".strip()
            if where.command
            else method
        )
    notes = [
        where and where.environment and f"in {where.environment}",
        pipeline.search and f"tuned: {space_in_words(pipeline.search)}",
        pipeline.threshold and f"with a threshold chosen for {pipeline.threshold.title}",
        pipeline.early_stopping and "with early stopping",
        pipeline.select in _SELECTS and f"taking {_SELECTS[pipeline.select]}",
    ]
    return "; ".join([", then ".join([*before, method]), *(str(note) for note in notes if note)])


def pipelines_table(study: Study) -> Table:
    rows = [
        [
            p.preprocessing
            + f" (the method's default, {p.implied_preprocessing})" * bool(p.implied_preprocessing),
            p.method,
            _steps(p),
        ]
        for p in study.used_pipelines
    ]
    header = ["preprocessing", "method", "steps"]
    data = pd.DataFrame(
        [[p.preprocessing, *row[1:]] for p, row in zip(study.used_pipelines, rows, strict=True)],
        columns=header,
    )
    return Table(
        "pipelines",
        "The steps of each pipeline. Other parameters have their defaults.",
        header,
        rows,
        data=data,
        keys=2,
    )
