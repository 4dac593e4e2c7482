"""Run as a script in a rival's own environment: fit its class, and answer about the test rows.

Questions and answers are pickles of plain Python values, since nothing else can be counted on there.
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
instances = run_path(str(HERE / "instances.py"))


class _Observer(run_path(str(HERE / "observer.py"))["Observer"]):  # type: ignore[misc]
    def identify(self, name: str) -> int | None:
        return Path(name).stat().st_mtime_ns if Path(name).exists() else None


def _array(values: Any) -> Any:
    with suppress(ImportError):
        import numpy as np

        return None if values is None else np.array(values)
    return values


def _table(given: dict[str, Any]) -> Any:
    """A DataFrame where it was one and pandas is there; else an array; else lists."""
    if given["columns"]:
        with suppress(ImportError):
            import pandas as pd

            frame = pd.DataFrame(given["rows"], columns=given["columns"])
            return frame.astype(
                {name: pd.CategoricalDtype(levels) for name, levels in given["levels"].items()}
            )
    return _array(given["rows"])


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _answer(question: dict[str, Any]) -> dict[str, Any]:
    random.seed(question["seed"])
    with suppress(ImportError):
        import numpy as np

        np.random.seed(question["seed"])
    method = instances["realise"](question["step"], question["seed"])
    if "train" not in question:
        return {"abilities": instances["abilities"](method)}
    train, test, y = _table(question["train"]), _table(question["test"]), _array(question["y"])
    options = {name: _array(values) for name, values in question["options"].items()}
    parameters = {name: str(value) for name, value in instances["parts_of"](method).items()}
    started = time.perf_counter()
    if question["in_sample"] and hasattr(method, "fit_predict"):
        answers = {"predict": method.fit_predict(train, **options)}
        fitted = done = time.perf_counter()
    else:
        method.fit(train, *([] if y is None else [y]), **options)
        fitted = time.perf_counter()
        answers = {"predict": method.predict(test)}
        done = time.perf_counter()
    if hasattr(method, "decision_function_shape"):
        method.decision_function_shape = "ovr"
    for name in ("decision_function", "predict_proba") if y is not None else ():
        answers.update({name: getattr(method, name)(test)} if hasattr(method, name) else {})
    answers.update({"classes_": method.classes_} if hasattr(method, "classes_") else {})
    return {
        "answers": {name: [_plain(item) for item in _plain(values)] for name, values in answers.items()},
        "times": (fitted - started, done - fitted),
        "parameters": parameters,
        "fitted": {str(name): _plain(value) for name, value in getattr(method, "fit_summary_", {}).items()},
    }


def main(folder: Path) -> None:
    question = pickle.loads((folder / "question").read_bytes())
    sys.path[0] = os.getcwd()  # noqa: PTH109
    observer = _Observer([str(HERE), str(folder), sys.prefix])
    with observer.watching() as inputs, warnings.catch_warnings(record=True) as caught:
        try:
            answer = _answer(question)
        except instances["Unknown"] as error:
            answer = {"unknown": error.args}
        except Exception as error:
            traceback.print_exc()
            answer = {"error": f"{type(error).__name__}: {error}"}
    answer.update(inputs=inputs, warnings=[f"{w.category.__name__}: {w.message}"[:500] for w in caught])
    (folder / "answer").write_bytes(pickle.dumps(answer, protocol=4))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
