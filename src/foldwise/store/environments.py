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
_MOST_ERROR_LETTERS = 600
_LIST_PACKAGES = (
    "import importlib.metadata as m, json, platform; "
    "print(json.dumps(dict({d.metadata['Name']: d.version for d in m.distributions()}, "
    "Python=platform.python_version())))"
)


def is_conda_file(environment: str) -> bool:
    return environment.endswith((".yaml", ".yml"))


def conda_prefix(file: str) -> Path:
    """The folder of a conda file's environment, which is named by the file's content."""
    return ENVIRONMENTS.absolute() / digest(read_yaml(Path(file)))


def python_of(environment: str) -> Path:
    """The interpreter of an environment that is given as a conda file, a folder or the program itself."""
    if is_conda_file(environment):
        return conda_prefix(environment) / "bin/python"
    path = Path(environment).expanduser().absolute()  # not resolved: a venv's Python is a link
    return path / "bin/python" if path.is_dir() else path


def variables(environment: str | None) -> dict[str, str]:
    """The variables of a process in the environment: its programs come first, and our packages stay out."""
    if environment is None:
        return dict(os.environ)
    kept = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    own_programs = python_of(environment).parent
    other_programs = os.environ.get("PATH", "")
    # Python would put the user's own site-packages ahead of the environment's.
    return kept | {"PATH": f"{own_programs}{os.pathsep}{other_programs}", "PYTHONNOUSERSITE": "1"}


def _output(words: list[str], environment: str | None) -> str:
    """What a command prints. It must succeed."""
    program = words[0]
    try:
        done = subprocess.run(
            words, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=variables(environment)
        )
    except OSError as error:
        raise FoldwiseError(f"{program} cannot be started: {error.strerror}.") from None
    if done.returncode:
        complaint = (done.stderr or done.stdout).strip()
        raise FoldwiseError(f"{program} failed: {complaint[-_MOST_ERROR_LETTERS:]}")
    return done.stdout or done.stderr


def is_ready(environment: str) -> bool:
    return not is_conda_file(environment) or (conda_prefix(environment) / ".ready").exists()


def _conda_program(file: str) -> str:
    for name in CONDA_PROGRAMS:
        if program := shutil.which(name):
            return program
    raise FoldwiseError(f"{file} needs one of {', '.join(CONDA_PROGRAMS)} on the PATH.")


def create(environment: str) -> None:
    """Make the environment of a conda file, unless it is there."""
    if is_ready(environment):
        return
    prefix = conda_prefix(environment)
    with FileLock(prefix.with_suffix(".lock")):
        if is_ready(environment):  # another process made it while this one waited
            return
        program = _conda_program(environment)
        shutil.rmtree(prefix, ignore_errors=True)
        flags = ["--yes", "--quiet", "--prefix", str(prefix), "--file", environment]
        _output([program, "env", "create", *flags], environment=None)
        (prefix / ".ready").touch()
    versions.cache_clear()


def input_name(environment: str | None, command: str | None, asking: str | None) -> str:
    """The name under which a cell records these versions. `asking` is a command that prints them."""
    program = shlex.split(command)[0] if command else ""
    if not asking and Path(program).name in INTERPRETERS:
        asking = shlex.join([program, "--version"])
    return PREFIX + json.dumps([environment, asking], ensure_ascii=False)


def _conda_versions(file: str) -> dict[str, str]:
    by_package = {}
    for record in sorted(conda_prefix(file).glob("conda-meta/*.json")):
        package, version, _build = record.stem.rsplit("-", 2)
        by_package[package] = version
    return by_package


def _python_versions(environment: str) -> dict[str, str]:
    python = python_of(environment)
    if is_conda_file(environment) and not python.exists():  # it may hold only R, say
        return {}
    return json.loads(_output([str(python), "-I", "-c", _LIST_PACKAGES], environment))


@cache
def versions(name: str) -> dict[str, str]:
    """The versions that an `input_name` stands for, by package. What a command prints has no name."""
    environment, asking = json.loads(name.removeprefix(PREFIX))
    by_package: dict[str, str] = {}
    if environment:
        if is_conda_file(environment):
            by_package |= _conda_versions(environment)
        by_package |= _python_versions(environment)
    if asking:
        printed = _output(shlex.split(asking), environment)
        by_package[""] = " ".join(printed.split())
    return by_package


def shown_input(name: str) -> str:
    """The name of an input, as a message gives it."""
    if not name.startswith(PREFIX):
        return name
    environment, asking = json.loads(name.removeprefix(PREFIX))
    return f"the versions in {environment}" if environment else f"what `{asking}` prints"
