"""Find the table in the first rows of a sheet or text file: titles above it, and its header."""

from collections import Counter
from dataclasses import dataclass

from foldwise.datasets.spec import ReadOptions
from foldwise.datasets.values import declared_missing, is_missing_number, is_value
from foldwise.errors import FoldwiseError

Row = list[str]


@dataclass(frozen=True)
class Layout:
    first_row: int  # of the data
    names: list[str] | None
    width: int
    notes: list[str]


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def usual_width(rows: list[Row]) -> tuple[int, float]:
    """The commonest number of fields (the larger on a tie), and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if _filled(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / max(widths.total(), 1)


def _is_header(first: Row, body: list[Row], options: ReadOptions) -> bool:
    if options.header is not None:
        return options.header
    present = {cell for row in [first, *body] for cell in row if not is_missing_number(cell)}
    present -= declared_missing(present, options)
    columns = [[cell for cell in column if cell in present] for column in zip(*body, strict=True)]
    cells = list(zip(first, columns or [[]] * len(first), strict=True))
    numeric = [bool(column) and sum(map(is_value, column)) >= 0.8 * len(column) for _, column in cells]
    heads = [cell for cell, is_numeric in zip(first, numeric, strict=True) if is_numeric]
    if any(cell in present and not is_value(cell) for cell in heads):
        return True
    counting = [cell for cell in heads if cell]
    if len(counting) > 2 and counting == [str(i) for i in range(len(counting))] and first not in body:
        return True  # the names pandas gives to unnamed columns
    # A word in the first row is data if it comes again in its column.
    words = [
        (cell, column)
        for (cell, column), is_numeric in zip(cells, numeric, strict=True)
        if not is_numeric and cell in present
    ]
    if any(cell == options.target and cell not in column for cell, column in words):
        return True
    repeats = [cell in column for cell, column in words if len(set(column)) < len(column)]
    if not heads and not any(cell in column for cell, column in words):
        return True
    if all(repeats) or sum(repeats) > len(repeats) / 2:
        return False
    raise FoldwiseError(
        f"the first row, {first[:6]}, may be a header or data. Set `header` to true or false."
    )


def find_layout(rows: list[Row], options: ReadOptions) -> Layout:
    width, _ = usual_width(rows)
    if width < 2:
        raise FoldwiseError("it holds no table of two or more columns.")
    filled = [i for i, row in enumerate(rows) if _filled(row)]
    usual_fill = Counter(_filled(rows[i]) for i in filled).most_common(1)[0][0]

    def all_words(i: int) -> bool:
        return not any(map(is_value, rows[i]))

    def is_title(i: int, following: int) -> bool:
        row, below = rows[i], rows[following]
        if _filled(row) == 1 and (usual_fill > 2 or row[0] or len(row) < width):
            return True
        set_apart = following > i + 1 and _filled(below) <= max(1, width)
        has_header_below = any(
            all_words(j) and len(rows[j]) == width for j in filled[filled.index(following) :][:10]
        )
        numbers_below = not all(map(all_words, filled[-3:]))
        narrower = len(row) < width or _filled(row) < min(usual_fill, _filled(below)) - 1
        return has_header_below and (narrower and numbers_below or set_apart and (narrower or numbers_below))

    titles = 0
    while titles + 1 < len(filled) and is_title(filled[titles], filled[titles + 1]):
        titles += 1
    top = filled[titles]
    notes = [f"{titles} title row{'s' * (titles > 1)} above the table skipped"] if titles else []
    body = [rows[i] for i in filled[titles + 1 :] if len(rows[i]) == width]
    names = rows[top]
    if len(names) == width - 1 and all_words(top) and len({row[0] for row in body}) == len(body):
        return Layout(top + 1, ["", *names], width, notes)  # R writes no name above its row names
    if len(names) != width:
        return Layout(top, None, width, notes)  # the reader names the line
    if _is_header(names, body, options):
        return Layout(top + 1, names, width, notes)
    return Layout(top, None, width, notes)
