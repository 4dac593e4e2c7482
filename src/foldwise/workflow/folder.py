"""Make a working folder, and start Snakemake in one."""

import json
import os
import sys
from pathlib import Path
from typing import NoReturn

from foldwise.errors import FoldwiseError
from foldwise.files import write_file
from foldwise.workflow import DEFAULT_CONFIG, STUDIES_VARIABLE, TEMPLATE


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


def start_snakemake(studies: list[str], config: Path, cores: str | None, passed: list[str]) -> NoReturn:
    """Become Snakemake, so that a signal meant for this process reaches the workflow."""
    if not config.is_file():
        raise FoldwiseError(f"There is no {config} here. `foldwise init` makes a working folder.")
    if not any(flag.startswith(("--profile", "--executor", "-c")) for flag in passed):
        cores = cores or "all"
    options = ["--cores", cores] if cores else []
    options += [] if config == DEFAULT_CONFIG else [f"--configfile={config}"]
    options += [] if Path("Snakefile").exists() else ["--snakefile", str(TEMPLATE / "Snakefile")]
    os.environ[STUDIES_VARIABLE] = json.dumps(studies)
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *options, *passed])
