"""Contrasts, pooled scores, published tables, random searches and many classes, end to end."""

import numpy as np
import pandas as pd
import pytest
from projects import Project, blobs
from scipy.stats import wilcoxon
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import RandomizedSearchCV, StratifiedKFold, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsClassifier

pytestmark = pytest.mark.xdist_group("designs")
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
SPACE = {"n_neighbors": list(range(1, 20)), "p": [1, 2]}
IRIS = load_iris(as_frame=True)
PUBLISHED = """
source: A made-up paper
tables:
  - title: Table 1
    rows: [{dataset: d0, method: line, values: {f1: 0.123}}]
claims:
  - {text: Models beat guesses., metric: f1, contrast: models}
"""


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("designs") / "project")
    for seed in range(7):
        project.write(f"tables/d{seed}.csv", blobs(seed).to_csv(index=False))
    project.write("iris.csv", IRIS.frame.to_csv(index=False))
    project.write("paper.yaml", PUBLISHED)
    neighbours = {"class": "sklearn.neighbors.KNeighborsClassifier"}
    contrast = {"name": "models", "a": {"method": ["line", "near"]}, "b": {"method": "guess"}}
    project.config |= {
        "datasets": {"all": {"path": "tables/*.csv"}, "flowers": {"path": "iris.csv"}},
        "methods": {
            "line": {"class": "sklearn.linear_model.LogisticRegression", "params": {"max_iter": 500}},
            "near": neighbours,
            "guess": {"class": "sklearn.dummy.DummyClassifier"},
            "drawn": neighbours | {"tune": {"space": SPACE, "metric": "accuracy", "n_iter": 4}},
        },
        "studies": {
            "s": {
                "datasets": "all",
                "methods": ["line", "near", "guess"],
                "cv": {"folds": 3},
                "metrics": "f1",
                "compare": {"contrasts": [contrast], "pooled": True},
                "published": "paper.yaml",
            },
            "many": {
                "datasets": "flowers",
                "methods": ["line", "drawn"],
                "cv": {"folds": 3},
                "metrics": ["f1", "roc_auc", "log_loss"],
            },
        },
    }
    project.snakemake()
    return project


def pooled_f1(model):
    tables = [(table.drop(columns="label"), table["label"]) for table in map(blobs, range(7))]
    return np.array(
        [f1_score(y, cross_val_predict(model, X, y, cv=FOLDS), pos_label="yes") for X, y in tables]
    )


def test_a_contrast_of_pooled_scores_equals_scipy(done):
    ahead = (pooled_f1(LogisticRegression()) + pooled_f1(KNeighborsClassifier())) / 2
    (pair,) = done.table("tables/pairs_f1_contrasts").itertuples()
    assert (pair.mean_difference, pair.p_value) == pytest.approx((ahead.mean(), wilcoxon(ahead).pvalue))


def test_published_figures_stand_beside_ours(done):
    table = pd.read_csv(done / "reports/s/tables/published_1.csv").iloc[0]
    assert (table["published F1"], table["our F1"]) == (0.123, round(pooled_f1(LogisticRegression())[0], 3))
    assert "A published claim holds here" in done.page()


@pytest.mark.parametrize(
    ("method", "model"),
    [
        ("line", LogisticRegression(max_iter=500)),
        ("drawn", RandomizedSearchCV(KNeighborsClassifier(), SPACE, n_iter=4, cv=FOLDS, random_state=0)),
    ],
)
def test_three_classes_and_random_draws_equal_scikit_learn(done, method, model):
    scoring = {"f1": "f1_macro", "roc_auc": "roc_auc_ovr", "log_loss": "neg_log_loss"}
    theirs = cross_validate(model, IRIS.data, IRIS.target, cv=FOLDS, scoring=scoring)
    ours = done.table(study="many").query("method == @method")
    for metric in scoring:
        np.testing.assert_allclose(ours.query("metric == @metric")["value"], abs(theirs[f"test_{metric}"]))
