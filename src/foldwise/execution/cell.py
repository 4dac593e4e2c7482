"""Run one cell and store what came of it."""

import errno
import random
import time
import traceback
import warnings
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from foldwise.datasets.names import positive_class
from foldwise.datasets.prepared import load_data
from foldwise.datasets.splits import Folds
from foldwise.execution.build import build_steps, step_names
from foldwise.execution.failures import CodeChanged, store_failure
from foldwise.execution.fitting import Labelled, fit_pipeline, label_codes, predict
from foldwise.results.store import write_cell
from foldwise.results.survey import Task
from foldwise.study.model import Pipeline, Sample

CACHED_VALUES = 20_000_000
MOST_WARNINGS = 10
_samples: dict[str, Folds] = {}
_parameters: dict[str, dict[str, str]] = {}


def load_folds(sample: Sample) -> Folds:
    if sample.key not in _samples:
        if sum(folds.X.size for folds in _samples.values()) > CACHED_VALUES:
            _samples.clear()
        data = load_data(sample.dataset)
        joined = data.X.copy()  # one block per type, from which rows are quick to take
        _samples[sample.key] = Folds(joined, data.y, sample.split, sample.seed)
    return _samples[sample.key]


def labelled(sample: Sample) -> Labelled:
    folds = load_folds(sample)
    counts = dict(zip(map(str, folds.classes), np.bincount(folds.codes).tolist(), strict=True))
    positive = positive_class(sample.dataset.positive, counts)
    return Labelled(
        folds.X,
        folds.codes,
        folds.groups,
        folds.classes,
        None if positive is None else list(counts).index(positive),
    )


def describe_steps(pipeline: Pipeline, steps: list[Any]) -> dict[str, str]:
    """Every step's class and parameters, defaults included."""
    found: dict[str, str] = {}
    for name, spec, step in zip(step_names(pipeline), pipeline.steps, steps, strict=True):
        values = step.get_params() if hasattr(step, "get_params") else spec["params"]
        found |= {f"{name}.{key}": str(value) for key, value in {"class": spec["class"], **values}.items()}
    return found


def resolved_parameters(pipeline: Pipeline) -> dict[str, str]:
    if pipeline.key not in _parameters:
        # A tuned parameter may have no default, so each gets its first candidate.
        first = {key: values[0] for key, values in pipeline.tune.space.items()} if pipeline.tune else {}
        _parameters[pipeline.key] = describe_steps(pipeline, build_steps(pipeline, first))
    return _parameters[pipeline.key]


def seed_global_generators(seed: int) -> None:
    """For estimators that draw from them: a cell must not depend on what its worker ran before."""
    random.seed(seed)
    np.random.seed(seed)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _evaluate(
    task: Task, data: Labelled, in_test: np.ndarray
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    pipeline, rows = task.group.pipeline, np.flatnonzero(in_test)
    parameters = resolved_parameters(pipeline)
    train = data.take(np.flatnonzero(~in_test))
    seed_global_generators(pipeline.seed)
    started = time.perf_counter()
    steps, tuned = fit_pipeline(pipeline, train)
    fit_time = time.perf_counter() - started
    predictions, X = predict(steps, data.take(rows))
    about: dict[str, Any] = {
        "n_train": len(train.codes),
        "fit_time": fit_time,
        "predict_time": predictions.predict_time,
        "fitted": {
            str(key): _plain(value)
            for step in steps
            for key, value in getattr(step, "fit_summary_", {}).items()
        },
        "tuned": tuned,
        "parameters": parameters,
    }
    arrays = {
        "rows": rows.astype("<i4"),
        "truth": predictions.truth.astype("<i2"),
        "predicted": predictions.predicted,
    }
    responses = {"decisions": predictions.decisions, "probabilities": predictions.probabilities}
    arrays |= {name: values for name, values in responses.items() if values is not None}
    if hasattr(steps[-1], "predict_candidates"):
        offer = steps[-1].predict_candidates(X)
        about["candidates"] = {key: offer[key] for key in ("parameter", "criterion")}
        about["candidates"] |= {key: [_plain(item) for item in offer[key]] for key in ("values", "scores")}
        arrays["candidates"] = np.array(
            [label_codes(labels, data.classes, len(rows)) for labels in offer["predictions"]]
        )
    return about, arrays


def _explain(error: BaseException) -> str:
    message = " ".join([f"{type(error).__name__}: {error}".strip(), *getattr(error, "__notes__", [])])
    if "could not convert string" in message or "contains NaN" in message:
        message += " (The data has categories or missing values; the preprocessing `standard` handles both.)"
    return message


def warm_up(task: Task) -> None:
    """Load the data and import the steps, which a cell's time limit does not cover."""
    load_folds(task.group.sample)
    resolved_parameters(task.group.pipeline)


def run_cell(task: Task) -> None:
    sample = task.group.sample
    data = labelled(sample)
    in_test = load_folds(sample).fold_of(task.repeat) == task.fold
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            if task.limits.threads > 1:
                with threadpool_limits(task.limits.threads):
                    about, arrays = _evaluate(task, data, in_test)
            else:
                about, arrays = _evaluate(task, data, in_test)
    except CodeChanged:
        raise
    except BaseException as error:  # sys.exit() in an estimator is its failure too
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        store_failure(
            task,
            "memory" if isinstance(error, MemoryError) else "error",
            _explain(error),
            traceback.format_exc(),
        )
        return
    messages = dict.fromkeys(
        f"{warning.category.__name__}: {warning.message}"[:500] for warning in caught or []
    )
    about |= {"warnings": list(messages)[:MOST_WARNINGS], "classes": data.classes.tolist()}
    write_cell(task.path, about, arrays)
