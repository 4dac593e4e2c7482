import numpy as np
import pandas as pd
import pytest
from projects import blobs
from sklearn.model_selection import RepeatedStratifiedKFold

from foldwise.datasets.audit import audit, summary, warnings
from foldwise.datasets.read import Data
from foldwise.datasets.spec import Split
from foldwise.datasets.splits import Folds

X = blobs(0, 120).assign(patient=np.arange(120) // 4, part=np.tile(["train", "train", "train", "test"], 30))
y = X.pop("label")


def test_repeats_are_those_of_scikit_learn_in_any_order_of_asking():
    folds = Folds(X, y, Split(folds=4, repeats=3), seed=5)
    expected = list(RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=5).split(X, y))
    for position in reversed(range(12)):
        assert (
            np.flatnonzero(folds.fold_of(position // 4) == position % 4).tolist()
            == expected[position][1].tolist()
        )


@pytest.mark.parametrize("how", [{"folds": 5}, {"holdout": 0.3}, {"holdout": 0.3, "shuffle": False}])
def test_a_group_stays_together_and_is_no_feature(how):
    folds = Folds(X, y, Split(groups="Patient", **how), seed=0)
    assert pd.Series(folds.fold_of(0)).groupby(X["patient"]).nunique().max() == 1
    assert len(set(folds.fold_of(0))) == how.get("folds", 2) and "patient" not in folds.X


@pytest.mark.parametrize("shuffle", [True, False])
def test_a_hold_out_is_stratified(shuffle):
    tested = Folds(X, y, Split(holdout=0.25, shuffle=shuffle), seed=0).fold_of(0) == 0
    assert y[tested].value_counts().to_dict() == {"no": 20, "yes": 10}


def test_predefined_folds():
    assert ((Folds(X, y, Split(predefined="part"), 0).fold_of(0) == 0) == (X["part"] == "test")).all()
    assert (Folds(X, y, Split(predefined="patient"), 0).fold_of(0) == X["patient"]).all()


def test_the_audit_finds_each_fault():
    frame = X[["u"]].assign(
        serial=np.arange(120.0), flat=1.0, code=pd.Categorical(y + "!"), near=(y == "yes") + X["v"] / 99
    )
    assert warnings(audit(Data(frame, y))) == [
        "each of the columns 'code', 'near' gives the target away by itself",
        "column 'serial' looks like an id",
        "column 'flat' is constant",
    ]
    repeated = audit(Data(pd.DataFrame({"x": [1, 1, 2, 2, np.nan]}), pd.Series(list("aaaba"))))
    assert [
        summary(repeated)[key]
        for key in ("duplicate rows", "conflicting rows", "missing values", "imbalance")
    ] == [2, 2, 1, 4]


def test_a_clean_table_sorted_by_class_raises_no_alarm():
    frame = X[["u", "v"]].assign(coin=(np.arange(120) % 2).astype(float)).loc[y.sort_values().index]
    assert warnings(audit(Data(frame, y.sort_values()))) == []


def test_a_class_spelt_like_a_gap_is_named():
    labels = y.mask(X.index < 3, "NA").mask(X.index > 110, "None")
    (warning,) = warnings(audit(Data(X[["u", "v"]], labels)))
    assert warning.startswith("'NA' is read as a class")
