"""Summaries of a complete table of datasets x pipelines, in which higher is better."""

import numpy as np
from scipy.special import expit

from foldwise.stats.signed_rank import DECIMALS

ELO_MEAN = 1000
ELO_SCALE = 400 / np.log(10)
MOST_NEWTON_STEPS = 100


def _games(table: np.ndarray) -> np.ndarray:
    """Datasets x pipelines x opponents: 1 for a win, and a half for a tie."""
    rounded = np.round(table, DECIMALS)
    return (np.sign(rounded[:, :, None] - rounded[:, None, :]) + 1) / 2 * (1 - np.eye(table.shape[1]))


def _bradley_terry(points: np.ndarray, n_games: np.ndarray) -> np.ndarray:
    """Ratings for each row of `points`, where every pair has met `n_games` times.

    If some pipelines never lose to the rest, the likelihood has no maximum. One drawn game is then added to
    every pair.
    """
    k = points.shape[1]
    bottom = np.arange(1, k)
    apart = (
        np.sort(points).cumsum(axis=1)[:, :-1] <= n_games[:, None] * bottom * (bottom - 1) / 2 + 1e-9
    ).any(axis=1)
    shares = (points + apart[:, None] * (k - 1) / 2) / (n_games + apart)[:, None]
    strengths = np.zeros_like(shares)
    for _ in range(MOST_NEWTON_STEPS):
        chances = expit(strengths[:, :, None] - strengths[:, None, :])
        slopes = chances * (1 - chances)
        curvature = (
            np.eye(k) * slopes.sum(axis=2)[:, :, None] - slopes + 1 / k
        )  # the last term keeps the mean at 0
        step = np.linalg.solve(curvature, (shares - chances.sum(axis=2) + 0.5)[:, :, None])[:, :, 0]
        strengths += step
        if np.abs(step).max() < 1e-8:
            break
    return ELO_MEAN + ELO_SCALE * strengths


def elo(table: np.ndarray, families: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ratings with a mean of 1000, and the ends of their percentile intervals over resampled families."""
    (n, k), points = table.shape, _games(table).sum(axis=2)
    ratings = _bradley_terry(points.sum(axis=0)[None], np.array([n]))[0]
    names, family_of = np.unique(families, return_inverse=True)
    if len(names) < 2:
        return ratings, np.full(k, np.nan), np.full(k, np.nan)
    drawn = np.random.default_rng(0).multinomial(
        len(names), np.full(len(names), 1 / len(names)), 1000 if k <= 30 else 200
    )
    weights = drawn[:, family_of]
    low, high = np.quantile(
        _bradley_terry(weights @ points, weights.sum(axis=1)), [alpha / 2, 1 - alpha / 2], axis=0
    )
    return ratings, low, high


def win_rates(table: np.ndarray) -> np.ndarray:
    k = table.shape[1]
    return _games(table).sum(axis=2).mean(axis=0) / (k - 1) if k > 1 else np.full(k, np.nan)


def improvability(errors: np.ndarray) -> np.ndarray:
    """The mean share of each pipeline's error that the best one on each dataset removes."""
    least = errors.min(axis=1, keepdims=True)
    return np.where(errors > 0, 1 - least / np.where(errors > 0, errors, 1), 0).mean(axis=0)


def pareto_front(quality: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """Positions, cheapest first, of those that nothing beats on both counts."""
    order = np.lexsort((-quality, cost))
    return order[quality[order] > np.maximum.accumulate(np.r_[-np.inf, quality[order][:-1]])]
