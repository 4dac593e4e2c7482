import pytest
from projects import blobs

from foldwise.checked import parsed
from foldwise.config.schema import Config, StudyEntry
from foldwise.errors import FoldwiseError
from foldwise.plan import size
from foldwise.plan.grids import Grid
from foldwise.plan.outline import Outline, Scope
from foldwise.problems.declarations import declarations
from foldwise.stages.check import check
from foldwise.stages.plan import make_plan

THOUSAND = list(range(1, 1001))
SVMS = {"class": "sklearn.svm.SVC", "grid": {"C": THOUSAND}}
PCAS = {"class": "sklearn.decomposition.PCA", "grid": {"n_components": THOUSAND}}
GENERATED = {"generator": "sklearn.datasets.make_classification", "grid": {"n_samples": THOUSAND}}
TUNED = {"class": "sklearn.svm.SVC", "space": {"C": [1, 2]}}


@pytest.fixture
def never_expanding(stages, monkeypatch):
    """A folder with grids of 1,000 points, in which expanding any grid fails the test."""
    monkeypatch.setattr(Grid, "points", lambda grid: pytest.fail(f"{grid.name} was expanded"))
    stages.config["methods"] |= {"svms": SVMS, "tuned": TUNED}
    stages.config["preprocessings"] = {"pcas": PCAS}
    stages.config["datasets"]["generated"] = GENERATED
    stages.study |= {"datasets": ["one"], "cv": {"folds": 5}}
    return stages


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"preprocessings": ["pcas"], "methods": ["svms"]},
            "5,000,000 cells (1,000,000 pipelines x 5 folds of its datasets); the limit is 2,000,000.",
        ),
        ({"preprocessings": ["pcas"], "methods": ["svms"], "cv": {"holdout": 0.2}}, "1,000,000 pipelines;"),
        ({"preprocessings": ["pcas"], "methods": ["svms"], "datasets": ["typo"]}, "1,000,000 pipelines;"),
        ({"datasets": ["generated"], "methods": ["svms"]}, "x 5,000 folds of its datasets"),
        ({"cv": {"folds": 1_000_000, "repeats": 1_000_000}}, "1,000,000,000,000 cells"),
        ({"datasets": [{"name": "one", "cv": {"repeats": 500_000}}, "one"]}, "2,500,000 cells"),
        (
            {"vary": {"model_seed": THOUSAND, "imbalance_ratio": THOUSAND, "train_size": [0.5, 1]}},
            "x 2,000,000 levels of `vary`",
        ),
        (
            {"methods": ["typo"], "vary": {"model_seed": THOUSAND, "imbalance_ratio": THOUSAND}},
            "x 1,000,000 levels of `vary`",
        ),
        (
            {"methods": ["tuned"], "tune": {"also": ["default", "ensemble"]}, "cv": {"repeats": 200_000}},
            "3,000,000 cells (3 pipelines",
        ),
    ],
)
def test_a_study_past_a_limit_is_refused_before_any_grid_is_expanded(never_expanding, keys, message):
    never_expanding.config["studies"]["later"] = never_expanding.study | keys
    never_expanding.study["methods"] = ["svms"]  # it is within the limits, and comes first
    with pytest.raises(FoldwiseError) as refused:
        never_expanding.resolved()
    assert "studies.later: " in str(refused.value)
    assert message in str(refused.value)


def test_plan_gives_the_refusal_as_a_message(project):
    project.config |= {"methods": {"svms": SVMS}, "preprocessings": {"pcas": PCAS}}
    project.study |= {"methods": ["svms"], "preprocessings": ["pcas"]}
    assert "studies.s: its grid has 4,000,000 cells" in project.foldwise("plan", status=1)


def test_the_size_by_arithmetic_is_that_of_the_expanded_study(stages):
    twice = {"grid": {"C": [1, 2, 1], "degree": [2, 3]}, "space": {"gamma": [1, 2]}}
    stages.config["methods"]["m"] = SVMS | twice
    stages.config["preprocessings"] = {"p": PCAS | {"grid": {"n_components": [1, 2]}}}
    stages.config["datasets"]["g"] = GENERATED | {"grid": {"n_samples": [50, 60, 50]}}
    stages.study |= {
        "datasets": ["one", "g", "g", "glass2", {"name": "glass2", "cv": {"holdout": 0.3, "repeats": 3}}],
        "preprocessings": ["p", "standard", "p"],
        "methods": ["m", "a", "m"],
        "tune": {"also": ["default", "default"]},
        "vary": {"model_seed": [1, 2, 2], "train_size": [0.5, 1]},
    }
    (study,) = stages.resolved().studies
    scope = Scope(parsed(Config, stages.config, ""), [], online=False)
    outline = Outline(scope, "s", parsed(StudyEntry, stages.study, ""), declarations()["classification"])
    n_folds = sum(resampling.expected_folds for resampling in study.resamplings)
    assert outline.size() == size.StudySize(len(study.pipelines), len(study.levels), n_folds)
    assert outline.size() == size.StudySize(pipelines=27, levels=4, folds=9)


def test_too_many_inner_folds_are_refused(stages):
    stages.only(tuned=TUNED)
    stages.study["tune"] = {"cv": {"folds": 3, "repeats": 1_000_000}}
    assert "3,000,000 inner folds; the limit is 10,000" in stages.refusal()


def doubling(first):
    """Sixty preprocessings, of which each is the one before it twice."""
    return {"p0": first} | {f"p{depth}": [f"p{depth - 1}"] * 2 for depth in range(1, 61)}


def test_preprocessings_that_double_at_each_depth_are_not_unrolled(stages):
    stages.study["preprocessings"] = ["p60"]
    stages.config["preprocessings"] = doubling(["standard"])
    assert "'p10' has more steps than the limit of 1,000" in stages.refusal()
    stages.config["preprocessings"] = doubling([])
    (pipeline,) = stages.resolved().studies[0].pipelines
    assert pipeline.step_names == ["method"]


def test_predefined_folds_count_once_the_data_tells_their_number(stages, monkeypatch):
    monkeypatch.setattr(size, "MAX_CELLS", 9)
    stages.use(d=blobs(0).assign(part=[row // 6 for row in range(60)])[["part", "u", "label"]])
    stages.study["cv"] = {"predefined": "part"}
    studies = stages.resolved().studies
    with pytest.raises(FoldwiseError, match="studies.s: its grid has 10 cells"):
        check(studies, [])
    with pytest.raises(FoldwiseError, match="studies.s: its grid has 10 cells"):
        make_plan(studies[0])
