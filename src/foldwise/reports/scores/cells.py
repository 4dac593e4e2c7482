"""The cells of a score table, also as a paper prints them."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.data.numbers import EITHER, is_missing_number
from foldwise.data.raw import RawTable, as_written
from foldwise.data.read import naming, read_raw
from foldwise.data.spec import ReadOptions
from foldwise.data.unpack import is_text, text_sample
from foldwise.data.values import typed_column
from foldwise.errors import FoldwiseError, listing
from foldwise.plain_text import from_spreadsheet_text

MOST_PASTED_BYTES = 2**20
_SPREAD = r"\s*(?:(?:±|\+/?-)\s*[\d.,]+(?:e-?\d+)?%?|\(\s*±?\s*[\d.,]+%?\s*\))"
_DECORATED = re.compile(
    rf"[*_]*([-+−]?[\d.,]+(?:e[-+]?\d+)?%?)[*_]*(?:{_SPREAD})*[\s*_†‡•◦∘↑↓]*", re.IGNORECASE
)
_LATEX_ROW = re.compile(r"^[^%\n]*&.*\\\\", re.MULTILINE)
_MARKDOWN_RULE = re.compile(r"^\s*\|?\s*:?-+:?\s*(\|\s*:?-+:?\s*)+\|?\s*$", re.MULTILINE)


def _without_latex(line: str) -> str:
    line = re.sub(r"(?<!\\)%.*|\\\\.*", "", line).replace("\\pm", "±").replace("\\dag", "†")
    return re.sub(r"\\[a-zA-Z]+|(?<!\\)[{}$^]|\\(?=[_%#$])", "", re.sub(r"(?<!\\)&", "\t", line)).replace(
        "\\&", "&"
    )


def _pasted(text: str) -> list[str] | None:
    """The rows of a LaTeX or Markdown table, with tabs between their cells."""
    if len(_LATEX_ROW.findall(text)) > 1:
        return [
            _without_latex(line)
            for line in text.splitlines()
            if "&" in line and not re.search(r"^\s*%|\\multicolumn", line)
        ]
    if _MARKDOWN_RULE.search(text):
        rows = [
            line.strip().strip("|")
            for line in text.splitlines()
            if "|" in line and not _MARKDOWN_RULE.match(line)
        ]
        return [re.sub(r"\*\*|\\(?=\W|_)", "", re.sub(r"(?<!\\)\|", "\t", row)) for row in rows]
    return None


def read_table(path: Path, options: ReadOptions) -> RawTable:
    small = path.stat().st_size < MOST_PASTED_BYTES and not options.separator and is_text(path)
    if not (rows := small and _pasted(text_sample(path, options.encoding)[0])):
        return read_raw(path, options)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "table").write_text("\n".join(rows), encoding="utf-8")
        return read_raw(
            Path(folder, "table"), options.model_copy(update={"separator": "\t", "encoding": "utf-8"})
        )


def texts(column: pa.ChunkedArray) -> list[str]:
    def text(value: object) -> str:
        whole = isinstance(value, float) and value.is_integer()
        return "" if value is None or value != value else f"{value:.0f}" if whole else str(value).strip()

    return [from_spreadsheet_text(text(value)) for value in as_written(column).to_pylist()]


def numbers(
    name: str, column: pa.ChunkedArray, decimal: str | None, options: ReadOptions
) -> tuple[np.ndarray, bool]:
    """The scores, and whether a spread or a mark had to be taken off any."""
    given = bare = []
    if not (pa.types.is_floating(column.type) or pa.types.is_integer(column.type)):
        given = texts(column)
        bare = [found[1] if (found := _DECORATED.fullmatch(text)) else text for text in given]
        column = (
            column
            if given == bare and pa.types.is_struct(column.type)
            else pa.chunked_array([bare], pa.string())
        )
    with naming(f"column {name!r}"):
        values, _ = typed_column(column, False, None if decimal == EITHER else decimal, options)
    if isinstance(values, pd.Categorical):
        if words := [text for text in values.categories if not is_missing_number(text)]:
            raise FoldwiseError(
                f"column {name!r} should hold scores, but holds {listing(words[-3:])}. To leave it out, pass "
                "--ignore."
            )
        return np.full(len(values), np.nan), False
    if np.isinf(values).any():
        raise FoldwiseError(f"column {name!r} holds an infinite score.")
    return values, given != bare


def has_numbers(column: pa.ChunkedArray) -> bool:
    return any(map(_DECORATED.fullmatch, set(texts(column))))
