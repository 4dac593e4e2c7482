"""K-means and the silhouette for small classes, where scikit-learn's overhead is most of the time.

`kmeans_labels` is `KMeans(n_init=10)` with all starts run at once. It draws the same random numbers
and stops by the same rule, so it finds the same clusters unless distances tie.
"""

import numpy as np
from sklearn.cluster import KMeans

N_STARTS = 10
MOST_ROWS = 3000  # beyond this scikit-learn's own loop is as fast, and uses less memory
MAX_ITERATIONS = 300
TOLERANCE = 1e-4


def _seeds(X: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Greedy k-means++ centres, as starts x k x columns."""
    norms = (X**2).sum(axis=1)
    n_candidates = 2 + int(np.log(k))
    starts = np.arange(N_STARTS)
    draws = np.random.RandomState(seed).random_sample((N_STARTS, 1 + (k - 1) * n_candidates))

    def distances(rows: np.ndarray) -> np.ndarray:
        return np.maximum(norms[rows][..., None] - 2 * X[rows] @ X.T + norms, 0)

    chosen = [(draws[:, 0] * len(X)).astype(int)]
    nearest = distances(chosen[0])
    for step in range(k - 1):
        cumulative = nearest.cumsum(axis=1)
        first_draw = 1 + step * n_candidates
        targets = draws[:, first_draw : first_draw + n_candidates] * cumulative[:, -1:]
        candidates = np.minimum((cumulative[:, None] < targets[..., None]).sum(axis=2), len(X) - 1)
        reached = np.minimum(nearest[:, None], distances(candidates))
        best = reached.sum(axis=2).argmin(axis=1)
        chosen.append(candidates[starts, best])
        nearest = reached[starts, best]
    return X[np.transpose(chosen)]


def _membership(X: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows each centre of each start has, and each start's inertia up to a constant."""
    scores = (-2 * centres.reshape(-1, X.shape[1]) @ X.T).reshape(*centres.shape[:2], -1)
    scores += (centres**2).sum(axis=2, keepdims=True)
    least = scores.min(axis=1)
    members = scores == least[:, None]
    taken = np.zeros(least.shape, dtype=bool)
    for cluster in range(centres.shape[1]):  # a tie goes to the first
        members[:, cluster] &= ~taken
        taken |= members[:, cluster]
    return members, least.sum(axis=1)


def kmeans_labels(rows: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Each row's cluster, from the start that ends with the least inertia."""
    if len(rows) > MOST_ROWS:
        return KMeans(k, n_init=N_STARTS, random_state=seed).fit(rows).labels_
    X = rows - rows.mean(axis=0)
    centres = _seeds(X, k, seed)
    running = np.arange(N_STARTS)
    tolerance = TOLERANCE * X.var(axis=0).mean()
    for _ in range(MAX_ITERATIONS):
        before = centres[running]
        members, _ = _membership(X, before)
        members = members.reshape(-1, len(X)).astype(float)
        sizes = members.sum(axis=1, keepdims=True)
        after = np.divide(members @ X, sizes, out=before.reshape(len(sizes), -1).copy(), where=sizes > 0)
        after = after.reshape(before.shape)
        centres[running] = after
        shifts = ((after - before) ** 2).sum(axis=(1, 2))
        running = running[shifts > tolerance]
        if not len(running):
            break
    members, inertia = _membership(X, centres)
    return members[inertia.argmin()].argmax(axis=0)


def mean_silhouette(distances: np.ndarray, labels: np.ndarray) -> float:
    """The mean silhouette of two or more clusters, from pairwise distances. A row that is alone scores 0."""
    members = labels[:, None] == np.unique(labels)
    sums, sizes = distances @ members, members.sum(axis=0)
    own_size = members @ sizes
    within = sums[members] / np.maximum(own_size - 1, 1)
    between = np.where(members, np.inf, sums / sizes).min(axis=1)
    scale = np.maximum(within, between)
    is_defined = (own_size > 1) & (scale > 0)
    silhouettes = np.divide(between - within, scale, out=np.zeros(len(labels)), where=is_defined)
    return float(silhouettes.mean())
