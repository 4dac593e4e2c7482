"""A search beside `RandomizedSearchCV` inside `cross_validate`. python benchmarks/tuning.py

Both try the same 50 candidates on 3 inner and 5 outer folds of 2,000 rows, on all cores. Each time is that
of the whole command, up to the scores.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from processes import SNAKEMAKE, cost, working_folder
from sklearn.datasets import make_classification

STEPS = {
    "cheap": ("sklearn.preprocessing.StandardScaler", {}),
    "costly": ("sklearn.decomposition.KernelPCA", {"n_components": 10, "kernel": "rbf", "random_state": 0}),
}
VALUES = np.geomspace(0.001, 100, 200).round(6).tolist()
CONFIG = """
datasets: {{d: {{path: d.csv}}}}
preprocessings: {{step: {{class: {step}, params: {params}}}}}
methods:
  m: {{class: sklearn.linear_model.LogisticRegression, tune: {{space: {{C: {values}}}, n_iter: 50}}}}
studies:
  s: {{datasets: [d], preprocessings: [step], methods: [m], metrics: [accuracy]}}
"""
THEIRS = """
import pkgutil, pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RandomizedSearchCV, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline

X = pd.read_csv("d.csv")
outer, inner = (StratifiedKFold(n, shuffle=True, random_state=0) for n in (5, 3))
model = make_pipeline(pkgutil.resolve_name("{step}")(**{params}), LogisticRegression())
search = RandomizedSearchCV(model, {{"logisticregression__C": {values}}}, n_iter=50, cv=inner, random_state=0)
pd.DataFrame(cross_validate(search, X.drop(columns="y"), X["y"], cv=outer, n_jobs=-1)).to_csv("theirs.csv")
"""


def measure(step, params):
    settings = {"step": step, "params": params, "values": VALUES}
    with tempfile.TemporaryDirectory() as folder:
        X, y = make_classification(2000, 20, random_state=0)
        pd.DataFrame(X.round(5)).add_prefix("x").assign(y=y).to_csv(Path(folder, "d.csv"), index=False)
        working_folder(folder, CONFIG.format(**settings))
        ours = cost([*SNAKEMAKE, "--", "reports/s/scores.csv"], folder).seconds
        theirs = cost([sys.executable, "-c", THEIRS.format(**settings)], folder).seconds
        scores = pd.read_csv(Path(folder, "reports/s/scores.csv"))["value"]
        assert np.allclose(scores, pd.read_csv(Path(folder, "theirs.csv"))["test_score"])
    return (
        f"foldwise {ours:.1f} s, scikit-learn {theirs:.1f} s: {theirs / ours:.1f} times faster, with equal "
        "scores"
    )


if __name__ == "__main__":
    for name, step in STEPS.items():
        print(f"A {name} step: {measure(*step)}", flush=True)
