import json
from pathlib import Path
from subprocess import DEVNULL

import pandas as pd
import pytest
import requests
from mlflow import MlflowClient
from mlflow.entities import ViewType
from playwright.sync_api import expect
from projects import counting, end_tree, free_port, wait_until


def runs(uri, view=ViewType.ACTIVE_ONLY):
    client = MlflowClient(uri)
    found = client.search_runs(
        [client.get_experiment_by_name("s").experiment_id], "tags.`foldwise.kind` != 'overall'", view
    )
    assert view != ViewType.ACTIVE_ONLY or len({run.info.run_name for run in found}) == len(found)
    return client, {run.info.run_name: run for run in found}


def answers(url):
    try:
        return requests.get(f"{url}/health", timeout=5).ok
    except requests.RequestException:
        return False


def test_runs_follow_the_config_the_folder_and_a_deleted_database(project):
    long_code = "raise ValueError('no good') #" + "x" * 7000
    project.config |= {
        "tracking": {},
        "methods": {"a": counting(), "bad": counting(tag="bad", fault=long_code)},
    }
    project.study |= {"datasets": ["one"], "methods": ["a", "bad"], "allow_failures": True}
    project.snakemake()
    client, first = runs(f"sqlite:///{project / 'mlflow.db'}")
    good = first["one / none / a"]
    bad = first["one / none / bad"]
    scores = project.table().query("method == 'a'")["value"]
    assert (
        good.data.metrics["accuracy"] == pytest.approx(scores.mean())
        and good.data.params["method.power"] == "2"
    )
    assert [
        step.value for step in client.get_metric_history(good.info.run_id, "fold.accuracy")
    ] == pytest.approx(list(scores))
    assert good.inputs.dataset_inputs[0].dataset.name == "one" and "version.sklearn" in good.data.tags
    assert len(pd.read_parquet(Path(good.info.artifact_uri, "predictions.parquet"))) == 60
    assert (
        bad.info.status == "FAILED"
        and "accuracy" not in bad.data.metrics
        and len(bad.data.params["method.fault"]) <= 6000
    )
    assert json.loads(Path(bad.info.artifact_uri, "parameters.json").read_text())["method.fault"] == long_code

    project.config["methods"]["a"] = counting(power=1)
    project.folder = project.folder.rename(project.folder.with_name("moved"))
    project.snakemake()
    uri = f"sqlite:///{project / 'mlflow.db'}"
    second = runs(uri)[1]
    assert len(second) == 3 and second["one / none / a"].data.params["method.power"] == "1"
    assert second["one / none / bad"].info.run_id == bad.info.run_id
    assert Path(second["one / none / bad"].info.artifact_uri, "failures.txt").exists()
    assert Path(second["s: report"].info.artifact_uri, "index.html").exists()
    assert runs(uri, ViewType.DELETED_ONLY)[1]["one / none / a"].info.run_id == good.info.run_id

    project.fits()
    (project / "mlflow.db").unlink()
    project.snakemake()
    assert project.fits() == {} and len(runs(uri + "?timeout=9")[1]) == 3  # another URI, for a new connection


@pytest.mark.slow
def test_tracking_catches_up_when_a_server_comes_back(project, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    project.config["tracking"] = {"uri": url, "fold_runs": True}
    project.config["methods"]["bad"] = counting(tag="bad", fault="1 / 0")
    project.study |= {"datasets": ["one"], "methods": ["a", "bad"], "allow_failures": True}
    assert "the next run catches up" in project.snakemake() and project.fits() == {"a": 2, "bad": 2}
    project.environment |= {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}
    store = [
        "--backend-store-uri",
        f"sqlite:///{tmp_path}/server.db",
        "--artifacts-destination",
        tmp_path / "artifacts",
    ]
    server = project.start(
        "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1, *store, stdout=DEVNULL
    )
    try:
        wait_until(lambda: answers(url))
        for _ in range(2):
            assert "catches up" not in project.snakemake()
            client, found = runs(url)
            assert len(found) == 2 + 4 + 1 and project.fits() == {}
        assert found["one / none / bad / repeat 0 fold 1"].info.status == "FAILED"
        assert "predictions.parquet" in [
            file.path for file in client.list_artifacts(found["one / none / a"].info.run_id)
        ]
    finally:
        end_tree(server)


@pytest.mark.slow
def test_the_link_of_foldwise_ui_shows_the_scores(project, tab):
    project.config["tracking"] = {}
    project.snakemake()
    port = free_port()
    address, ui = f"http://127.0.0.1:{port}", project.start("foldwise", "ui", "--port", port)
    try:
        link = next(line.split()[1] for line in ui.stdout if line.startswith("  s: "))
        wait_until(lambda: answers(address))
        tab.route(lambda url: not url.startswith(address), lambda request: request.abort())
        tab.goto(link)
        mean = project.table().query("dataset == 'two'")["value"].mean()
        expect(tab.get_by_text("two / none / a")).to_be_visible(timeout=60_000)
        expect(tab.get_by_role("gridcell", name=f"{mean:.6f}"[:4]).first).to_be_visible()
    finally:
        end_tree(ui)
