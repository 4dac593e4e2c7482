"""Find the table in the first rows of a sheet or text file: titles above it, and its header."""

from collections import Counter
from dataclasses import dataclass

from foldwise.data.labels import declared_missing
from foldwise.data.numbers import is_missing_number, number_marks
from foldwise.data.spec import ReadOptions
from foldwise.data.values import is_value
from foldwise.errors import FoldwiseError

SAMPLE_ROWS = 200
MOST_HEADER_ROWS = 4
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


def _is_further_header(row: Row, below: list[Row], options: ReadOptions) -> bool:
    """Questions or units under the names: words above all numbers, and no label that comes again."""
    words = {cell for cell in row if not (is_missing_number(cell) or is_value(cell))} - declared_missing(
        row, options
    )
    columns = [
        [cell for cell in column if not is_missing_number(cell)] for column in zip(*below, strict=True)
    ]
    numeric = [len(column) > 1 and sum(map(is_value, column)) >= 0.8 * len(column) for column in columns]
    above_numbers = [cell for cell, is_numeric in zip(row, numeric, strict=False) if is_numeric and cell]
    labels = [
        cell
        for cell, column, is_numeric in zip(row, columns, numeric, strict=False)
        if not is_numeric and len(set(column)) < len(column)
    ]
    recurs = any(cell in column for cell, column in zip(row, columns, strict=False))
    return (
        bool(above_numbers)
        and set(above_numbers) <= words
        and not recurs
        and len(above_numbers) + len(labels) > 1
    )


def _below_header(
    rows: list[Row], top: int, names: Row, width: int, notes: list[str], options: ReadOptions
) -> Layout:
    whole = [i for i in range(top + 1, len(rows)) if _filled(rows[i]) and len(rows[i]) >= width]
    extra = 0
    while extra < min(MOST_HEADER_ROWS, len(whole)) and _is_further_header(
        rows[whole[extra]][:width], [rows[i][:width] for i in whole[extra + 1 :]], options
    ):
        extra += 1
    told = [f"the row {rows[i][:3]} under the names is skipped, as a second header" for i in whole[:extra]]
    return Layout(whole[extra - 1] + 1 if extra else top + 1, names, width, notes + told)


def _with_row_names(names: Row, body: list[Row]) -> bool:
    """R writes no name above its row names, which are distinct words or whole numbers."""
    firsts = [row[0] for row in body]
    fractions = any(is_value(cell) and not cell.isdecimal() and number_marks(cell) for cell in firsts)
    return not any(map(is_value, names)) and len(set(firsts)) == len(firsts) and not fractions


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
    if len(names) > width and not any(names[width:]):
        names = names[:width]
    if len(names) < width and body and not any(cell for row in body for cell in row[len(names) :]):
        width, body = len(names), [row[: len(names)] for row in body]
        notes.append("the separator at the end of each row is ignored")
    if len(names) == width - 1 and body and all_words(top):
        if not _with_row_names(names, body):
            raise FoldwiseError(
                f"the header has {len(names)} names for {width} fields, and the first field holds no row "
                "names. Add the missing name, or set `skip_rows` and `header: false`."
            )
        return Layout(top + 1, ["", *names], width, notes)
    if len(names) == width and _is_header(names, body, options):  # else the reader names the line
        return _below_header(rows, top, names, width, notes, options)
    return Layout(top, None, width, notes)
