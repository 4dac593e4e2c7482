"""Write MLflow runs. Each is ended last, so one that is not ended is known to be partial."""

import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, RunInfo

from foldwise.plain_text import csv_text
from foldwise.problems import problem_named
from foldwise.stages.predictions import prediction_table
from foldwise.tracking.client import log, safe_tags
from foldwise.tracking.contents import Contents, dataset_description

PREVIEW_ROWS = 500


@contextmanager
def artifact_folder(client: MlflowClient, run: RunInfo) -> Iterator[Path]:
    """Write files here to give them to the run."""
    if run.artifact_uri.startswith("/"):
        Path(run.artifact_uri).mkdir(parents=True, exist_ok=True)
        yield Path(run.artifact_uri)
        return
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)
        client.log_artifacts(run.run_id, folder)


def log_artifacts(client: MlflowClient, run: RunInfo, contents: Contents) -> None:
    evaluation, folds = contents.evaluation, contents.folds
    predictions = prediction_table(
        problem_named(evaluation.resampling.dataset.problem), evaluation.names, {}, folds
    )
    failures = [(outcome.fold, outcome.fit.failure) for outcome in folds if outcome.fit.failure]
    trials = [
        {
            "repeat": o.fold.repeat,
            "fold": o.fold.fold,
            "trial": i,
            **{k: v for k, v in vars(t).items() if k != "values"},
        }
        | {f"param_{name}": value for name, value in t.values.items()}
        for o in folds
        for i, t in enumerate(o.fit.trials)
    ]
    with artifact_folder(client, run) as folder:
        (folder / "parameters.json").write_text(json.dumps(contents.parameters, indent=1))
        predictions.to_parquet(folder / "predictions.parquet")
        preview = predictions.head(PREVIEW_ROWS).iloc[:, 3:]  # the UI cannot show Parquet
        (folder / "predictions_preview.csv").write_text(csv_text(preview), encoding="utf-8")
        if trials:
            table = pd.DataFrame(trials).rename(columns={"weight": "ensemble_weight"})
            (folder / "trials.csv").write_text(csv_text(table), encoding="utf-8")
        if failures:
            told = [
                f"repeat {fold.repeat}, fold {fold.fold}: {f.message}\n{f.traceback}" for fold, f in failures
            ]
            (folder / "failures.txt").write_text("\n".join(told), encoding="utf-8")


def _span(values: list[dict[str, float]]) -> tuple[int, int]:
    """A start and an end that make the run's duration that of its cells."""
    now = int(time.time() * 1000)
    return now - round(1000 * sum(v.get("fit_time", 0) + v.get("predict_time", 0) for v in values)), now


def _log_folds(client: MlflowClient, parent: RunInfo, contents: Contents, tags: dict[str, str]) -> None:
    for outcome, values in zip(contents.folds, contents.by_fold, strict=True):
        repeat, fold, _ = outcome.fold
        start, end = _span([values])
        own_tags = {**tags, "foldwise.kind": "cell", "mlflow.parentRunId": parent.run_id}
        name = f"{contents.evaluation.label} / repeat {repeat} fold {fold}"
        child = client.create_run(parent.experiment_id, start, own_tags, name).info.run_id
        own = (
            contents.names
            | {"repeat": repeat, "fold": fold}
            | {f"tuned.{k}": v for k, v in outcome.fit.tuned.items()}
        )
        log(client, child, own, [(key, value, 0) for key, value in values.items()])
        client.set_terminated(child, "FINISHED" if outcome.predictions else "FAILED", end)


def log_pipeline(
    client: MlflowClient, experiment_id: str, contents: Contents, fold_runs: bool, tags: dict[str, str]
) -> RunInfo:
    evaluation, (start, end) = contents.evaluation, _span(contents.by_fold)
    dataset = evaluation.resampling.dataset
    error = {"error": contents.errors[0]} if contents.errors else {}
    run = client.create_run(
        experiment_id, start, safe_tags(tags | contents.names | contents.tags | error), evaluation.label
    ).info
    steps = [
        (f"fold.{name}", value, step)
        for step, values in enumerate(contents.by_fold)
        for name, value in values.items()
    ]
    log(
        client,
        run.run_id,
        contents.parameters,
        [*((name, mean, 0) for name, mean in contents.means.items()), *steps],
    )
    source = json.dumps({"uri": dataset.source.path or dataset.source.file_name})
    used = Dataset(
        dataset.name[:500], evaluation.table, "local", source, **dataset_description(contents.facts)
    )
    client.log_inputs(run.run_id, [DatasetInput(used, [InputTag("mlflow.data.context", "cross-validation")])])
    log_artifacts(client, run, contents)
    if fold_runs:
        _log_folds(client, run, contents, tags)
    client.set_terminated(run.run_id, "FAILED" if contents.errors else "FINISHED", end)
    return run


def log_plain(
    client: MlflowClient,
    experiment_id: str,
    name: str,
    parameters: dict[str, Any],
    metrics: dict[str, float],
    files: dict[str, Path],
    source: dict[str, str],
    tags: dict[str, str],
) -> RunInfo:
    run = client.create_run(experiment_id, run_name=name, tags=safe_tags(source | tags)).info
    log(client, run.run_id, parameters, [(key, value, 0) for key, value in metrics.items()])
    copy_files(client, run, files)
    client.set_terminated(run.run_id)
    return run


def copy_files(client: MlflowClient, run: RunInfo, files: dict[str, Path]) -> None:
    """`files` are by their name among the run's artifacts."""
    with artifact_folder(client, run) as folder:
        (folder / ".contents.json").unlink(missing_ok=True)  # runs of cell format 1 have it
        for name, path in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(path, folder / name)
