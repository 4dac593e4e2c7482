"""Fit a pipeline's preprocessing once for each set of rows: for all trials of a cell, and all methods."""

import copy
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from foldwise.files import FEATURES, digest
from foldwise.fitting import build
from foldwise.fitting.local_code import observed, observer
from foldwise.plan.model import Pipeline, Step, step_names
from foldwise.problems.contract import Rows
from foldwise.store.cells import Fit, read_stored, write_fits
from foldwise.store.inputs import Inputs, Present

WORTH_STORING_SECONDS = 0.01
LOADED_BYTES_PER_SECOND = 200e6
MOST_HELD_BYTES = 2**29
MOST_STORED_BYTES = 2**27


@dataclass(frozen=True)
class Features:
    """Rows after some steps.

    `held` are the rows that were only transformed; `about` is what the steps cost and said.
    """

    X: Any
    y: Any
    held: list[Any]
    about: Fit = Fit(fit_time=0.0, predict_time=0.0)
    inputs: Inputs = field(default_factory=dict)
    generators: tuple[Any, Any] | None = None  # their states, if a step drew from the global ones
    steps: list[Any] = field(default_factory=list)
    resampled: bool = False

    def copied(self) -> "Features":
        """Whoever gets them may write into them."""
        return replace(self, X=_copy(self.X), y=_copy(self.y), held=list(map(_copy, self.held)))

    @property
    def size(self) -> int:
        return sum(int(np.prod(getattr(part, "shape", 0))) * 8 for part in (self.X, *self.held))

    @property
    def is_plain(self) -> bool:
        return isinstance(self.X, np.ndarray | pd.DataFrame) or sparse.issparse(self.X)


def _copy(values: Any) -> Any:
    return values.copy(order="K") if isinstance(values, np.ndarray) else copy.deepcopy(values)


def _drew(before: tuple[Any, Any], after: tuple[Any, Any]) -> bool:
    return (
        before[0] != after[0]
        or before[1][2:] != after[1][2:]
        or before[1][1].tobytes() != after[1][1].tobytes()
    )


def _apply(step: Any, given: Features) -> tuple[Any, Any]:
    if build.is_sampler(step):
        return step.fit_resample(given.X, given.y)
    if hasattr(step, "fit_transform"):
        return step.fit_transform(given.X, given.y), given.y
    step.fit(given.X, given.y)
    return step.transform(given.X), given.y


def _after(name: str, spec: Step, pipeline: Pipeline, given: Features) -> Features:
    generators = build.global_generators()
    with observed(pipeline.inputs) as inputs, build.collecting_warnings() as warnings:
        step = build.build(spec, pipeline.seed)
        parameters = build.describe(name, spec, step)
        started = time.perf_counter()
        X, y = _apply(step, given)
        fitted = time.perf_counter()
        held = given.held if build.is_sampler(step) else [step.transform(part) for part in given.held]
        transformed = time.perf_counter()
    before, now = given.about, build.global_generators()
    about = Fit(
        fit_time=before.fit_time + fitted - started,
        predict_time=before.predict_time + transformed - fitted,
        parameters=before.parameters | parameters,
        fitted=before.fitted | build.summary_of(step),
        warnings=before.warnings + warnings,
    )
    drawn = now if given.generators or _drew(generators, now) else None
    resampled = given.resampled or build.is_sampler(step)
    return Features(X, y, held, about, given.inputs | inputs, drawn, [*given.steps, step], resampled)


class FeatureStore:
    """In memory for one cell. On disk too, within `megabytes`, where loading is quicker than fitting.

    With `afresh`, the disk is only written. With `keep_modules`, local modules are not run anew for each
    step, so that the steps can be pickled.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        megabytes: int,
        table: str = "",
        afresh: bool = False,
        keep_modules: bool = False,
    ) -> None:
        self.pipeline, self.megabytes, self.table = pipeline, megabytes, table
        self.afresh, self.keep_modules = afresh, keep_modules
        self._held: dict[str, Features] = {}
        self._present = Present()

    def start_clean(self, given: Features) -> None:
        """What comes next must not depend on whether the steps before it were fitted or looked up."""
        if given.generators:
            build.restore_global_generators(given.generators)
        else:
            build.seed_global_generators(self.pipeline.seed)
        if given.is_plain and not self.keep_modules:
            observer().forget_modules()

    def _load(self, key: str, y: Any) -> Features | None:
        path = f"{FEATURES}/{self.table}/{key}.cell"
        stored = read_stored(path) if self.megabytes and not self.afresh else None
        if stored is None or self._present.changed(stored.stamp.inputs):
            return None
        with suppress(OSError):
            os.utime(path)
        (fit,) = stored.fits
        X, *held = (values.T if name.endswith(".T") else values for name, values in fit.arrays.items())
        return Features(X, y, held, replace(fit, arrays={}), stored.stamp.inputs).copied()

    def _save(self, key: str, made: Features) -> None:
        parts, cost = [made.X, *made.held], made.about.fit_time + made.about.predict_time
        numbers = all(type(part) is np.ndarray and part.dtype.kind in "fiub" for part in parts)
        worth = cost > WORTH_STORING_SECONDS + made.size / LOADED_BYTES_PER_SECOND
        if (
            numbers
            and worth
            and not (made.resampled or made.generators)
            and made.size <= min(self.megabytes * 1e6, MOST_STORED_BYTES)
        ):
            # The order in memory decides the order of sums, so it is kept.
            arrays = dict((f"{i}.T", p.T) if np.isfortran(p) else (str(i), p) for i, p in enumerate(parts))
            write_fits(
                f"{FEATURES}/{self.table}/{key}.cell", [replace(made.about, arrays=arrays)], made.inputs
            )
            _spend(made.size, self.megabytes)

    def _handed(self, features: Features) -> Features:
        """Only a search asks twice for the same rows. Without one, a large table is spared its copies."""
        return features.copied() if self.pipeline.inner else features

    def _hold(self, key: str, made: Features) -> None:
        if not self.pipeline.inner:
            return
        self._held[key] = made
        while (
            len(self._held) > 1 and sum(features.size for features in self._held.values()) > MOST_HELD_BYTES
        ):
            del self._held[next(iter(self._held))]

    def get(self, steps: list[Step], train: Rows, y: Any, held: list[Rows], rows_key: str) -> Features:
        """The rows after all `steps` but the last."""
        pipeline, names = self.pipeline, step_names(steps)
        keys = [
            digest([rows_key, steps[: i + 1], pipeline.seed, code, pipeline.inputs])
            for i, code in enumerate(pipeline.step_code)
        ]
        found, done = Features(train.X, y, [rows.X for rows in held]), 0
        for position, key in reversed(list(enumerate(keys, start=1))):
            if known := self._held.pop(key, None) or self._load(key, y):
                self._hold(key, known)
                found, done = known, position
                break
        observer().also(found.inputs)
        for position in range(done, len(keys)):
            self.start_clean(found)
            found = _after(names[position], steps[position], pipeline, self._handed(found))
            self._hold(keys[position], found)
            self._save(keys[position], found)
        return self._handed(found)


_unchecked = [float("inf")]


def _spend(size: int, megabytes: int) -> None:
    """Listing the folder costs time, so a process does it after each twentieth of the limit."""
    _unchecked[0] += size
    if _unchecked[0] > megabytes * 1e6 / 20:
        _unchecked[0] = 0
        trim(megabytes)


def trim(megabytes: int) -> None:
    """Drop the features that were used longest ago, until the rest fit."""
    files = []
    for path in FEATURES.glob("*/*.cell"):
        with suppress(FileNotFoundError):
            files.append((path.stat(), path))
    room = megabytes * 1e6
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
        room -= status.st_size
        if room < 0:
            path.unlink(missing_ok=True)
