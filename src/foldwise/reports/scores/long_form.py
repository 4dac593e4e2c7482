"""A table of scores, long or wide, as one row for each score."""

import re
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from foldwise.data.names import check_distinct, find
from foldwise.data.raw import RawTable
from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError, listing
from foldwise.plain_text import from_spreadsheet_text
from foldwise.reports.scores.printed import column_scores, column_texts, has_numbers
from foldwise.reports.scores.roles import (
    SUMMARY,
    Roles,
    assign_roles,
    has_role_name,
    is_metric_name,
    is_no_score,
)


@dataclass(frozen=True)
class _Shape:
    """What a table's columns are.

    `column_of` has the column of each role. In a wide table, each of `scored` stands for one method, dataset
    or metric, and `spread` says which. A long table has one column of scores, and no `spread`.
    """

    column_of: dict[str, str]
    scored: list[str]
    spread: str | None


def _spread_role(column_of: dict[str, str], scored: list[str], roles: Roles) -> str:
    """What the columns of scores stand for: each for a method, a dataset or a metric."""
    if roles.spread:
        return roles.spread.removesuffix("s")
    if "method" not in column_of:
        return "method"
    if "dataset" not in column_of and len(scored) > 1 and not any(map(is_metric_name, scored)):
        return "dataset"
    return "metric"


def _shape_of(columns: dict[str, pa.ChunkedArray], column_of: dict[str, str], roles: Roles) -> _Shape:
    others = [name for name in columns if name not in column_of.values()]
    scored = [
        name
        for name in others
        if not is_no_score(name) and not has_role_name(name) and has_numbers(columns[name])
    ]
    could_be_long = "method" in column_of and "value" in column_of
    if could_be_long and ("metric" in column_of or "value" in roles.columns or not scored):
        return _Shape(column_of, [column_of["value"]], None)
    if "value" in column_of:  # it is only one more column of scores
        column_of = dict(column_of)
        scored.append(column_of.pop("value"))
    spread = _spread_role(column_of, scored, roles)
    if spread != "metric":
        scored = [name for name in scored if not SUMMARY.fullmatch(name)]
    return _Shape(column_of, scored, spread)


def _key_columns(text: pd.DataFrame, shape: _Shape) -> pd.DataFrame:
    """What each row of the file is about, with a column for each role."""
    keys = pd.DataFrame(
        {role: text[name] for role, name in shape.column_of.items() if role != "value"}, text.index
    )
    if "dataset" in keys or shape.spread == "dataset":
        return keys
    if any(role in keys for role in ("method", "fold", "repeat")):
        return keys.assign(dataset="data")
    return keys.assign(dataset=(keys.index + 1).astype(str))


def _summary_rows(keys: pd.DataFrame, shape: _Shape, notes: list[str]) -> pd.Series:
    """For each row, whether it sums up the others, as one named Mean does. It adds a note if any does."""
    roles = ["dataset", "fold", "repeat"]
    if shape.spread == "dataset":
        roles.append("method")
    names = keys.filter(roles)
    is_summary = names.map(lambda name: bool(SUMMARY.fullmatch(name)))
    rows = is_summary.any(axis=1)
    if rows.any():
        summaries = pd.unique(names.to_numpy()[is_summary.to_numpy()])
        notes.append(f"Summary rows left out: {listing(summaries)}.")
    return rows


def _reading(shape: _Shape, names: list[str]) -> list[str]:
    """Sentences that say what each of the columns `names` was taken for."""
    sentences = []
    if shape.column_of:
        sources = [f"{role} from the column {name!r}" for role, name in shape.column_of.items()]
        sentences.append(f"{', '.join(sources)}.")
    if shape.spread:
        sentences.append(
            f"A column for each {shape.spread}: {listing(shape.scored)}. If they are something else, pass "
            "--columns."
        )
    used = {*shape.column_of.values(), *shape.scored}
    unused = [name for name in names if name and name not in used]
    if unused:
        sentences.append(f"Not used: {listing(unused)}.")
    return sentences


def long_form(
    raw: RawTable, options: ReadOptions, roles: Roles, notes: list[str]
) -> tuple[pd.DataFrame, list[str]]:
    """A table with `value` and a column for each role that the file has, and how its columns were read.

    What else was assumed is added to `notes`.
    """
    check_distinct(raw.names)
    ignored = {find("column for --ignore", name, raw.names) for name in roles.ignored}
    columns = {
        name: column for name, column in zip(raw.names, raw.columns, strict=True) if name not in ignored
    }
    text = pd.DataFrame({name: column_texts(column) for name, column in columns.items()}, dtype=str)
    shape = _shape_of(columns, assign_roles(text, roles), roles)
    if not shape.scored:
        raise FoldwiseError(f"it has no column of scores. Its columns are {listing(raw.names)}.")
    if shape.spread in shape.column_of:
        raise FoldwiseError(
            f"the {shape.spread}s cannot be both in the column {shape.column_of[shape.spread]!r} and across "
            "the columns."
        )

    keys = _key_columns(text, shape)
    kept = ~_summary_rows(keys, shape, notes).to_numpy()
    parts = []
    any_decorated = False
    for name in shape.scored:
        values, was_decorated = column_scores(name, columns[name].filter(kept), raw.decimal, options)
        any_decorated = any_decorated or was_decorated
        part = keys[kept].copy()
        if shape.spread:
            part[shape.spread] = re.sub(r"(?i)[ _.]mean$", "", from_spreadsheet_text(name))
        parts.append(part.assign(value=values))
    if any_decorated:
        notes.append("Of a cell with a spread or a mark, such as 0.85 ± 0.02, the first number is used.")
    return pd.concat(parts, ignore_index=True), _reading(shape, list(columns))
