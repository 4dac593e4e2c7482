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


def _pins_a_web_page(pin: Pin) -> bool:
    path = DOWNLOADS / pin.sha256
    return path.exists() and is_no_data(path)


def pin_for(source: Source) -> Pin:
    """The source's pin in the lock file, or else that of a first download."""
    pin = known_pin(source)
    if pin and not _pins_a_web_page(pin):  # an older lock file may
        return pin
    if source.task:
        return openml.task_pin(source.task)
    if source.openml:
        return openml.dataset_pin(source.openml)
    url = str(source.url)
    return Pin(without_secrets(url), download_to_cache(url))


def _read_splits(pin: Pin) -> pd.DataFrame:
    path = fetch(Source("splits", sha256=pin.splits["sha256"], url=pin.splits["url"]))
    raw = read_raw(path, ReadOptions())
    columns = [column.to_pandas() for column in raw.columns]
    return pd.DataFrame(dict(zip(raw.names, columns, strict=True)))


def _official_folds(pin: Pin, n_rows: int) -> tuple[pa.ChunkedArray, list[str]]:
    """Each row's test fold in the task's first repeat, or -1; and a note if there are more repeats."""
    splits = _read_splits(pin)
    if set(splits) != {"type", "rowid", "repeat", "fold"} or not splits["rowid"].between(0, n_rows - 1).all():
        raise FoldwiseError("the task's splits are not those of cross-validation or a hold-out on this file.")
    first_repeat = splits[splits["repeat"] == 0]
    tested = first_repeat[first_repeat["type"] == "TEST"]
    rows_by_fold = first_repeat.groupby("fold")["rowid"]
    lists_each_row_once = (rows_by_fold.size() == n_rows) & (rows_by_fold.nunique() == n_rows)
    if tested["rowid"].duplicated().any() or not lists_each_row_once.all():
        raise FoldwiseError("the task's folds do not train on all the rows that they do not test.")
    folds = np.full(n_rows, -1.0)
    folds[tested["rowid"].astype(int)] = tested["fold"]
    notes = []
    n_repeats = splits["repeat"].nunique()
    if n_repeats > 1:
        notes.append(f"only the first of the task's {n_repeats} repeats is used")
    return pa.chunked_array([folds]), notes


def described(raw: RawTable, source: Source, pin: Pin) -> RawTable:
    """The table with what OpenML says of it: its target, the columns to ignore, and a task's folds."""
    if not (source.openml or source.task):
        return raw
    notes = [*raw.notes, *pin.notes]
    strays = [name for name in pin.drop if name not in raw.names]
    if strays:
        notes.append(f"OpenML says to ignore {listing(strays)}, which is no column")
    raw = replace(raw, targets=openml.names_in(pin.target), unused=pin.drop, needs_target=True, notes=notes)
    if not pin.splits:
        return raw
    folds, fold_notes = _official_folds(pin, len(raw.columns[0]))
    return replace(
        raw, names=[*raw.names, OFFICIAL_FOLDS], columns=[*raw.columns, folds], notes=notes + fold_notes
    )
