import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from foldwise import AnnealedKMeansClassifier, SRIDHCRClassifier
from foldwise.estimators.annealed import weighted_lloyd
from foldwise.estimators.sridhcr import descend


def fitness(distances, codes, chosen, beta):
    nearest = distances[:, chosen].argmin(axis=1)
    pure = sum(np.bincount(codes[nearest == cluster], minlength=1).max() for cluster in range(len(chosen)))
    return 1 - pure / len(codes) + beta * np.sqrt(max(len(chosen) - 3, 0) / len(codes))


@pytest.mark.parametrize("seed", range(6))
def test_descent_equals_a_plain_steepest_descent(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(3, size=50)
    X = rng.normal(size=(50, 2)) + codes[:, None]
    distances, chosen = cdist(X, X, "cityblock"), list(range(6))
    while True:
        steps = [[*chosen, row] for row in range(50)] + [
            chosen[:i] + chosen[i + 1 :] for i in range(len(chosen))
        ]
        best = min(
            filter(None, [chosen, *steps]), key=lambda step: round(fitness(distances, codes, step, 0.4), 12)
        )
        if best == chosen:
            break
        chosen = best
    found, value = descend(distances, codes, 3, np.arange(6), 0.4)
    assert found.tolist() == chosen and value == pytest.approx(fitness(distances, codes, chosen, 0.4))


def test_sridhcr_refuses_too_many_rows():
    with pytest.raises(ValueError, match="at most 10,000 rows"):
        SRIDHCRClassifier().fit(np.zeros((10_001, 1)), np.arange(10_001) % 2)


def test_weighted_lloyd_is_kmeans_on_stretched_columns():
    X = np.random.default_rng(0).normal(size=(200, 3))
    weights = np.array([1, 0.2, 0.01])
    stretched = X * np.sqrt(weights)
    theirs = KMeans(4, init=stretched[:4], n_init=1, tol=0).fit(stretched)
    assert (weighted_lloyd(X.T.copy(), weights, X[:4].copy())[1] == theirs.labels_).all()


def test_annealing_silences_a_misleading_column():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    X = np.column_stack([y + rng.normal(0, 0.1, 300), 4 * rng.integers(2, size=300)])
    assert AnnealedKMeansClassifier(n_steps=0, random_state=0).fit(X, y).score(X, y) < 0.6
    assert AnnealedKMeansClassifier(random_state=0).fit(X, y).score(X, y) > 0.98
