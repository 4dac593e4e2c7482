"""Read a table of scores, long or wide."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.axes import AXIS_NAMES, ROW_AXES, SEED_AXIS
from foldwise.config.schema import TIMES
from foldwise.data.names import check_distinct, find, plain_label
from foldwise.data.raw import RawTable
from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError, listing
from foldwise.plain_text import from_spreadsheet_text
from foldwise.plan.sources import catalogue_datasets
from foldwise.reports.scores import cells
from foldwise.reports.scores.roles import (
    SPLIT,
    SUMMARY,
    UNSAID,
    Roles,
    assign,
    has_role_name,
    is_metric_name,
    is_no_score,
)
from foldwise.stats.means import seeds_averaged

_KEYS = ["dataset", "preprocessing", "method", "repeat", "fold", "metric"]
COLUMNS = ["dataset", "family", "preprocessing", "method", "repeat", "fold", "metric", "value", "status"]
UNNAMED_METRIC = "score"


@dataclass(frozen=True)
class ScoreTable:
    """`reading` says what each column was taken for, and `notes` what else was assumed."""

    scores: pd.DataFrame
    reading: list[str]
    notes: list[str]


def _spread(named: dict[str, str], columns: list[str], given: Roles) -> str:
    """What the columns of scores stand for."""
    if given.spread:
        return given.spread[:-1]
    if "method" not in named:
        return "method"
    in_rows = "dataset" not in named and len(columns) > 1 and not any(map(is_metric_name, columns))
    return "dataset" if in_rows else "metric"


def _long_form(
    raw: RawTable, options: ReadOptions, given: Roles, notes: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    check_distinct(raw.names)
    ignored = {find("column for --ignore", name, raw.names) for name in given.ignored}
    columns = {
        name: column for name, column in zip(raw.names, raw.columns, strict=True) if name not in ignored
    }
    text = pd.DataFrame({name: cells.texts(column) for name, column in columns.items()}, dtype=str)
    named = assign(text, given)
    others = [name for name in columns if name not in named.values()]
    scored = [
        name
        for name in others
        if not (is_no_score(name) or has_role_name(name)) and cells.has_numbers(columns[name])
    ]
    is_long = {"method", "value"} <= named.keys() and (
        "metric" in named or "value" in given.columns or not scored
    )
    scored = [named["value"]] if is_long else [*scored, *([named.pop("value")] if "value" in named else [])]
    spread = None if is_long else _spread(named, scored, given)
    scored = [name for name in scored if spread in (None, "metric") or not SUMMARY.fullmatch(name)]
    if not scored:
        raise FoldwiseError(f"it has no column of scores. Its columns are {listing(raw.names)}.")
    if spread in named:
        raise FoldwiseError(
            f"the {spread}s cannot be both in the column {named[spread]!r} and across the columns."
        )
    table = pd.DataFrame({role: text[name] for role, name in named.items() if role != "value"}, text.index)
    if "dataset" not in table and spread != "dataset":
        table["dataset"] = (
            "data" if {"method", "fold", "repeat"} & named.keys() else (table.index + 1).astype(str)
        )
    summaries = table.filter(["dataset", "fold", "repeat", *["method"] * (spread == "dataset")]).map(
        lambda cell: bool(SUMMARY.fullmatch(cell))
    )
    if (dropped := summaries.any(axis=1)).any():
        notes.append(
            "Summary rows left out: "
            f"{listing(pd.unique(table[summaries.columns].to_numpy()[summaries.to_numpy()]))}."
        )
    parts, decorated = [], False
    for name in scored:
        values, stripped = cells.numbers(
            name, columns[name].filter((~dropped).to_numpy()), raw.decimal, options
        )
        label = re.sub(r"(?i)[ _.]mean$", "", from_spreadsheet_text(name))
        parts.append(table[~dropped].assign(**{spread: label} if spread else {}, value=values))
        decorated |= stripped
    notes += ["Of a cell with a spread or a mark, such as 0.85 ± 0.02, the first number is used."] * decorated
    reading = [f"{', '.join(f'{role} from the column {name!r}' for role, name in named.items())}."] * bool(
        named
    )
    reading += [
        f"A column for each {spread}: {listing(scored)}. If they are something else, pass --columns."
    ] * bool(spread)
    unused = [name for name in others if name and name not in scored]
    return pd.concat(parts, ignore_index=True), reading + [f"Not used: {listing(unused)}."] * bool(unused)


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


def _at_one_level(table: pd.DataFrame, wanted: dict[str, str], notes: list[str]) -> pd.DataFrame:
    """The levels of a study's axis are never pooled."""
    axes = [axis for axis in ROW_AXES if axis in table]
    wanted = {find("axis", axis, axes): level for axis, level in wanted.items()}
    for axis in axes:
        labels = table[axis].map(plain_label).replace("", "null")
        distances = {
            label: ROW_AXES[axis].distance(float(label.replace("null", "0"))) for label in labels.unique()
        }
        level = (
            find(f"level of {axis}", wanted[axis], list(distances))
            if axis in wanted
            else min(distances, key=distances.__getitem__)
        )
        notes += [f"Only {axis} {level} is compared. For another, pass --level {axis}=VALUE."] * (
            len(distances) > 1
        )
        table = table[labels == level]
    return table


def _paired_by_split(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Folds with the same number are the same only if their ids say so."""
    known = table[table[SPLIT] != ""]
    notes += ["Some rows have no split id, so nothing shows that their folds are those of the others."] * (
        0 < len(known) < len(table)
    )
    clashing = (
        known.groupby(["dataset", "repeat", "fold"])[SPLIT]
        .nunique()
        .loc[lambda n: n > 1]
        .index.unique("dataset")
    )
    for dataset, rows in table[table["dataset"].isin(clashing)].groupby("dataset"):
        splits = rows.groupby(["preprocessing", "method"])[SPLIT].agg(frozenset)
        if other := next((names for names, own in splits.items() if own != splits.iloc[0]), None):
            raise FoldwiseError(
                f"on {dataset!r}, {splits.index[0][1]!r} and {other[1]!r} were scored on different splits, "
                "as another seed or `cv` gives, so their folds cannot be paired. Run them with the same "
                "ones."
            )
    again = table.groupby(["dataset", "repeat", "fold"])[SPLIT].transform(
        lambda ids: pd.factorize(ids, sort=True)[0]
    )
    return table.assign(
        repeat=table["repeat"].mask(
            table["dataset"].isin(clashing), table["repeat"] + "/" + again.astype(str)
        )
    )


def _without_repeats(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """As when two joined files share a baseline. Its times need not agree."""
    keys = [*_KEYS, *(axis for axis in AXIS_NAMES if axis in table)]
    same = table.assign(value=table["value"].round(10).mask(table["metric"].isin(TIMES))).duplicated(
        [*keys, "value"]
    )
    notes += [
        f"Scores of {listing(table.loc[same, 'method'].unique())} that are given twice count once."
    ] * bool(same.any())
    if (repeated := table[~same].duplicated(keys)).any():
        first = table[~same][repeated].iloc[0]
        raise FoldwiseError(
            f"{first['method']!r} has more than one {first['metric']} on {first['dataset']!r}, and they "
            "differ. Name the column that tells them apart with --fold or --repeat."
        )
    return table[~same]


def read_scores(raw: RawTable, options: ReadOptions, roles: Roles = UNSAID) -> ScoreTable:
    notes = list(raw.notes)
    if not len(raw.columns) or not len(raw.columns[0]):
        raise FoldwiseError("it holds no scores.")
    table, reading = _long_form(raw, options, roles, notes)
    if table["value"].isna().all():
        raise FoldwiseError("it holds no scores.")
    defaults = {"preprocessing": "none", "repeat": "0", "fold": "0", "metric": UNNAMED_METRIC, "status": "ok"}
    table = table.assign(**{name: value for name, value in defaults.items() if name not in table})
    table["preprocessing"] = table["preprocessing"].replace("", "none")
    if blank := [key for key in _KEYS if (table[key] == "").any()]:
        raise FoldwiseError(f"some rows have no {blank[0]}.")
    for key in ("repeat", "fold"):
        table[key] = table[key].map(plain_label)
    table = _at_one_level(table, roles.levels, notes)
    for key in ("dataset", "preprocessing", "method", "metric"):
        table = _with_one_spelling(table, key, notes)
    table = _without_repeats(_paired_by_split(table, notes) if SPLIT in table else table, notes)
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
    scores = table.assign(family=family, status=status, value=table["value"].where(status == "ok"))[COLUMNS]
    notes += [f"Scores are averaged over {SEED_AXIS}."] * (SEED_AXIS in table)
    return ScoreTable(seeds_averaged(scores), reading, notes)
