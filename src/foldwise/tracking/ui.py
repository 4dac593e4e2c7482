"""Start MLflow's UI on this machine, and say where each study is in it."""

import os
import socket
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import NoReturn

from foldwise.config.schema import Tracking
from foldwise.errors import FoldwiseError
from foldwise.files import RECORDS, read_json
from foldwise.records import load
from foldwise.tracking.location import OVERALL_VIEW, SCORES_VIEW, database_file, shown_uri, tracking_uri
from foldwise.tracking.records import REPORT_RUN, Synced

HOST = "127.0.0.1"
_MODE = "workflowType=machine_learning"  # or the UI opens its tools for language models


def _links(address: str, folder: Path) -> list[str]:
    synced = load(Synced, folder / REPORT_RUN)
    earlier = read_json(folder / "tracking.json")  # of a study that was last run with cell format 1
    if not (synced and synced.runs):
        scores = f"runs?{_MODE}&viewStateShareKey={SCORES_VIEW}"
        return (
            [f"  {earlier['study']}: {address}/#/experiments/{earlier['experiment']}/{scores}"]
            if earlier
            else []
        )
    runs = f"{address}/#/experiments/{synced.experiment}/runs"
    return [
        f"  {synced.study}: {runs}?{_MODE}&viewStateShareKey={SCORES_VIEW}",
        f"    overall: {runs}?{_MODE}&viewStateShareKey={OVERALL_VIEW}",
        f"    report: {runs}/{synced.runs[0]}/artifacts/index.html?{_MODE}",
    ]


def _answers(port: int) -> bool:
    with suppress(OSError, HTTPException):
        connection = HTTPConnection(HOST, port, timeout=5)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def _announce_when_ready(port: int, server: int) -> NoReturn:
    while os.getppid() == server:
        if _answers(port):
            address = f"http://{HOST}:{port}"
            links = [line for folder in sorted(RECORDS.glob("[!.]*/")) for line in _links(address, folder)]
            print(f"The MLflow UI is at {address} (Ctrl-C stops it)", *links, sep="\n", flush=True)
            break
        time.sleep(0.2)
    os._exit(0)


def serve_ui(tracking: Tracking, port: int) -> NoReturn:
    """This process becomes the server, so that a signal meant for it reaches it."""
    uri, database = tracking_uri(tracking), database_file(tracking)
    if uri.startswith(("http", "databricks")):
        raise FoldwiseError(f"Runs are tracked at {shown_uri(tracking)}. Open that address.")
    if database and not database.exists():
        raise FoldwiseError(f"There is no {database} here yet. Run a study first.")
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise FoldwiseError(f"Port {port} cannot be used ({error}). Choose another with --port.") from None
    print("Starting the MLflow UI...", flush=True)
    server = os.getpid()
    if not os.fork():
        _announce_when_ready(port, server)
    options = ["--backend-store-uri", uri, "--host", HOST, "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--log-level warning"]  # or requests scroll the links away
    os.execv(sys.executable, [sys.executable, "-P", "-m", "mlflow", "ui", *options])
