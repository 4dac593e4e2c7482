from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from bencheval.evaluator import BenchmarkEvaluator
from sklearn.linear_model import LogisticRegression

from foldwise.stats.leaderboard import elo, improvability, pareto_front, win_rates


def errors(seed):
    return (np.random.default_rng(seed).random((20, 5)) + np.linspace(0.1, 0.6, 5)).round(1)


@pytest.mark.parametrize("seed", range(5))
def test_elo_is_the_bradley_terry_fit(seed):
    table, games = -errors(seed), []
    for row in table:
        games += [
            (np.eye(5)[a] - np.eye(5)[b], won, (np.sign(row[a] - row[b]) * (1 if won else -1) + 1) / 2)
            for a, b in permutations(range(5), 2)
            for won in (0, 1)
        ]
    X, y, weights = map(np.array, zip(*games, strict=True))
    strengths = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-10).fit(X, y, weights).coef_[0]
    ratings, low, high = elo(table, np.arange(20) // 2, 0.05)
    assert ratings == pytest.approx(1000 + 400 / np.log(10) * (strengths - strengths.mean()), abs=0.01)
    assert (low < ratings).all() and (ratings < high).all()


def test_the_leaderboard_equals_benchevals():
    table = errors(0)
    long = pd.DataFrame(
        [(f"t{i}", f"m{j}", value) for (i, j), value in np.ndenumerate(table)],
        columns=["task", "method", "metric_error"],
    )
    board = (
        BenchmarkEvaluator(columns_to_agg_extra=[])
        .leaderboard(long, include_elo=True, include_winrate=True, include_improvability=True)
        .sort_index()
    )
    ratings = elo(-table, np.arange(20), 0.05)[0]
    assert win_rates(-table) == pytest.approx(board["winrate"]) and improvability(table) == pytest.approx(
        board["improvability"]
    )
    assert ratings - ratings.mean() == pytest.approx(board["elo"] - board["elo"].mean(), abs=0.5)


def test_a_method_that_never_loses_has_a_finite_rating_that_grows_with_the_evidence():
    leads = [np.ptp(elo(np.tile([3.0, 2, 1], (n, 1)), np.arange(n), 0.05)[0]) for n in (1, 10, 1000)]
    assert 0 < leads[0] < leads[1] < leads[2] < 4000


def test_the_pareto_front_holds_those_that_nothing_beats_on_both_counts():
    quality, cost = np.random.default_rng(0).random((2, 40))
    unbeaten = [i for i in np.argsort(cost) if not ((quality > quality[i]) & (cost < cost[i])).any()]
    assert pareto_front(quality, cost).tolist() == unbeaten
