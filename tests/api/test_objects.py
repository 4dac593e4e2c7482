"""Objects in the config of `foldwise.run` come out as they went in, or are refused."""

import joblib
import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from projects import blobs
from scipy import stats
from sklearn import config_context
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, get_scorer, log_loss, make_scorer
from sklearn.model_selection import (
    GroupShuffleSplit,
    KFold,
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

from foldwise import FoldwiseError, load_results
from foldwise.api.objects import as_written
from foldwise.fitting.instances import realise

TABLE = blobs(0)
X, y = TABLE.drop(columns="label"), TABLE["label"]


def remade(given):
    return realise(as_written(given), seed=0)


@pytest.mark.parametrize(
    "helper",
    [
        make_column_selector("^u", dtype_include=np.number, dtype_exclude=[object, "category"]),
        KFold(3),
        RepeatedStratifiedKFold(n_splits=2, n_repeats=3, random_state=1),
        TimeSeriesSplit(2, gap=1),
        GroupShuffleSplit(2, test_size=0.3, random_state=1),
        make_scorer(fbeta_score, beta=2, pos_label=None),
        make_scorer(log_loss, response_method="predict_proba", greater_is_better=False),
        OneHotEncoder(dtype=np.float32),
        FunctionTransformer(np.log1p),
    ],
    ids=lambda helper: type(helper).__name__,
)
def test_a_helper_comes_out_as_it_went_in(helper):
    assert joblib.hash(remade(helper)) == joblib.hash(helper)


def test_a_named_scorer_and_a_dtype_keep_their_meaning():
    model = LogisticRegression().fit(X, y)
    assert remade(get_scorer("roc_auc"))(model, X, y) == get_scorer("roc_auc")(model, X, y)
    assert remade(OneHotEncoder(dtype=np.dtype("int8"))).fit_transform([["a"]]).dtype == np.int8


@pytest.mark.parametrize(
    "distribution",
    [stats.loguniform(0.01, 10), stats.gamma(2, 1, scale=3), stats.binom(np.int64(9), p=0.5), stats.norm],
)
def test_a_distribution_keeps_its_parameters_inside_a_search(distribution):
    search = remade(RandomizedSearchCV(Ridge(), {"alpha": distribution}))
    assert search.param_distributions["alpha"].ppf(0.3) == distribution.ppf(0.3)


def test_distributions_in_a_space_share_cells_with_ranges(stages):
    def key(space):
        stages.only(m=as_written({"class": LogisticRegression, "tune": {"space": space, "n_iter": 2}}))
        return stages.resolved().studies[0].pipelines[0].key

    ranges = {"C": {"log": [0.01, 10]}, "max_iter": {"int": [50, 99]}}
    assert key({"C": stats.loguniform(0.01, 10), "max_iter": stats.randint(50, 100)}) == key(ranges)
    key({"C": stats.uniform(0, 4)})  # 0 is no valid C
    stages.run()
    assert load_results("s").trials["param_C"].between(0, 4).all()


def test_set_output_and_a_selector_give_scikit_learns_scores(stages):
    table = TABLE.assign(u=X["u"].mask(X["w"] > 1))
    by_name = make_column_transformer(
        (StandardScaler(), make_column_selector("u|w", dtype_include=np.number))
    )
    imputer = SimpleImputer().set_output(transform="pandas")
    nested = make_pipeline(imputer, by_name, LogisticRegression())
    stages.use(d=table)
    stages.only(
        nested=as_written(nested),
        steps=as_written({"class": LogisticRegression, "before": [imputer, by_name]}),
    )
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    theirs = cross_val_score(nested, table[X.columns], y, cv=folds).tolist()
    assert stages.run()["value"].tolist() == pytest.approx(2 * theirs)


def test_set_output_reaches_no_further_than_it_did():
    columns = ColumnTransformer([("s", StandardScaler(), ["u"])]).set_output(transform="pandas")
    columns.transformers[0][1].set_output(transform="default")
    assert isinstance(remade(columns).fit_transform(X), pd.DataFrame)
    assert isinstance(remade(columns).transformers[0][1].fit_transform(X), np.ndarray)
    with config_context(transform_output="pandas"):
        scaler = remade(StandardScaler())
    assert isinstance(scaler.fit_transform(X), pd.DataFrame)


def test_state_that_would_be_lost_is_refused():
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(Ridge().set_fit_request(sample_weight=False))
    marked = Ridge()
    marked.mode = "fast"
    edited = KFold()
    edited.mode = "fast"
    for given, message in [
        (routed, "_request"),
        (marked, "its attribute 'mode'"),
        (FrozenEstimator(LogisticRegression().fit(X, y)), "the fit that it holds"),
        (edited, "cannot be part of a config"),
        (FunctionTransformer(kw_args={"table": X}), "cannot be part of a config"),
        (stats.rv_discrete(values=([1, 2], [0.5, 0.5])), "a list of its draws"),
        (stats.dirichlet([1, 1]), "a list of its draws"),
    ]:
        with pytest.raises(FoldwiseError, match=message):
            as_written(given)


@pytest.mark.parametrize("kind", [LogisticRegression, XGBClassifier, LGBMClassifier, CatBoostClassifier])
def test_an_estimator_that_was_set_or_fitted_is_not_refused(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"C": 2} if kind is LogisticRegression else {"n_estimators": 2, "max_bin": 9, "seed": 1}
    if kind is CatBoostClassifier:
        del settings["seed"]
    model = kind().set_params(**settings)
    assert settings.items() <= as_written(model)["params"].items()
    assert settings.items() <= as_written(model.fit(X, (y == "yes") * 1))["params"].items()


def test_a_selector_of_text_finds_the_categories_and_one_of_integers_is_refused(stages):
    table = pd.DataFrame({"city": pd.Categorical(["a"]), "size": [1.0]})
    assert remade(make_column_selector(dtype_include=object))(table) == ["city"]
    assert remade(make_column_selector(dtype_exclude=[object, bool]))(table) == ["size"]
    integers = make_column_transformer((StandardScaler(), make_column_selector(dtype_include="int64")))
    stages.only(m=as_written(make_pipeline(integers, LogisticRegression())))
    assert "names int64, but such columns are read as float64" in stages.refusal()
