"""Throwaway working folders, built from strings."""

import json
import os
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import yaml

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(
    not SHARED.exists(), reason="the reference files are not beside the checkout"
)

COUNTING_MODEL = '''
import os, signal, time
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from helper import distance

class Counting(ClassifierMixin, BaseEstimator):
    """Nearest centroid. Writes a line to fits.log for every fit."""

    def __init__(self, tag="a", power=2, fault=None, pause=0):
        self.tag, self.power, self.fault, self.pause = tag, power, fault, pause

    def fit(self, X, y):
        with open("fits.log", "a") as log:
            log.write(self.tag + "\\n")
        time.sleep(self.pause)
        if self.fault and not os.path.exists("mended"):
            exec(self.fault)
        X, y = np.asarray(X, dtype=float), np.asarray(y)
        self.classes_ = np.unique(y)
        self.centres_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict(self, X):
        gaps = np.asarray(X, dtype=float)[:, None] - self.centres_
        return self.classes_[distance(gaps, self.power).argmin(axis=1)]
'''
HELPER = "def distance(gaps, power):\n    return (abs(gaps) ** power).sum(axis=2)\n"


def blobs(seed, rows=60):
    rng = np.random.default_rng(seed)
    label = np.where(np.arange(rows) % 3 == 0, "yes", "no")
    values = rng.normal(size=(rows, 3)) + (label == "yes")[:, None]
    return pd.DataFrame(values.round(4), columns=list("uvw")).assign(label=label)


def counting(**params):
    return {"class": "model.Counting", "params": params}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def end_tree(process):
    for member in [*psutil.Process(process.pid).children(recursive=True), process]:
        member.kill()
    process.wait()


class Project:
    """Two small datasets and one counting method, in a study named `s`."""

    def __init__(self, folder):
        self.folder, self.environment = folder, {}
        shutil.copytree(ROOT / "profiles", folder / "profiles")
        shutil.copy(ROOT / "Snakefile", folder)
        self.write("model.py", COUNTING_MODEL)
        self.write("helper.py", HELPER)
        for seed, name in enumerate(("one", "two")):
            self.write(f"{name}.csv", blobs(seed).to_csv(index=False))
        self.study = {
            "datasets": ["one", "two"],
            "methods": ["a"],
            "cv": {"folds": 2},
            "metrics": ["accuracy"],
        }
        self.config = {
            "tracking": {"enabled": False},
            "datasets": {"one": {"path": "one.csv"}, "two": {"path": "two.csv"}},
            "methods": {"a": counting()},
            "studies": {"s": self.study},
        }

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(textwrap.dedent(text))

    def start(self, program, *arguments, **options):
        if self.config is not None:
            text = yaml.safe_dump(self.config, sort_keys=False)
            if not (self / "config.yaml").exists() or (self / "config.yaml").read_text() != text:
                self.write("config.yaml", text)
        return subprocess.Popen(
            [sys.executable, *(["-m", program] if program else []), *map(str, arguments)],
            **{
                "stdout": subprocess.PIPE,
                "stderr": subprocess.STDOUT,
                "stdin": subprocess.DEVNULL,
                **options,
            },
            cwd=self.folder,
            env=os.environ | self.environment,
            text=True,
        )

    def call(self, program, *arguments, status=0):
        process = self.start(program, *arguments)
        output = process.communicate(timeout=900)[0]
        assert process.returncode == status, output
        assert "Traceback" not in output, output
        return output

    def snakemake(self, *arguments, status=0):
        return self.call("snakemake", "--cores", "8", *arguments, status=status)

    def foldwise(self, *arguments, status=0):
        return self.call("foldwise", *arguments, status=status)

    def python(self, code):
        return self.call(None, "-c", textwrap.dedent(code))

    def plan(self):
        return json.loads(self.foldwise("plan", "--json"))

    def fits(self):
        """By tag, since the last call."""
        log = self / "fits.log"
        counts = Counter(log.read_text().split()) if log.exists() else {}
        log.unlink(missing_ok=True)
        return dict(counts)

    def cells(self):
        return sorted(self.folder.glob("data/cells/*/*/*.cell"))

    def table(self, name="scores", study="s"):
        return pd.read_csv(self / f"reports/{study}/{name}.csv", keep_default_na=False, na_values=[""])

    def page(self, study="s"):
        return (self / f"reports/{study}/index.html").read_text()

    def workers(self):
        here = [p for p in psutil.process_iter(["cmdline", "cwd"]) if p.info["cwd"] == str(self.folder)]
        # A process that dies while it is listed has no command line.
        return [p for p in here if "foldwise.execution.worker" in (p.info["cmdline"] or [])]
