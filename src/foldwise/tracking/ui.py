"""Start MLflow's UI on this machine, and say where each study is in it."""

import os
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection, HTTPException
from typing import NoReturn

from foldwise.config.schema import Tracking
from foldwise.errors import FoldwiseError
from foldwise.files import RECORDS
from foldwise.migration import format1
from foldwise.records import load
from foldwise.tracking.location import OVERALL_VIEW, SCORES_VIEW, database_file, shown_uri, tracking_uri
from foldwise.tracking.records import REPORT_RUN, Synced

HOST = "127.0.0.1"
_MODE = "workflowType=machine_learning"  # or the UI opens its tools for language models


def study_links(address: str, folder: str, note: str) -> list[str]:
    """The lines that say where a study's runs are. `note` is a warning to give with them."""
    synced = load(Synced, RECORDS / folder / REPORT_RUN)
    report_run = synced.runs[0] if synced and synced.runs else None
    if report_run is None:
        synced = load(Synced, format1.tracking_record(RECORDS / folder))
    if synced is None:
        return []
    runs = f"{address}/#/experiments/{synced.experiment}/runs"
    lines = [f"  {synced.study}: {runs}?{_MODE}&viewStateShareKey={SCORES_VIEW}"]
    if report_run:
        lines.append(f"    overall: {runs}?{_MODE}&viewStateShareKey={OVERALL_VIEW}")
        lines.append(f"    report: {runs}/{report_run}/artifacts/index.html?{_MODE}")
    if note:
        lines.append(f"    {note}")
    return lines


def _answers(port: int) -> bool:
    try:
        connection = HTTPConnection(HOST, port, timeout=5)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False


def _print_when_ready(port: int, server: int, text: str) -> None:
    while os.getppid() == server:
        if _answers(port):
            print(text, flush=True)
            return
        time.sleep(0.2)


def serve_ui(tracking: Tracking, port: int, notes: dict[str, str]) -> NoReturn:
    """Become the server, so that a signal meant for this process reaches it.

    `notes` has the folders of the studies to link to, each with a warning or an empty text.
    """
    uri = tracking_uri(tracking)
    database = database_file(tracking)
    if uri.startswith(("http", "databricks")):
        raise FoldwiseError(f"Runs are tracked at {shown_uri(tracking)}. Open that address.")
    if database and not database.exists():
        raise FoldwiseError(f"There is no {database} here yet. Run a study first.")
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise FoldwiseError(f"Port {port} cannot be used ({error}). Choose another with --port.") from None
    print("Starting the MLflow UI...", flush=True)
    address = f"http://{HOST}:{port}"
    lines = [f"The MLflow UI is at {address} (Ctrl-C stops it)"]
    for folder, note in notes.items():
        lines += study_links(address, folder, note)
    announcer = [sys.executable, "-P", "-m", __name__, str(port), str(os.getpid()), "\n".join(lines)]
    subprocess.Popen(announcer, process_group=0)  # out of the reach of Ctrl-C; it ends with this process
    options = ["--backend-store-uri", uri, "--host", HOST, "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--log-level warning"]  # or requests scroll the links away
    os.execv(sys.executable, [sys.executable, "-P", "-m", "mlflow", "ui", *options])


if __name__ == "__main__":
    _print_when_ready(port=int(sys.argv[1]), server=int(sys.argv[2]), text=sys.argv[3])
