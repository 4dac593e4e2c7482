"""What the workflow costs per cell, beside a script-per-cell Snakefile and `cross_validate`.

A cell is a DummyClassifier on 60 rows; ten datasets and ten methods are prepared beforehand. The
seconds are those of the whole command, report included. python benchmarks/workflow.py [CELLS...]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from processes import SNAKEMAKE, cost, working_folder

CONFIG = """
datasets: {{all: {{path: "tables/*.csv"}}}}
methods:
  dummy: {{class: sklearn.dummy.DummyClassifier, grid: {{random_state: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}}}}
studies:
  trivial: {{datasets: [all], methods: [dummy], metrics: [accuracy], cv: {{folds: 5, repeats: {repeats}}}}}
"""
CELLS_PER_REPEAT = 500
SCRIPTED_CELLS = 40  # each starts Python anew, so the cost per cell is flat
SCRIPTED = f"""
rule all:
    input: expand("scripted/{{cell}}", cell=range({SCRIPTED_CELLS}))
rule cell:
    output: "scripted/{{cell}}"
    script: "cell.py"
"""
PRELUDE = """
import glob, pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
"""
SCRIPT = """
X = pd.read_csv("tables/0.csv")
open(snakemake.output[0], "w").write(str(DummyClassifier().fit(X[12:], X.y[12:]).score(X[:12], X.y[:12])))
"""
LOOP = """
folds = RepeatedStratifiedKFold(n_repeats={repeats})
for X in map(pd.read_csv, glob.glob("tables/*.csv")):
    for seed in range(10):
        cross_validate(DummyClassifier(random_state=seed), X.drop(columns="y"), X.y, cv=folds, n_jobs=-1)
"""


def with_tables(folder):
    Path(folder, "tables").mkdir()
    for seed in range(10):
        table = pd.DataFrame(np.random.default_rng(seed).normal(size=(60, 3)), columns=list("uvw"))
        table.assign(y=["a", "b"] * 30).to_csv(Path(folder, f"tables/{seed}.csv"), index=False)


def measure(cells):
    repeats = cells // CELLS_PER_REPEAT
    with tempfile.TemporaryDirectory() as folder:
        with_tables(folder)
        working_folder(folder, CONFIG.format(repeats=repeats))
        cost([*SNAKEMAKE, "--until", "plan"], folder)
        shutil.rmtree(Path(folder, "data/cells"), ignore_errors=True)
        first, again = cost(SNAKEMAKE, folder, memory=True), cost(SNAKEMAKE, folder)
        assert len(list(Path(folder).glob("data/cells/*/*/*.cell"))) == cells
        loop = cost([sys.executable, "-c", PRELUDE + LOOP.format(repeats=repeats)], folder)
    return {
        "cells": cells,
        "ms per cell": 1000 * first.seconds / cells,
        "peak MB": first.total_mb,
        "nothing to do (s)": again.seconds,
        "cross_validate, ms per cell": 1000 * loop.seconds / cells,
    }


def scripted_ms_per_cell():
    with tempfile.TemporaryDirectory() as folder:
        with_tables(folder)
        Path(folder, "Snakefile").write_text(SCRIPTED)
        Path(folder, "cell.py").write_text(PRELUDE + SCRIPT)
        return 1000 * cost(SNAKEMAKE, folder).seconds / SCRIPTED_CELLS


if __name__ == "__main__":
    for cells in map(int, sys.argv[1:] or [1000, 10_000, 100_000]):
        print("; ".join(f"{name}: {round(value, 2):g}" for name, value in measure(cells).items()), flush=True)
    print(f"A script per cell: {scripted_ms_per_cell():.0f} ms per cell")
