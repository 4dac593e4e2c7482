"""A release that fits a pipeline differently under the same key would leave stale cells in users' folders.

If this fails on purpose, declare the change in plan/revisions.py and record the new digest here.
"""

import numpy as np
import pytest
from projects import blobs

from foldwise import load_predictions
from foldwise.files import digest
from foldwise.plan.revisions import revisions

TREE = {"class": "sklearn.tree.DecisionTreeClassifier", "params": {"max_features": 1, "max_depth": 3}}
SEARCH = {"space": {"max_depth": {"int": [1, 6]}}, "n_iter": 4, "metric": "brier", "also": ["ensemble"]}
REGRESSOR = {"class": "sklearn.tree.DecisionTreeRegressor", "params": {"max_features": 1}}
# Each has its study's keys, its method, and the digests of its predictions by the revisions that concern it.
RECORDED = {
    "plain": ({}, TREE, {(): "7c7c5c449ddd5519f688aca0"}),
    "sampled": (
        {},
        TREE | {"before": ["standard", {"class": "imblearn.over_sampling.SMOTE"}]},
        {(): "372f65a1b7a832ab00b2ea24"},
    ),
    "listed": (
        {},
        TREE | {"tune": {"space": {"max_depth": [1, 2, 5]}, "metric": "f1"}},
        {(): "952cae6fb68f63fe4ecb8865"},
    ),
    "searched": (
        {},
        TREE | {"tune": SEARCH, "threshold": {"metric": "f1"}},
        {(): "49fb6caff64662dde9013fdb"},
    ),
    "stopped": (
        {},
        {"class": "xgboost.XGBClassifier", "early_stopping": {"rounds": 2}},
        {(): "fc2bbc741089cce1278c5c95"},
    ),
    "levels": (
        {"vary": {"train_size": [0.5], "label_noise": [0.2], "imbalance_ratio": [3]}},
        TREE,
        {(): "15af7d9a22ad67130f148012"},
    ),
    "regression": (
        {"problem": "regression", "metrics": ["r2"], "cv": {"time": "u", "folds": 2}},
        REGRESSOR,
        {(): "95546042fe0ae17dd6d64ada"},
    ),
    "clustering": (
        {"problem": "clustering", "metrics": ["ari"]},
        {"class": "sklearn.cluster.KMeans", "params": {"n_clusters": "classes"}},
        {(): "1a5978ad7a37df9b0b33bd79"},
    ),
}


@pytest.mark.parametrize("name", RECORDED)
def test_a_pipeline_predicts_what_it_did(name, stages):
    study, method, recorded = RECORDED[name]
    stages.use(d=blobs(0, 120).drop(columns="label" if name == "regression" else []))
    stages.only(m=method)
    stages.study |= study
    stages.run()
    rows = load_predictions("s")
    numbers = np.round(rows.select_dtypes("number").to_numpy(float), 5).tolist()
    revised = tuple(revisions(stages.results.about.plan.study.pipelines[0], ["no", "yes"]))
    assert digest([numbers, rows["y_pred"].astype(str).tolist()]) == recorded[revised]
