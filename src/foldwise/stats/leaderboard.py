"""Summaries of a complete table of datasets x pipelines, in which higher is better."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtrit

from foldwise.stats.estimates import family_means, squared_shares
from foldwise.stats.limits import FEWEST_UNITS
from foldwise.stats.rounding import significant

ELO_MEAN = 1000
ELO_SCALE = 400 / np.log(10)
MOST_NEWTON_STEPS = 100
COIN_FAMILIES = 4  # as in Agresti and Coull's interval for a share
_HALVINGS = 20


class Elo(NamedTuple):
    """Each pipeline's rating, and the ends of its interval."""

    ratings: np.ndarray
    low: np.ndarray
    high: np.ndarray


def _points(table: np.ndarray) -> np.ndarray:
    """What each pipeline scores on each dataset against the others: 1 for a win, and a half for a tie."""
    rounded = significant(table)
    games = (np.sign(rounded[:, :, None] - rounded[:, None, :]) + 1) / 2
    return games.sum(axis=2) - 0.5  # without the tie with itself


def _bradley_terry(points: np.ndarray, n_games: int) -> np.ndarray:
    """The strengths of pipelines with these `points`, where every pair has met `n_games` times.

    If some pipelines never lose to the rest, the likelihood has no maximum. One drawn game is then added to
    every pair.
    """
    k = len(points)
    n_worst = np.arange(1, k)
    points_of_worst = np.sort(points).cumsum()[:-1]
    points_among_worst = n_games * n_worst * (n_worst - 1) / 2
    has_no_maximum = (points_of_worst <= points_among_worst + 1e-9).any()
    added_games = 1 if has_no_maximum else 0
    points_per_round = (points + added_games * (k - 1) / 2) / (n_games + added_games)

    strengths = np.zeros(k)
    for _ in range(MOST_NEWTON_STEPS):
        chances = expit(strengths[:, None] - strengths)
        gradient = points_per_round - chances.sum(axis=1) + 0.5
        step = np.linalg.solve(_curvature(strengths), gradient)
        strengths += step
        if np.abs(step).max() < 1e-8:
            break
    return strengths


def _curvature(strengths: np.ndarray) -> np.ndarray:
    """How each pipeline's expected points change with each strength. The last term keeps the mean at 0."""
    chances = expit(strengths[:, None] - strengths)
    slopes = chances * (1 - chances)
    return np.diag(slopes.sum(axis=1)) - slopes + 1 / len(strengths)


def _move_for(strengths: np.ndarray, extra_points: np.ndarray, most: np.ndarray) -> np.ndarray:
    """How far each strength would move, up to `most`, if its pipeline alone scored `extra_points` a round."""
    k = len(strengths)
    gaps = strengths[:, None] - strengths
    is_rival = ~np.eye(k, dtype=bool)
    low, high = np.zeros(k), most
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        against_rivals = np.sign(extra_points) * middle * k / (k - 1)  # they move back, to keep the mean at 0
        gained = ((expit(gaps + against_rivals[:, None]) - expit(gaps)) * is_rival).sum(axis=1)
        is_enough = np.abs(gained) > np.abs(extra_points)
        low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
    return high


def elo(table: np.ndarray, families: np.ndarray, alpha: float) -> Elo:
    """Ratings with a mean of 1000, and t intervals from how far each family's points would move them."""
    n, k = table.shape
    points = _points(table)
    strengths = _bradley_terry(points.sum(axis=0), n)
    ratings = ELO_MEAN + ELO_SCALE * strengths
    by_family = family_means(points, families)
    n_families = len(by_family)
    if n_families < FEWEST_UNITS or k < 2:
        return Elo(ratings, np.full(k, np.nan), np.full(k, np.nan))
    # Games that a coin decides count as further families. Else a few that agree would leave no doubt.
    coin_covariance = (k * np.eye(k) - 1) / 4
    covariance = np.cov(by_family.T) + COIN_FAMILIES * coin_covariance / n_families
    covariance *= squared_shares(families)
    t = -stdtrit(n_families - 1, alpha / 2)
    response = np.linalg.inv(_curvature(strengths))
    linear_reach = t * np.sqrt(np.diag(response @ covariance @ response))
    # Far from the others, a rating moves much further for one point more than for one point less.
    inwards = -np.sign(strengths)
    inward_reach = _move_for(strengths, inwards * t * np.sqrt(np.diag(covariance)), linear_reach)
    down = np.where(inwards < 0, inward_reach, linear_reach)
    up = np.where(inwards > 0, inward_reach, linear_reach)
    return Elo(ratings, ratings - ELO_SCALE * down, ratings + ELO_SCALE * up)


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
