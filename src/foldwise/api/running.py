"""Run studies from Python, through the same workflow and cache as the command."""

import hashlib
import inspect
import io
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any

import yaml

from foldwise.commands.folder import snakemake_command
from foldwise.errors import FoldwiseError
from foldwise.files import DATA, Json, digest, write_file
from foldwise.workflow import STUDIES_VARIABLE

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.base import BaseEstimator

FROM_PYTHON = DATA / "python"
LAST_LINES = 20
_ENDINGS = ("foldwise: ", "Some cells failed", "Stopped.")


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


def _estimator(estimator: "BaseEstimator") -> dict[str, Json]:
    """An estimator as its class, with the parameters that differ from their defaults."""
    kind = type(estimator)
    defaults = {name: parameter.default for name, parameter in inspect.signature(kind).parameters.items()}
    changed = {}
    for name, value in estimator.get_params(deep=False).items():
        if repr(value) != repr(defaults.get(name)):
            changed[name] = value
    return {"class": _dotted(kind), "params": _plain(changed)}


def _plain(value: Any, key: object = None) -> Json:
    """The value as a config file would have it, under `key`."""
    if hasattr(value, "to_parquet"):
        return _frame_file(value) if key == "path" else {"path": _frame_file(value)}
    if isinstance(value, Mapping):
        return {_plain(name): _plain(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if hasattr(value, "__qualname__"):  # a class or a function
        if key in ("class", "function", "generator"):
            return _dotted(value)
        kind = "class" if isinstance(value, type) else "function"
        return {kind: _dotted(value)}
    if hasattr(value, "get_params"):
        return _estimator(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        value = value.tolist()
    if isinstance(value, PathLike):
        value = os.fspath(value)
    if not isinstance(value, str | int | float | list | None):
        raise FoldwiseError(
            f"{value!r:.80} cannot be part of a config. Give it as a class with its parameters."
        )
    if isinstance(value, str) and value.startswith("__main__."):
        raise _not_importable(value.removeprefix("__main__."))
    return value


def _config_file(config: Mapping[str, Any]) -> Path:
    """Write the config to a file that is named by its studies, so that `gc` knows only their latest form."""
    plain = _plain(config)
    studies = plain.get("studies") or ()
    study_names = sorted(str(name) for name in studies)
    path = FROM_PYTHON / f"{digest(study_names)}.yaml"
    write_file(path, yaml.dump(plain, Dumper=_Quoting, sort_keys=False))
    return path


class _Quoting(yaml.SafeDumper):
    """Text stays text, also where it looks like 1e3 or None."""


def _quoted(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')


_Quoting.add_representer(str, _quoted)


def _why_it_failed(lines: list[str]) -> str:
    """A run's output from the line that says why it failed, or else its last lines."""
    ending = lines[-LAST_LINES:]
    for position, line in enumerate(lines):
        if line.startswith(_ENDINGS) or "  Failed: " in line:
            ending = lines[position:]
            break
    return "".join(ending).removeprefix("foldwise: ").strip()


def run(
    config: str | PathLike[str] | Mapping[str, Any],
    studies: str | Sequence[str] | None = None,
    cores: int | None = None,
) -> None:
    """Run what is out of date in the working folder, as `foldwise run` does.

    `config` is a file's path, or the same keys as a dictionary. There a dataset, or its `path`, may be a
    DataFrame, and a method or step may be a class or an estimator that can be imported. `studies` limits
    the run to those named, and `cores` is all by default. A mistake, or a failed cell, raises
    `FoldwiseError`.
    """
    file = _config_file(config) if isinstance(config, Mapping) else Path(config)
    names = [studies] if isinstance(studies, str) else list(studies or [])
    command = snakemake_command(file, str(cores) if cores else None, [])
    lines = []
    variables = os.environ | {STUDIES_VARIABLE: json.dumps(names)}
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=variables,
    ) as process:
        try:
            for line in process.stdout or ():
                lines.append(line)
                print(line, end="", flush=True)
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        raise FoldwiseError(_why_it_failed(lines))
