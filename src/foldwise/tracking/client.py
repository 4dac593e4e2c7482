"""Open the tracking store safely, and log within MLflow's limits."""

import json
import re
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param, Run, ViewType

from foldwise.files import digest, replacing
from foldwise.study.schema import Tracking
from foldwise.tracking.location import SCORES_VIEW, database_file, tracking_uri

MAX_VALUE = 6000
MAX_KEY = 250
ARTIFACTS = "mlruns"
_STORED_PATHS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
}


def _create(database: Path) -> None:
    """Under another name first: a kill during MLflow's migrations leaves a database that it cannot open."""
    with replacing(database.resolve()) as partial:
        MlflowClient(f"sqlite:///{partial}").search_experiments()


def _follow_moved_folder(database: Path) -> None:
    """MLflow stores where artifacts are as absolute paths."""
    here = Path(ARTIFACTS).resolve()
    with closing(sqlite3.connect(database)) as connection, connection:
        found = connection.execute(
            "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        ).fetchone()
        before = Path(found[0]).parent if found else here
        if before != here and before.name == ARTIFACTS and database.resolve().parent == here.parent:
            for table, column in _STORED_PATHS.items():
                moved = f"? || substr({column}, length(?) + 1)"
                query = f"UPDATE {table} SET {column} = {moved} WHERE instr({column}, ?) = 1"
                connection.execute(query, (f"{here}/", f"{before}/", f"{before}/"))


@cache
def connect(tracking: Tracking) -> MlflowClient:
    uri = tracking_uri(tracking)
    if database := database_file(uri):
        if not database.exists():
            _create(database)
        _follow_moved_folder(database)
    return MlflowClient(uri)


def experiment(client: MlflowClient, tracking: Tracking, study_name: str) -> Experiment:
    name = tracking.experiment_prefix + study_name
    found = client.get_experiment_by_name(name)
    if found is None:
        # Or the UI may take it for a language model's.
        created = client.create_experiment(name, tags={"mlflow.experimentKind": "custom_model_development"})
        return client.get_experiment(created)
    if found.lifecycle_stage != "active":
        client.restore_experiment(found.experiment_id)
    return found


def save_view(client: MlflowClient, experiment_id: str, metrics: list[str]) -> None:
    """A saved view of the run table with the study's columns. MLflow's own shows no metric."""
    columns = [f"params.`{name}`" for name in ("dataset", "preprocessing", "method")]
    columns += [f"metrics.`{safe_key(name)}`" for name in dict.fromkeys([*metrics, "fit_time"])]
    state = json.dumps(
        {"selectedColumns": columns, "orderByKey": "tags.`mlflow.runName`", "orderByAsc": True}
    )
    view = {"name": "Scores", "createdAt": int(time.time() * 1000), "state": state}
    client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{SCORES_VIEW}", json.dumps(view))


def all_runs(client: MlflowClient, experiment_id: str, condition: str, view: int = ViewType.ALL) -> list[Run]:
    page = client.search_runs([experiment_id], condition, view)
    runs = list(page)
    while page.token:
        page = client.search_runs([experiment_id], condition, view, page_token=page.token)
        runs += page
    return runs


def safe_key(name: str) -> str:
    """MLflow keys allow few symbols. A key that had to change more than its brackets is marked."""
    dotted = re.sub(r"\[(.*)\]$", r".\1", name)
    safe = re.sub(r"[^\w.\- ]|\.(?=\.)|^\.", "_", dotted)
    return safe if safe == dotted and len(safe) <= MAX_KEY else f"{safe[: MAX_KEY - 7]}_{digest(name)[:6]}"


def shortened(value: Any) -> str:
    text = str(value)
    return text if len(text) <= MAX_VALUE else f"{text[: MAX_VALUE - 40]}... (whole in parameters.json)"


def safe_tags(tags: dict[str, Any]) -> dict[str, str]:
    return {safe_key(key): shortened(value) for key, value in tags.items()}


def log(
    client: MlflowClient, run_id: str, params: dict[str, Any], metrics: Iterable[tuple[str, float, int]] = ()
) -> None:
    """`metrics` are (key, value, step). The client splits what is too much for one request."""
    now = int(time.time() * 1000)
    client.log_batch(
        run_id,
        [Metric(safe_key(key), float(value), now, step) for key, value, step in metrics],
        [Param(key, value) for key, value in safe_tags(params).items()],
    )
