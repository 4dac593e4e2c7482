"""The parts that a report is made of."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from foldwise.plain_text import csv_text, markdown
from foldwise.reports.formats.text import ABSENT

LONGEST_CELL = 38  # characters; longer text wraps
_NUMERIC = re.compile(rf"[<\[]? ?[-+]?[\d.,]+[-+\d.,%±/*†e\[\]– ]*|{ABSENT}|")


@dataclass(frozen=True)
class Text:
    text: str
    items: list[str] = field(default_factory=list)
    lead: bool = False
    warning: bool = False


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    draw: Callable[[], Any]
    for_paper: bool = False


@dataclass(frozen=True)
class Picker:
    """Lets a reader compare any two pipelines.

    `scores` are datasets x pipelines, and `signs` are 1 where higher is better.
    """

    pipelines: list[str]
    datasets: list[str]
    scores: dict[str, list[list[float | None]]]
    signs: dict[str, int]


@dataclass(frozen=True)
class Table:
    """`bold` holds (row, column) positions. `data`, if given, is the unrounded table for the CSV file.

    The first `keys` columns name a row, and the last `footer` rows sum up the others.
    """

    name: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    bold: set[tuple[int, int]] = field(default_factory=set)
    data: pd.DataFrame | None = None
    keys: int = 1
    footer: int = 0
    for_paper: bool = False

    @cached_property
    def numeric(self) -> list[bool]:
        return [all(_NUMERIC.fullmatch(row[j]) for row in self.rows) for j in range(len(self.header))]

    @cached_property
    def widths(self) -> list[int]:
        """In characters. A heading may wrap between its words."""
        words = [max(map(len, name.split()), default=0) for name in self.header]
        return [
            min(LONGEST_CELL, max([word, *(len(row[j]) for row in self.rows)]))
            for j, word in enumerate(words)
        ]

    def parts(self, room: int) -> list[list[int]]:
        """The columns of each part, when a line holds `room` characters. Every part starts with the keys."""
        keys = list(range(self.keys))
        parts = [list(keys)]
        for column in range(self.keys, len(self.header)):
            if len(parts[-1]) > self.keys and sum(self.widths[j] + 2 for j in (*parts[-1], column)) > room:
                parts.append(list(keys))
            parts[-1].append(column)
        return parts

    def transposed(self, corner: str) -> "Table":
        header, *rows = map(list, zip(self.header, *self.rows, strict=True))
        return replace(
            self,
            header=[corner, *header[1:]],
            rows=rows,
            bold={(j - 1, i + 1) for i, j in self.bold},
            footer=0,
        )

    def cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [bold % escape(cell) if (i, j) in self.bold else escape(cell) for j, cell in enumerate(row)]
            for i, row in enumerate(self.rows)
        ]

    def as_markdown(self) -> str:
        rule = ["--:" if numeric else ":--" for numeric in self.numeric]
        rows = [list(map(markdown, self.header)), rule, *self.cells(markdown, "**%s**")]
        return "\n".join([markdown(self.caption), "", *(f"| {' | '.join(row)} |" for row in rows), ""])

    def as_csv(self) -> str:
        return csv_text(pd.DataFrame(self.rows, columns=self.header) if self.data is None else self.data)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list["Block"]
    folded: bool = False


Block = Text | Code | Figure | Table | Picker | Section


def leaves(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from leaves(block.blocks) if isinstance(block, Section) else [block]


@dataclass(frozen=True)
class Report:
    """`data` are tables for programs, by file name. `beside` are files that are in its folder already."""

    title: str
    subtitle: str
    verdict: str
    sections: list[Section]
    protocol: str
    macros: str
    data: dict[str, pd.DataFrame]
    beside: tuple[str, ...] = ()
