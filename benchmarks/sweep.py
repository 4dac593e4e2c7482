"""The k-means sweep against loops of scikit-learn and Faiss, on one core.

The sweep runs in full: K from 1 to 64, 100 starts each, on one training fold. A loop is timed on
one start for each K, and scaled. Run it in a working folder: python benchmarks/sweep.py
"""

import time
import warnings
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from foldwise import KMeansClassifier, MODLEncoder, ScalingEncoder
from foldwise.config.origin import Origin
from foldwise.plan.resolve import resolve
from foldwise.stages.table import download_and_read, load_table

CONFIG = Path(__file__).parents[1] / "config.yaml"
STARTS = 100
PREPROCESSINGS = {
    "minmax": ScalingEncoder("minmax"),
    "standard": ScalingEncoder("standard"),
    "rank": ScalingEncoder("rank"),
    "modl-bin": MODLEncoder("binary"),
    "modl-ci": MODLEncoder("conditional_info"),
}


def scikit_learn(X, k):
    return KMeans(k, n_init=1, tol=0, max_iter=10_000, random_state=k).fit(X).labels_


def with_faiss(X, k):
    """Faiss's defaults, which do less: random starts and 25 iterations."""
    model = faiss.Kmeans(X.shape[1], k, seed=k, min_points_per_centroid=1, max_points_per_centroid=len(X))
    model.train(X.astype("f4"))
    return model.index.search(X.astype("f4"), 1)[1].ravel()


def sweep(X, y):
    KMeansClassifier(n_init=STARTS, random_state=0).fit(X, y)


def loop(cluster, X, y):
    # Like the sweep, it skips any K above the number of distinct rows.
    for k in range(1, min(64, len(np.unique(X, axis=0))) + 1):
        adjusted_rand_score(y, cluster(X, k))


def seconds(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def measure():
    for resampling in resolve(Origin([str(CONFIG)]), ["supervised-clustering"]).studies[0].resamplings:
        download_and_read(resampling.dataset)
        data = load_table(resampling.dataset)
        codes = pd.factorize(data.y)[0]
        raw, _, y, _ = train_test_split(
            data.X, codes, test_size=1 / resampling.split.folds, stratify=codes, random_state=0
        )
        for name, preprocessing in PREPROCESSINGS.items():
            X = np.ascontiguousarray(preprocessing.fit_transform(raw, y))
            ours = min(seconds(sweep, X, y) for _ in range(2))
            yield {"dataset": resampling.dataset.name, "preprocessing": name, "sweep (s)": ours} | {
                rival: STARTS * min(seconds(loop, cluster, X, y) for _ in range(2)) / ours
                for rival, cluster in (("x scikit-learn", scikit_learn), ("x Faiss", with_faiss))
            }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        table = pd.DataFrame(measure())
    print(table.round(3).to_string(index=False))
    for rival in ("x scikit-learn", "x Faiss"):
        print(
            f"{rival}: least {table[rival].min():.0f}, geometric mean "
            f"{np.exp(np.log(table[rival]).mean()):.0f}"
        )
