import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from foldwise import OrdinalCoder, ScalingEncoder


@pytest.mark.parametrize(("scaling", "oracle"), [("standard", StandardScaler()), ("minmax", MinMaxScaler())])
def test_scaling_equals_scikit_learn_after_the_median(scaling, oracle):
    X = np.random.default_rng(0).exponential(size=(60, 3))
    X[::7, 1] = np.nan
    expected = make_pipeline(SimpleImputer(strategy="median"), oracle).fit(X[:40]).transform(X)
    np.testing.assert_allclose(ScalingEncoder(scaling).fit(X[:40]).transform(X), expected, atol=1e-12)


def test_a_constant_column_is_zero():
    assert ScalingEncoder("minmax").fit([[3.0], [3.0]]).transform([[3.0], [9.0]]).tolist() == [[0], [0]]


def test_rank_is_the_interval_over_their_number():
    model = ScalingEncoder("rank", n_intervals=4).fit(np.arange(8.0)[:, None] ** 3)
    assert model.transform([[-5], [1], [8], [125], [1e9]]).ravel().tolist() == [0.25, 0.25, 0.5, 0.75, 1]


def test_groups_have_near_equal_frequency():
    words = np.repeat(list("abcdef"), [6, 5, 4, 3, 2, 1])[:, None]
    assert ScalingEncoder(max_groups=3).fit_transform(words).sum(axis=0).tolist() == [7, 7, 7]


def test_a_declared_category_that_training_lacks_leaves_no_trace():
    frame = pd.DataFrame({"c": pd.Categorical(["b", "c", "a", None], list("abc"))})
    assert OrdinalCoder().fit(frame[:2]).transform(frame).ravel().tolist() == [0, 1, 0, 0]
    assert ScalingEncoder().fit(frame[:2]).transform(frame).tolist() == [[1, 0], [0, 1], [0, 0], [0, 0]]


def test_too_wide_a_result_is_refused():
    with pytest.raises(ValueError, match="20,001 from 'id'.*limit is 20,000"):
        ScalingEncoder(max_groups=10**6).fit(pd.DataFrame({"id": [f"r{i}" for i in range(20_001)]}))
