"""Summaries of a complete table of datasets x pipelines, in which higher is better."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from foldwise.stats.signed_rank import DECIMALS

ELO_MEAN = 1000
ELO_SCALE = 400 / np.log(10)
MOST_NEWTON_STEPS = 100


class Elo(NamedTuple):
    """Each pipeline's rating, and the ends of its interval."""

    ratings: np.ndarray
    low: np.ndarray
    high: np.ndarray


def _points(table: np.ndarray) -> np.ndarray:
    """What each pipeline scores on each dataset against the others: 1 for a win, and a half for a tie."""
    rounded = np.round(table, DECIMALS)
    games = (np.sign(rounded[:, :, None] - rounded[:, None, :]) + 1) / 2
    return games.sum(axis=2) - 0.5  # without the tie with itself


def _bradley_terry(points: np.ndarray, n_games: np.ndarray) -> np.ndarray:
    """Ratings for each row of `points`, where every pair has met `n_games` times.

    If some pipelines never lose to the rest, the likelihood has no maximum. One drawn game is then added to
    every pair.
    """
    k = points.shape[1]
    n_worst = np.arange(1, k)
    points_of_worst = np.sort(points).cumsum(axis=1)[:, :-1]
    points_among_worst = n_games[:, None] * n_worst * (n_worst - 1) / 2
    has_no_maximum = (points_of_worst <= points_among_worst + 1e-9).any(axis=1)
    added_games = np.where(has_no_maximum, 1, 0)
    points_per_round = (points + added_games[:, None] * (k - 1) / 2) / (n_games + added_games)[:, None]

    strengths = np.zeros_like(points_per_round)
    for _ in range(MOST_NEWTON_STEPS):
        chances = expit(strengths[:, :, None] - strengths[:, None, :])
        gradient = points_per_round - chances.sum(axis=2) + 0.5
        slopes = chances * (1 - chances)
        # The last term keeps the mean at 0.
        curvature = np.eye(k) * slopes.sum(axis=2)[:, :, None] - slopes + 1 / k
        step = np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]
        strengths += step
        if np.abs(step).max() < 1e-8:
            break
    return ELO_MEAN + ELO_SCALE * strengths


def elo(table: np.ndarray, families: np.ndarray, alpha: float) -> Elo:
    """Ratings with a mean of 1000, and their percentile intervals over resampled families."""
    n, k = table.shape
    points = _points(table)
    (ratings,) = _bradley_terry(points.sum(axis=0, keepdims=True), np.array([n]))
    names, family_of = np.unique(families, return_inverse=True)
    n_families = len(names)
    if n_families < 2:
        return Elo(ratings, np.full(k, np.nan), np.full(k, np.nan))
    n_resamples = 1000 if k <= 30 else 200
    rng = np.random.default_rng(0)
    times_drawn = rng.multinomial(n_families, np.full(n_families, 1 / n_families), n_resamples)
    dataset_weights = times_drawn[:, family_of]
    resampled = _bradley_terry(dataset_weights @ points, dataset_weights.sum(axis=1))
    low, high = np.quantile(resampled, [alpha / 2, 1 - alpha / 2], axis=0)
    return Elo(ratings, low, high)


def win_rates(table: np.ndarray) -> np.ndarray:
    """The share of its games against the others that each pipeline wins, a tie counting half."""
    k = table.shape[1]
    if k < 2:
        return np.full(k, np.nan)
    return _points(table).mean(axis=0) / (k - 1)


def improvability(errors: np.ndarray) -> np.ndarray:
    """The mean share of each pipeline's error that the best one on each dataset removes."""
    least = errors.min(axis=1, keepdims=True)
    share_left = np.divide(least, errors, out=np.ones_like(errors, dtype=float), where=errors > 0)
    return (1 - share_left).mean(axis=0)


def pareto_front(quality: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """The positions, cheapest first, of those that nothing beats on both counts."""
    by_cost = np.lexsort((-quality, cost))
    qualities = quality[by_cost]
    best_of_cheaper = np.maximum.accumulate(np.r_[-np.inf, qualities[:-1]])
    return by_cost[qualities > best_of_cheaper]
