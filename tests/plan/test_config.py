import textwrap
from pathlib import Path

import pytest
from projects import blobs

from foldwise.config.origin import Origin
from foldwise.errors import FoldwiseError
from foldwise.files import path_name
from foldwise.fitting.build import build
from foldwise.plan.resolve import resolve
from foldwise.stages.check import check
from foldwise.store.inputs import source_digest


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    blobs(0).to_csv("d.csv", index=False)

    def plan(text):
        Path("config.yaml").write_text(textwrap.dedent(text))
        return resolve(Origin(["config.yaml"]))

    return plan


def problems(plan, text):
    with pytest.raises(FoldwiseError) as refused:
        found = plan(text)
        check(found.studies, found.mistakes)
    return str(refused.value)


def test_every_problem_is_listed_at_once(plan):
    blobs(0).assign(label=["a", "b"] * 29 + ["a", "lone"]).to_csv("small.csv", index=False)
    told = problems(
        plan,
        """
        datasets:
          gone: {path: dd.csv}
          aimless: {path: d.csv, target: lable}
          small: {path: small.csv}
          typo: {path: d.csv, postive: a}
        methods:
          lost: {class: nowhere.Model}
          odd: {class: sklearn.svm.SVC, params: {kernal: rbf}}
          bad: {class: sklearn.svm.SVC, params: {C: -1}}
          line: {class: sklearn.linear_model.LinearRegression}
        studies:
          s:
            datasets: [gone, aimless, small, typo, glas2]
            preprocessings: [standard, standrd]
            methods: [lost, odd, bad, line, svc, cws-en]
            metrics: [log_loss, acuracy]
        """,
    )
    for expected in (
        "datasets.gone: dd.csv: unknown file 'dd.csv'. Did you mean 'd.csv'?",
        "unknown column 'lable'. Did you mean 'label'? There are: 'u', 'v', 'w', 'label'.",
        "the class 'lone' has 1 row",
        "datasets.typo: unknown key 'postive'. Did you mean 'positive'?",
        "nowhere.Model cannot be imported",
        "unknown parameter 'kernal'. Did you mean 'kernel'?",
        "The 'C' parameter of SVC must be",
        "LinearRegression is not a classifier",
        "log_loss needs predict_proba, which SVC does not offer",
        "studies.s.datasets: unknown dataset 'glas2'. Did you mean 'glass2'?",
        *(f"Did you mean {name!r}?" for name in ("standard", "cws-enc", "accuracy")),
    ):
        assert expected in told


BASE = (
    "datasets: {d: {path: d.csv}}\nstudies: {s: {datasets: [d], methods: [m], %s}}\nmethods: {m: {class: "
    "sklearn.svm.SVC, %s}}"
)
WIDE = {key: list(range(1, 41)) for key in ("C", "degree", "coef0")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE % ("cv: {repeats: 2, shuffle: false}", ""), "studies.s.cv: repeats without shuffle"),
        (BASE % ("cv: {folds: 1}", ""), "studies.s.cv.folds: Input should be greater"),
        (BASE % ("cv: {groups: who}", ""), "unknown column 'who'"),
        (BASE % ("cv: {groups: label, folds: 2}", ""), "unknown column 'label'"),
        (BASE % ("cv: {folds: 10, repeats: 999999}", ""), "the limit is 2,000,000"),
        (BASE % ("exclude: [{method: n}]", ""), "unknown method of this study 'n'"),
        (BASE % ("compare: {control: n}", ""), "compare.control: unknown method"),
        (BASE % ("", "tune: {metric: f1}"), "methods.m.tune.space: Field required"),
        (BASE % ("", "tune: {space: {C: {log: [0, 1]}}}"), "must rise, from above 0"),
        (BASE % ("", "tune: {space: {C: {uniform: [-1, 1]}}}"), "The 'C' parameter of SVC must be"),
        (BASE % ("tune: {n_iter: 3}", ""), "none of its methods has a `space`"),
        (BASE % ("", "threshold: {metric: roc_auc}"), "does not depend on a threshold"),
        (BASE % ("", "early_stopping: true"), "is for XGBoost, LightGBM and CatBoost"),
        (BASE % ("", "inputs: [gone.txt]"), "gone.txt, which does not exist"),
        (BASE % ("subsets: {big: {family: [e]}}", ""), "unknown family of this study 'e'"),
        (BASE % ("report: {names: {n: N}}", ""), "report.names: unknown name"),
        (BASE % ("", "tune: {space: {c: [1]}, metric: f1}"), "unknown parameter 'c'. Did you mean 'C'?"),
        (BASE % ("", "params: {class_weight: None}"), "write null for Python's None"),
        (BASE % ("", "grid: {class_weight: [balanced, None]}"), "write null for Python's None"),
        (BASE % ("", "params: {class_weight: 'None'}"), "Got 'None' instead"),
        (BASE % ("", f"grid: {WIDE}"), "64,000 points; the limit is 1,000"),
        (BASE % ("", f"tune: {{space: {WIDE}, metric: f1}}"), "64,000 candidates; the limit is 10,000"),
        (BASE % ("", "") + "\nsead: 1", "Did you mean 'seed'?"),
        (BASE % ("", "") + "\nmethods: {}", "the key 'methods' is repeated"),
        (BASE % ("preprocessings: [p]", "") + "\npreprocessings: {p: [p]}", "contains itself"),
        ("studies: &a {s: *a}", "an alias within itself"),
        ("studies: [", "not valid YAML"),
    ],
)
def test_a_mistake_says_where_it_is(plan, text, message):
    assert message in problems(plan, text)


def test_a_class_smaller_than_the_folds_is_a_warning(plan):
    blobs(0).assign(label=["a"] * 57 + ["b"] * 3).to_csv("d.csv", index=False)
    (warning,) = check(plan(BASE % ("", "")).studies, [])
    assert "the class 'b' has 3 rows" in warning


def test_too_wide_a_one_hot_encoding_is_refused_before_any_fit(plan):
    blobs(0, 21_000).to_csv("d.csv", index=False)
    text = (
        BASE % ("preprocessings: [hot]", "")
        + "\npreprocessings: {hot: {class: sklearn.preprocessing.OneHotEncoder}}"
    )
    assert "the limit is 20,000" in problems(plan, text)


def test_yaml_words_stay_names_and_numbers_stay_numbers(plan):
    (study,) = plan(
        """
        datasets: {no: {path: d.csv, positive: yes, merge: {on: [no]}}}
        methods:
          null:
            class: sklearn.svm.SVC
            params: {C: 1e-3, shrinking: no, class_weight: {0: 2}, random_state: null}
        studies: {2024: {datasets: [no], methods: [null], seed: 9}}
        """
    ).studies
    (pipeline,) = study.pipelines
    assert (study.name, pipeline.method, study.datasets["no"].positive) == ("2024", "null", "yes")
    model = build(pipeline.steps[0], pipeline.seed)
    assert (model.C, model.shrinking, model.class_weight, model.random_state) == (0.001, False, {0: 2}, 9)


def test_grids_globs_collections_and_nested_estimators(plan):
    blobs(1).to_csv("e.csv", index=False)
    (study,) = plan(
        """
        seed: 4
        datasets: {all: {path: "*.csv"}}
        methods:
          bag:
            class: sklearn.ensemble.BaggingClassifier
            params: {estimator: {class: sklearn.tree.DecisionTreeClassifier}, random_state: 1}
            grid: {estimator__max_depth: [2, null]}
        studies:
          s:
            datasets: [all, {name: all, cv: {holdout: 0.5}}]
            methods: [bag, baselines]
            exclude: [{method: baselines}]
        """
    ).studies
    assert list(study.datasets) == ["d", "e"]
    assert [p.method for p in study.used_pipelines] == [f"bag[estimator__max_depth={d}]" for d in (2, "null")]
    model = build(study.pipelines[0].steps[0], 4)
    assert (model.random_state, model.estimator.random_state, model.estimator.max_depth) == (1, 4, 2)
    assert len(study.pipelines) == 7 and study.resamplings[0].expected_folds == 1


def test_grid_values_that_print_alike_stay_apart(plan):
    (study,) = plan(BASE % ("", "grid: {gamma: [1, '1', 1, true, 'true']}")).studies
    assert [repr(p.steps[0]["params"]["gamma"]) for p in study.pipelines] == ["1", "'1'", "True", "'true'"]
    assert len({p.method for p in study.pipelines}) == 4


def test_none_is_none_beside_another_preprocessing_and_is_told_when_alone(plan):
    text = (
        "datasets: {d: {path: d.csv}}\nstudies: {s: {datasets: [d], methods: [logistic], preprocessings: %s}}"
    )
    assert [len(p.steps) for p in plan(text % "[none, rank]").studies[0].pipelines] == [1, 2]
    assert "logistic uses its default preprocessing 'standard'" in plan(text % "[none]").warnings[0]


def test_code_is_fingerprinted_by_meaning():
    plain = source_digest(b"def f(x):\n    return f'{x}!', x + 1\n")
    assert plain == source_digest(b'"""Doc."""\n\ndef f( x ):  # why\n  "More."\n  return (f"{x}!", x+1)\n')
    assert plain != source_digest(b"def f(x):\n    return f'{x}!', x + 1.0\n")
    assert (
        plain == "340246f440bf65ad9c144b72"
    )  # the same on every Python version, or stored cells would be lost


@pytest.mark.parametrize(
    "name", ["../up", "a/b", "a b", "..", "/", "", "x" * 999, "语" * 200, "a\0", "index.html"]
)
def test_any_name_is_one_safe_part_of_a_path(name, tmp_path):
    (tmp_path / path_name(name)).mkdir()
    assert len(list(tmp_path.iterdir())) == 1 and path_name(name) not in (name, path_name(name + " "))
