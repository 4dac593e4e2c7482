"""Both promises, on a folder that the release of cell format 2 and pack format 1 made."""

import re
import shutil

import pandas as pd
import pytest
from mlflow.entities import ViewType
from outputs import digests, mlflow_runs
from projects import Project, counting, project_of_release

RELEASE = "d3782dd"
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("format 2")]
OWN_RULE = """
rule mine:
    input: "reports/s/scores.csv", "reports/s/tables/leaderboard_accuracy.tex"
    output: "mine.txt"
    shell: "cat {input} > {output}"
"""
PREDICTIONS = "import foldwise; print(foldwise.load_predictions('s').to_csv())"


def stages_of_runs(project):
    return {run.info.run_id: run.info.lifecycle_stage for run in mlflow_runs(project, ViewType.ALL)}


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    project = project_of_release(RELEASE, tmp_path_factory.mktemp("release"))
    project.write("Snakefile", (project / "Snakefile").read_text() + OWN_RULE)
    tune = {"space": {"power": {"uniform": [1, 3]}}, "metric": "f1", "n_iter": 2, "cv": {"folds": 2}}
    project.config["tracking"] = {"fold_runs": True}
    project.config["methods"] |= {
        "tuned": counting(tag="tuned") | {"tune": tune},
        "bad": counting(tag="bad", fault="1 / 0"),
    }
    project.study |= {
        "preprocessings": ["standard", "modl-ci"],
        "methods": ["a", "tuned", "bad", "cws-enc"],
        "allow_failures": True,
    }
    project.config["datasets"]["numbers"] = {"path": "one.csv", "drop": "label"}
    project.config["datasets"]["one"]["target"] = "label"
    project.config["studies"] |= {
        "groups": {"problem": "clustering", "datasets": ["one"], "methods": ["kmeans"]},
        "curve": {
            "problem": "regression",
            "datasets": ["numbers"],
            "methods": ["mean", "ridge"],
            "cv": {"folds": 2},
            "vary": {"train_size": [0.5, 1]},
        },
    }
    project.snakemake("all", "mine.txt")
    told = project.foldwise("fit", "s", "--dataset", "two", "--method", "a", "--preprocessing", "modl-ci")
    project.uri = re.search(r'"(models:.*)"', told)[1]
    project.foldwise("pack", "s", "--out", "s.zip")
    project.predictions = project.python(PREDICTIONS)
    project.scores_then = {study: project.table(study=study) for study in project.config["studies"]}
    project.environment = {}
    project.fits()
    return project


def test_the_folder_opens_whole_refits_nothing_and_keeps_its_runs(old):
    stored = {name: digests(old / "data" / name) for name in ("cells", "trials")}
    reports = digests(old / "reports")
    headers = {path: path.read_text().partition("\n")[0] for path in old.folder.glob("reports/**/*.csv")}
    runs = stages_of_runs(old)
    assert old.python(PREDICTIONS) == old.predictions
    assert old.plan()["to_run"] == 0

    old.snakemake("all", "mine.txt")
    assert old.fits() == {}
    assert {name: digests(old / "data" / name) for name in stored} == stored
    assert digests(old / "reports").keys() >= reports.keys()
    assert all(path.read_text().startswith(header) for path, header in headers.items())
    for study, scores in old.scores_then.items():
        pd.testing.assert_frame_equal(old.table(study=study)[scores.columns], scores)
    assert old.python(PREDICTIONS) == old.predictions
    assert stages_of_runs(old) == runs
    assert "none differs" in old.foldwise("verify", "--sample", "4")
    old.fits()

    old.foldwise("gc", "--yes")
    assert {name: digests(old / "data" / name) for name in stored} == stored


def test_a_larger_budget_reuses_its_trials(old, tmp_path):
    project = Project(tmp_path / "copy")
    shutil.copytree(old.folder, project.folder, dirs_exist_ok=True)
    project.config = None
    project.write("config.yaml", (old / "config.yaml").read_text().replace("n_iter: 2", "n_iter: 3"))
    project.scores()
    cells = 2 * 2 * 2
    new_trials = cells * 2  # one more candidate, on two inner folds
    assert new_trials <= project.fits()["tuned"] <= new_trials + cells


def test_its_pack_serves_in_a_new_folder(old, project):
    project.config = old.config
    project.foldwise("merge", old / "s.zip")
    scores = old.scores_then["s"]
    pd.testing.assert_frame_equal(project.scores()[scores.columns], scores)
    assert project.fits() == {}


def test_its_saved_model_still_predicts(old):
    code = f"""
    import mlflow, pandas
    print(len(mlflow.pyfunc.load_model("{old.uri}").predict(pandas.read_csv("two.csv"))))
    """
    assert old.python(code).split()[-1] == "60"
