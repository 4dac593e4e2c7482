"""Excel and OpenDocument workbooks. Numbers and dates keep their types."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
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
_UNREADABLE = (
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
)
SheetCell = str | float | datetime | timedelta  # an empty one is ""


def _sheet_files(archive: zipfile.ZipFile) -> dict[str, str]:
    """The member of an .xlsx file that holds each sheet, by the sheet's name."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    file_by_link = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/xl/") for link in links}
    files = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        link_id = next(value for key, value in sheet.items() if key.endswith("}id"))
        files[sheet.get("name", "")] = file_by_link[link_id]
    return files


def _column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _check_sheet_size(sheet_xml: bytes) -> None:
    references = _REFERENCE.findall(sheet_xml)
    n_rows = max((int(row) for _, row in references), default=0)
    n_columns = max(map(_column_number, {letters for letters, _ in references}), default=0)
    check_size(n_rows, n_columns, MAX_CELLS)


def _uncomputed_formulas(path: Path) -> dict[str | None, list[str]]:
    """The formulas with no stored value, which Calamine shows as empty cells, by sheet (None for any).

    A sheet that would not fit in memory is refused on the way.
    """
    formulas: dict[str | None, list[str]] = {}
    if not zipfile.is_zipfile(path):
        return formulas
    with zipfile.ZipFile(path) as archive:
        if "content.xml" in archive.namelist():
            content = archive.read("content.xml")
            formulas[None] = [formula.decode() for formula in _UNCOMPUTED_ODS.findall(content)]
        elif "xl/workbook.xml" in archive.namelist():
            for name, file in _sheet_files(archive).items():
                content = archive.read(file)
                _check_sheet_size(content)
                formulas[name] = [cell.decode() for cell in _UNCOMPUTED.findall(content)]
    return formulas


def _sheet_rows(path: Path, wanted: str | None) -> Sequence[Sequence[object]]:
    """The rows of the wanted sheet, or else of the only sheet that has data."""
    try:
        uncomputed = _uncomputed_formulas(path)
        with path.open("rb") as handle:
            book = CalamineWorkbook.from_filelike(handle)
        if wanted and wanted not in book.sheet_names:
            raise FoldwiseError(unknown("sheet", wanted, book.sheet_names))
        names = [wanted] if wanted else book.sheet_names
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except FoldwiseError:
        raise
    except _UNREADABLE as error:
        raise FoldwiseError(f"it cannot be read as a workbook, or has a password ({error}).") from None
    with_data = [name for name, rows in sheets.items() if any(map(_has_content, rows))]
    if len(with_data) != 1:
        raise FoldwiseError(
            f"the workbook has data on the sheets {listing(with_data) or 'none'}. Name one in `sheet`."
        )
    (name,) = with_data
    if formulas := uncomputed.get(name) or uncomputed.get(None):
        raise FoldwiseError(
            f"the formula of {listing(formulas[:5])} has no stored value. Open the file in a spreadsheet "
            "program, and save it."
        )
    return sheets[name]


def _has_content(cells: Sequence[object]) -> bool:
    return any(cell != "" for cell in cells)


def _sheet_cell(cell: object) -> SheetCell:
    if isinstance(cell, datetime | timedelta):
        return cell
    if isinstance(cell, date):
        return datetime(cell.year, cell.month, cell.day)
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return float(cell)
    return str(cell).strip()


def _written_form(cell: SheetCell) -> str:
    """The cell as a sheet shows it: 3.0 is 3."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return f"{cell:.0f}"
    return str(cell)


def _exact_form(cell: SheetCell) -> str:
    """The cell with no decimal mark, so that any locale reads it alike: 1.125 is 1125e-3."""
    if not isinstance(cell, float):
        return str(cell)
    number = Decimal(repr(cell)).as_tuple()
    sign = "-" if number.sign else ""
    digits = "".join(map(str, number.digits))
    return f"{sign}{digits}e{number.exponent}"


def _sheet_column(cells: Sequence[SheetCell]) -> pa.ChunkedArray:
    kinds = {type(cell) for cell in cells if cell != ""}
    if kinds <= {str}:
        return pa.chunked_array([cells], pa.string())
    if len(kinds) == 1:
        return pa.chunked_array([[None if cell == "" else cell for cell in cells]])
    return pa.chunked_array([[(_written_form(cell), _exact_form(cell)) for cell in cells]], MIXED)


def read_workbook(path: Path, options: ReadOptions) -> RawTable:
    rows = [list(map(_sheet_cell, row)) for row in _sheet_rows(path, options.sheet)[options.skip_rows :]]
    columns = [column for column in zip(*rows, strict=True) if _has_content(column)]
    sample = list(zip(*(column[:SAMPLE_ROWS] for column in columns), strict=True))
    layout = find_layout([list(map(_written_form, row)) for row in sample], options)
    texts = [cell for row in sample[layout.first_row :] for cell in row if isinstance(cell, str)]
    body = [_sheet_column(column[layout.first_row :]) for column in columns]
    return laid_out(body, layout, options.decimal or decimal_mark(texts))
