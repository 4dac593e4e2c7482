"""Other environments and programs: where they are, and which versions they hold."""

import json
import os
import shlex
import shutil
import subprocess
from functools import cache
from pathlib import Path

from filelock import FileLock

from foldwise.config.yaml_files import read_yaml
from foldwise.errors import FoldwiseError
from foldwise.files import ENVIRONMENTS, digest

PREFIX = "versions:"
CONDA_PROGRAMS = ("micromamba", "mamba", "conda")
# Asking an unknown program for its version could start a fit.
INTERPRETERS = ("Rscript", "R", "python", "python3", "julia", "octave", "java", "node", "perl")
_LIST_PACKAGES = (
    "import importlib.metadata as m, json, platform; "
    "print(json.dumps(dict({d.metadata['Name']: d.version for d in m.distributions()}, "
    "Python=platform.python_version())))"
)


def is_conda_file(environment: str) -> bool:
    return environment.endswith((".yaml", ".yml"))


def conda_prefix(file: str) -> Path:
    return ENVIRONMENTS.absolute() / digest(read_yaml(Path(file)))


def python_of(environment: str) -> Path:
    if is_conda_file(environment):
        return conda_prefix(environment) / "bin/python"
    path = Path(environment).expanduser().absolute()  # not resolved: a venv's Python is a link
    return path / "bin/python" if path.is_dir() else path


def variables(environment: str | None) -> dict[str, str]:
    """For a process in the environment: its programs come first, and none of our packages leak in."""
    if environment is None:
        return dict(os.environ)
    kept = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    return kept | {"PATH": f"{python_of(environment).parent}{os.pathsep}{os.environ.get('PATH', '')}"}


def _output(words: list[str], environment: str | None) -> str:
    try:
        done = subprocess.run(
            words, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=variables(environment)
        )
    except OSError as error:
        raise FoldwiseError(f"{words[0]} cannot be started: {error.strerror}.") from None
    if done.returncode:
        raise FoldwiseError(f"{words[0]} failed: {(done.stderr or done.stdout).strip()[-600:]}")
    return done.stdout or done.stderr


def is_ready(environment: str) -> bool:
    return not is_conda_file(environment) or (conda_prefix(environment) / ".ready").exists()


def create(environment: str) -> None:
    """Make the environment of a conda file, unless it is there."""
    if is_ready(environment):
        return
    prefix = conda_prefix(environment)
    with FileLock(prefix.with_suffix(".lock")):
        if is_ready(environment):
            return
        program = next(filter(None, map(shutil.which, CONDA_PROGRAMS)), None)
        if program is None:
            raise FoldwiseError(f"{environment} needs one of {', '.join(CONDA_PROGRAMS)} on the PATH.")
        shutil.rmtree(prefix, ignore_errors=True)
        _output(
            [program, "env", "create", "--yes", "--quiet", "--prefix", str(prefix), "--file", environment],
            None,
        )
        (prefix / ".ready").touch()
    versions.cache_clear()


def input_name(environment: str | None, command: str | None, asking: str | None) -> str:
    """The name under which a cell records these versions. `asking` is a command that prints them."""
    program = shlex.split(command)[0] if command else ""
    if not asking and Path(program).name in INTERPRETERS:
        asking = shlex.join([program, "--version"])
    return PREFIX + json.dumps([environment, asking], ensure_ascii=False)


@cache
def versions(name: str) -> dict[str, str]:
    """The versions that an `input_name` stands for, by package. What a command prints has no name."""
    environment, asking = json.loads(name.removeprefix(PREFIX))
    by_package: dict[str, str] = {}
    if environment and is_conda_file(environment):
        for record in sorted(conda_prefix(environment).glob("conda-meta/*.json")):
            package, version, _build = record.stem.rsplit("-", 2)
            by_package[package] = version
    # A conda environment may hold only R, say.
    if environment and (python_of(environment).exists() or not is_conda_file(environment)):
        by_package |= json.loads(
            _output([str(python_of(environment)), "-I", "-c", _LIST_PACKAGES], environment)
        )
    if asking:
        by_package[""] = " ".join(_output(shlex.split(asking), environment).split())
    return by_package


def shown_input(name: str) -> str:
    if not name.startswith(PREFIX):
        return name
    environment, asking = json.loads(name.removeprefix(PREFIX))
    return f"the versions in {environment}" if environment else f"what `{asking}` prints"
