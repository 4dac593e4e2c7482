"""Spreadsheets and Markdown in which users' text stays text."""

import re

import pandas as pd

_FORMULA = re.compile(r"'*[\s]*[=+\-@]|'*[\t\r]")
_SIGNED_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?")


def spreadsheet_text(value: object) -> object:
    """The value, with a leading apostrophe if it is text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        return "'" + value
    return value


def from_spreadsheet_text(text: str) -> str:
    """The text without the apostrophe that `spreadsheet_text` put before it."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_text(table: pd.DataFrame) -> str:
    """The table as CSV, without its index, in which no name or cell is a formula."""
    safe = table.copy()
    for position, (_, column) in enumerate(table.items()):
        if column.dtype.kind not in "biuf":
            cells = [spreadsheet_text(cell) for cell in column.tolist()]
            safe.isetitem(position, pd.Series(cells, column.index, object))
    header = [spreadsheet_text(name) for name in table.columns]
    return safe.to_csv(index=False, header=header, lineterminator="\n")


def markdown(text: str) -> str:
    """The text on one line, with Markdown's special characters escaped."""
    one_line = " ".join(text.splitlines())
    return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", one_line)
