"""How time and memory grow with the rows. python benchmarks/large.py

First a CSV of 50 columns through the whole workflow with a linear model, then single fits of the
clustering ensembles.
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from processes import SNAKEMAKE, cost, working_folder
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier

from foldwise import CWSENCClassifier, CWSPlusClassifier

CONFIG = """
datasets: {large: {path: large.csv}}
studies: {large: {datasets: [large], preprocessings: [standard], methods: [logistic]}}
"""


def through_the_workflow(rows):
    X, y = make_classification(rows, 50, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame(X.round(5)).add_prefix("x").assign(label=y)
        pa.csv.write_csv(pa.Table.from_pandas(table), Path(folder, "large.csv"))
        working_folder(folder, CONFIG)
        found = cost(SNAKEMAKE, folder)
    return f"{found.seconds:.1f} s, largest process {found.largest_mb:.0f} MB"


def one_fit(model, rows):
    X, y = make_classification(rows, 20, weights=[0.9], random_state=0)
    started = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - started
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.1f} s, {peak / 2**20:.0f} MB allocated"


if __name__ == "__main__":
    for rows in (100_000, 1_000_000):
        print(f"workflow, {rows:,} rows: {through_the_workflow(rows)}")
    for model in (CWSENCClassifier(RidgeClassifier(), random_state=0), CWSPlusClassifier(random_state=0)):
        for rows in (10_000, 100_000):
            print(f"{type(model).__name__}, {rows:,} rows: {one_fit(model, rows)}")
