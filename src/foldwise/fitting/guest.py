"""Run as a script in a rival's own environment: fit its class, and answer about the test rows.

Questions and replies are pickles of plain Python values, since nothing else can be counted on there.
"""

from __future__ import annotations

import os
import pickle
import random
import sys
import time
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from runpy import run_path
from typing import Any

HERE = Path(__file__).parent
# By their paths, since foldwise is not installed here.
instances = run_path(str(HERE / "instances.py"))
Observer = run_path(str(HERE / "observer.py"))["Observer"]


class _Observer(Observer):  # type: ignore[misc,valid-type]
    def identify(self, name: str) -> int | None:
        return Path(name).stat().st_mtime_ns if Path(name).exists() else None


def _array(values: Any) -> Any:
    with suppress(ImportError):
        import numpy as np

        return None if values is None else np.array(values)
    return values


def _table(given: dict[str, Any]) -> Any:
    """The rows as a DataFrame, where they were one and pandas is there; else as an array; else as lists."""
    if given["columns"]:
        with suppress(ImportError):
            import pandas as pd

            frame = pd.DataFrame(given["rows"], columns=given["columns"])
            dtypes = {name: pd.CategoricalDtype(values) for name, values in given["categories"].items()}
            return frame.astype(dtypes)
    return _array(given["rows"])


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _fit_and_predict(method: Any, question: dict[str, Any], test: Any) -> dict[str, Any]:
    """The method's predictions, with the seconds that it took to fit and to predict."""
    train = _table(question["train"])
    y = _array(question["y"])
    options = {name: _array(values) for name, values in question["options"].items()}
    started = time.perf_counter()
    if question["in_sample"] and hasattr(method, "fit_predict"):
        predicted = method.fit_predict(train, **options)
        return {"predicted": predicted, "fit_time": time.perf_counter() - started, "predict_time": 0.0}
    if y is None:
        method.fit(train, **options)
    else:
        method.fit(train, y, **options)
    fitted = time.perf_counter()
    predicted = method.predict(test)
    return {
        "predicted": predicted,
        "fit_time": fitted - started,
        "predict_time": time.perf_counter() - fitted,
    }


def _further_answers(method: Any, test: Any, is_supervised: bool) -> dict[str, Any]:
    """What else a fitted method offers, by the name of the call or attribute."""
    answers = {}
    if hasattr(method, "decision_function_shape"):
        method.decision_function_shape = "ovr"
    if is_supervised and hasattr(method, "decision_function"):
        answers["decision_function"] = method.decision_function(test)
    if is_supervised and hasattr(method, "predict_proba"):
        answers["predict_proba"] = method.predict_proba(test)
    if hasattr(method, "classes_"):
        answers["classes_"] = method.classes_
    return answers


def _plain_list(values: Any) -> list[Any]:
    return [_plain(item) for item in _plain(values)]


def _reply(question: dict[str, Any]) -> dict[str, Any]:
    """What the method says about the test rows; to a question without rows, what it offers."""
    random.seed(question["seed"])
    with suppress(ImportError):
        import numpy as np

        np.random.seed(question["seed"])
    method = instances["realise"](question["step"], question["seed"])
    if "train" not in question:
        return {"abilities": instances["abilities"](method)}
    parameters = {name: str(value) for name, value in instances["parts_of"](method).items()}
    test = _table(question["test"])
    result = _fit_and_predict(method, question, test)
    answers = {"predict": result["predicted"], **_further_answers(method, test, question["y"] is not None)}
    return {
        "answers": {name: _plain_list(values) for name, values in answers.items()},
        "fit_time": result["fit_time"],
        "predict_time": result["predict_time"],
        "parameters": parameters,
        "fitted": {str(name): _plain(value) for name, value in getattr(method, "fit_summary_", {}).items()},
    }


def main(folder: Path) -> None:
    question = pickle.loads((folder / "question").read_bytes())
    sys.path[0] = os.getcwd()  # noqa: PTH109
    observer = _Observer([str(HERE), str(folder), sys.prefix])
    with observer.watching() as inputs, warnings.catch_warnings(record=True) as caught:
        try:
            reply = _reply(question)
        except instances["Unknown"] as error:
            reply = {"unknown": error.args}
        except Exception as error:
            traceback.print_exc()
            reply = {"error": f"{type(error).__name__}: {error}"}
    reply["inputs"] = inputs
    reply["warnings"] = [f"{warning.category.__name__}: {warning.message}"[:500] for warning in caught]
    (folder / "reply").write_bytes(pickle.dumps(reply, protocol=4))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
