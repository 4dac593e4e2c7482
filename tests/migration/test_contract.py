"""The contract with estimators refits those cells of an earlier release that it changes, and no other."""

import pandas as pd
import pytest
from projects import Project, counting, project_of_release

pytestmark = pytest.mark.slow
VICES = """
import numpy as np
from model import Counting

class DefaultSeed(Counting):
    def __init__(self, tag="seeded", power=2, random_state=42):
        super().__init__(tag=tag, power=power)
        self.random_state = random_state

    def fit(self, X, y):
        return super().fit(X + np.random.default_rng(self.random_state).normal(0, 3, X.shape), y)
"""
WRITER = """
from model import Counting

class Writer(Counting):
    def predict(self, X):
        labels = super().predict(X)
        X *= -1
        return labels
"""


def prepared(project):
    project.write("seeded.py", VICES)
    project.write("writer.py", WRITER)
    project.write("own.py", "def loss(y, p):\n    return (y != p).mean()")
    project.config["metrics"] = {"own": {"function": "own.loss", "direction": "lower"}}
    tune = {"space": {"power": [1, 2]}, "cv": {"folds": 2}}
    project.config["methods"] = {
        "plain": counting(tag="plain"),
        "tuned": counting(tag="tuned") | {"tune": tune | {"metric": "own"}},
        "chosen": {"class": "seeded.DefaultSeed", "params": {"tag": "chosen", "random_state": 1}},
        "seeded": {"class": "seeded.DefaultSeed"},
        "searched": {"class": "seeded.DefaultSeed", "params": {"tag": "searched"}, "tune": tune},
        "writer": {"class": "writer.Writer", "params": {"tag": "writer"}},
    }
    project.study |= {
        "datasets": ["one"],
        "preprocessings": ["standard"],
        "methods": list(project.config["methods"]),
        "metrics": ["accuracy"],
    }
    return project


def test_only_cells_that_the_contract_changes_are_refitted(tmp_path_factory):
    old = prepared(project_of_release("d3782dd", tmp_path_factory.mktemp("release")))
    before = old.scores()
    old.environment = {}
    old.fits()
    assert "left an estimator its default seed" in old.foldwise("plan")

    after = old.scores()
    assert old.fits().keys() == {"seeded", "searched", "writer"}
    pd.testing.assert_frame_equal(after, prepared(Project(tmp_path_factory.mktemp("new") / "p")).scores())
    assert set(after["method"][after["value"] != before["value"]]) == {"seeded", "searched"}

    old.config["methods"]["tuned"]["tune"]["space"]["power"].append(3)
    old.scores()
    cells = 2
    new_trials = cells * 2  # one more candidate, on two inner folds
    fits = old.fits()
    assert fits.keys() <= {"tuned", "searched"} and new_trials <= fits["tuned"] <= new_trials + cells
