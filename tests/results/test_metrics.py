from functools import partial

import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score, specificity_score
from sklearn import metrics as sk

from foldwise import catalogue
from foldwise.results.metrics import Predictions
from foldwise.results.outcomes import scores
from foldwise.study.schema import Metric

BUILT_IN = {name: Metric(**entry) for name, entry in catalogue.load("metrics").items() if "time" not in name}


def random_predictions(seed, n_classes, positive):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 5, (80, n_classes))  # few values, so scores tie
    truth, predicted = rng.integers(n_classes, size=(2, 80))
    classes = np.array(list("pqrs"[:n_classes]), dtype=object)
    return Predictions(
        classes, positive, truth, predicted, None, weights / weights.sum(axis=1, keepdims=True)
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n_classes", "positive"), [(2, 0), (2, 1), (4, None)])
def test_every_metric_equals_its_oracle(seed, n_classes, positive):
    p = random_predictions(seed, n_classes, positive)
    how = {"average": "macro"} if positive is None else {"average": "binary", "pos_label": positive}
    on_labels = {
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "mcc": sk.matthews_corrcoef,
        "kappa": sk.cohen_kappa_score,
        "f1": partial(sk.f1_score, **how),
        "precision": partial(sk.precision_score, **how),
        "recall": partial(sk.recall_score, **how),
        "specificity": partial(specificity_score, **how),
        "g_mean": geometric_mean_score,
    }
    hits = np.eye(n_classes)[p.truth][:, p.judged]
    chances = p.probabilities[:, p.judged]
    expected = {name: oracle(p.truth, p.predicted) for name, oracle in on_labels.items()} | {
        "roc_auc": sk.roc_auc_score(hits, chances),
        "average_precision": sk.average_precision_score(hits, chances),
        "log_loss": sk.log_loss(p.truth, p.probabilities),
        "brier": sk.brier_score_loss(p.truth, p.probabilities),
    }
    assert {name: score.value for name, score in scores(p, BUILT_IN).items()} == pytest.approx(expected)


def binary(truth, predicted):
    return Predictions(
        np.array([0, 1]), 1, np.array(truth), np.array(predicted), None, np.full((len(truth), 2), 0.5)
    )


def test_no_positive_prediction_scores_zero():
    found = scores(binary([0, 1], [0, 0]), BUILT_IN)
    assert [(found[name].value, found[name].status) for name in ("precision", "f1", "mcc")] == [(0, "ok")] * 3


def test_a_metric_is_undefined_only_without_a_class_that_it_needs():
    found = scores(binary([0, 0], [0, 1]), BUILT_IN)
    assert {name for name, score in found.items() if score.status == "ok"} == {
        "accuracy",
        "specificity",
        "log_loss",
        "brier",
    }
    assert {score.status for score in found.values()} == {"ok", "undefined"}


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize(
    ("name", "function", "needs"),
    [
        ("f1", "f1_score", "labels"),
        ("roc_auc", "roc_auc_score", "scores"),
        ("average_precision", "average_precision_score", "scores"),
    ],
)
def test_a_function_by_path_judges_the_right_class(name, function, needs, positive):
    own = Metric(function=f"sklearn.metrics.{function}", direction="higher", needs=needs)
    found = scores(random_predictions(0, 2, positive), {name: BUILT_IN[name], "own": own})
    assert found["own"].value == pytest.approx(found[name].value)


def test_a_function_that_raises_is_a_failure_not_a_zero():
    found = scores(binary([0, 1], [0, 1]), {"own": Metric(function="math.sqrt", direction="lower")})["own"]
    assert found.status == "failed" and np.isnan(found.value) and "TypeError" in found.error
