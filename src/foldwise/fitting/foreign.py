"""A method that runs in another environment or language, behind the calls of an estimator."""

import math
import pickle
import re
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from foldwise.errors import CodeChanged, FoldwiseError, unknown
from foldwise.fitting.boosters import categorical_columns
from foldwise.fitting.instances import OFFERS
from foldwise.fitting.local_code import observer
from foldwise.plan.model import Elsewhere, Step
from foldwise.plan.values import shown
from foldwise.problems.contract import Abilities, Target
from foldwise.problems.parts import Problem
from foldwise.store import environments
from foldwise.store.cells import Fit

PLACES = ("train", "test", "predictions", "weights", "seed", "threads")
_PLACE = re.compile(r"\{([\w.]+)\}")
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def _frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    return pd.DataFrame(X.toarray() if sparse.issparse(X) else X).rename(columns=lambda i: f"x{i + 1}")


def _plain(X: Any) -> dict[str, Any]:
    frame = _frame(X)
    return {
        "columns": list(X.columns) if X is frame else None,
        "levels": {name: frame[name].cat.categories.tolist() for name in categorical_columns(frame)},
        "rows": frame.to_numpy().tolist(),
    }


def _run(words: list[str], environment: str | None, threads: int) -> None:
    """With no shell, so that a name or a path is only ever one word."""
    variables = environments.variables(environment) | dict.fromkeys(_THREADS, str(threads))
    try:
        done = subprocess.run(words, env=variables, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE)
    except OSError as error:
        raise FoldwiseError(f"{words[0]} cannot be started: {error.strerror}.") from None
    sys.stderr.write(told := done.stderr.decode(errors="replace"))
    if done.returncode:
        raise FoldwiseError(
            f"{Path(words[0]).name} ended with status {done.returncode}: {' '.join(told.split())[-400:]}"
        )


def _ask_guest(environment: str, question: dict[str, Any], threads: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "question").write_bytes(pickle.dumps(question, protocol=4))
        python = environments.python_of(environment)
        with observer().paused():  # the environment stands for itself by its versions
            _run([str(python), str(Path(__file__).with_name("guest.py")), folder], environment, threads)
        if not Path(folder, "answer").exists():
            raise FoldwiseError("its process ended without an answer.")
        answer = pickle.loads(Path(folder, "answer").read_bytes())
    for name, modified in answer["inputs"].items():
        observer().note(name)
        if modified != (Path(name).stat().st_mtime_ns if Path(name).exists() else None):
            raise CodeChanged(f"{name} changed while a cell was using it. Run again.")
    if "unknown" in answer:
        raise FoldwiseError(f"{answer['unknown'][0]}: {unknown(*answer['unknown'][1:])}")
    if "error" in answer:
        raise FoldwiseError(f"in {environment}: {answer['error']}")
    return answer


def abilities_of(where: Elsewhere, step: Step, seed: int) -> Abilities:
    """Only running a command can tell what it offers."""
    environments.versions(where.input_name)
    if not where.command:
        name, kind, offers = _ask_guest(str(where.environment), {"step": step, "seed": seed}, 1)["abilities"]
        return Abilities(name, kind, frozenset(offers) - {"predict_candidates"})
    named = set(_PLACE.findall(where.command))
    if unused := sorted(step["params"].keys() - named):
        raise FoldwiseError(f"the command has no {{{unused[0]}}}, so that parameter would do nothing.")
    if strays := sorted(named - {*PLACES, *step["params"]}):
        raise FoldwiseError(unknown("placeholder", strays[0], [*PLACES, *step["params"]]))
    offers = set(OFFERS) - {"predict_candidates"} | ({"sample_weight"} if "weights" in named else set())
    return Abilities("the command", None, frozenset(offers))


class Foreign:
    """`fit` only keeps the rows: the other process fits and predicts in one go."""

    def __init__(
        self, where: Elsewhere, step: Step, seed: int, threads: int, problem: Problem, target: Target
    ) -> None:
        self.where, self.step, self.seed, self.threads = where, step, seed, threads
        self.problem, self.target = problem, target
        self._told: dict[str, Any] = {}
        self._versions = where.input_name

    def fit(self, X: Any, y: Any = None, **options: Any) -> None:
        self._train = X, y, options

    def fit_predict(self, X: Any, **options: Any) -> Any:
        self.fit(X, **options)
        return self.predict(X)

    def predict(self, X: Any) -> Any:
        observer().note(self._versions)
        self._told = self._from_command(X) if self.where.command else self._from_guest(X)
        for name, values in self._told["answers"].items():
            if name != "predict":
                setattr(self, name, values if name == "classes_" else lambda _, known=values: known)
        return self._told["answers"]["predict"]

    def _from_guest(self, test: Any) -> dict[str, Any]:
        X, y, options = self._train
        question = {
            "step": self.step,
            "seed": self.seed,
            "train": _plain(X),
            "test": _plain(test),
            "y": None if y is None else np.asarray(y).tolist(),
            "options": {name: values.tolist() for name, values in options.items()},
            "in_sample": test is X,
        }
        return _ask_guest(str(self.where.environment), question, self.threads)

    def _from_command(self, test: Any) -> dict[str, Any]:
        X, y, options = self._train
        with tempfile.TemporaryDirectory() as folder:
            files = {name: f"{folder}/{name}.csv" for name in PLACES[:4]}
            train = _frame(X).rename(columns={"target": "target_"})
            (train if y is None else train.assign(target=np.asarray(y))).to_csv(files["train"], index=False)
            _frame(test).rename(columns={"target": "target_"}).to_csv(files["test"], index=False)
            pd.DataFrame({"weight": options.get("sample_weight", np.ones(len(train)))}).to_csv(
                files["weights"], index=False
            )
            places = {name: shown(value) for name, value in self.step["params"].items()}
            places |= files | {"seed": str(self.seed), "threads": str(self.threads)}
            words = [
                _PLACE.sub(lambda m: places[m[1]], word) for word in shlex.split(str(self.where.command))
            ]
            started = time.perf_counter()
            _run(words, self.where.environment, self.threads)
            return {
                "times": (time.perf_counter() - started, math.nan),
                "answers": self._read(files["predictions"]),
            }

    def _read(self, path: str) -> dict[str, Any]:
        try:
            table = pd.read_csv(path, dtype=str, keep_default_na=False).rename(columns=str.strip)
            table = table.rename(columns={table.columns[0]: "prediction"}) if table.shape[1] == 1 else table
            if "prediction" not in table:
                raise FoldwiseError(unknown("column", "prediction", table.columns))
            return self.problem.response.from_table(table, self.target)
        except FileNotFoundError:
            raise FoldwiseError("the command wrote nothing to {predictions}.") from None
        except ValueError as error:
            raise FoldwiseError(f"the command's {{predictions}}: {error}") from None

    def completed(self, fit: Fit, features: Fit) -> Fit:
        """With the other process's own account, in place of the time that we waited for it."""
        told = self._told
        return replace(
            fit,
            fit_time=features.fit_time + told["times"][0],
            predict_time=features.predict_time + told["times"][1],
            parameters=fit.parameters
            | {f"method.{name}": value for name, value in told.get("parameters", {}).items()},
            fitted=fit.fitted | told.get("fitted", {}),
            warnings=fit.warnings + told.get("warnings", []),
            versions=environments.versions(self._versions),
        )
