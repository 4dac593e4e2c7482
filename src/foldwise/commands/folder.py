"""Make a working folder, and start Snakemake in one."""

import json
import os
import sys
from pathlib import Path
from typing import NoReturn

from foldwise.config.origin import config_origin
from foldwise.errors import FoldwiseError
from foldwise.files import write_file
from foldwise.workflow import SNAKEFILE, STUDIES_VARIABLE, TEMPLATE


def init(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files written, and those that were there already and are left as they are."""
    written, kept = [], []
    for parent, folders, names in os.walk(TEMPLATE):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(names):
            target = folder / Path(parent).relative_to(TEMPLATE) / name.replace("gitignore", ".gitignore")
            if target.exists():
                kept.append(target)
            else:
                write_file(target, Path(parent, name).read_bytes())
                written.append(target)
    return written, kept


def snakemake_command(config: Path | None, cores: str | None, passed: list[str]) -> list[str]:
    """The command that runs the workflow here, with the flags that were `passed` for Snakemake."""
    for file in config_origin([config] if config else []).files:
        if not Path(file).is_file():
            raise FoldwiseError(f"There is no {file} here. `foldwise init` makes a working folder.")
    says_where_to_run = any(flag.startswith(("--profile", "--executor", "-c")) for flag in passed)
    options = []
    if cores or not says_where_to_run:
        options += ["--cores", cores or "all"]
    if config:
        options.append(f"--configfile={config}")
    if not Path("Snakefile").exists():
        options += ["--snakefile", str(SNAKEFILE)]
    if not Path("profiles/default").exists():
        options += ["--workflow-profile", str(TEMPLATE / "profiles/default")]
    return [sys.executable, "-P", "-m", "snakemake", *options, *passed]


def start_snakemake(
    studies: list[str], config: Path | None, cores: str | None, passed: list[str]
) -> NoReturn:
    """Become Snakemake, so that a signal meant for this process reaches the workflow."""
    command = snakemake_command(config, cores, passed)
    os.environ[STUDIES_VARIABLE] = json.dumps(studies)
    os.execv(command[0], command)
