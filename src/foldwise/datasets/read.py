"""A data file as features and a target."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.datasets.formats import READERS, RawTable
from foldwise.datasets.names import check_distinct, find, find_column, plain_label, positive_class
from foldwise.datasets.spec import ReadOptions
from foldwise.datasets.unpack import format_of, unpacked
from foldwise.datasets.values import as_categories, convert, declared_missing, without_sentinels
from foldwise.errors import FoldwiseError, raise_all
from foldwise.settings import parse

MAX_CLASSES = 1000
_NAMELESS = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1")
_COUNTER = re.compile(r"(?i)index|level_0|id|row|row[ _.]?(id|names?|number)|#|no\.?|nr\.?|x")


@dataclass(frozen=True)
class Data:
    """`X` has float and categorical columns. `y` holds integers if every label is one, else text."""

    X: pd.DataFrame
    y: pd.Series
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
    except (FoldwiseError, csv.Error, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise FoldwiseError(f"{place}: {error}") from None


def read_raw(path: Path, options: ReadOptions) -> RawTable:
    with unpacked(path, options.member) as plain:
        return READERS[format_of(plain, options.encoding)](plain, options)


def typed_column(
    column: pa.ChunkedArray, categorical: bool, decimal: str | None, options: ReadOptions
) -> tuple[np.ndarray | pd.Categorical, str | None]:
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return convert(column, categorical, decimal, options)
    if categorical or pa.types.is_dictionary(column.type):
        codes, values = pd.factorize(column.to_pandas())
        labels = [plain_label(str(value).strip()) for value in values]
        missing = declared_missing(labels, options)
        return as_categories([None if label in missing else label for label in labels], codes), None
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return convert(
            column.cast(pa.string()), False, ".", options.model_copy(update={"date_format": "ISO8601"})
        )
    floats = column if pa.types.is_floating(column.type) else column.cast(pa.float64(), safe=False)
    return without_sentinels(floats.to_numpy(), options), None


def _is_row_index(name: str, position: int, values: np.ndarray | pd.Categorical) -> bool:
    if _NAMELESS.fullmatch(name):
        whole = isinstance(values, pd.Categorical) or bool((values == np.round(values)).all())
        return whole and (position == 0 or bool(name))
    if position > 1 or not _COUNTER.fullmatch(name) or isinstance(values, pd.Categorical) or name == "x":
        return False
    return bool(values[0] in (0, 1) and (np.diff(values) == 1).all())


def _labels(target: pd.Categorical, options: ReadOptions) -> pd.Categorical:
    classes = list(target.categories)
    merged: dict[str, str] = {}
    for new, olds in options.merge.items():
        for old in olds:
            if merged.setdefault(find("class", old, classes), new) != new:
                raise FoldwiseError(f"`merge` puts the class {old!r} in two classes.")
    target = as_categories([merged.get(label, label) for label in classes], target.codes)
    n_classes = len(target.categories)
    if n_classes < 2:
        raise FoldwiseError("it has fewer than two classes.")
    if n_classes > min(MAX_CLASSES, max(20, len(target) / 2)):
        raise FoldwiseError(
            f"it has {n_classes:,} different values, too many for classes. Is `target` right?"
        )
    return target


def label_values(classes: list[str]) -> np.ndarray:
    """Class names as estimators see them."""
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in classes):
        return np.array([int(name) for name in classes])
    return np.array(classes, dtype=object)


def read_data(path: Path, options: ReadOptions) -> Data:
    raw = read_raw(path, options)
    if len(raw.columns) < 2 or not len(raw.columns[0]):
        raise FoldwiseError("it holds no rows of features and a target.")
    names = [name or f"column{position + 1}" for position, name in enumerate(raw.names)]
    check_distinct(names)
    declared = options.target if options.target is not None else raw.target
    dropped = {find_column(column, names) for column in options.drop}
    kept = [name for name in names if name not in dropped]
    target = find_column(declared, names) if declared is not None else "".join(kept[-1:])
    if target not in kept:
        raise FoldwiseError("`drop` removes the target.")
    categorical = {target, *(find_column(column, names) for column in options.categorical)}
    columns, notes, problems = {}, list(raw.notes), []
    for position, name in enumerate(names):
        column, raw.columns[position] = raw.columns[position], None  # free the text as we go
        if name in dropped:
            continue
        try:
            with naming(f"column {name!r}"):
                values, note = typed_column(column, name in categorical, raw.decimal, options)
                columns[name] = _labels(values, options) if name == target else values
        except FoldwiseError as problem:
            problems.append(str(problem))
            continue
        if name not in categorical and _is_row_index(raw.names[position], position, values):
            del columns[name]
            note = "a row index, not a feature"
        notes += [f"column {name!r}: {note}"] if note else []
    if problems:
        raise FoldwiseError("; ".join(problems))
    labels: pd.Categorical = columns.pop(target)
    if not columns:
        raise FoldwiseError("no feature columns are left.")
    X, labelled = pd.DataFrame(columns, copy=False), labels.codes >= 0
    if not labelled.all():
        notes.append(f"{(~labelled).sum():,} of {len(X):,} rows have no {target!r} and are left out")
        X = X[labelled].reset_index(drop=True)
    return Data(
        X, pd.Series(label_values(list(labels.categories))[labels.codes[labelled]], name=target), notes
    )


def class_counts(y: pd.Series) -> dict[str, int]:
    """Rows per class, in the order of a fitted classifier's `classes_`."""
    return {str(label): int(count) for label, count in y.value_counts().sort_index().items()}


def read_dataset(
    path: str | PathLike[str], target: int | str | None = None, *, positive: Any = None, **options: Any
) -> Data:
    """Read a CSV, TSV, Excel, Parquet, ARFF or KEEL file, also gzipped or in a zip.

    `target` is a column's name or its position from 1: by default the file's declared output, else
    its last column. The other options are those of a dataset in the config.
    """
    problems: list[str] = []
    checked = parse(ReadOptions, {"target": target, **options}, "read_dataset", problems)
    raise_all(problems)
    assert checked is not None
    with naming(path):
        data = read_data(Path(path), checked)
        return Data(data.X, data.y, data.notes, positive_class(positive, class_counts(data.y)))
