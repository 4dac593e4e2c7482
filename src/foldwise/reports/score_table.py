"""Read anyone's table of scores, long or wide, into the form of scores.csv."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.datasets.formats import RawTable
from foldwise.datasets.names import check_distinct, plain_label
from foldwise.datasets.read import read_raw, typed_column
from foldwise.datasets.spec import ReadOptions
from foldwise.datasets.values import is_missing_number
from foldwise.errors import FoldwiseError, listing
from foldwise.reports.text import from_spreadsheet_text
from foldwise.results.collect import COLUMNS
from foldwise.study.sources import catalogue_datasets

_ROLES = {
    "dataset": r"data ?sets?( name)?|data|task( id)?|problem",
    "family": r"family",
    "preprocessing": r"pre ?processing",
    "method": r"(method|classifier|algorithm|model|estimator|learner|pipeline)( name| id)?",
    "repeat": r"repeat|repetition|seed|run|resample",
    "fold": r"fold|split|iteration",
    "metric": r"metric|measure",
    "value": r"value|score|result",
    "status": r"status",
}
_SUMMARY = re.compile(r"(?i)(mean|average|avg\.?|median|total|std\.?|sd)( rank)?|rank")
_KEYS = ["dataset", "preprocessing", "method", "repeat", "fold", "metric"]
UNNAMED_METRIC = "score"


def _role(name: str) -> str | None:
    plain = re.sub(r"[\s_.-]+", " ", name.casefold())
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, plain)), None)


def _texts(column: pa.ChunkedArray) -> list[str]:
    return [
        from_spreadsheet_text("" if value is None else str(value).strip()) for value in column.to_pylist()
    ]


def _numbers(name: str, column: pa.ChunkedArray, raw: RawTable, options: ReadOptions) -> np.ndarray:
    try:
        values, _ = typed_column(column, False, raw.decimal, options)
    except FoldwiseError as error:
        raise FoldwiseError(f"column {name!r}: {error}") from None
    if isinstance(values, pd.Categorical):
        if words := [text for text in values.categories if not is_missing_number(text)]:
            raise FoldwiseError(f"column {name!r} should hold scores, but holds {listing(words[-3:])}.")
        return np.full(len(values), np.nan)
    if np.isinf(values).any():
        raise FoldwiseError(f"column {name!r} holds an infinite score.")
    return values


def _long_form(raw: RawTable, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    check_distinct(raw.names)
    columns = dict(zip(raw.names, raw.columns, strict=True))
    named: dict[str, str] = {}
    for name in columns:
        if (role := _role(name)) and named.setdefault(role, name) != name:
            raise FoldwiseError(f"both {named[role]!r} and {name!r} could be the {role} column. Rename one.")
    others = [name for name in columns if name not in named.values()]
    if "dataset" not in named and others and others[0] == raw.names[0]:
        first = _texts(columns[others[0]])
        # Fractions are a method's scores, and nameless whole numbers in a long table are its row index.
        has_fractions = any(re.fullmatch(r"[-+]?\d*[.,]\d+", text) for text in first)
        is_index = not others[0] and {"method", "fold"} & named.keys() and all(map(str.isdigit, first))
        if not has_fractions and not is_index:
            named["dataset"] = others.pop(0)
    others = [name for name in others if name and not re.fullmatch(r"Unnamed: \d+", name)]
    table = pd.DataFrame(
        {role: _texts(columns[name]) for role, name in named.items() if role != "value"},
        range(len(raw.columns[0])),
    )
    if "dataset" not in table:
        table["dataset"] = (
            "data" if {"method", "fold", "repeat"} & named.keys() else (table.index + 1).astype(str)
        )
    if "method" in named and "value" in named and ("metric" in named or not others):
        notes += [f"Columns not used: {listing(others)}."] if others else []
        return table.assign(value=_numbers(named["value"], columns[named["value"]], raw, options))
    spread = "metric" if "method" in named else "method"
    others += [named["value"]] if "value" in named else []
    if summaries := [name for name in others if _SUMMARY.fullmatch(name) and spread == "method"]:
        notes.append(f"Summary columns left out: {listing(summaries)}.")
    parts = [
        table.assign(
            **{spread: from_spreadsheet_text(name)}, value=_numbers(name, columns[name], raw, options)
        )
        for name in others
        if name not in summaries
    ]
    if not parts:
        raise FoldwiseError(f"it has no column of scores. Its columns are {listing(raw.names)}.")
    return pd.concat(parts, ignore_index=True)


def _families(datasets: pd.Series, notes: list[str]) -> pd.Series:
    known = {name: found[0].family for name, found in catalogue_datasets().items() if found[0].name == name}
    families = datasets.map(lambda name: known.get(name, name))
    if families.nunique() < datasets.nunique():
        notes.append(
            "The table has no family column, so datasets with a catalogue name take the catalogue's family."
        )
    return families


def _with_one_spelling(table: pd.DataFrame, key: str, notes: list[str]) -> pd.DataFrame:
    """`SVM` and `svm` are one name, unless both have a score in the same place."""
    first: dict[str, str] = {}
    for name in table[key].unique():
        if (usual := first.setdefault(plain_label(name).casefold(), name)) != name:
            merged = table.assign(**{key: table[key].replace(name, usual)})
            if not merged[merged[key] == usual].duplicated(_KEYS).any():
                notes.append(f"{name!r} is read as {usual!r}.")
                table = merged
    return table


def read_scores(path: Path, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    """The scores, and notes on what was assumed."""
    raw = read_raw(path, options)
    notes = list(raw.notes)
    table = _long_form(raw, options, notes)
    if table.empty or table["value"].isna().all():
        raise FoldwiseError("it holds no scores.")
    summaries = table["dataset"].map(lambda name: bool(_SUMMARY.fullmatch(name)))
    if summaries.any():
        notes.append(f"Summary rows left out: {listing(table.loc[summaries, 'dataset'].unique())}.")
    defaults = {"preprocessing": "none", "repeat": "0", "fold": "0", "metric": UNNAMED_METRIC, "status": "ok"}
    table = table[~summaries].assign(**{name: value for name, value in defaults.items() if name not in table})
    table["preprocessing"] = table["preprocessing"].replace("", "none")
    for key in _KEYS:
        if (table[key] == "").any():
            raise FoldwiseError(f"some rows have no {key}.")
    for key in ("repeat", "fold"):
        table[key] = table[key].map(plain_label)
    for key in ("dataset", "preprocessing", "method", "metric"):
        table = _with_one_spelling(table, key, notes)
    if (repeated := table.duplicated(_KEYS)).any():
        first = table[repeated].iloc[0]
        raise FoldwiseError(
            f"{first['method']!r} has more than one {first['metric']} on {first['dataset']!r}. "
            "Add a fold or repeat column to tell them apart."
        )
    family = (
        table["family"].where(table["family"] != "", table["dataset"])
        if "family" in table
        else _families(table["dataset"], notes)
    )
    if (family.groupby(table["dataset"]).nunique() > 1).any():
        raise FoldwiseError("a dataset is in more than one family.")
    stated = table["status"].str.casefold()
    usable = stated.isin(["ok", "", "success", "finished", "undefined"])
    status = np.select(
        [~usable, table["value"].isna() | (stated == "undefined")], ["failed", "undefined"], "ok"
    )
    return table.assign(family=family, status=status, value=table["value"].where(status == "ok"))[
        COLUMNS["scores"]
    ], notes
