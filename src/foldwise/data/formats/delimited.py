"""CSV, and its kin with other separators."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from foldwise.data.layout import SAMPLE_ROWS, Row, find_layout, usual_width
from foldwise.data.numbers import EITHER, decimal_mark
from foldwise.data.raw import RawTable, laid_out
from foldwise.data.spec import ReadOptions
from foldwise.data.unpack import text_sample
from foldwise.errors import FoldwiseError

ROWS_PER_CHUNK = 2000
SEPARATORS = "\t;,| "  # on a tie the earlier wins: commas between semicolons are decimal marks


def _split(lines: Any, separator: str) -> Any:
    lines = (line.strip() + "\n" for line in lines) if separator == " " else lines
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _sample_rows(sample: str, separator: str) -> tuple[list[Row], list[int]]:
    """The first rows, and how many lines come before each."""
    reader = _split(io.StringIO(sample, newline=None), separator)
    rows, lines_before = [], [0]
    for row in islice(reader, SAMPLE_ROWS):
        rows.append([cell.strip() for cell in row])
        lines_before.append(reader.line_num)
    return rows, lines_before


def _separator(sample: str) -> str:
    def fit(separator: str) -> tuple[bool, float]:
        try:
            width, share = usual_width(_sample_rows(sample, separator)[0])
        except csv.Error:
            return False, 0.0
        # Titles and faults may spoil a few rows; spaces also occur inside values.
        return width > 1, min(share, 0.6) - 0.3 * (separator == " ")

    return max(SEPARATORS, key=fit)


def _checked_rows(lines: Iterable[str], separator: str, skip: int, width: int) -> Iterator[Row]:
    reader = _split((line.lstrip("\ufeff") for line in islice(lines, skip, None)), separator)
    for row in reader:
        if len(row) != width or not row[0]:
            if not "".join(row).strip():
                continue
            if len(row) < width or "".join(row[width:]).strip():
                raise FoldwiseError(
                    f"line {skip + reader.line_num} has {len(row)} fields; the others have {width}."
                )
        if row[-1].endswith("\n") and separator in row[-1]:
            raise FoldwiseError(f"a quote is still open at line {skip + reader.line_num}.")
        yield row[:width]


def _by_line(path: Path, encoding: str, separator: str, skip: int, width: int) -> list[pa.ChunkedArray]:
    chunks = []
    with path.open(encoding=encoding) as handle:
        body = _checked_rows(handle, separator, skip, width)
        while batch := list(islice(body, ROWS_PER_CHUNK)):
            chunks.append([pa.array(column, pa.string()) for column in zip(*batch, strict=True)])
    return [pa.chunked_array([chunk[j] for chunk in chunks], pa.string()) for j in range(width)]


def _at_once(
    path: Path, encoding: str, separator: str, skip: int, width: int
) -> list[pa.ChunkedArray] | None:
    """Many times faster, for a plain file. None if it has quotes or odd rows, on which parsers differ."""
    if separator == " " or not separator.isascii() or not skip or encoding not in ("ascii", "utf-8"):
        return None
    names = list(map(str, range(width)))
    try:
        columns = pa.csv.read_csv(
            pa.OSFile(str(path)),
            pa.csv.ReadOptions(column_names=names, skip_rows=skip),
            pa.csv.ParseOptions(delimiter=separator, quote_char=False),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
    except pa.ArrowInvalid:
        return None
    texts = (chunk.buffers()[2] for column in columns for chunk in column.chunks)
    return None if any(b'"' in text.to_pybytes() for text in texts if text) else columns


def read_delimited(path: Path, options: ReadOptions) -> RawTable:
    sample, encoding = text_sample(path, options.encoding)
    sample = "".join(islice(io.StringIO(sample, newline=None), options.skip_rows, None))
    separator = options.separator or _separator(sample)
    rows, lines_before = _sample_rows(sample, separator)
    layout = find_layout(rows, options)
    place = (path, encoding, separator, options.skip_rows + lines_before[layout.first_row], layout.width)
    columns = (len(rows) == SAMPLE_ROWS and _at_once(*place)) or _by_line(*place)
    shown = decimal_mark(chain.from_iterable(rows[layout.first_row :]))
    return laid_out(columns, layout, options.decimal or shown or {",": ".", ";": EITHER}.get(separator))
