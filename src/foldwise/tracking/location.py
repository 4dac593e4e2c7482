"""Where runs are kept, and whether they are up to date. This imports no MLflow."""

import os
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Any, NoReturn

from foldwise.errors import FoldwiseError
from foldwise.files import RECORDS, digest, read_record
from foldwise.study.code import own_code_digest
from foldwise.study.model import record_path
from foldwise.study.schema import Tracking

DEFAULT_URI = "sqlite:///mlflow.db"
SCORES_VIEW = "scores"


def tracking_uri(tracking: Tracking) -> str:
    return tracking.uri or os.environ.get("MLFLOW_TRACKING_URI") or DEFAULT_URI


def shown_uri(tracking: Tracking) -> str:
    return re.sub(r"//[^/@]*@", "//", tracking_uri(tracking))


def database_file(uri: str) -> Path | None:
    return Path(uri.removeprefix("sqlite:///").partition("?")[0]) if uri.startswith("sqlite:///") else None


def tracking_state(tracking: Tracking, report_state: str | None) -> str:
    parts = [
        tracking.model_dump(),
        tracking_uri(tracking),
        report_state,
        str(Path.cwd()),
        own_code_digest("tracking"),
    ]
    return digest(parts)


def is_synced(study_name: str, tracking: Tracking, report_state: str | None) -> bool:
    """Only a local database can be asked cheaply. A server is synced on every run."""
    record: Any = read_record(record_path(study_name, "tracking"))
    database = database_file(tracking_uri(tracking))
    if not record or record["state"] != tracking_state(tracking, report_state) or not database:
        return False
    query = "SELECT run_uuid, artifact_uri FROM runs WHERE lifecycle_stage = 'active'"
    try:
        with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            artifacts = dict(connection.execute(query).fetchall())
    except sqlite3.Error:
        return False
    return set(record["runs"]) <= artifacts.keys() and Path(record["artifacts"]).exists()


def _links(address: str) -> list[str]:
    """Straight to each study's scores: the UI's front page leads to its tools for language models."""
    view = f"workflowType=machine_learning&viewStateShareKey={SCORES_VIEW}"
    return [
        f"  {record['study']}: {address}/#/experiments/{record['experiment']}/runs?{view}"
        for path in sorted(RECORDS.glob("*/tracking.json"))
        if (record := read_record(path))
    ]


def serve_ui(tracking: Tracking, port: int) -> NoReturn:
    uri = tracking_uri(tracking)
    if uri.startswith(("http", "databricks")):
        raise FoldwiseError(f"Runs are tracked at {shown_uri(tracking)}. Open that address.")
    database = database_file(uri)
    if database and not database.exists():
        raise FoldwiseError(f"There is no {database} here yet. Run a study first.")
    address = f"http://127.0.0.1:{port}"
    print(f"The MLflow UI is starting at {address} (Ctrl-C stops it)", *_links(address), sep="\n", flush=True)
    options = ["--backend-store-uri", uri, "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--log-level warning"]  # or requests scroll the links away
    os.execv(sys.executable, [sys.executable, "-P", "-m", "mlflow", "ui", *options])
