import tracemalloc

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

from foldwise import KMeansClassifier
from foldwise.estimators.kmeans.sweep import MAX_GRAM_ROWS, nearest_centre, sweep


def squared_distances(X, centres):
    return ((X[:, None, :] - centres[None]) ** 2).sum(axis=2)


def plain_seeds(X, draws):
    rows, weights = np.unique(X, axis=0, return_counts=True)
    seeds, nearest = [], np.ones(len(rows))
    for draw in draws:
        chances = np.cumsum(weights * nearest)
        seeds.append(rows[np.searchsorted(chances, draw * chances[-1], side="right")])
        nearest = squared_distances(rows, np.array(seeds)).min(axis=1)
    return np.array(seeds)


def plain_lloyd(X, centres):
    centres, labels = centres.copy(), None
    while True:
        distances = squared_distances(X, centres)
        new = (distances <= distances.min(axis=1, keepdims=True) * (1 + 1e-9)).argmax(axis=1)
        if np.array_equal(new, labels):
            return labels
        labels = new
        for cluster in np.unique(labels):
            centres[cluster] = X[labels == cluster].mean(axis=0)


SHAPES = {
    "normal": lambda rng: rng.normal(size=(300, 5)),
    "wide": lambda rng: rng.normal(size=(130, 60)),
    "one column": lambda rng: rng.normal(size=(200, 1)),
    "binary, full of ties": lambda rng: rng.integers(0, 2, size=(400, 9)).astype(float),
    "heavy tails": lambda rng: rng.standard_cauchy(size=(250, 3)),
    "far groups": lambda rng: rng.normal(size=(200, 3)) + 1e7 * rng.integers(0, 2, size=(200, 1)),
    "no Gram matrix": lambda rng: rng.normal(size=(MAX_GRAM_ROWS + 70, 2)),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES)
def test_reaches_the_partition_of_plain_lloyd(shape, seed):
    rng = np.random.default_rng(seed)
    X = SHAPES[shape](rng)
    codes, draws = rng.integers(0, 3, len(X)), rng.random((70, 1))
    seeds, found = plain_seeds(X, draws[:, 0]), sweep(X, codes, draws)
    for k in (1, 2, 3, 9, 33, 64, 70):
        expected = plain_lloyd(X, seeds[:k])
        assert adjusted_rand_score(expected, nearest_centre(X, found[k - 1].centres)) == 1
        assert found[k - 1].ari == pytest.approx(adjusted_rand_score(codes, expected), abs=1e-12)


def test_agrees_with_scikit_learn_from_the_same_centres():
    X, y = make_blobs(400, 6, centers=5, cluster_std=4, random_state=0)
    draws = np.random.default_rng(0).random((12, 1))
    theirs = KMeans(12, init=plain_seeds(X, draws[:, 0]), n_init=1, tol=0).fit(X)
    np.testing.assert_allclose(sweep(X, y, draws)[-1].centres, theirs.cluster_centers_)


def test_keeps_the_start_with_the_best_ari():
    X, y = load_iris(return_X_y=True)
    draws = np.random.default_rng(1).random((6, 15))
    starts = [adjusted_rand_score(y, plain_lloyd(X, plain_seeds(X, start))) for start in draws.T]
    assert len(set(starts)) > 1
    assert sweep(X, y, draws)[-1].ari == pytest.approx(max(starts))


def test_a_large_offset_changes_nothing():
    X, y = make_blobs(300, 4, cluster_std=5, random_state=2)
    X = np.round(X * 1024) / 1024  # exact after the shift too
    near, far = (KMeansClassifier(n_init=5, random_state=0).fit(X + shift, y) for shift in (0, 1e9))
    assert [c.ari for c in near.clusterings_] == [c.ari for c in far.clusterings_]
    np.testing.assert_array_equal(near.predict(X), far.predict(X + 1e9))


def test_one_k_alone_equals_that_k_in_a_sweep():
    X, y = load_iris(return_X_y=True)
    candidates = KMeansClassifier(n_init=9, random_state=3).fit(X, y).predict_candidates(X)
    for n_clusters, k in (("classes", 3), (11, 11)):
        alone = KMeansClassifier(n_clusters, n_init=9, random_state=3).fit(X, y)
        assert (
            alone.train_ari_
            == candidates["scores"][k - 1]
            == pytest.approx(adjusted_rand_score(y, alone.labels_))
        )
        np.testing.assert_array_equal(alone.predict(X), candidates["predictions"][k - 1])


@pytest.mark.parametrize("distinct", [1, 3])
def test_k_is_capped_at_the_distinct_rows(distinct):
    X = (np.arange(30) % distinct).reshape(-1, 1)
    assert KMeansClassifier(8).fit(X, np.arange(30) % 2).n_clusters_ == distinct


def test_memory_is_linear_in_the_rows():
    peaks = []
    for n in (10_000, 40_000):
        X, y = make_blobs(n, 4, random_state=0)
        tracemalloc.start()
        KMeansClassifier(3, n_init=1, random_state=0).fit(X, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 5 * peaks[0]
