"""The cheapest division of ordered values into intervals.

`cumulative[i]` holds the class counts of the first i blocks of values. A partition is given by its
edges: indices into `cumulative`, from 0 to the last.
"""

import numpy as np
from numba import njit

from foldwise.estimators.modl.cost import data_cost, interval_prior, log_factorials, span_cost

MAX_EXACT_BLOCKS = 3000
GREEDY_BLOCKS = 1000  # the greedy merge hands over to the exact search at this many blocks
REFINEMENT_SPAN = 16
HEAP_ARITY = 4


@njit("(i8[:, ::1], f8, i8, f8[::1])", cache=True)
def _penalised(cumulative: np.ndarray, penalty: float, span: int, log_factorial: np.ndarray) -> np.ndarray:
    """The best edges when each interval costs `penalty` and covers at most `span` blocks."""
    n = len(cumulative)
    best, previous = np.full(n, np.inf), np.zeros(n, np.int64)
    best[0] = 0.0
    for stop in range(1, n):
        for start in range(max(stop - span, 0), stop):
            cost = best[start] + span_cost(cumulative, start, stop, log_factorial) + penalty
            if cost < best[stop]:
                best[stop], previous[stop] = cost, start
    edges = [n - 1]
    while edges[-1] > 0:
        edges.append(previous[edges[-1]])
    return np.array(edges[::-1])


@njit("(i8[:, ::1], f8[::1], f8[::1])", cache=True)
def _layered(cumulative: np.ndarray, priors: np.ndarray, log_factorial: np.ndarray) -> np.ndarray:
    """The best edges of at most `len(priors)` intervals, where i intervals cost `priors[i - 1]`."""
    n, most = len(cumulative), len(priors)
    best = np.full((n, most + 1), np.inf)
    previous = np.zeros((n, most + 1), np.int64)
    best[0, 0] = 0.0
    for stop in range(1, n):
        for start in range(stop):
            cost = span_cost(cumulative, start, stop, log_factorial)
            for parts in range(most):
                if best[start, parts] + cost < best[stop, parts + 1]:
                    best[stop, parts + 1] = best[start, parts] + cost
                    previous[stop, parts + 1] = start
    n_parts = 1
    for parts in range(2, most + 1):
        if best[n - 1, parts] + priors[parts - 1] < best[n - 1, n_parts] + priors[n_parts - 1] - 1e-10:
            n_parts = parts
    edges = np.full(n_parts + 1, n - 1)
    for parts in range(n_parts, 0, -1):
        edges[parts - 1] = previous[edges[parts], parts]
    return edges


def _next_interval_prior(n_rows: int, n_parts: int) -> float:
    return float(np.log((n_rows + n_parts) / n_parts))


def _exact(cumulative: np.ndarray, log_factorial: np.ndarray) -> np.ndarray:
    # Each further interval adds less to the prior. So charging all intervals the price of one beyond
    # `most` can only give too many, and bounds the number that the layered search has to try.
    n_rows, n_blocks = int(cumulative[-1].sum()), len(cumulative) - 1
    most = n_blocks
    while True:
        edges = _penalised(cumulative, _next_interval_prior(n_rows, most), n_blocks, log_factorial)
        bound = len(edges) - 1
        if bound >= most:
            return _layered(cumulative, interval_prior(n_rows, np.arange(1, most + 1)), log_factorial)
        most = bound


@njit(inline="always")
def _settle(
    keys: np.ndarray, heap: np.ndarray, place: np.ndarray, size: int, at: int, edge: int, key: float
) -> None:
    """Put `edge` where its key belongs in the heap, starting from the vacant position `at`."""
    while at > 0 and keys[(at - 1) // HEAP_ARITY] > key:
        parent = (at - 1) // HEAP_ARITY
        keys[at], heap[at] = keys[parent], heap[parent]
        place[heap[at]] = at
        at = parent
    while HEAP_ARITY * at + 1 < size:
        child = HEAP_ARITY * at + 1
        for other in range(child + 1, min(child + HEAP_ARITY, size)):
            if keys[other] < keys[child]:
                child = other
        if keys[child] >= key:
            break
        keys[at], heap[at] = keys[child], heap[child]
        place[heap[at]] = at
        at = child
    keys[at], heap[at] = key, edge
    place[edge] = at


@njit(inline="always")
def _merge_cost(cumulative: np.ndarray, start: int, edge: int, stop: int, log_factorial: np.ndarray) -> float:
    left = span_cost(cumulative, start, edge, log_factorial)
    right = span_cost(cumulative, edge, stop, log_factorial)
    return span_cost(cumulative, start, stop, log_factorial) - (left + right)


@njit("(i8[:, ::1], f8[::1])", cache=True)
def _merge_order(cumulative: np.ndarray, log_factorial: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Remove inner edges one at a time, the cheapest first. Returns them, and what each cost."""
    last = len(cumulative) - 1
    left, right = np.arange(-1, last), np.arange(1, last + 2)
    keys = np.empty(last)
    heap = np.empty(last, np.int32)
    place = np.empty(last, np.int32)
    for edge in range(1, last):
        cost = _merge_cost(cumulative, edge - 1, edge, edge + 1, log_factorial)
        _settle(keys, heap, place, edge, edge - 1, edge, cost)
    order, costs = np.empty(last - 1, np.int64), np.empty(last - 1)
    for step in range(last - 1):
        size = last - 2 - step
        edge = heap[0]
        order[step], costs[step] = edge, keys[0]
        _settle(keys, heap, place, size, 0, heap[size], keys[size])
        right[left[edge]] = right[edge]
        left[right[edge]] = left[edge]
        for neighbour in (left[edge], right[edge]):
            if 0 < neighbour < last:
                cost = _merge_cost(cumulative, left[neighbour], neighbour, right[neighbour], log_factorial)
                _settle(keys, heap, place, size, place[neighbour], neighbour, cost)
    return order, costs


@njit("(i8[:, ::1], i8[::1], f8[::1])", cache=True)
def _best_splits(cumulative: np.ndarray, edges: np.ndarray, log_factorial: np.ndarray) -> np.ndarray:
    """The best cut of every run of one, two and three intervals: split, merge-split, merge-merge-split."""
    cuts = np.zeros((len(edges), 3), np.int64)
    for first in range(len(edges) - 1):
        for run in range(min(3, len(edges) - 1 - first)):
            start, stop = edges[first], edges[first + run + 1]
            least = np.inf
            for cut in range(start + 1, stop):
                cost = span_cost(cumulative, start, cut, log_factorial)
                cost += span_cost(cumulative, cut, stop, log_factorial)
                if cost < least:
                    least, cuts[first, run] = cost, cut
    return cuts


def interval_cost(counts: np.ndarray) -> float:
    return float(interval_prior(int(counts.sum()), len(counts))) + data_cost(counts)


def _heuristic(cumulative: np.ndarray, log_factorial: np.ndarray) -> np.ndarray:
    n_rows, last = int(cumulative[-1].sum()), len(cumulative) - 1
    order, costs = _merge_order(cumulative, log_factorial)
    n_merges = np.argmin(np.r_[0, costs.cumsum()] + interval_prior(n_rows, np.arange(last, 0, -1)))
    edges = np.union1d(order[n_merges:], [0, last])
    coarse = order[-GREEDY_BLOCKS:]
    cost = np.inf
    while True:
        candidates = np.union1d(np.r_[edges, coarse], _best_splits(cumulative, edges, log_factorial))
        if len(candidates) <= MAX_EXACT_BLOCKS:
            kept = _exact(cumulative[candidates], log_factorial)
        else:
            penalty = _next_interval_prior(n_rows, len(edges) - 1)
            kept = _penalised(cumulative[candidates], penalty, REFINEMENT_SPAN, log_factorial)
        new_cost = interval_cost(np.diff(cumulative[candidates[kept]], axis=0))
        if new_cost > cost - 1e-6:
            return edges
        edges, cost = candidates[kept], new_cost


def best_intervals(counts: np.ndarray) -> np.ndarray:
    """Edges, as indices into `counts` (ordered values x classes), of the cheapest intervals."""
    # The optimum never cuts between neighbours that are pure in the same class.
    majority = counts.argmax(axis=1)
    pure = np.count_nonzero(counts, axis=1) == 1
    joined = pure[1:] & pure[:-1] & (majority[1:] == majority[:-1])
    blocks = np.flatnonzero(np.r_[True, ~joined, True])
    cumulative = np.vstack([np.zeros_like(counts[:1]), counts.cumsum(axis=0)])[blocks]
    log_factorial = log_factorials(int(cumulative[-1].sum()), counts.shape[1])
    search = _exact if len(blocks) <= MAX_EXACT_BLOCKS + 1 else _heuristic
    return blocks[search(cumulative, log_factorial)]
