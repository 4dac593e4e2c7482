"""The cheapest grouping of categories."""

import numpy as np
from numba import njit

from foldwise.estimators.modl.cost import data_cost, group_priors, log_factorials

MAX_EXACT_VALUES = 13
MAX_GREEDY_GROUPS = 256


def _part_costs(counts: np.ndarray, log_factorial: np.ndarray) -> np.ndarray:
    n_classes = counts.shape[-1]
    arrangements = log_factorial[counts.sum(axis=-1) + n_classes - 1] - log_factorial[n_classes - 1]
    return arrangements - log_factorial[counts].sum(axis=-1)


@njit("(f8[::1], f8[::1])", cache=True)
def _best_subsets(subset_costs: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Each value's group in the cheapest of all partitions; a subset is a bit mask of values."""
    n_values = len(priors)
    everything = len(subset_costs) - 1
    best = np.full((everything + 1, n_values + 1), np.inf)
    choice = np.zeros((everything + 1, n_values + 1), np.int64)
    best[0, 0] = 0.0
    for values in range(1, everything + 1):
        lowest_value = values & -values
        subset = values
        while subset:
            if subset & lowest_value:  # so that no partition is met twice
                for groups in range(n_values):
                    cost = best[values ^ subset, groups] + subset_costs[subset]
                    if cost < best[values, groups + 1]:
                        best[values, groups + 1], choice[values, groups + 1] = cost, subset
            subset = (subset - 1) & values
    n_groups = 1
    for groups in range(2, n_values + 1):
        if best[-1, groups] + priors[groups - 1] < best[-1, n_groups] + priors[n_groups - 1] - 1e-10:
            n_groups = groups
    group_of = np.zeros(n_values, np.int64)
    values = everything
    for group in range(n_groups):
        subset = choice[values, n_groups - group]
        for value in range(n_values):
            if subset & (1 << value):
                group_of[value] = group
        values ^= subset
    return group_of


def group_counts(counts: np.ndarray, group_of: np.ndarray) -> np.ndarray:
    totals = np.zeros((group_of.max() + 1, counts.shape[1]), dtype=np.int64)
    np.add.at(totals, group_of, counts)
    return totals


def grouping_cost(counts: np.ndarray, group_of: np.ndarray) -> float:
    prior = group_priors(len(counts), group_of.max() + 1)[-1]
    return float(prior) + data_cost(group_counts(counts, group_of))


def _first_groups(counts: np.ndarray) -> np.ndarray:
    """Every value alone; or, when they are too many, together with those of like class shares."""
    if len(counts) <= MAX_GREEDY_GROUPS:
        return np.arange(len(counts))
    shares = counts / counts.sum(axis=1, keepdims=True)
    for steps in (256, 64, 16, 4, 2):
        group_of = np.unique(np.round(shares * steps), axis=0, return_inverse=True)[1].ravel()
        if group_of.max() < MAX_GREEDY_GROUPS:
            return group_of
    return np.unique(shares.argmax(axis=1), return_inverse=True)[1]


def _move_values(counts: np.ndarray, group_of: np.ndarray, log_factorial: np.ndarray) -> np.ndarray:
    """Move single values to other groups while that lowers the cost."""
    group_of = group_of.copy()
    totals = group_counts(counts, group_of)
    improved = True
    while improved:
        improved = False
        for value, own in enumerate(counts):
            source = group_of[value]
            totals[source] -= own
            added = _part_costs(totals + own, log_factorial) - _part_costs(totals, log_factorial)
            if added.min() < added[source] - 1e-9:
                group_of[value] = added.argmin()
                improved = True
            totals[group_of[value]] += own
    return np.unique(group_of, return_inverse=True)[1]


def _greedy(counts: np.ndarray, log_factorial: np.ndarray) -> np.ndarray:
    group_of = _first_groups(counts)
    totals = group_counts(counts, group_of)
    priors = group_priors(len(counts), len(totals))
    groupings = []
    costs = []
    while True:
        own = _part_costs(totals, log_factorial)
        groupings.append(group_of)
        costs.append(own.sum() + priors[len(totals) - 1])
        if len(totals) == 1:
            break
        first, second = np.triu_indices(len(totals), 1)
        merge_costs = _part_costs(totals[first] + totals[second], log_factorial) - own[first] - own[second]
        pair = merge_costs.argmin()
        kept, gone = first[pair], second[pair]
        totals[kept] += totals[gone]
        totals = np.delete(totals, gone, axis=0)
        group_of = np.where(group_of == gone, kept, group_of)
        group_of[group_of > gone] -= 1
    # Moves can change which number of groups is best, so the runners-up get them too.
    cheapest = np.argsort(costs, kind="stable")[:3]
    improved = [_move_values(counts, groupings[position], log_factorial) for position in cheapest]
    return min(improved, key=lambda groups: grouping_cost(counts, groups))


def best_groups(counts: np.ndarray) -> np.ndarray:
    """The group of each category, from its class counts (categories x classes)."""
    n_values = len(counts)
    log_factorial = log_factorials(int(counts.sum()), counts.shape[1])
    if n_values > MAX_EXACT_VALUES:
        return _greedy(counts, log_factorial)
    subsets = np.arange(2**n_values)
    members = (subsets[:, None] >> np.arange(n_values)) & 1
    return _best_subsets(_part_costs(members @ counts, log_factorial), group_priors(n_values, n_values))
