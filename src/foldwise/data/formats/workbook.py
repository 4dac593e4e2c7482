"""Excel and OpenDocument workbooks. Numbers and dates keep their types."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from foldwise.data.layout import SAMPLE_ROWS, find_layout
from foldwise.data.numbers import decimal_mark
from foldwise.data.raw import MIXED, RawTable, check_size, laid_out
from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError, listing, unknown

MAX_CELLS = 200_000_000  # a sheet is held whole, with its empty cells
_REFERENCE = re.compile(rb'<c [^>]*?r="([A-Z]+)(\d+)"')
_UNCOMPUTED = re.compile(
    rb'<c (?![^>]*t="str")[^>]*?r="(\w+)"[^>]*>\s*<f\b(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?:<v\s*/>|'
    rb"<v></v>)?\s*</c>"
)
_UNCOMPUTED_ODS = re.compile(rb"<table:table-cell (?![^>]*value-type)[^>]*table:formula=\"([^\"]*)\"[^>]*/>")


def _sheet_files(archive: zipfile.ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/xl/") for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    return {s.get("name", ""): files[next(v for key, v in s.items() if key.endswith("}id"))] for s in sheets}


def _uncomputed_formulas(path: Path) -> dict[str | None, list[str]]:
    """By sheet. Calamine shows them as empty cells. It also refuses a sheet that would not fit in memory."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        if "content.xml" in archive.namelist():
            return {None: [found.decode() for found in _UNCOMPUTED_ODS.findall(archive.read("content.xml"))]}
        found: dict[str | None, list[str]] = {}
        for name, file in _sheet_files(archive).items() if "xl/workbook.xml" in archive.namelist() else ():
            cells = _REFERENCE.findall(content := archive.read(file))
            letters = max(
                (column for column, _ in cells), key=lambda column: (len(column), column), default=b""
            )
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
            check_size(max((int(row) for _, row in cells), default=0), width, MAX_CELLS)
            found[name] = [cell.decode() for cell in _UNCOMPUTED.findall(content)]
    return found


def _sheet(path: Path, wanted: str | None) -> list[list[Any]]:
    try:
        uncomputed = _uncomputed_formulas(path)
        with path.open("rb") as handle:
            book = CalamineWorkbook.from_filelike(handle)
        if wanted and wanted not in book.sheet_names:
            raise FoldwiseError(unknown("sheet", wanted, book.sheet_names))
        sheets = {
            name: book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            for name in ([wanted] if wanted else book.sheet_names)
        }
    except FoldwiseError:
        raise
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        KeyError,
        StopIteration,
        ValueError,
        RuntimeError,
        EOFError,
        OSError,
    ) as error:
        raise FoldwiseError(f"it cannot be read as a workbook, or has a password ({error}).") from None
    sheets = {name: rows for name, rows in sheets.items() if any(cell != "" for row in rows for cell in row)}
    if len(sheets) != 1:
        raise FoldwiseError(
            f"the workbook has data on the sheets {listing(sheets) or 'none'}. Name one in `sheet`."
        )
    ((name, rows),) = sheets.items()
    if formulas := uncomputed.get(name) or uncomputed.get(None):
        raise FoldwiseError(
            f"the formula of {listing(formulas[:5])} has no stored value. Open the file in a spreadsheet "
            "program, and save it."
        )
    return rows


def _typed(cell: Any) -> Any:
    if isinstance(cell, date):
        return cell if isinstance(cell, datetime) else datetime(cell.year, cell.month, cell.day)
    return float(cell) if type(cell) in (int, float) else str(cell).strip()


def _written(cell: Any) -> str:
    return f"{cell:.0f}" if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else str(cell)


def _exact(cell: Any) -> str:
    """1.125 as 1125e-3."""
    if not isinstance(cell, float):
        return str(cell)
    sign, digits, exponent = Decimal(repr(cell)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def _column(cells: Sequence[Any]) -> pa.ChunkedArray:
    kinds = {type(cell) for cell in cells if cell != ""}
    if kinds <= {str}:
        return pa.chunked_array([cells], pa.string())
    if len(kinds) == 1:
        return pa.chunked_array([[None if cell == "" else cell for cell in cells]])
    return pa.chunked_array([[(_written(cell), _exact(cell)) for cell in cells]], MIXED)


def read_workbook(path: Path, options: ReadOptions) -> RawTable:
    rows = [list(map(_typed, row)) for row in _sheet(path, options.sheet)[options.skip_rows :]]
    columns = [column for column in zip(*rows, strict=True) if any(cell != "" for cell in column)]
    layout = find_layout(
        [list(map(_written, row)) for row in zip(*(column[:SAMPLE_ROWS] for column in columns), strict=True)],
        options,
    )
    texts = (
        cell for column in columns for cell in column[layout.first_row : SAMPLE_ROWS] if isinstance(cell, str)
    )
    return laid_out(
        [_column(column[layout.first_row :]) for column in columns],
        layout,
        options.decimal or decimal_mark(texts),
    )
