"""The k-means sweep on ordinary arrays: prepare the rows for the kernel, and read its answer."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from foldwise.estimators.kmeans.kernel import TIE, sweep_kernel
from foldwise.estimators.labels import count_table

MAX_GRAM_ROWS = 2048  # beyond this the Gram matrix leaves the cache, and memory must stay linear
ROWS_PER_CHUNK = 16_384


@dataclass(frozen=True)
class Clustering:
    """The best start for one K. A cluster that ended up empty is left out."""

    k: int
    ari: float
    centres: np.ndarray
    class_counts: np.ndarray


def nearest_centre(X: np.ndarray, centres: np.ndarray, metric: str = "sqeuclidean") -> np.ndarray:
    """Each row's nearest centre; the first of those that tie."""
    nearest = []
    for start in range(0, len(X), ROWS_PER_CHUNK):
        distances = cdist(X[start : start + ROWS_PER_CHUNK], centres, metric)
        is_nearest = distances * (1 - TIE) <= distances.min(axis=1, keepdims=True)
        nearest.append(is_nearest.argmax(axis=1))
    return np.concatenate(nearest)


def sweep(X: np.ndarray, codes: np.ndarray, draws: np.ndarray, least_k: int = 1) -> list[Clustering]:
    """Cluster for each K from `least_k` to `len(draws)`, both capped at the number of distinct rows.

    `draws[i, s]`, uniform in [0, 1), picks the i-th k-means++ centre of start s.
    """
    distinct, row_of = np.unique(X, axis=0, return_inverse=True)
    counts = count_table(row_of.ravel(), codes, len(distinct), codes.max() + 1).astype(np.float64)
    weights = counts.sum(axis=1, keepdims=True)
    varying = np.ptp(distinct, axis=0) > 0
    origin = np.where(varying, X.mean(axis=0), distinct[0])
    values = (distinct - origin)[:, varying]
    radius = np.linalg.norm(values, axis=1).max() or 1.0
    values = np.ascontiguousarray(values / radius)
    gram = values @ values.T if len(values) <= MAX_GRAM_ROWS else np.empty((0, 0))
    draws = np.ascontiguousarray(draws[: len(values)])
    least_k = min(least_k, len(values))
    totals = np.hstack([values * weights, counts, weights])
    best_starts = sweep_kernel(values, totals, gram.astype(np.float32), draws, least_k)
    clusterings = []
    for k, (ari, scaled_centres, class_counts) in enumerate(zip(*best_starts, strict=True), start=least_k):
        filled = class_counts.any(axis=1)
        centres = np.tile(origin, (filled.sum(), 1))
        centres[:, varying] += scaled_centres[filled] * radius
        clusterings.append(Clustering(k, float(ari), centres, class_counts[filled].astype(np.int64)))
    return clusterings
