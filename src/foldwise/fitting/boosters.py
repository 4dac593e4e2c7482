"""What XGBoost, LightGBM and CatBoost need in order to be fitted as any other estimator is."""

import inspect
import re
import warnings
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.fitting.instances import booster_of, parts_of
from foldwise.plan.pipelines import STOPPING_PARAMETERS

_THREADS = {
    "xgboost": ("n_jobs", "nthread"),
    "lightgbm": ("n_jobs", "num_threads", "num_thread", "nthread", "nthreads"),
    "catboost": ("thread_count",),
}
_AWKWARD = re.compile(r"""[\[\]{}<>,:"\s\\]""")


def boosters_in(method: Any) -> list[Any]:
    """The method, or estimators nested in it."""
    parts = [method, *parts_of(method).values()]
    return [
        part for part in parts if not isinstance(part, type) and booster_of(part) and hasattr(part, "fit")
    ]


def categorical_columns(X: Any) -> list[str]:
    kinds = X.dtypes.items() if isinstance(X, pd.DataFrame) else ()
    return [name for name, kind in kinds if isinstance(kind, pd.CategoricalDtype)]


def readable(X: Any, libraries: set[str | None]) -> Any:
    """With column names that the libraries' own file formats can hold. CatBoost knows no missing category."""
    if not isinstance(X, pd.DataFrame):
        return X
    X = X.rename(
        columns={n: f"{_AWKWARD.sub('_', n)}_{i}" for i, n in enumerate(X) if _AWKWARD.search(str(n))}
    )
    for name in categorical_columns(X):
        column = X[name].cat.rename_categories(X[name].cat.categories.astype(str))
        X[name] = column.astype(object).fillna("") if "catboost" in libraries else column
    return X


def configure(booster: Any, categorical: list[str], threads: int) -> None:
    """Only where the user has set nothing else."""
    library, given = str(booster_of(booster)), booster.get_params()
    names = _THREADS[library]
    # A negative count means every core of the machine, which is not the job's to take.
    setter = next((name for name in names if given.get(name) is not None), names[0])
    wanted: dict[str, Any] = {
        setter: threads if (given.get(setter) or -1) < 0 else min(given[setter], threads)
    }
    if library == "xgboost" and categorical:
        wanted["enable_categorical"] = True
    if library == "catboost":
        defaults = {"allow_writing_files": False} | (
            {"cat_features": tuple(categorical)} if categorical else {}
        )
        wanted |= {name: value for name, value in defaults.items() if name not in given}
    booster.set_params(**wanted)


def stop_early(booster: Any, rounds: int, X: Any, y: Any, weights: Any) -> dict[str, Any]:
    """Set it to stop on these validation rows, and return what its `fit` then needs."""
    library = booster_of(booster)
    if not any(booster.get_params().get(name) for name in STOPPING_PARAMETERS):
        booster.set_params(early_stopping_rounds=rounds)
    if library == "catboost":
        from catboost import Pool

        return {"eval_set": Pool(X, y, cat_features=booster.get_params().get("cat_features"), weight=weights)}
    weighing = "sample_weight_eval_set" if library == "xgboost" else "eval_sample_weight"
    separately = "eval_X" in inspect.signature(booster.fit).parameters  # LightGBM, from 4.7
    rows = {"eval_X": X, "eval_y": y} if separately else {"eval_set": [(X, y)]}
    return rows | ({} if weights is None else {weighing: [weights]})


def rounds_kept(booster: Any) -> int:
    library = booster_of(booster)
    if library == "xgboost":
        return booster.best_iteration + 1
    return booster.best_iteration_ if library == "lightgbm" else booster.tree_count_


def unknown_parameters(booster: Any) -> list[str]:
    """Two of the libraries take any keyword and only log those that they do not know. So we listen."""
    library, X = booster_of(booster), np.zeros((2, 1))
    if library == "lightgbm":
        import lightgbm

        told: list[str] = []
        lightgbm.register_logger(SimpleNamespace(info=told.append, warning=told.append))
        extra = booster.get_params().keys() - lightgbm.LGBMModel().get_params().keys()
        lightgbm.Dataset(
            X, params={name: booster.get_params()[name] for name in extra} | {"verbosity": 0}
        ).construct()
        return re.findall(r"Unknown parameter: (\S+)", " ".join(told))
    if library == "xgboost":
        import xgboost

        with warnings.catch_warnings(record=True, action="always") as caught, suppress(ValueError):
            extra = {**(getattr(booster, "kwargs", None) or {}), "validate_parameters": True}
            xgboost.train(extra, xgboost.DMatrix(X, label=[0, 1]), 1)
        unused = re.findall(r"Parameters: \{(.*?)\}", " ".join(str(w.message) for w in caught or []))
        return re.findall(r'"(.*?)"', " ".join(unused))
    return []
