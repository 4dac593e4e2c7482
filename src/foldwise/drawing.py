"""Panels of a known size, and the colours and labels that a report's figures and a problem's own share.

Margins come from the labels' widths: automatic layout draws everything twice.
"""

import math
from collections.abc import Iterable
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

FONT_SIZE = 9
LONGEST_LABEL = 60
_MOST_MEASURED = 5  # measuring is slow, and the widest label is among those with the most letters
_POINTS_PER_INCH = 68  # fewer than the true 72, which leaves a little room
_MARKERS = "osD^vP*"
# Told apart with the common kinds of colour blindness.
PALETTE = [
    "#0173b2",
    "#de8f05",
    "#029e73",
    "#d55e00",
    "#cc78bc",
    "#ca9161",
    "#fbafe4",
    "#949494",
    "#bdb52a",
    "#56b4e9",
]


def short(label: str) -> str:
    """The label on one line. A long one is cut in the middle: variants of a method differ at the end."""
    label = " ".join(label.split())
    if len(label) <= LONGEST_LABEL:
        return label
    head = LONGEST_LABEL // 2
    tail = head - 1
    return f"{label[:head]}…{label[-tail:]}"


def inches(labels: Iterable[str]) -> float:
    """The width that the widest of the labels needs, once they are shortened."""
    font = FontProperties(size=FONT_SIZE)
    longest = sorted(map(short, labels), key=len)[-_MOST_MEASURED:]
    widths = []
    for label in longest:
        width, _, _ = text_to_path.get_text_width_height_descent(label, font, ismath=False)
        widths.append(width)
    return max(widths, default=0) / _POINTS_PER_INCH


def looks(position: int) -> dict[str, Any]:
    """The colour and marker of the series at this position. Colour is never the only difference."""
    return {"color": PALETTE[position % len(PALETTE)], "marker": _MARKERS[position % len(_MARKERS)]}


def panels(
    n: int,
    size: tuple[float, float],
    margins: tuple[float, float, float, float],
    columns: int = 1,
    gap: tuple[float, float] = (0, 0),
    **options: Any,
) -> tuple[Figure, list[Any]]:
    """A figure with `n` axes of `size`, row by row. `margins` are left, bottom, right and top; in inches."""
    width, height = size
    left, bottom, right, top = margins
    gap_across, gap_down = gap
    columns = min(columns, n)
    rows = math.ceil(n / columns)
    total_width = left + right + columns * width + (columns - 1) * gap_across
    total_height = bottom + top + rows * height + (rows - 1) * gap_down
    figure = Figure(figsize=(total_width, total_height))
    all_axes = []
    for position in range(n):
        row, column = divmod(position, columns)
        x = left + column * (width + gap_across)
        y = bottom + (rows - 1 - row) * (height + gap_down)
        box = (x / total_width, y / total_height, width / total_width, height / total_height)
        all_axes.append(figure.add_axes(box, **options))
    return figure, all_axes
