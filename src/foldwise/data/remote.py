"""Read a remote file as its pin describes it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.data import openml
from foldwise.data.download import download_to_cache, fetch, is_no_data
from foldwise.data.pins import Pin, known_pin
from foldwise.data.raw import RawTable
from foldwise.data.read import read_raw
from foldwise.data.spec import OFFICIAL_FOLDS, ReadOptions, Source
from foldwise.errors import FoldwiseError, listing, without_secrets
from foldwise.files import DOWNLOADS


def pin_for(source: Source) -> Pin:
    """The one in the lock file, else that of a first download.

    A pin of a web page, as format 1 could make, is none.
    """
    if (pin := known_pin(source)) and not (
        (DOWNLOADS / pin.sha256).exists() and is_no_data(DOWNLOADS / pin.sha256)
    ):
        return pin
    if source.task or source.openml:
        return openml.task_pin(source.task) if source.task else openml.dataset_pin(source.openml or 0)
    return Pin(without_secrets(str(source.url)), download_to_cache(str(source.url)))


def _official_folds(pin: Pin, n_rows: int) -> tuple[pa.ChunkedArray, list[str]]:
    """Each row's test fold in the task's first repeat, or -1."""
    raw = read_raw(fetch(Source("splits", **pin.splits)), ReadOptions())  # type: ignore[arg-type]
    splits = pd.DataFrame(
        {name: column.to_pandas() for name, column in zip(raw.names, raw.columns, strict=True)}
    )
    if set(splits) != {"type", "rowid", "repeat", "fold"} or not splits["rowid"].between(0, n_rows - 1).all():
        raise FoldwiseError("the task's splits are not those of cross-validation or a hold-out on this file.")
    first = splits[splits["repeat"] == 0]
    tested = first[first["type"] == "TEST"]
    if tested["rowid"].duplicated().any() or (
        first.groupby("fold")["rowid"].agg(["size", "nunique"]) != n_rows
    ).any(axis=None):
        raise FoldwiseError("the task's folds do not train on all the rows that they do not test.")
    folds = np.full(n_rows, -1.0)
    folds[tested["rowid"].astype(int)] = tested["fold"]
    repeats = splits["repeat"].nunique()
    return pa.chunked_array([folds]), [f"only the first of the task's {repeats} repeats is used"] * (
        repeats > 1
    )


def described(raw: RawTable, source: Source, pin: Pin) -> RawTable:
    """With what OpenML says about it."""
    if not (source.openml or source.task):
        return raw
    strays = [name for name in pin.drop if name not in raw.names]
    notes = [
        *raw.notes,
        *pin.notes,
        *[f"OpenML says to ignore {listing(strays)}, which is no column"] * bool(strays),
    ]
    raw = replace(raw, targets=openml.names_in(pin.target), unused=pin.drop, needs_target=True, notes=notes)
    if not pin.splits:
        return raw
    folds, told = _official_folds(pin, len(raw.columns[0]))
    return replace(raw, names=[*raw.names, OFFICIAL_FOLDS], columns=[*raw.columns, folds], notes=notes + told)
