"""A number in the report is the number that today's code gives."""

import random
import shutil

import pandas as pd
import pytest
from projects import blobs

from foldwise.commands.planning import describe_plan

MODEL = """
import importlib, os, sys
import numpy as np, pandas as pd
sys.path.insert(0, os.path.join(os.path.dirname(__file__), "lib"))
DRAWS = np.random.default_rng(0)

class Model:
    def __init__(self, power=2):
        self.power = power

    def fit(self, X, y):
        open("fits.log", "a").write("fit\\n")
        np.save(scratch := f"scratch{os.getpid()}.npy", np.asarray(X))
        X = np.load(scratch)
        self.stretch = np.loadtxt("stretch.txt") * importlib.import_module("hid" + "den").STRETCH * [%s, 1, 1]
        self.stretch *= pd.read_parquet("native.parquet")["s"].to_numpy() * DRAWS.uniform(0.2, 1, 3)
        self.classes_ = np.unique(y)
        self.centres = np.array([X[y == label].mean(axis=0) for label in self.classes_])

    def decision_function(self, X):
        far = (abs(np.asarray(X)[:, None] - self.centres) ** self.power * self.stretch).sum(axis=2)
        return far[:, 0] - far[:, 1]

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0) * 1]
"""
STEP = """
import time
import numpy as np

class Step:
    def fit(self, X, y):
        time.sleep(0.012)  # enough to be stored
        self.shift = float(open("shift.txt").read())

    def transform(self, X):
        return np.tanh(np.asarray(X) + self.shift)
"""
METRIC = "def own(truth, said):\n    return (truth == said).mean() * %s + float(open('bonus.txt').read())\n"
EDITS = {
    "code": lambda p, n: p.write("observed.py", MODEL % n),
    "hidden helper": lambda p, n: p.write("lib/hidden.py", f"STRETCH = [1, {n}, 1]\n"),
    "read file": lambda p, n: p.write("stretch.txt", f"1 1 {n}"),
    "declared file": lambda p, n: pd.DataFrame({"s": [n, n, 1]}).to_parquet(p / "native.parquet"),
    "file of a step": lambda p, n: p.write("shift.txt", str(n / 5)),
    "data": lambda p, n: blobs(n).to_csv(p / "one.csv", index=False),
    "parameter": lambda p, n: p.config["methods"]["plain"]["params"].update(power=n),
    "budget": lambda p, n: p.config["methods"]["tuned"]["tune"].update(n_iter=n),
    "seed": lambda p, n: p.config.update(seed=n),
    "metric": lambda p, n: p.write("metric.py", METRIC % n),
    "file of a metric": lambda p, n: p.write("bonus.txt", str(n)),
}


def lay_out(project):
    model = {"class": "observed.Model", "inputs": ["native.parquet"], "before": [{"class": "step.Step"}]}
    tune = {"space": {"power": {"uniform": [0.5, 3]}}, "metric": "roc_auc", "cv": {"folds": 2}}
    project.config["methods"] = {"plain": model | {"params": {}}, "tuned": model | {"tune": tune}}
    project.config["metrics"] = {"own": {"function": "metric.own", "direction": "higher"}}
    project.study |= {"datasets": ["one"], "methods": ["plain", "tuned"], "metrics": ["roc_auc", "own"]}
    project.write("step.py", STEP)
    for edit in EDITS.values():
        edit(project, 1)


def from_empty(project, run):
    (project / "data").rename(project / "kept")
    found = run()
    shutil.rmtree(project / "data")
    (project / "kept").rename(project / "data")
    return found


def edit_and_compare(project, run, edits, rng):
    lay_out(project)
    seen = {run().to_csv()}
    for name in edits:
        EDITS[name](project, rng.randint(2, 3))
        cached = run()
        pd.testing.assert_frame_equal(
            cached, from_empty(project, run), obj=f"the scores after an edit to the {name}"
        )
        assert (cached["status"] == "ok").all()
        seen.add(cached.to_csv())
    assert len(seen) > len(edits) / 3


@pytest.mark.parametrize("seed", range(2))
def test_after_random_edits_the_cached_study_equals_one_from_an_empty_folder(seed, stages):
    rng = random.Random(seed)
    edit_and_compare(
        stages, stages.run, rng.sample(list(EDITS), len(EDITS)) + rng.choices(list(EDITS), k=4), rng
    )


@pytest.mark.slow
def test_so_does_it_through_snakemake(project):
    rng = random.Random(2)
    edit_and_compare(project, project.scores, rng.sample(list(EDITS), len(EDITS)), rng)


def test_the_plan_names_the_file_and_an_undone_edit_refits_nothing(stages):
    lay_out(stages)
    stages.study["methods"] = ["plain"]
    first = stages.run()
    for edit, file in (
        ("hidden helper", "lib/hidden.py"),
        ("read file", "stretch.txt"),
        ("declared file", "native.parquet"),
    ):
        EDITS[edit](stages, 9)
        assert [entry.reason for entry in describe_plan(stages.resolved()).reasons] == [
            f"plain: {file} changed"
        ]
        assert not stages.run().equals(first)
        stages.fits()
        EDITS[edit](stages, 1)
        assert stages.run().equals(first) and stages.fits() == {}
    stages.write("lib/hidden.py", "# Why.\nSTRETCH = [1,1,  1]")
    assert describe_plan(stages.resolved()).to_run == 0


@pytest.mark.slow
def test_numba_does_not_keep_code_that_it_inlined_from_another_file(project):
    project.write("inner.py", "import numba\n@numba.njit\ndef sign():\n    return 1\n")
    project.write(
        "helper.py",
        "import numba\nfrom inner import sign\n@numba.njit(cache=True)\ndef distance(gaps, power):\n    "
        "return sign() * (gaps**2).sum(axis=2)\n",
    )
    before = project.scores()["value"]
    project.write("inner.py", "import numba\n@numba.njit\ndef sign():\n    return -1\n")
    assert project.scores()["value"].tolist() == pytest.approx(list(1 - before))
