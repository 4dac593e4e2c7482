"""The parts that a report is made of."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from foldwise.reports.text import ABSENT, csv_text, latex, markdown

LONG_TABLE_ROWS = 40
_NUMERIC = re.compile(rf"[-+<\[]? ?[\d.,]+.{{0,22}}|{ABSENT}|")


@dataclass(frozen=True)
class Text:
    text: str
    items: list[str] = field(default_factory=list)
    lead: bool = False


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    draw: Callable[[], Any]


@dataclass(frozen=True)
class Table:
    """`bold` holds (row, column) positions. `data`, if given, is the unrounded table for the CSV file."""

    name: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    bold: set[tuple[int, int]] = field(default_factory=set)
    data: pd.DataFrame | None = None

    @property
    def numeric(self) -> list[bool]:
        return [all(_NUMERIC.fullmatch(row[j]) for row in self.rows) for j in range(len(self.header))]

    def _cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [bold % escape(cell) if (i, j) in self.bold else escape(cell) for j, cell in enumerate(row)]
            for i, row in enumerate(self.rows)
        ]

    def as_latex(self) -> str:
        """The table alone, to `\\input` where it belongs. A long one breaks across pages."""
        kind = "longtable" if len(self.rows) > LONG_TABLE_ROWS else "tabular"
        head, *body = (
            " & ".join(row) + r" \\"
            for row in [list(map(latex, self.header)), *self._cells(latex, r"\textbf{%s}")]
        )
        return "\n".join(
            [
                f"% {latex(self.caption)}",
                rf"\begin{{{kind}}}{{{''.join('r' if numeric else 'l' for numeric in self.numeric)}}}",
                r"\toprule",
                head,
                r"\midrule" + (r"\endhead" if kind == "longtable" else ""),
                *body,
                r"\bottomrule",
                rf"\end{{{kind}}}",
                "",
            ]
        )

    def as_markdown(self) -> str:
        rule = ["--:" if numeric else ":--" for numeric in self.numeric]
        rows = [list(map(markdown, self.header)), rule, *self._cells(markdown, "**%s**")]
        return "\n".join([markdown(self.caption), "", *(f"| {' | '.join(row)} |" for row in rows), ""])

    def as_csv(self) -> str:
        return csv_text(pd.DataFrame(self.rows, columns=self.header) if self.data is None else self.data)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list["Block"]
    folded: bool = False


Block = Text | Code | Figure | Table | Section
