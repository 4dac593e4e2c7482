"""Both promises, on a folder that the release of cell format 1 made."""

import io
import re

import pandas as pd
import pytest
from mlflow.entities import ViewType
from outputs import digests, mlflow_runs
from projects import blobs, counting, project_of_release

RELEASE = "edb93e9"
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("format 1")]


def all_runs(project):
    runs = mlflow_runs(project, ViewType.ALL)
    return {run.info.run_id: (run.data.tags["foldwise.kind"], run.info.lifecycle_stage) for run in runs}


def predictions(project):
    """That release numbered rows with floats once a method had failed."""
    text = project.python("import foldwise; print(foldwise.load_predictions('s').to_csv())")
    return pd.read_csv(io.StringIO(text)).astype(dict.fromkeys(["repeat", "fold", "row"], int))


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    project = project_of_release(RELEASE, tmp_path_factory.mktemp("release"))
    project.write("two.csv", blobs(1).assign(u=list("cab") * 20).to_csv(index=False))
    project.write(
        "shifted.csv",
        "u,v,label,grade\n"
        + "".join(f"{i}.5,{i % 7},{i % 2},{i % 3},\n" for i in range(60)).replace(".5,", ","),
    )
    project.config["datasets"]["shifted"] = {"path": "shifted.csv", "target": "label"}
    project.config["tracking"] = {"fold_runs": True}
    project.config["methods"] |= {
        "tuned": counting(tag="tuned")
        | {"tune": {"space": {"power": [1, 2, 3]}, "metric": "f1", "n_iter": 2}},
        "bad": counting(tag="bad", fault="1 / 0"),
    }
    project.study |= {
        "preprocessings": ["standard"],
        "methods": ["a", "tuned", "bad", "cws-enc", "kmeans-paper"],
        "allow_failures": True,
    }
    project.config["studies"]["misread"] = {"datasets": ["shifted"], "methods": ["a"], "cv": {"folds": 2}}
    project.snakemake()
    project.uri = re.search(
        r'"(models:.*)"', project.foldwise("fit", "s", "--dataset", "two", "--method", "a")
    )[1]
    project.predictions = predictions(project)
    project.environment = {}
    project.fits()
    return project


def test_the_folder_opens_whole_refits_nothing_and_gains_no_duplicate_run(old):
    files = {path: path.read_text().partition("\n")[0] for path in old.folder.glob("reports/s/**/*.csv")}
    others, scores, runs = (
        [p for p in old.folder.glob("reports/s/**/*") if p.is_file()],
        old.table(),
        all_runs(old),
    )
    assert predictions(old).equals(old.predictions)
    cells = digests(old / "data/cells")
    assert "16 cached, 2 to run, 4 failed" in old.foldwise("plan") and digests(old / "data/cells") == cells
    assert "20 cached, 0 to run" in old.foldwise("run", "s") and old.fits() == {}
    pd.testing.assert_frame_equal(old.table()[scores.columns], scores)
    assert predictions(old).equals(old.predictions) and all(path.exists() for path in others)
    assert all(path.read_text().startswith(header) for path, header in files.items())
    now = all_runs(old)
    assert runs.items() <= now.items() and {now[run][0] for run in now.keys() - runs.keys()} == {"overall"}
    assert "did not record the files that a fit read" in old.page()
    assert "none differs" in old.foldwise("verify", "s", "--sample", "4")
    old.fits()

    # That release took another column for this target.
    assert "20 cached, 2 to run" in old.snakemake() and old.fits() == {"a": 2}
    assert "Dropped 18 cells" in old.foldwise("gc", "--yes") and old.plan()["to_run"] == 0


def test_its_saved_model_still_predicts(old):
    code = (
        "import mlflow, pandas; "
        f"print(len(mlflow.pyfunc.load_model('{old.uri}').predict(pandas.read_csv('two.csv'))))"
    )
    assert old.python(code).split()[-1] == "60"
