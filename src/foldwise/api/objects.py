"""Python objects as a config file would have them. What cannot be carried over is refused."""

import hashlib
import inspect
import io
import os
import sys
from collections.abc import Mapping
from os import PathLike
from types import FunctionType
from typing import TYPE_CHECKING, Any

from foldwise.errors import FoldwiseError
from foldwise.files import DATA, Json, write_file
from foldwise.fitting.instances import SET_OUTPUT

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.base import BaseEstimator

FROM_PYTHON = DATA / "python"
# What scikit-learn's `clone` keeps beside the parameters and `set_output`, with the call that sets it.
_NOT_CARRIED = {"_metadata_request": "set_..._request", "_skl_callbacks": "set_callbacks"}


def _not_importable(name: str) -> FoldwiseError:
    return FoldwiseError(
        f"{name} is defined in this notebook or script, where a worker cannot import it and foldwise cannot "
        "see it change. Put it in a file, as with `%%writefile my_model.py` at the top of its cell, and name "
        f'it as "my_model.{name}".'
    )


def _dotted(definition: type | FunctionType) -> str:
    """The public path of a class or function, so that it shares cells with a config that names it."""
    name = definition.__name__
    full_path = f"{definition.__module__}.{definition.__qualname__}"
    if definition.__module__ == "__main__" or "<" in full_path:
        raise _not_importable(name)
    parts = definition.__module__.split(".")
    for end in range(1, len(parts) + 1):
        module = ".".join(parts[:end])
        if getattr(sys.modules.get(module), name, None) is definition:
            return f"{module}.{name}"
    return full_path


def _frame_file(frame: "pd.DataFrame") -> str:
    """Store a DataFrame in a file that is named by its content. Returns the path."""
    content = io.BytesIO()
    # A named index is kept, in the form that pandas chooses when it is given None.
    index = None if any(frame.index.names) else False
    try:
        frame.rename(columns=str).to_parquet(content, index=index)
    except (ValueError, TypeError) as error:
        raise FoldwiseError(f"The DataFrame cannot be stored: {error}") from None
    checksum = hashlib.sha256(content.getvalue()).hexdigest()[:24]
    path = FROM_PYTHON / f"{checksum}.parquet"
    if not path.exists():
        write_file(path, content.getvalue())
    return str(path)


def _call(factory: type | FunctionType, arguments: Mapping[str, object]) -> dict[str, Json]:
    """A call of a class or function, with the arguments that differ from their defaults."""
    defaults = {name: parameter.default for name, parameter in inspect.signature(factory).parameters.items()}
    changed = {}
    for name, value in arguments.items():
        if repr(value) != repr(defaults.get(name)):
            changed[name] = _argument(value)
    return {"class": _dotted(factory), "params": changed}


def _set_by_hand(estimator: "BaseEstimator", parameters: Mapping[str, object]) -> list[str]:
    """The public attributes that an estimator would not get from its parameters."""
    attributes = getattr(estimator, "__dict__", {})
    is_fitted = any(name.endswith("_") and not name.startswith("_") for name in attributes)
    others = [name for name in attributes if not name.startswith("_") and name not in parameters]
    if is_fitted or not others:  # as in `cross_validate`, what a fit has left does not count
        return []
    fresh = vars(type(estimator)(**parameters))
    names = []
    for name in others:
        is_simple = isinstance(attributes[name], str | int | float | None)
        if name not in fresh or (is_simple and repr(attributes[name]) != repr(fresh[name])):
            names.append(name)
    return names


def _refuse_lost_state(estimator: "BaseEstimator", parameters: Mapping[str, object]) -> None:
    from sklearn.frozen import FrozenEstimator

    lost = [f"its {call}" for name, call in _NOT_CARRIED.items() if getattr(estimator, name, None)]
    if isinstance(estimator, FrozenEstimator):
        lost.append("the fit that it holds")
    else:
        lost += [f"its attribute {name!r}" for name in _set_by_hand(estimator, parameters)]
    if lost:
        raise FoldwiseError(
            f"{type(estimator).__name__} is made anew from its parameters for each fit, which would lose "
            f"{lost[0]}. Leave that out, or write a function in a file that returns the estimator, and name "
            'it as {"class": "my_model.make"}.'
        )


def _output_kind(estimator: "BaseEstimator") -> str | None:
    """What `set_output`, or else scikit-learn's `set_config`, asks a transformer to return."""
    from sklearn import get_config

    kind = getattr(estimator, "_sklearn_output_config", {}).get("transform")
    if kind is None and hasattr(estimator, "set_output"):
        kind = get_config()["transform_output"]
    return None if kind == "default" else kind


def _estimator(estimator: "BaseEstimator") -> dict[str, Json]:
    parameters = estimator.get_params(deep=False)
    step = _call(type(estimator), parameters)
    _refuse_lost_state(estimator, parameters)
    if kind := _output_kind(estimator):
        step["params"][SET_OUTPUT] = kind
    return step


def _distribution(given: Any) -> dict[str, Json]:
    """One of SciPy's distributions, frozen or not, with each of its parameters by name."""
    from scipy import stats

    family = getattr(given, "dist", given)
    name = str(getattr(family, "name", ""))
    is_of_one_number = isinstance(family, stats.rv_continuous | stats.rv_discrete)
    if not is_of_one_number or type(family) is not type(getattr(stats, name, None)):
        raise FoldwiseError(
            f"{type(family).__name__} is none of scipy.stats' named distributions of a single number, so it "
            "cannot be part of a config. Give a list of its draws."
        )
    shapes = (getattr(family, "shapes", None) or "").replace(",", " ").split()
    by_position = zip([*shapes, "loc", "scale"], getattr(given, "args", ()), strict=False)
    parameters = dict(by_position) | getattr(given, "kwds", {})
    return {"class": f"scipy.stats.{name}", "params": _argument(parameters)}


def _scorer(scorer: Any) -> dict[str, Json]:
    """What `make_scorer` has made, as the call that made it."""
    from sklearn.metrics import make_scorer

    if getattr(scorer, "_metadata_request", None):
        raise FoldwiseError(f"{scorer!r:.80} cannot be part of a config with its set_score_request.")
    step = _call(
        make_scorer, {"response_method": scorer._response_method, "greater_is_better": scorer._sign > 0}
    )
    step["params"] |= _argument({"score_func": scorer._score_func, **scorer._kwargs})
    return step


def _with_category(types: object) -> object:
    """A selector's types, with `category` if they name text, since that is what text is read as."""
    listed = list(types) if isinstance(types, list | tuple) else [types]
    names_text = any(each in (object, "object", "O", "str", "string") for each in listed)
    return [*listed, "category"] if names_text and "category" not in listed else types


def _helper(helper: object) -> dict[str, Json]:
    """An object of scikit-learn's that is no estimator, such as a splitter or a column selector."""
    import joblib

    kind = type(helper)
    attributes = getattr(helper, "__dict__", {})
    if "_score_func" in attributes:
        return _scorer(helper)
    attributes = attributes | attributes.get("cvargs", {})  # where repeated splitters keep theirs
    names = list(inspect.signature(kind).parameters)
    if not attributes.keys() >= set(names):
        raise _not_writable(helper)
    arguments = {name: attributes[name] for name in names}
    if joblib.hash(kind(**arguments)) != joblib.hash(helper):
        raise _not_writable(helper)
    if kind.__name__ == "make_column_selector":
        arguments |= {name: _with_category(arguments[name]) for name in ("dtype_include", "dtype_exclude")}
    return _call(kind, arguments)


def _not_writable(value: object) -> FoldwiseError:
    return FoldwiseError(f"{value!r:.80} cannot be part of a config. Give it as a class with its parameters.")


def _single(value: Any) -> Json:
    """A value that is no mapping, list, class or function."""
    if hasattr(value, "get_params"):
        return _estimator(value)
    if hasattr(value, "rvs"):
        return _distribution(value)
    if type(value).__module__.startswith("sklearn."):
        return _helper(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return _argument(value.tolist())
    if isinstance(value, PathLike):
        value = os.fspath(value)
    if not isinstance(value, str | int | float | None):
        raise _not_writable(value)
    if isinstance(value, str) and value.startswith("__main__."):
        raise _not_importable(value.removeprefix("__main__."))
    return value


def _argument(value: Any) -> Json:
    """What an object was given. A class such as a dtype stays the class, unless it is an estimator's."""
    if isinstance(value, Mapping):
        return {_argument(name): _argument(item) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_argument(item) for item in value]
    if hasattr(value, "__qualname__"):  # a class or a function
        kind = "class" if hasattr(value, "get_params") else "function"
        return {kind: _dotted(value)}
    if type(value).__module__ == "numpy.dtypes":
        return str(value)
    return _single(value)


def as_written(value: Any, key: object = None) -> Json:
    """The value as a config file would have it, under `key`."""
    if hasattr(value, "to_parquet"):
        return _frame_file(value) if key == "path" else {"path": _frame_file(value)}
    if isinstance(value, Mapping):
        return {as_written(name): as_written(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_written(item) for item in value]
    if hasattr(value, "__qualname__") and key in ("class", "function", "generator"):
        return _dotted(value)
    if isinstance(value, type):
        return {"class": _dotted(value)}
    return _argument(value)
