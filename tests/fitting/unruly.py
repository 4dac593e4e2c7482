"""A classifier, a step and a command in one, with a vice of choice. Tests copy this file into a project."""

import csv
import errno
import os
import signal
import sys
from pathlib import Path

import numpy as np


def _scribble(values):
    if hasattr(values, "iloc"):
        values.iloc[:] = 0
    elif values is not None:
        values[:] = values[0]


def _full_disk_in_words():
    raise RuntimeError("unable to write: No space left on device")


def _full_disk_as_a_cause():
    raise ValueError("the model cannot be saved") from OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


DEEDS = {
    "raises": lambda: 1 / 0,
    "exits": lambda: sys.exit(3),
    "asks for too much memory": lambda: np.empty(2**55),
    "crashes": lambda: os.kill(os.getpid(), signal.SIGSEGV),
    "is killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "fills the disk": _full_disk_in_words,
    "fills the disk quietly": _full_disk_as_a_cause,
    "closes its streams": lambda: (sys.stdout.close(), sys.stderr.close()),
    "imports late": lambda: __import__("slow_library"),
}
SHIFTS = {
    "maps a file": lambda: np.memmap("shift.bin", dtype=float)[0],
    "reads a cache": lambda: np.frombuffer(Path(".cache/weights/shift.bin").read_bytes())[0],
}


class Unruly:
    """Nearest centroid, with centres that are moved a little by its seed and by NumPy's own generator."""

    def __init__(self, vice="none", random_state=42):
        self.vice = vice
        self.random_state = random_state

    def fit(self, X, y, sample_weight=None):
        with Path("fits.log").open("a") as log:
            log.write(self.vice.replace(" ", "_") + "\n")
        DEEDS.get(self.vice, int)()
        rows, labels = np.array(X, dtype=float), np.array(y)
        self.classes_ = np.unique(labels)
        self.centres_ = np.array([rows[labels == label].mean(axis=0) for label in self.classes_])
        self.centres_ += np.random.default_rng(self.random_state).normal(0, 0.1, self.centres_.shape)
        self.centres_[0] += np.random.normal(0, 0.1) + SHIFTS.get(self.vice, int)()
        self.buffer_ = np.empty((1000, len(self.classes_)))
        if self.vice == "writes into y":
            _scribble(y)
        return self

    def _distances(self, X):
        distances = ((np.array(X, dtype=float)[:, None] - self.centres_) ** 2).sum(axis=2)
        if self.vice == "writes into X":
            _scribble(X)
        if self.vice == "reuses its answer":
            self.buffer_[: len(X)] = distances
            return self.buffer_[: len(X)]
        return distances

    def transform(self, X):
        return self._distances(X)

    def predict(self, X):
        return self.classes_[self._distances(X).argmin(axis=1)]

    def decision_function(self, X):
        return np.negative(distances := self._distances(X), out=distances)

    def predict_proba(self, X):
        odds = np.exp(-self._distances(X))
        return odds / odds.sum(axis=1, keepdims=True) * (np.nan if self.vice == "gives NaN" else 1)


def main(train, test, predictions, seed, vice):
    np.random.seed(int(seed))
    rows = np.loadtxt(train, str, delimiter=",", skiprows=1)
    model = Unruly(vice, int(seed)).fit(rows[:, :-1].astype(float), rows[:, -1])
    X = np.loadtxt(test, delimiter=",", skiprows=1)
    answers = np.column_stack([model.predict(X.copy()), model.predict_proba(X.copy()).astype(object)])
    with Path(predictions).open("w") as out:
        header = ["prediction", *(f"probability[{label}]" for label in model.classes_)]
        csv.writer(out).writerows([header, *answers])


if __name__ == "__main__":
    main(*sys.argv[1:])
