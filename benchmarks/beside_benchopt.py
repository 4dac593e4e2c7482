"""The wait for a small comparison, beside benchopt's. python benchmarks/beside_benchopt.py BENCHOPT [ROUNDS]

BENCHOPT is the `benchopt` program of another environment, which also has scikit-learn and pandas. Both fit
20 datasets of 500 rows and 12 columns, on 5 folds, with scaling and three methods; then a fourth is added.
foldwise writes its report and its MLflow runs, and benchopt its plots. Each time is the least of the rounds.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from processes import ROOT, cost
from sklearn.datasets import make_classification

METHODS = {
    "linear": "sklearn.linear_model.LogisticRegression",
    "neighbours": "sklearn.neighbors.KNeighborsClassifier",
    "tree": "sklearn.tree.DecisionTreeClassifier",
    "bayes": "sklearn.naive_bayes.GaussianNB",
}
CONFIG = """
datasets: {{all: {{path: "../tables/*.csv"}}}}
preprocessings: {{scaled: {{class: sklearn.preprocessing.StandardScaler}}}}
methods: {methods}
studies:
  s: {{datasets: [all], preprocessings: [scaled], methods: {names}, metrics: [accuracy]}}
"""
OBJECTIVE = """
from benchopt import BaseObjective
from sklearn.model_selection import StratifiedKFold

class Objective(BaseObjective):
    name = "accuracy"
    sampling_strategy = "run_once"

    def set_data(self, X, y):
        self.X, self.y = X, y
        self.cv = StratifiedKFold(5, shuffle=True, random_state=0)

    def get_objective(self):
        X, self.X_test, y, self.y_test = self.get_split(self.X, self.y)
        return dict(X=X, y=y)

    def evaluate_result(self, model):
        return dict(value=model.score(self.X_test, self.y_test))

    def get_one_result(self):
        return dict(model=None)
"""
DATASET = """
import pandas as pd
from benchopt import BaseDataset

class Dataset(BaseDataset):
    name = "table"
    parameters = {"number": list(range(20))}

    def get_data(self):
        table = pd.read_csv(f"../tables/{self.number}.csv")
        return dict(X=table.drop(columns="y").to_numpy(), y=table["y"].to_numpy())
"""
SOLVER = """
from benchopt import BaseSolver
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from {module} import {kind}

class Solver(BaseSolver):
    name = "{name}"

    def set_objective(self, X, y):
        self.X, self.y = X, y

    def run(self, _):
        self.model = make_pipeline(StandardScaler(), {kind}()).fit(self.X, self.y)

    def get_result(self):
        return dict(model=self.model)
"""


def lay_out(folder, names):
    files = {"theirs/objective.py": OBJECTIVE, "theirs/datasets/table.py": DATASET}
    for name in names:
        module, _, kind = METHODS[name].rpartition(".")
        files[f"theirs/solvers/{name}.py"] = SOLVER.format(name=name, module=module, kind=kind)
    files["ours/config.yaml"] = CONFIG.format(methods={n: {"class": METHODS[n]} for n in names}, names=names)
    files |= {
        f"ours/{name}": (ROOT / name).read_text() for name in ("Snakefile", "profiles/default/config.yaml")
    }
    for name, text in files.items():
        if not (folder / name).exists() or (folder / name).read_text() != text:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)


def with_tables(folder):
    (folder / "tables").mkdir()
    for seed in range(20):
        X, y = make_classification(500, 12, random_state=seed)
        pd.DataFrame(X.round(5)).add_prefix("x").assign(y=y).to_csv(
            folder / f"tables/{seed}.csv", index=False
        )


def one_round(benchopt):
    commands = {
        "ours": [sys.executable, "-m", "snakemake", "--cores", "2"],
        "theirs": [benchopt, "run", ".", "-j", "2", "--no-display"],
    }
    with tempfile.TemporaryDirectory() as name:
        with_tables(folder := Path(name))
        for step, n_methods in (("first run", 3), ("add a method", 4), ("nothing to do", 4)):
            lay_out(folder, list(METHODS)[:n_methods])
            yield {"step": step} | {
                side: cost(command, folder / side).seconds for side, command in commands.items()
            }
        assert len(pd.read_parquet(max((folder / "theirs/outputs").glob("*.parquet")))) == 400
        assert len(pd.read_csv(folder / "ours/reports/s/scores.csv")) == 400


if __name__ == "__main__":
    rounds = [row for _ in range(int(sys.argv[2]) if sys.argv[2:] else 2) for row in one_round(sys.argv[1])]
    least = (
        pd.DataFrame(rounds)
        .groupby("step", sort=False)
        .min()
        .set_axis(["foldwise (s)", "benchopt (s)"], axis=1)
    )
    print(least.assign(**{"times faster": least.iloc[:, 1] / least.iloc[:, 0]}).round(1).to_string())
