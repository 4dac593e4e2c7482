"""Read each file format into a table whose columns are still as the file gives them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from foldwise.datasets.layout import Layout, Row, find_layout, usual_width
from foldwise.datasets.spec import MAX_VALUES, ReadOptions
from foldwise.datasets.unpack import text_sample
from foldwise.datasets.values import decimal_mark
from foldwise.errors import FoldwiseError, listing, unknown

SAMPLE_ROWS = 200
ROWS_PER_CHUNK = 2000
SEPARATORS = "\t;,| "  # on a tie the earlier wins: commas between semicolons are decimal marks


@dataclass(frozen=True)
class RawTable:
    """A text column's type is still to be found; a dictionary column is declared categorical."""

    names: list[str]
    columns: list[pa.ChunkedArray]
    decimal: str | None = "."
    target: str | None = None
    notes: list[str] = field(default_factory=list)


def _check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_VALUES:
        raise FoldwiseError(
            f"{n_rows:,} rows x {n_columns:,} columns is past the limit of {MAX_VALUES:,} values."
        )


def _text_table(columns: list[Any], layout: Layout, decimal: str | None) -> RawTable:
    """Without the rows and unnamed columns that are empty."""
    filled = [pc.not_equal(pc.utf8_trim_whitespace(column), "") for column in columns]
    keep = filled[0]
    for other in filled[1:]:
        keep = pc.or_(keep, other)
    if not pc.all(keep).as_py():
        columns = [column.filter(keep) for column in columns]
    names = layout.names or [""] * layout.width
    used = [i for i, name in enumerate(names) if name or pc.any(filled[i]).as_py()]
    names = [names[i] for i in used] if layout.names else [f"column{i + 1}" for i in range(len(used))]
    return RawTable(names, [columns[i] for i in used], decimal, notes=layout.notes)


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


def read_delimited(path: Path, options: ReadOptions) -> RawTable:
    sample, encoding = text_sample(path, options.encoding)
    separator = options.separator or _separator(sample)
    rows, lines_before = _sample_rows(sample, separator)
    layout = find_layout(rows, options)
    chunks = []
    with path.open(encoding=encoding) as handle:
        body = _checked_rows(handle, separator, lines_before[layout.first_row], layout.width)
        while batch := list(islice(body, ROWS_PER_CHUNK)):
            chunks.append([pa.array(column, pa.string()) for column in zip(*batch, strict=True)])
    columns = [pa.chunked_array([chunk[j] for chunk in chunks], pa.string()) for j in range(layout.width)]
    shown = decimal_mark(chain.from_iterable(rows[layout.first_row :]))
    return _text_table(columns, layout, options.decimal or shown or ("." if separator == "," else None))


def read_excel(path: Path, options: ReadOptions) -> RawTable:
    with path.open("rb") as handle:
        sheets = pd.read_excel(
            handle, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    sheets = {name: sheet for name, sheet in sheets.items() if not sheet.empty}
    if options.sheet and options.sheet not in sheets:
        raise FoldwiseError(unknown("sheet", options.sheet, sheets))
    if not options.sheet and len(sheets) != 1:
        raise FoldwiseError(
            f"the workbook has data on the sheets {listing(sheets) or 'none'}. Name one in `sheet`."
        )
    sheet = sheets[options.sheet or next(iter(sheets))].map(
        lambda cell: "" if pd.isna(cell) else str(cell).strip()
    )
    sheet = sheet.loc[:, (sheet != "").any()]
    layout = find_layout(sheet.head(SAMPLE_ROWS).to_numpy().tolist(), options)
    columns = [
        pa.chunked_array([cells.tolist()[layout.first_row :]], pa.string()) for _, cells in sheet.items()
    ]
    return _text_table(columns, layout, options.decimal)


def read_parquet(path: Path, options: ReadOptions) -> RawTable:
    file = pa.parquet.ParquetFile(path)
    _check_size(file.metadata.num_rows, file.metadata.num_columns)
    table = file.read()
    index = [
        name
        for name in (table.schema.pandas_metadata or {}).get("index_columns", [])
        if isinstance(name, str)
    ]
    # A named index may be a real column, such as a patient; an unnamed one only numbers the rows.
    unnamed = [name for name in index if name.startswith("__index_level_")]
    names = [name for name in index if name not in unnamed] + [
        name for name in table.column_names if name not in index
    ]
    columns = [table[name] for name in names]
    as_text = (pa.types.is_string, pa.types.is_large_string, pa.types.is_boolean)
    columns = [c.dictionary_encode() if any(is_kind(c.type) for is_kind in as_text) else c for c in columns]
    return RawTable(names, columns, notes=["the row index is not a feature"] if unnamed else [])


_ATTRIBUTE = re.compile(r"""@attribute\s+('(?:\\.|[^'])*'|"(?:\\.|[^"])*"|[^\s{]+)\s*(.*)""", re.IGNORECASE)


def _as_plain_arff(text: str) -> tuple[str, str | None]:
    """KEEL's dialect as ARFF, line for line; and its declared output."""
    lines, target = text.lstrip("\ufeff").split("\n"), None
    for number, line in enumerate(map(str.strip, lines)):
        if attribute := _ATTRIBUTE.match(line):
            # `integer` too, or the reader would cut 2.5 to 2.
            kind = re.sub(r"(?i)^(real|integer|numeric)\b.*", "real", attribute[2])
            lines[number] = f"@attribute {attribute[1]} {re.sub(r'(?i)^date.*', 'string', kind)}"
        elif declared := re.match(r"(?i)@(in|out)puts?\s+(.*)", line):
            lines[number] = ""
            target = declared[2] if declared[1].lower() == "out" else target
        elif line.lower().startswith("@relation"):
            lines[number] = "@relation data"
        elif line.lower().startswith("@data"):
            data = [row.replace("<null>", "?") for row in lines[number + 1 :]]
            return "\n".join([*lines[:number], "@data", *data]), target
    raise FoldwiseError("it has no @data line.")


def read_arff(path: Path, options: ReadOptions) -> RawTable:
    import arff

    text, target = _as_plain_arff(path.read_text(text_sample(path, options.encoding)[1]))
    _check_size(text.count("\n") - text.count("@attribute"), text.count("@attribute"))
    try:
        content = arff.loads(text)
    except arff.ArffException as error:
        error.message = error.message.replace("%", "%%").replace("%%d", "%d")
        raise FoldwiseError(str(error)) from None
    names, columns = [], []
    for j, (name, kind) in enumerate(content["attributes"]):
        values = [row[j] for row in content["data"]]
        column = pa.chunked_array([values], pa.float64() if kind == "REAL" else pa.string())
        names.append(name)
        columns.append(column.dictionary_encode() if isinstance(kind, list) else column)
    return RawTable(names, columns, target=target)


READERS = {"delimited": read_delimited, "excel": read_excel, "parquet": read_parquet, "arff": read_arff}
