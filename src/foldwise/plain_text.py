"""Spreadsheets and Markdown in which users' text stays text."""

import re

import pandas as pd

_FORMULA = re.compile(r"'*[\s]*[=+\-@]|'*[\t\r]")


def spreadsheet_text(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    if (
        isinstance(value, str)
        and _FORMULA.match(value)
        and not re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", value)
    ):
        return "'" + value
    return value


def from_spreadsheet_text(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def csv_text(table: pd.DataFrame) -> str:
    safe = table.copy()
    for position, (_, column) in enumerate(table.items()):
        if column.dtype.kind not in "biuf":
            safe.isetitem(
                position, pd.Series([spreadsheet_text(v) for v in column.tolist()], column.index, object)
            )
    return safe.to_csv(
        index=False, header=[spreadsheet_text(name) for name in table.columns], lineterminator="\n"
    )


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~#])", r"\\\1", " ".join(text.splitlines()))
