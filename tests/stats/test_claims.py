from itertools import combinations

import baycomp
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower

from foldwise.stats import estimates
from foldwise.stats.claims import Caveat, across_families, on_folds
from foldwise.stats.design import Design
from foldwise.stats.estimates import Folding
from foldwise.stats.rounding import difference


def claim_of(leads, families=None, **design):
    means = pd.DataFrame({"a": 0.5 + np.array(leads, dtype=float), "b": 0.5})
    families = pd.Series(means.index if families is None else families)
    (claim,) = across_families(means, families, [("a", "b")], Design(**design))
    return claim


def claim_on_folds(leads, repeats=1, in_time=False, ratio=0.25):
    index = pd.MultiIndex.from_product(
        [range(repeats), range(len(leads) // repeats)], names=["repeat", "fold"]
    )
    folds = pd.DataFrame({"a": 0.5 + np.array(leads), "b": 0.5}, index)
    (claim,) = on_folds("d", folds, Folding(ratio, in_time), [("a", "b")], Design())
    return claim


def test_without_skew_it_is_scipys_t_test_on_one_mean_for_each_family():
    by_family = np.array([-0.01, 0.01, 0.02, 0.03, 0.05])
    claim = claim_of([-0.01, 0.01, 0.02, 0.03, *(0.05 + np.linspace(-0.1, 0.1, 30))], [*"abcd", *"e" * 30])
    oracle = stats.ttest_1samp(by_family, 0)
    assert (claim.estimate, claim.p) == pytest.approx((0.02, oracle.pvalue))
    assert (claim.low, claim.high) == pytest.approx(oracle.confidence_interval())
    assert (claim.unit, claim.n_units, claim.n_compared, claim.verdict) == ("families", 5, 34, "undecided")


def test_skew_lengthens_only_the_side_of_the_long_tail_by_johnsons_term():
    leads = np.random.default_rng(0).exponential(0.05, 20)
    claim = claim_of(leads)
    plain = stats.ttest_1samp(leads, 0).confidence_interval()
    term = stats.skew(leads, bias=False) * (2 * stats.norm.ppf(0.975) ** 2 + 1) / (6 * np.sqrt(20))
    assert (claim.low, claim.high) == pytest.approx((plain.low, plain.high + term * stats.sem(leads)))
    assert claim.caveats == [Caveat.SKEWED]


@pytest.mark.parametrize("seed", range(10))
def test_p_is_the_level_at_which_the_interval_reaches_zero(seed):
    rng = np.random.default_rng(seed)
    estimated = estimates.independent(
        rng.choice([-1, 1]) * (2 - rng.exponential(size=(rng.integers(3, 30), 1)))
    )
    assert np.abs(estimated.ends(estimated.p[0])).min() == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_corrected_intervals_part_the_pairs_as_holms_procedure_does(seed):
    means = pd.DataFrame(
        np.random.default_rng(seed).normal(size=(12, 5)) + 0.6 * np.arange(5), columns=[*"abcde"]
    )
    families, pairs = pd.Series(means.index), list(combinations(means, 2))
    raw = across_families(means, families, pairs, Design(correction="none")).table
    corrected = across_families(means, families, pairs, Design()).table
    rejected, adjusted, *_ = multipletests(raw["p"], method="holm")
    np.testing.assert_allclose(corrected["p"], adjusted)
    assert ((corrected["low"] > 0) | (corrected["high"] < 0)).tolist() == rejected.tolist()
    assert (corrected["low"] <= raw["low"]).all() and (raw["high"] <= corrected["high"]).all()


@pytest.mark.parametrize(
    ("leads", "design", "verdict", "has_interval"),
    [
        ([0.1, 0.11, 0.12], {}, "better", True),
        ([0.1, 0.11, 0.12], {"higher_is_better": False}, "worse", True),
        ([0.1, 0.11], {}, "undecided", False),
        ([0.1] * 5, {}, "undecided", False),
        ([0.1] * 6, {}, "better", True),  # by the sign test
        ([0] * 4, {"rope": 0.01}, "undecided", False),
        ([0] * 8, {"rope": 0.01}, "undecided", False),
        ([0.001, -0.001, 0.002, 0], {"rope": 0.01}, "equivalent", True),
        ([0.001, -0.001, 0.002, 0], {}, "undecided", True),
        ([np.nan] * 4, {}, "undecided", False),
    ],
)
def test_verdicts(leads, design, verdict, has_interval):
    claim = claim_of(leads, **design)
    assert (claim.verdict, claim.has_interval) == (verdict, has_interval)
    assert claim.turned().sign == -claim.sign


def test_a_difference_stays_within_what_the_metric_allows():
    claim = claim_of([0.5, -0.5, 0.4], bounds=(0, 1))
    assert (claim.low, claim.high) == (-1, 1)


def test_the_stated_power_is_that_of_statsmodels():
    leads = np.linspace(-0.04, 0.06, 12)
    claim = claim_of(leads)
    effect = TTestPower().solve_power(nobs=12, alpha=0.05, power=0.8)
    assert claim.detectable == pytest.approx(effect * leads.std(ddof=1), rel=0.01)
    needed = TTestPower().solve_power(leads.mean() / leads.std(ddof=1), alpha=0.05, power=0.8)
    assert 12 + claim.more_needed == pytest.approx(needed, rel=0.06)


def test_one_pass_of_folds_is_the_corrected_t_test_and_repeats_add_no_rows():
    leads = np.array([0.01, 0.05, 0.02, 0.04, 0.035])
    once = claim_on_folds(leads)
    assert once.p == pytest.approx(2 * min(baycomp.CorrelatedTTest.probs(0.5 + leads, np.full(5, 0.5))))
    often = claim_on_folds(np.tile(leads, 200), repeats=200)
    assert often.high - often.estimate == pytest.approx(1.96 * leads.std() * np.sqrt(0.45), rel=0.01)


def test_the_repeats_that_are_said_to_settle_a_claim_do():
    leads = np.array([0.005, 0.055, 0.015, 0.045, 0.05])
    once = claim_on_folds(leads)
    repeats = 1 + int(once.more_needed)
    assert (
        once.verdict == "undecided" and claim_on_folds(np.tile(leads, repeats), repeats).verdict == "better"
    )
    assert claim_on_folds(leads - 0.025).more_needed == np.inf


@pytest.mark.parametrize("unit", [1e-12, 1e-6, 1, 1e9])
def test_a_tie_is_the_same_in_any_unit(unit):
    a, b = np.array([0.1 + 0.2, 1.0, 166.0]) * unit, np.array([0.3, 1.000001, 1.0]) * unit
    assert np.sign(difference(a, b)).tolist() == [0, -1, 1]
