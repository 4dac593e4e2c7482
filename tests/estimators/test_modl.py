import json
from functools import cache
from itertools import combinations
from math import comb, factorial, log

import numpy as np
import pandas as pd
import pytest
from projects import SHARED, needs_shared

from foldwise import MODLEncoder, read_dataset
from foldwise.estimators.modl import groups, intervals


def labels_cost(parts):
    n_classes = len(parts[0])
    return sum(
        log(comb(sum(part) + n_classes - 1, n_classes - 1))
        + log(factorial(sum(part)))
        - sum(log(factorial(n)) for n in part)
        for part in parts
    )


@cache
def stirling(n, k):
    return int(n == k) if n == 0 or k == 0 else k * stirling(n - 1, k) + stirling(n - 1, k - 1)


def set_partitions(items):
    if not items:
        yield []
        return
    for rest in set_partitions(items[1:]):
        yield [[items[0]], *rest]
        for i, part in enumerate(rest):
            yield [*rest[:i], [items[0], *part], *rest[i + 1 :]]


def sample(seed, n_values):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([0.4] * rng.integers(2, 5), n_values)
    values = rng.integers(n_values, size=rng.integers(20, 200))
    labels = np.array([rng.choice(shares.shape[1], p=shares[value]) for value in values])
    return values, labels, pd.crosstab(values, labels).to_numpy()


@pytest.mark.parametrize("seed", range(25))
def test_intervals_equal_brute_force(seed):
    values, labels, counts = sample(seed, 9)
    n = len(values)
    least = min(
        log(n)
        + log(comb(n + size, size))
        + labels_cost([part.sum(axis=0).tolist() for part in np.split(counts, cuts)])
        for size in range(len(counts))
        for cuts in combinations(range(1, len(counts)), size)
    )
    model = MODLEncoder("ordinal").fit(values[:, None], labels)
    assert model.partitions_[0].cost == pytest.approx(least)
    assert (
        pd.crosstab(model.transform(values[:, None])[:, 0], labels).to_numpy() == model.partitions_[0].counts
    ).all()


@pytest.mark.parametrize("seed", range(25))
def test_groups_equal_brute_force(seed):
    values, labels, counts = sample(seed, 6)
    v = len(counts)
    least = min(
        log(v)
        + log(sum(stirling(v, k + 1) for k in range(len(parts))))
        + labels_cost([counts[part].sum(axis=0).tolist() for part in parts])
        for parts in set_partitions(list(range(v)))
    )
    assert MODLEncoder().fit(values.astype(str)[:, None], labels).partitions_[0].cost == pytest.approx(least)


@pytest.mark.parametrize("seed", range(5))
def test_the_search_for_large_columns_comes_close_to_the_optimum(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    x = rng.random(4000)
    frame = pd.DataFrame({"x": x, "word": (x * 12).astype(int).astype(str)})
    labels = rng.random(4000) < 0.5 + 0.4 * np.sin(15 * x)
    exact = [partition.cost for partition in MODLEncoder().fit(frame, labels).partitions_]
    monkeypatch.setattr(intervals, "MAX_EXACT_BLOCKS", 60)
    monkeypatch.setattr(intervals, "GREEDY_BLOCKS", 25)
    monkeypatch.setattr(groups, "MAX_EXACT_VALUES", 2)
    for partition, least in zip(MODLEncoder().fit(frame, labels).partitions_, exact, strict=True):
        assert least - 1e-6 <= partition.cost <= least * 1.002


def test_thousands_of_categories_are_grouped_by_class():
    codes = np.repeat(np.arange(2000), 20)
    assert len(MODLEncoder().fit(codes.astype(str)[:, None], codes % 2).partitions_[0].groups) == 2


def test_missing_and_unseen_values():
    frame = pd.DataFrame({"n": [np.nan] * 20 + [*range(30)], "c": [None] * 20 + ["p"] * 28 + ["rare"] * 2})
    model = MODLEncoder("ordinal").fit(frame, [0] * 20 + [1] * 30)
    assert sorted(model.partitions_[1].groups, key=len) == [[None], ["p", "rare"]]
    missing, low, rare = model.transform(pd.DataFrame({"n": [np.nan, -1e300, 5], "c": [None, "new", "rare"]}))
    assert low.tolist() == rare.tolist() and (missing != rare).all()


def test_outputs_and_their_names():
    frame = pd.DataFrame({"x": np.arange(20.0)})
    labels = ["a"] * 10 + ["b"] * 10
    binary = MODLEncoder().set_output(transform="pandas").fit(frame, labels)
    assert binary.transform(pd.DataFrame({"x": [9.5, 9.6]})).to_dict("list") == {
        "x_part0": [1, 0],
        "x_part1": [0, 1],
    }
    info, e = MODLEncoder("conditional_info").fit(frame, labels), 1 / 21
    assert info.get_feature_names_out().tolist() == ["x_given_a", "x_given_b"]
    np.testing.assert_allclose(info.transform(frame)[0], np.log([(10 + e) / (10 + 2 * e), e / (10 + 2 * e)]))


def test_combined_tells_apart_parts_of_equal_likelihood():
    values, labels = np.arange(90.0)[:, None], np.repeat([0, 1, 0], 30)
    info, combined = (
        MODLEncoder(output).fit_transform(values, labels) for output in ("conditional_info", "combined")
    )
    assert (info[0] == info[-1]).all() and (combined[0] != combined[-1]).any()
    assert combined.var(axis=0).sum() == pytest.approx(2 * info.var(axis=0).sum())


@needs_shared
@pytest.mark.parametrize(
    ("name", "file", "options"),
    [
        ("iris", "iris", {}),
        ("heart", "heart.statlog", {"categorical": [3, 7, 13]}),
        ("auto_binary", "autos", {"merge": {"risky": [1, 2, 3], "safe": [-2, -1, 0]}}),
    ],
)
def test_meets_the_optimum_and_is_never_costlier_than_khiops(name, file, options):
    data = read_dataset(SHARED / f"uci/{file}.arff", **options)
    ours = dict(zip(data.X, MODLEncoder().fit(data.X, data.y).partitions_, strict=True))
    for feature in json.loads((SHARED / f"reference/khiops/{name}.json").read_text())["features"]:
        assert ours[feature["name"]].cost <= feature["cost"] + 1e-5
        if feature.get("optimum"):
            assert ours[feature["name"]].cost == pytest.approx(feature["optimum"]["cost"], abs=1e-5)
