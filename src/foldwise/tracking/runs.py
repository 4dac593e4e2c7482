"""What one MLflow run holds."""

import json
import platform
import tempfile
from collections import Counter, defaultdict
from importlib.metadata import version
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from foldwise.results.outcomes import Outcome, Score, outcomes, scores
from foldwise.results.predictions import prediction_table
from foldwise.study.model import Group, Study
from foldwise.study.pipelines import shown
from foldwise.tracking.client import log, safe_tags

FOLDWISE_VERSION = version("foldwise")


def _names(group: Group) -> dict[str, str]:
    return dict(
        zip(("dataset", "preprocessing", "method"), group.names, strict=True),
        family=group.sample.dataset.family,
    )


def _parameters(group: Group, folds: list[Outcome]) -> dict[str, Any]:
    sample, pipeline = group.sample, group.pipeline
    declared = {
        f"method.{key}": shown(value)
        for key, value in {"class": pipeline.steps[-1]["class"], **pipeline.steps[-1]["params"]}.items()
    }
    resolved = next((outcome.about["parameters"] for outcome in folds if outcome.predictions), declared)
    found = {**_names(group), "seed": sample.seed, "cv": sample.split.describe(), "select": pipeline.select}
    if pipeline.tune:
        # A tuned parameter has no one value: give what each fold chose, not the class's default.
        tuned = {
            key for name in pipeline.tune.space for key in (f"method.{name}", name.replace("__", ".", 1))
        }
        resolved = {key: "tuned" if key in tuned else value for key, value in resolved.items()}
        found["tune.metric"] = pipeline.tune.metric_name
        for name, values in pipeline.tune.space.items():
            chosen = [str(outcome.fitted[name]) for outcome in folds if outcome.predictions]
            found[f"tune.space.{name}"] = shown(values)
            found[f"tuned.{name}"] = "".join(value for value, _ in Counter(chosen).most_common(1))
            found[f"tuned_by_fold.{name}"] = ", ".join(chosen)
    return found | resolved


def _fold_values(outcome: Outcome, found: dict[str, Score]) -> dict[str, float]:
    values = {name: score.value for name, score in found.items() if score.status == "ok"}
    values |= {name: outcome.about[name] for name in ("fit_time", "predict_time") if name in outcome.about}
    return values | {
        f"fitted.{name}": float(value) for name, value in outcome.fitted.items() if isinstance(value, Real)
    }


def _log_artifacts(
    store: ArtifactRepository, group: Group, folds: list[Outcome], parameters: dict[str, Any]
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "parameters.json").write_text(json.dumps(parameters, indent=1))
        prediction_table(group, folds).to_parquet(Path(folder, "predictions.parquet"))
        failures = [(o, o.about["failure"]) for o in folds if "failure" in o.about]
        if failures:
            told = [
                f"repeat {o.repeat}, fold {o.fold}: {f['message']}\n{f['traceback']}" for o, f in failures
            ]
            Path(folder, "failures.txt").write_text("\n".join(told), encoding="utf-8")
        store.log_artifacts(folder)


def log_group(
    client: MlflowClient,
    experiment_id: str,
    study: Study,
    group: Group,
    tags: dict[str, str],
    fold_runs: bool,
) -> str:
    """One run for a dataset x pipeline. It ends last, so a run that is not ended is known to be partial."""
    folds, dataset = outcomes(group), group.sample.dataset
    found = [scores(outcome.predictions, study.metrics) for outcome in folds]
    by_fold = [_fold_values(outcome, fold_scores) for outcome, fold_scores in zip(folds, found, strict=True)]
    errors = [o.about["failure"]["message"] for o in folds if "failure" in o.about]
    broken = {
        name: score.error for fold_scores in found for name, score in fold_scores.items() if score.error
    }
    series = defaultdict(list)
    for step, values in enumerate(by_fold):
        for name, value in values.items():
            series[name].append((f"fold.{name}", value, step))
    # No mean over the folds that happened to survive.
    means = [
        (name, float(np.mean([value for _, value, _ in steps])), 0)
        for name, steps in series.items()
        if not errors and name not in broken
    ]
    versions = {
        "foldwise": FOLDWISE_VERSION,
        "python": platform.python_version(),
        **group.pipeline.code.libraries,
    }
    about = {f"version.{name}": value for name, value in versions.items()} | {
        "dataset_sha256": dataset.source.sha256
    }
    about |= {"error": [*errors, *broken.values()][0]} if errors or broken else {}
    parameters = _parameters(group, folds)

    run = client.create_run(
        experiment_id, run_name=group.label, tags=safe_tags(tags | _names(group) | about)
    ).info
    run_id = run.run_id
    counts = [("failed_cells", len(errors), 0)] if errors else []
    log(client, run_id, parameters, [*means, *counts, *(step for steps in series.values() for step in steps)])
    source = json.dumps({"uri": dataset.source.path or dataset.source.file_name})
    used = Dataset(dataset.name[:500], dataset.key, "local", source)
    client.log_inputs(run_id, [DatasetInput(used, [InputTag("mlflow.data.context", "cross-validation")])])
    _log_artifacts(get_artifact_repository(run.artifact_uri, client.tracking_uri), group, folds, parameters)
    for outcome, values in zip(folds, by_fold, strict=True) if fold_runs else ():
        child_tags = {**tags, "foldwise.kind": "cell", "mlflow.parentRunId": run_id}
        name = f"{group.label} / repeat {outcome.repeat} fold {outcome.fold}"
        child = client.create_run(experiment_id, run_name=name, tags=child_tags).info.run_id
        own = {**_names(group), "repeat": outcome.repeat, "fold": outcome.fold}
        own |= {f"tuned.{key}": value for key, value in outcome.about.get("tuned", {}).items()}
        log(client, child, own, [(key, value, 0) for key, value in values.items()])
        client.set_terminated(child, "FINISHED" if outcome.predictions else "FAILED")
    client.set_terminated(run_id, "FAILED" if errors or broken else "FINISHED")
    return run_id


def log_summary(
    client: MlflowClient, experiment_id: str, study: Study, record: dict[str, Any], tags: dict[str, str]
) -> str:
    run_id = client.create_run(experiment_id, run_name=f"{study.name}: report", tags=tags).info.run_id
    counts = [(name, record[name], 0) for name in ("cells", "failed_cells")]
    log(client, run_id, {"test": study.compare.test, "correction": study.compare.correction}, counts)
    client.log_artifacts(run_id, str(study.report_folder))
    client.set_terminated(run_id)
    return run_id
