"""Lloyd's algorithm for every K and every start of a sweep.

Rows are distinct, weighted, centred and inside the unit ball. Three ideas make it fast:

- `dots` holds each row's float32 dot product with each cluster's sum. When a row changes cluster,
  two lines of `dots` change by one line of the Gram matrix, whatever the number of columns.
- The nearest centre is screened in float32, 64 rows at a time. A row whose two best centres are
  closer than the worst rounding error is decided in float64, so the result is plain Lloyd's.
- A start's first K k-means++ centres seed K, so each K begins from the seeding of the K before.

tests/estimators/test_kmeans.py states the same thing in plain NumPy.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from foldwise.estimators.kmeans.simd import (
    LANES,
    Lanes,
    gap_below,
    greater,
    lesser,
    load,
    lowest_bit,
    multiply_add,
    prefetch,
    splat,
    store,
    tag_differs,
    tagged,
)

TILE = 4 * LANES
TIE = 1e-9  # squared distances this close, relatively, are equal: the lower index wins
MAX_ITERATIONS = 10_000
ROUNDOFF = 2.0**-24
DRIFT_BUDGET = 128  # in roundoffs; a line of `dots` that may have drifted further is recomputed
GRAM_LINE_COST = 10  # in columns recomputed; Gram lines come from far memory

# No reference counting: the helpers allocate nothing, and counting cost more than their work.
_HELPER_OPTIONS: dict[str, Any] = {"_nrt": False, "forceinline": True, "fastmath": {"reassoc", "contract"}}
_helper = njit(error_model="numpy", **_HELPER_OPTIONS)


class Rows(NamedTuple):
    values: np.ndarray  # rows x columns
    by_column: np.ndarray  # columns x rows
    totals: np.ndarray  # what a row adds to its cluster: weighted values, class counts, weight
    tiles: np.ndarray  # float32, tiles x (columns, then Gram lines if there are any) x TILE


class Clusters(NamedTuple):
    labels: np.ndarray  # int32 per row
    totals: np.ndarray  # clusters x (sums, class counts, weight)
    centres: np.ndarray
    dots: np.ndarray  # float32, tiles x clusters x TILE
    factors: np.ndarray  # float32; distance - |row|^2 = dots * factor + norm
    norms: np.ndarray
    drift: np.ndarray  # bound on the error in a cluster's dots, in roundoffs


class Scratch(NamedTuple):
    moves: np.ndarray  # (row, from, to, weight) of each move not yet applied
    touched: np.ndarray
    stale: np.ndarray  # clusters whose dots are to be recomputed
    sums: np.ndarray  # float32 copy of their sums
    best: np.ndarray  # float32, one tile
    nearest_seed: np.ndarray  # squared distance of each row
    to_seed: np.ndarray


@_helper
def _apply_moves(rows: Rows, clusters: Clusters, scratch: Scratch, n_moves: int, k: int) -> tuple[int, int]:
    """Update totals and centres. Returns how many moves and stale clusters `_update_tile` must take."""
    n_columns, width = rows.values.shape[1], rows.totals.shape[1]
    totals, drift = clusters.totals, clusters.drift
    for move in range(n_moves):
        row = scratch.moves[move, 0]
        source = scratch.moves[move, 1]
        target = scratch.moves[move, 2]
        clusters.labels[row] = target
        weight = rows.totals[row, width - 1]
        drift[source] += totals[source, width - 1] + 3 * weight
        drift[target] += totals[target, width - 1] + 4 * weight
        for j in range(width):
            totals[source, j] -= rows.totals[row, j]
        for j in range(width):
            totals[target, j] += rows.totals[row, j]
        scratch.touched[source] = scratch.touched[target] = True
    n_touched = 0
    for cluster in range(k):
        n_touched += scratch.touched[cluster]
    by_gram = rows.tiles.shape[1] > n_columns and GRAM_LINE_COST * n_moves < n_touched * (n_columns + 2)
    n_stale = 0
    for cluster in range(k):
        if not scratch.touched[cluster]:
            continue
        scratch.touched[cluster] = False
        weight = totals[cluster, width - 1]
        empty = weight == 0
        if empty:  # it keeps its centre
            weight = 1.0
            for j in range(n_columns):
                totals[cluster, j] = 0.0
        else:
            share, norm = 1 / weight, 0.0
            for j in range(n_columns):
                value = totals[cluster, j] * share
                clusters.centres[cluster, j] = value
                norm += value * value
            clusters.norms[cluster] = norm
        clusters.factors[cluster] = -2 / weight
        if empty or not by_gram or drift[cluster] > (n_columns + DRIFT_BUDGET) * weight:
            for j in range(n_columns):
                scratch.sums[n_stale, j] = clusters.centres[cluster, j] * weight
            scratch.stale[n_stale] = cluster
            n_stale += 1
            drift[cluster] = np.inf if empty else (n_columns + 2) * weight
    return (n_moves if by_gram else 0), n_stale


@_helper
def _add_line(dots: np.ndarray, at: int, weight: Lanes, a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> None:
    store(dots, at, multiply_add(weight, a, load(dots, at)))
    store(dots, at + LANES, multiply_add(weight, b, load(dots, at + LANES)))
    store(dots, at + 2 * LANES, multiply_add(weight, c, load(dots, at + 2 * LANES)))
    store(dots, at + 3 * LANES, multiply_add(weight, d, load(dots, at + 3 * LANES)))


@_helper
def _line(array: np.ndarray, at: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return load(array, at), load(array, at + LANES), load(array, at + 2 * LANES), load(array, at + 3 * LANES)


@_helper
def _update_tile(
    rows: Rows, dots: np.ndarray, scratch: Scratch, tile: int, n_moves: int, n_stale: int
) -> None:
    n_columns = rows.values.shape[1]
    tile_at = tile * rows.tiles.shape[1] * TILE
    dots_at = tile * dots.shape[1] * TILE
    for move in range(n_moves):
        row = scratch.moves[move, 0]
        weight = np.float32(scratch.moves[move, 3])
        a, b, c, d = _line(rows.tiles, tile_at + (n_columns + row) * TILE)
        for lane in range(0, TILE, LANES):
            prefetch(rows.tiles, tile_at + (rows.tiles.shape[1] + n_columns + row) * TILE + lane)
        _add_line(dots, dots_at + scratch.moves[move, 1] * TILE, splat(-weight), a, b, c, d)
        _add_line(dots, dots_at + scratch.moves[move, 2] * TILE, splat(weight), a, b, c, d)
    for position in range(n_stale):
        a = b = c = d = splat(0)
        for j in range(n_columns):
            total = splat(scratch.sums[position, j])
            p, q, r, s = _line(rows.tiles, tile_at + j * TILE)
            a, b = multiply_add(total, p, a), multiply_add(total, q, b)
            c, d = multiply_add(total, r, c), multiply_add(total, s, d)
        at = dots_at + scratch.stale[position] * TILE
        store(dots, at, a)
        store(dots, at + LANES, b)
        store(dots, at + 2 * LANES, c)
        store(dots, at + 3 * LANES, d)


@_helper
def _two_least(best: Lanes, second: Lanes, value: Lanes) -> tuple[Lanes, Lanes]:
    return lesser(best, value), lesser(second, greater(best, value))


@_helper
def _screen_tile(
    clusters: Clusters, best: np.ndarray, tile: int, k: int, mask: int, gap: float
) -> tuple[np.uint64, np.uint64]:
    """Fill `best` with tagged least scores. Returns bits for the rows that move, and those in doubt."""
    at = tile * clusters.dots.shape[1] * TILE
    a = b = c = d = a2 = b2 = c2 = d2 = splat(np.inf)
    for cluster in range(k):
        factor = splat(clusters.factors[cluster])
        norm = splat(clusters.norms[cluster])
        p, q, r, s = _line(clusters.dots, at + cluster * TILE)
        a, a2 = _two_least(a, a2, tagged(multiply_add(p, factor, norm), mask, cluster))
        b, b2 = _two_least(b, b2, tagged(multiply_add(q, factor, norm), mask, cluster))
        c, c2 = _two_least(c, c2, tagged(multiply_add(r, factor, norm), mask, cluster))
        d, d2 = _two_least(d, d2, tagged(multiply_add(s, factor, norm), mask, cluster))
    moving = doubtful = np.uint64(0)
    lane = 0
    for least, second in ((a, a2), (b, b2), (c, c2), (d, d2)):
        store(best, lane, least)
        moving |= tag_differs(least, mask, load(clusters.labels, tile * TILE + lane)) << np.uint64(lane)
        doubtful |= gap_below(least, second, splat(gap)) << np.uint64(lane)
        lane += LANES
    return moving, doubtful


@_helper
def _exact_nearest(rows: Rows, clusters: Clusters, row: int, k: int, ceiling: float) -> int:
    nearest, least = 0, np.inf
    tile, lane = row // TILE, row % TILE
    for cluster in range(k):
        score = clusters.dots[tile, cluster, lane] * clusters.factors[cluster] + clusters.norms[cluster]
        if score <= ceiling:
            distance = 0.0
            for j in range(rows.values.shape[1]):
                distance += (rows.values[row, j] - clusters.centres[cluster, j]) ** 2
            if distance < least * (1 - TIE):
                nearest, least = cluster, distance
    return nearest


@_helper
def _record_move(rows: Rows, moves: np.ndarray, position: int, row: int, source: int, target: int) -> None:
    moves[position, 0] = row
    moves[position, 1] = source
    moves[position, 2] = target
    moves[position, 3] = rows.totals[row, rows.totals.shape[1] - 1]


@_helper
def _converge(
    rows: Rows, clusters: Clusters, scratch: Scratch, new_moves: np.ndarray, tags: np.ndarray, k: int
) -> None:
    n_rows, n_columns = rows.values.shape
    mask = 1
    while mask < k - 1:
        mask = 2 * mask + 1
    # Twice one score's worst error: drift, the multiply-add, and the bits given up to the tag.
    gap = 2 * ROUNDOFF * (2 * (n_columns + DRIFT_BUDGET) + 10 + 4 * (mask + 1))
    n_moves = n_stale = 0
    for _ in range(MAX_ITERATIONS):
        n_new_moves = 0
        for tile in range(rows.tiles.shape[0]):
            _update_tile(rows, clusters.dots, scratch, tile, n_moves, n_stale)
            moving, doubtful = _screen_tile(clusters, scratch.best, tile, k, mask, gap)
            pending = moving | doubtful
            if n_rows - tile * TILE < TILE:
                pending &= (np.uint64(1) << np.uint64(n_rows - tile * TILE)) - np.uint64(1)
            while pending:
                lane = lowest_bit(pending)
                pending &= pending - np.uint64(1)
                row, target = tile * TILE + lane, tags[lane] & mask
                if (doubtful >> np.uint64(lane)) & np.uint64(1):
                    target = _exact_nearest(rows, clusters, row, k, scratch.best[lane] + gap)
                _record_move(rows, new_moves, n_new_moves, row, clusters.labels[row], target)
                n_new_moves += target != clusters.labels[row]  # kept only if it moves
        if n_new_moves == 0:
            return
        for move in range(n_new_moves):
            for j in range(4):
                scratch.moves[move, j] = new_moves[move, j]
        n_moves, n_stale = _apply_moves(rows, clusters, scratch, n_new_moves, k)


@_helper
def _draw_seed(rows: Rows, nearest_seed: np.ndarray, draw: float) -> int:
    """A row, with chance proportional to weight x squared distance to the nearest seed."""
    last = rows.totals.shape[1] - 1
    total = 0.0
    for row in range(len(nearest_seed)):
        total += rows.totals[row, last] * nearest_seed[row]
    remaining, chosen = draw * total, 0
    for row in range(len(nearest_seed)):
        if nearest_seed[row] > 0:
            chosen = row
            remaining -= rows.totals[row, last] * nearest_seed[row]
            if remaining < 0:
                break
    return chosen


@_helper
def _add_seed(rows: Rows, seeded: Clusters, scratch: Scratch, seed: int, cluster: int) -> None:
    """Open `cluster` at row `seed`, and move to it the rows that are nearest to it."""
    n_rows, n_columns = rows.values.shape
    to_seed = scratch.to_seed
    for row in range(n_rows):
        to_seed[row] = 0.0
    for j in range(n_columns):
        value = seeded.centres[cluster, j] = rows.values[seed, j]
        for row in range(n_rows):
            to_seed[row] += (rows.by_column[j, row] - value) ** 2
    n_moves = 0
    for row in range(n_rows):
        if cluster == 0:
            scratch.nearest_seed[row] = to_seed[row]
        elif to_seed[row] < scratch.nearest_seed[row] * (1 - TIE):
            scratch.nearest_seed[row] = to_seed[row]
            _record_move(rows, scratch.moves, n_moves, row, seeded.labels[row], cluster)
            n_moves += 1
    scratch.touched[cluster] = True
    n_moves, n_stale = _apply_moves(rows, seeded, scratch, n_moves, cluster + 1)
    for tile in range(rows.tiles.shape[0]):
        _update_tile(rows, seeded.dots, scratch, tile, n_moves, n_stale)


@_helper
def _copy(source: Clusters, target: Clusters, k: int) -> None:
    for at in range(0, len(source.labels), LANES):
        store(target.labels, at, load(source.labels, at))
    for tile in range(source.dots.shape[0]):
        start = tile * source.dots.shape[1] * TILE
        for at in range(start, start + k * TILE, LANES):
            store(target.dots, at, load(source.dots, at))
    for cluster in range(k):
        for j in range(source.totals.shape[1]):
            target.totals[cluster, j] = source.totals[cluster, j]
        for j in range(source.centres.shape[1]):
            target.centres[cluster, j] = source.centres[cluster, j]
        target.factors[cluster] = source.factors[cluster]
        target.norms[cluster] = source.norms[cluster]
        target.drift[cluster] = source.drift[cluster]


@_helper
def _adjusted_rand(totals: np.ndarray, k: int, n_columns: int, class_pairs: float, all_pairs: float) -> float:
    last = totals.shape[1] - 1
    both = cluster_pairs = 0.0
    for cluster in range(k):
        cluster_pairs += totals[cluster, last] * (totals[cluster, last] - 1)
        for j in range(n_columns, last):
            both += totals[cluster, j] * (totals[cluster, j] - 1)
    if both == cluster_pairs and both == class_pairs:
        return 1.0
    expected = cluster_pairs * class_pairs / all_pairs
    return (both - expected) / ((cluster_pairs + class_pairs) / 2 - expected)


@njit
def _aligned(n_tiles: int, n_lines: int) -> np.ndarray:
    """Zeroed float32 tiles that start on a cache line."""
    size = n_tiles * n_lines * TILE
    raw = np.zeros(size + LANES, np.float32)
    skip = -(np.int64(raw.ctypes.data) // 4) % LANES
    return raw[skip : skip + size].reshape(n_tiles, n_lines, TILE)


@njit
def _no_clusters(n_tiles: int, k: int, n_columns: int, width: int) -> Clusters:
    return Clusters(
        np.zeros(n_tiles * TILE, np.int32),
        np.zeros((k, width)),
        np.zeros((k, n_columns)),
        _aligned(n_tiles, k),
        np.zeros(k, np.float32),
        np.zeros(k, np.float32),
        np.zeros(k),
    )


# The signature makes it load at import, so no fit's time includes the compiler's.
@njit("(f8[:, ::1], f8[:, ::1], f4[:, ::1], f8[:, ::1], i8)", cache=True, nogil=True)
def sweep_kernel(
    values: np.ndarray, totals: np.ndarray, gram: np.ndarray, draws: np.ndarray, least_k: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For K from `least_k` to `len(draws)`: the best start's ARI, centres and class counts.

    `draws` is K x starts, uniform in [0, 1). `gram` is the rows' Gram matrix, or has no lines.
    """
    n_rows, n_columns = values.shape
    width = totals.shape[1]
    most_k = len(draws)
    n_tiles = (n_rows + TILE - 1) // TILE
    n_classes = width - n_columns - 1
    tiles = _aligned(n_tiles, n_columns + len(gram))
    for row in range(n_rows):
        for j in range(n_columns):
            tiles[row // TILE, j, row % TILE] = values[row, j]
        for j in range(len(gram)):
            tiles[row // TILE, n_columns + j, row % TILE] = gram[row, j]
    rows = Rows(values, np.ascontiguousarray(values.T), totals, tiles)
    scratch = Scratch(
        np.zeros((n_rows, 4), np.uint32),
        np.zeros(most_k, np.bool_),
        np.zeros(most_k, np.uint32),
        np.zeros((most_k, n_columns), np.float32),
        np.zeros(TILE, np.float32),
        np.zeros(n_rows),
        np.zeros(n_rows),
    )
    new_moves = np.zeros((n_rows + 1, 4), np.uint32)
    tags = scratch.best.view(np.int32)
    whole = np.zeros(width)
    for row in range(n_rows):
        for j in range(width):
            whole[j] += totals[row, j]
    all_pairs = whole[-1] * (whole[-1] - 1)
    class_pairs = 0.0
    for j in range(n_columns, width - 1):
        class_pairs += whole[j] * (whole[j] - 1)

    n_kept = most_k - least_k + 1
    best_ari = np.full(n_kept, -np.inf)
    best_centres = np.zeros((n_kept, most_k, n_columns))
    best_counts = np.zeros((n_kept, most_k, n_classes))
    clusters = _no_clusters(n_tiles, most_k, n_columns, width)
    for start in range(draws.shape[1]):
        seeded = _no_clusters(n_tiles, most_k, n_columns, width)
        for j in range(width):
            seeded.totals[0, j] = whole[j]
        seeded.drift[0] = np.inf
        scratch.nearest_seed.fill(1.0)
        for k in range(1, most_k + 1):
            seed = _draw_seed(rows, scratch.nearest_seed, draws[k - 1, start])
            _add_seed(rows, seeded, scratch, seed, k - 1)
            if k < least_k:
                continue
            _copy(seeded, clusters, k)
            _converge(rows, clusters, scratch, new_moves, tags, k)
            ari = _adjusted_rand(clusters.totals, k, n_columns, class_pairs, all_pairs)
            if ari > best_ari[k - least_k] + 1e-12:
                best_ari[k - least_k] = ari
                for cluster in range(k):
                    for j in range(n_columns):
                        best_centres[k - least_k, cluster, j] = clusters.centres[cluster, j]
                    for j in range(n_classes):
                        best_counts[k - least_k, cluster, j] = clusters.totals[cluster, n_columns + j]
    return best_ari, best_centres, best_counts
