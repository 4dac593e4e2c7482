"""Find every problem of a design before the first fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from foldwise.datasets.prepared import load_audit
from foldwise.errors import FoldwiseError, raise_all
from foldwise.estimators.columns import MAX_OUTPUT_COLUMNS
from foldwise.execution.build import import_path, realise, with_values
from foldwise.execution.cell import labelled, load_folds
from foldwise.execution.fitting import is_sampler
from foldwise.study.model import Group, Pipeline, Sample, Study
from foldwise.study.schema import Metric

_SUPPLIERS = {
    "labels": ["predict"],
    "scores": ["decision_function", "predict_proba"],
    "probabilities": ["predict_proba"],
}


@contextmanager
def _noting(where: str, problems: list[str]) -> Iterator[None]:
    try:
        yield
    except FoldwiseError as problem:
        problems.append(str(problem) if str(problem).startswith(where) else f"{where}: {problem}")
    except Exception as error:  # from a constructor or a parameter check
        problems.append(f"{where}: {type(error).__name__}: {error}")


def _checked_step(spec: dict[str, Any], seed: int) -> Any:
    step = realise(spec, seed)
    parts = step.get_params().values() if hasattr(step, "get_params") else []
    for part in (step, *parts):
        if hasattr(part, "_parameter_constraints") and not isinstance(part, type):
            part._validate_params()
    return step


def _method_problems(method: Any, pipeline: Pipeline, metrics: dict[str, Metric]) -> Iterator[str]:
    name = type(method).__name__
    if (
        not hasattr(method, "fit")
        or not hasattr(method, "predict")
        or (hasattr(method, "__sklearn_tags__") and is_regressor(method))
    ):
        yield f"{name} is not a classifier with fit and predict."
        return
    if pipeline.select != "fold" and not hasattr(method, "predict_candidates"):
        yield f"`select: {pipeline.select}` needs predict_candidates, which {name} does not have."
    tuned = {pipeline.tune.metric_name: pipeline.tune.metric} if pipeline.tune else {}
    for metric_name, metric in (metrics | tuned).items():
        suppliers = _SUPPLIERS[metric.needs]
        if not any(hasattr(method, supplier) for supplier in suppliers):
            yield f"the metric {metric_name} needs {' or '.join(suppliers)}, which {name} does not offer."
        elif metric.needs != "labels" and pipeline.select != "fold" and metric_name in metrics:
            yield (
                f"the metric {metric_name} needs {metric.needs}, but `select: "
                f"{pipeline.select}` keeps only labels."
            )


def _check_pipeline(pipeline: Pipeline, metrics: dict[str, Metric], problems: list[str]) -> None:
    space = pipeline.tune.space if pipeline.tune else {}
    first = {key: values[0] for key, values in space.items()}
    for values in [
        first,
        *({**first, key: value} for key, options in space.items() for value in options[1:]),
    ]:
        *preprocessing, method = with_values(pipeline, values)
        for spec in preprocessing:
            with _noting(f"preprocessing {pipeline.preprocessing!r}", problems):
                step = _checked_step(spec, pipeline.seed)
                if not is_sampler(step) and not (hasattr(step, "fit") and hasattr(step, "transform")):
                    raise FoldwiseError(f"{spec['class']} is neither a transformer nor a sampler.")
        where = f"method {pipeline.method!r}"
        with _noting(where, problems):
            problems += [
                f"{where}: {p}"
                for p in _method_problems(_checked_step(method, pipeline.seed), pipeline, metrics)
            ]


def small_classes(sample: Sample) -> list[str]:
    """Warnings about classes that some test fold lacks. One that a training fold lacks is refused."""
    folds, split = load_folds(sample), sample.split
    sizes = np.bincount(folds.codes)
    named = [
        f"the class {str(label)!r} has {size} row{'s' * (size != 1)}"
        for label, size in zip(folds.classes, sizes.tolist(), strict=True)
    ]
    if not split.predefined and (sizes.min() < 2 or (not split.holdout and sizes.max() < split.folds)):
        raise FoldwiseError(
            f"{named[sizes.argmin()]}, too few for {split.describe()}. Use `merge` or fewer folds."
        )
    untested = np.zeros(len(sizes), dtype=bool)
    # Plain stratified folds have the same class counts in every repeat.
    for repeat in range(split.repeats if split.groups or split.holdout else 1):
        fold_of = folds.fold_of(repeat)
        for fold in range(sample.n_folds):
            tested = np.bincount(folds.codes[fold_of == fold], minlength=len(sizes))
            if not tested.any():
                raise FoldwiseError(f"{split.describe()} leaves fold {fold} with no test rows.")
            if (tested == sizes).any():
                raise FoldwiseError(
                    f"{named[(tested == sizes).argmax()]}, and under {split.describe()} a "
                    "training fold has none."
                )
            untested |= tested == 0
    return [
        f"{named[code]}, so some test folds lack it; a metric that needs it is undefined there"
        for code in np.flatnonzero(untested)
    ]


def _check_width(group: Group) -> None:
    """Our own encoders refuse a wide result themselves; scikit-learn's would fill the memory."""
    first = group.pipeline.steps[0]
    if first["class"].endswith(".OneHotEncoder") and not first["params"].keys() & {
        "max_categories",
        "min_frequency",
        "categories",
    }:
        widths = {
            name: column["distinct"] for name, column in load_audit(group.sample.dataset)["columns"].items()
        }
        if sum(widths.values()) > MAX_OUTPUT_COLUMNS:
            raise FoldwiseError(
                f"one-hot encoding gives {sum(widths.values()):,} columns, "
                f"most from {max(widths, key=widths.__getitem__)!r}; "
                f"the limit is {MAX_OUTPUT_COLUMNS:,}."
            )


def check(studies: list[Study], known_problems: list[str]) -> list[str]:
    """Raise with every problem; else return the warnings."""
    problems, warnings = list(known_problems), []
    for study in studies:
        tuning = {p.tune.metric_name: p.tune.metric for p in study.pipelines if p.tune}
        for name, metric in (study.metrics | tuning).items():
            with _noting(f"metric {name!r}", problems):
                if metric.function and not callable(import_path(metric.function)):
                    raise FoldwiseError(f"{metric.function} is not a function.")
        for index in sorted({j for _, j in study.grid}) if study.samples else range(len(study.pipelines)):
            _check_pipeline(study.pipelines[index], study.metrics, problems)
        for index in sorted({i for i, _ in study.grid}) if study.pipelines else range(len(study.samples)):
            sample = study.samples[index]
            where = f"dataset {sample.dataset.name!r}"
            with _noting(where, problems):
                labelled(sample)
                warnings += [f"{where}: {warning}" for warning in small_classes(sample)]
                for group in (group for group in study.groups if group.sample is sample):
                    _check_width(group)
    raise_all(problems)
    return list(dict.fromkeys(warnings))
