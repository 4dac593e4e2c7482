"""Time a command, and watch the memory of it and its children."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parents[1]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "8"]


class Cost(NamedTuple):
    seconds: float
    total_mb: float  # the peak of all processes together
    largest_mb: float


def cost(command, folder):
    started, total, largest = time.perf_counter(), 0, 0
    environment = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    with Path(folder, "log").open("w+") as log:
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                sizes = [p.memory_info().rss / 2**20 for p in [process, *process.children(recursive=True)]]
                total, largest = max(total, sum(sizes)), max(largest, *sizes)
            time.sleep(0.1)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    return Cost(time.perf_counter() - started, total, largest)


def working_folder(folder, config):
    """Without tracking, which costs by the run and not by the cell."""
    for name in ("Snakefile", "profiles"):
        Path(folder, name).symlink_to(ROOT / name)
    Path(folder, "config.yaml").write_text("tracking: {enabled: false}\n" + config)
