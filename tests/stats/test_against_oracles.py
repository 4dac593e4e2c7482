from itertools import combinations

import baycomp
import numpy as np
import pandas as pd
import pytest
import scikit_posthocs
from scipy import stats
from statsmodels.stats.multitest import multipletests

from foldwise.stats import bayes
from foldwise.stats.comparison import across_datasets, mean_ranks
from foldwise.stats.design import Design
from foldwise.stats.folds import corrected_t_test, fold_scores
from foldwise.stats.limits import fewest_to_reject
from foldwise.stats.means import mean_table
from foldwise.stats.ranks import cliques, critical_difference, friedman
from foldwise.stats.signed_rank import holm, signed_rank


def table(seed, n=20, k=4):
    values = np.random.default_rng(seed).normal(0.7, 0.03, (n, k)) + np.arange(k) * 0.012
    return pd.DataFrame(values, [f"d{i:02}" for i in range(n)], list("ABCDEFG"[:k]))


def compared(means, families=None, **design):
    families = pd.Series(means.index if families is None else families, means.index)
    return across_datasets(means, families, list(combinations(means, 2)), Design(**design)).set_index(
        ["a", "b"]
    )


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("decimals", [0, 1, 9])
@pytest.mark.parametrize("n", [3, 8, 14, 50, 51, 120])
def test_signed_rank_equals_scipy(n, decimals, split):
    differences = np.random.default_rng(n).normal(0.6, 2, (3, n)).round(decimals)
    expected = [
        stats.wilcoxon(row, zero_method="zsplit" if split else "wilcox").pvalue for row in differences
    ]
    padded = np.column_stack([differences, np.full(3, np.nan)])
    np.testing.assert_allclose(signed_rank(padded, split)[0], expected)


@pytest.mark.parametrize("seed", range(5))
def test_holm_equals_statsmodels(seed):
    p = np.random.default_rng(seed).beta(0.3, 2, 12).round(2)
    np.testing.assert_allclose(holm(np.r_[np.nan, p]), np.r_[np.nan, multipletests(p, method="holm")[1]])


@pytest.mark.parametrize("seed", range(3))
def test_pairwise_tests_equal_scikit_posthocs(seed):
    means = table(seed)
    oracles = {
        "nemenyi": scikit_posthocs.posthoc_nemenyi_friedman(means),
        "wilcoxon": scikit_posthocs.posthoc_wilcoxon(means.melt(), "value", "variable", p_adjust="holm"),
    }
    for test, oracle in oracles.items():
        ours = compared(means, test=test)["p_adjusted"]
        np.testing.assert_allclose(ours, [oracle.loc[pair] for pair in ours.index], atol=1e-9)


def test_friedman_and_iman_davenport():
    means = table(0).round(2)
    found = friedman(means.to_numpy())
    assert (found.chi_square, found.p_value) == pytest.approx(
        tuple(stats.friedmanchisquare(*means.T.to_numpy()))
    )
    # The F statistic is a two-way analysis of variance on the ranks.
    ranks = means.rank(axis=1).to_numpy()
    between = 20 * ranks.mean(axis=0).var() * 4
    within = ((ranks - ranks.mean(axis=0)) ** 2).sum()
    assert found.f_statistic == pytest.approx((between / 3) / (within / 57))
    assert critical_difference(14, 4, 0.05) == pytest.approx(1.25, abs=0.005)  # Demšar (2006), section 3.2.2


def test_no_friedman_test_for_two_methods_or_one_dataset():
    assert friedman(table(0, k=2).to_numpy()) is None and friedman(table(0, n=1).to_numpy()) is None


@pytest.mark.parametrize("seed", range(3))
def test_bayesian_signed_rank_equals_baycomp(seed):
    a, b = table(seed)["A"].to_numpy(), table(seed)["B"].to_numpy()
    theirs = baycomp.SignedRankTest.probs(a, b, rope=0.01, nsamples=10_000, random_state=0)
    np.testing.assert_allclose(bayes.probabilities(bayes.posterior(a - b, 0.01)), theirs, atol=0.025)


def test_corrected_t_test_equals_baycomp():
    a, b = table(1, n=30)["A"].to_numpy(), table(1, n=30)["C"].to_numpy()
    one_side = min(baycomp.CorrelatedTTest.probs(a, b, runs=3))
    assert corrected_t_test((a - b)[None], 1 / 9)[0] == pytest.approx(2 * one_side)


@pytest.mark.parametrize("test", ["wilcoxon", "wilcoxon-ranks", "nemenyi"])
def test_scores_equal_but_for_round_off_are_all_ties(test):
    means = table(0, n=60, k=3)
    means["B"] = means["A"] + 0.1 + 0.2 - 0.3
    found = compared(means, test=test)
    assert found.loc[("A", "B"), ["p_value", "p_adjusted", "ties"]].tolist() == pytest.approx([1, 1, 60])
    assert (
        found["p_adjusted"].notna().all()
        and mean_ranks(means, Design())["A"] == mean_ranks(means, Design())["B"]
    )


@pytest.mark.parametrize("test", ["wilcoxon", "wilcoxon-ranks", "nemenyi"])
def test_order_and_direction_change_no_p_value(test):
    means = table(2).round(2)
    forward = compared(means, test=test)
    backward = compared(means.iloc[::-1, ::-1], test=test).swaplevel()
    np.testing.assert_allclose(forward["p_adjusted"], backward.loc[forward.index, "p_adjusted"])
    lower = compared(-means, test=test, higher_is_better=False)
    pd.testing.assert_frame_equal(
        lower[["p_adjusted", "wins", "dataset_verdict"]], forward[["p_adjusted", "wins", "dataset_verdict"]]
    )
    expected = (-means).rank(axis=1).mean().sort_values()
    pd.testing.assert_series_equal(mean_ranks(-means, Design(higher_is_better=False)), expected)


def test_no_bar_spans_a_pair_that_differs():
    differs = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]], dtype=bool)
    assert cliques(differs) == ([(1, 2)], [(0, 2)])


def test_a_claim_that_rests_on_one_family_is_shown_to():
    lead = np.r_[np.linspace(0.05, 0.06, 30), [-0.02, 0.01, -0.03, 0.015, -0.012]]
    means = pd.DataFrame({"A": 0.7 + lead, "B": 0.7})
    families = ["big"] * 30 + list("pqrst")
    found = compared(means, families).iloc[0]
    assert (found["dataset_verdict"], found["family_verdict"]) == (1, 0)
    assert found["p_by_family"] == pytest.approx(
        stats.wilcoxon(pd.Series(lead).groupby(families).mean()).pvalue
    )


@pytest.mark.parametrize(("n", "needed"), [(6, 6), (7, 0)])
def test_dropping_one_dataset(n, needed):
    found = compared(pd.DataFrame({"A": np.arange(1.0, n + 1), "B": 0.0})).iloc[0]
    assert found["dataset_verdict"] == 1 and len(found["needs"]) == needed


@pytest.mark.parametrize("n_tests", [1, 3, 10, 45])
def test_fewest_datasets_to_reject(n_tests):
    n = fewest_to_reject(0.05, n_tests)
    assert (
        stats.wilcoxon(np.arange(1, n + 1)).pvalue * n_tests
        < 0.05
        <= stats.wilcoxon(np.arange(1, n)).pvalue * n_tests
    )


def test_a_failed_fold_takes_its_dataset_out_and_an_undefined_one_is_skipped():
    rows = [
        ("d", 0, "A", 0.9, "ok"),
        ("d", 1, "A", np.nan, "failed"),
        ("d", 0, "B", 0.5, "ok"),
        ("d", 1, "B", 0.7, "ok"),
    ]
    rows += [
        ("e", fold, name, value, status)
        for name in "AB"
        for fold, value, status in ((0, 0.8, "ok"), (1, np.nan, "undefined"))
    ]
    scores = pd.DataFrame(rows, columns=["dataset", "fold", "method", "value", "status"])
    scores = scores.assign(repeat=0, family="f", preprocessing="none", metric="m")
    means = mean_table(scores)
    assert means["left_out"].tolist() == ["failed", "", "", ""]
    means = means.pivot(index="dataset", columns="method", values="value")
    np.testing.assert_allclose(means, [[np.nan, 0.6], [0.8, 0.8]])
    assert compared(means).iloc[0]["n_datasets"] == 1
    folds = fold_scores(scores.rename(columns={"method": "pipeline"}), ["A", "B"])
    assert folds.undefined_folds.to_dict() == {"e": 1}
