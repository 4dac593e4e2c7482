"""A data file as features and a target."""

import csv
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.data.formats import READERS
from foldwise.data.names import check_distinct, find_column
from foldwise.data.raw import RawTable
from foldwise.data.spec import ReadOptions, TargetKind
from foldwise.data.unpack import format_of, unpacked
from foldwise.data.values import typed_column
from foldwise.errors import FoldwiseError, listing

THREADS = 4  # Arrow and NumPy work on large columns side by side
_NAMELESS = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1")
_ROW_NAMES = re.compile(r"(?i)_?row[ _.]?names?_?")
_COUNTER = re.compile(r"(?i)index|level_0|id|row|row[ _.]?(id|names?|number)|#|no\.?|nr\.?|x")


@dataclass(frozen=True)
class Data:
    """`X` has float and categorical columns.

    `y` holds floats in a regression. Labels are integers if every label is one, else text. A table for
    clustering may have no `y`.
    """

    X: pd.DataFrame
    y: pd.Series | None
    notes: list[str] = field(default_factory=list)
    positive: str | None = None


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Say where a reading error happened."""
    try:
        yield
    except UnicodeError as error:
        raise FoldwiseError(f"{place}: {error}. Name its `encoding`.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise FoldwiseError(f"{place}: {error.strerror}.") from None
    except (FoldwiseError, csv.Error, pa.ArrowException) as error:
        raise FoldwiseError(f"{place}: {error}") from None


def read_raw(path: Path, options: ReadOptions) -> RawTable:
    with unpacked(path, options.member) as plain:
        return READERS[format_of(plain, options.encoding)](plain, options)


def _is_row_index(name: str, position: int, values: np.ndarray | pd.Categorical) -> bool:
    if position == 0 and _ROW_NAMES.fullmatch(name):
        return len(pd.unique(values)) == len(values)
    if _NAMELESS.fullmatch(name):
        whole = isinstance(values, pd.Categorical) or bool((values == np.round(values)).all())
        return whole and (position == 0 or bool(name))
    if position > 1 or not _COUNTER.fullmatch(name) or isinstance(values, pd.Categorical) or name == "x":
        return False
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def _declared(
    raw: RawTable, options: ReadOptions, names: list[str], kind: TargetKind
) -> tuple[str | None, list[str]]:
    """The target, and the columns that the source says are no features. Other targets are among those."""
    if options.target is None and len(raw.targets) > 1:
        raise FoldwiseError(f"it declares the targets {listing(raw.targets)}. Name one in `target`.")
    if options.target is None and not raw.targets and raw.needs_target and kind != "declared":
        raise FoldwiseError(f"it declares no target. Name one in `target`: {listing(names)}.")
    targets = [find_column(name, names) for name in raw.targets]
    target = next(iter(targets), None) if options.target is None else find_column(options.target, names)
    unused = [*raw.unused, *targets * (len(targets) > 1)]
    return target, [name for name in names if name in unused and name != target]


def typed_table(raw: RawTable, options: ReadOptions, kind: TargetKind) -> Data:
    """The target is still as it was read: categories or numbers. The study's problem finishes it."""
    if len(raw.columns) < 1 + (kind != "declared") or not len(raw.columns[0]):
        raise FoldwiseError("it holds no rows of features and a target.")
    names = [name or f"column{position + 1}" for position, name in enumerate(raw.names)]
    check_distinct(names)
    declared, unused = _declared(raw, options, names, kind)
    dropped = {find_column(column, names) for column in options.drop} | set(unused)
    kept = [name for name in names if name not in dropped]
    target = find_column(declared, names) if declared is not None else "".join(kept[-1:])
    if target not in kept:
        raise FoldwiseError("`drop` removes the target.")
    targets = set() if declared is None and kind == "declared" else {target}
    categorical = {find_column(column, names) for column in options.categorical}
    categorical |= targets if kind != "numbers" else set()
    columns, problems = {}, []
    notes = [*raw.notes, *[f"{listing(unused)} left out, as its source says"] * bool(unused)]
    with ThreadPoolExecutor(THREADS) as threads:
        typed = {
            position: threads.submit(
                typed_column, raw.columns[position], name in categorical, raw.decimal, options
            )
            for position, name in enumerate(names)
            if name not in dropped
        }
        raw.columns.clear()  # the text is freed as it is read
    for position, reading in typed.items():
        name = names[position]
        try:
            with naming(f"column {name!r}"):
                values, told = reading.result()
                columns[name] = values
        except FoldwiseError as problem:
            problems.append(str(problem))
            continue
        if name not in categorical | targets and _is_row_index(raw.names[position], position, values):
            del columns[name]
            told = ["a row index, not a feature"]
        notes += [f"column {name!r}: {note}" for note in told]
    if problems:
        raise FoldwiseError("; ".join(problems))
    y = pd.Series(columns.pop(target), name=target) if targets else None
    if not columns:
        raise FoldwiseError("no feature columns are left.")
    X = pd.DataFrame(columns, copy=False)
    if y is not None and (gaps := y.isna()).any():
        notes.append(f"{gaps.sum():,} of {len(X):,} rows have no {target!r} and are left out")
        X, y = X[~gaps].reset_index(drop=True), y[~gaps].reset_index(drop=True)
    return Data(X, y, notes)
