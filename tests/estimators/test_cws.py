from itertools import product

import numpy as np
import pytest
from scipy.spatial import distance
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_classification
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import pairwise_distances, recall_score, roc_auc_score, silhouette_score
from sklearn.svm import SVC

from foldwise import CWSClassifier, CWSENCClassifier, CWSPlusClassifier
from foldwise.estimators.clustering import kmeans_labels, mean_silhouette

X, y = make_classification(260, 5, weights=[0.8], class_sep=0.7, random_state=1)
TRAIN, TEST = slice(200), slice(200, None)


def clusters(rows, sizes):
    found = [KMeans(k, n_init=10, random_state=7).fit(rows).labels_ for k in sizes]
    labels = max(found, key=lambda labels: silhouette_score(rows, labels))
    return [rows[labels == label] for label in np.unique(labels)]


def row_by_row(sizes, metric, centre, weighting, votes):
    pairs = list(product(*(clusters(X[TRAIN][y[TRAIN] == label], sizes) for label in (0, 1))))
    members = [
        SVC(kernel="linear").fit(np.vstack(pair), np.repeat([0, 1], list(map(len, pair)))) for pair in pairs
    ]
    for row in X[TEST]:
        margins = np.array([member.decision_function([row])[0] for member in members])
        s = np.abs(margins) + [sum(metric(row, centre(part, axis=0)) for part in pair) for pair in pairs]
        weights = {"minmax": 1 - (s - s.min()) / np.ptp(s), "share": 1 - s / s.sum(), None: np.ones_like(s)}[
            weighting
        ]
        yield np.average(np.sign(margins) if votes == "sign" else margins, weights=weights)


@pytest.mark.parametrize(
    ("model", "statement"),
    [
        (CWSENCClassifier(), (range(2, 6), distance.euclidean, np.mean, "minmax", "margin")),
        (
            CWSENCClassifier(weighting="share", votes="sign", metric="manhattan"),
            (range(2, 6), distance.cityblock, np.mean, "share", "sign"),
        ),
        (CWSClassifier(), ([2], distance.cityblock, np.median, "minmax", "margin")),
        (CWSClassifier(3, "support"), ([3], distance.cityblock, np.median, None, "margin")),
        (CWSClassifier(2, "vote"), ([2], distance.cityblock, np.median, None, "sign")),
    ],
)
def test_equals_a_plain_statement_of_the_algorithm(model, statement):
    decisions = model.set_params(random_state=7).fit(X[TRAIN], y[TRAIN]).decision_function(X[TEST])
    np.testing.assert_allclose(decisions, list(row_by_row(*statement)), atol=2e-6)


@pytest.mark.parametrize("seed", range(12))
def test_clustering_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(rng.integers(8, 400), 4))
    k = int(rng.integers(2, 6))
    labels = kmeans_labels(rows, k, seed)
    theirs = KMeans(k, n_init=10, random_state=seed).fit(rows).labels_
    assert len(set(zip(labels, theirs, strict=True))) == k
    assert mean_silhouette(pairwise_distances(rows), labels) == pytest.approx(silhouette_score(rows, labels))


@pytest.mark.parametrize(("size", "whole"), [(25, True), (26, False)])
def test_a_class_of_min_samples_stays_whole(size, whole):
    labels = np.arange(100) < size
    assert (CWSENCClassifier(random_state=0).fit(X[:100], labels).n_clusters_[1] == 1) == whole


def test_one_member_has_the_weight_one():
    rows, labels = X[:20], np.arange(20) % 2
    printed = CWSENCClassifier(weighting="share").fit(rows, labels)
    np.testing.assert_allclose(
        printed.decision_function(X), SVC(kernel="linear").fit(rows, labels).decision_function(X)
    )


@pytest.mark.parametrize("model", [CWSENCClassifier(), CWSClassifier(4)])
def test_clusters_are_capped_at_distinct_rows(model):
    rows = np.repeat([[0.0], [5.0], [6.0]], 30, axis=0)
    assert model.fit(rows, np.repeat(["a", "b", "b"], 30)).n_clusters_.tolist() == [1, 2]


@pytest.mark.parametrize("model", [CWSClassifier(combination="vote"), CWSENCClassifier(metric="mahalanobis")])
def test_a_prediction_depends_on_neither_order_nor_batch(model):
    together = model.set_params(random_state=0).fit(X, y).decision_function(X)
    np.testing.assert_allclose(
        [model.decision_function([row])[0] for row in X[::-1]], together[::-1], atol=1e-9
    )


def test_the_coin_is_fair():
    queries = np.random.default_rng(0).normal(size=(4000, 5))
    decisions = CWSClassifier(combination="vote", random_state=0).fit(X, y).decision_function(queries)
    tossed = decisions[np.abs(decisions) < 0.01]
    assert len(tossed) > 300 and 0.42 < (tossed > 0).mean() < 0.58


@pytest.mark.parametrize(
    "model",
    [
        CWSENCClassifier(),
        CWSENCClassifier(LogisticRegression()),
        CWSClassifier(estimator=RidgeClassifier()),
        CWSPlusClassifier(),
    ],
)
def test_many_classes_and_calibrated_probabilities(model):
    rows, codes = make_blobs(320, 4, centers=4, random_state=3)
    labels = np.array(["None", "b", "c", "d"])[codes]
    assert model.fit(rows[:200], labels[:200]).score(rows[200:], labels[200:]) > 0.95
    probabilities = (
        CalibratedClassifierCV(model, cv=2).fit(rows[:200], labels[:200]).predict_proba(rows[200:])
    )
    assert roc_auc_score(labels[200:], probabilities, multi_class="ovr") > 0.98


def test_balanced_members_find_more_of_a_rare_class():
    rows, labels = make_classification(800, 5, weights=[0.95], class_sep=0.5, random_state=0)
    plain, balanced = (
        recall_score(
            labels[400:],
            CWSENCClassifier(class_weight=weight, random_state=0)
            .fit(rows[:400], labels[:400])
            .predict(rows[400:]),
        )
        for weight in (None, "balanced")
    )
    assert balanced > plain + 0.2


def test_a_sampled_silhouette_finds_the_clusters_of_a_large_class():
    rows, blob = make_blobs(20_000, centers=[[0, 0], [20, 0], [0, 20], [40, 40], [40, 60]], random_state=0)
    assert CWSENCClassifier(RidgeClassifier(), random_state=0).fit(rows, blob > 2).n_clusters_.tolist() == [
        3,
        2,
    ]
