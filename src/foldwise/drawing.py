"""Panels of a known size, and the colours and labels that a report's figures and a problem's own share.

Margins come from the labels' widths: automatic layout draws everything twice.
"""

from collections.abc import Iterable
from typing import Any

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

FONT_SIZE = 9
LONGEST_LABEL = 60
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
    """Cut in the middle: variants of a method differ at the end."""
    label = " ".join(label.split())
    return (
        label
        if len(label) <= LONGEST_LABEL
        else f"{label[: LONGEST_LABEL // 2]}…{label[1 - LONGEST_LABEL // 2 :]}"
    )


def inches(labels: Iterable[str]) -> float:
    font = FontProperties(size=FONT_SIZE)
    longest = sorted(map(short, labels), key=len)[-5:]
    return (
        max(
            (text_to_path.get_text_width_height_descent(label, font, False)[0] for label in longest),
            default=0,
        )
        / 68
    )


def looks(position: int) -> dict[str, Any]:
    """Colour is never the only difference between two series."""
    return {"color": PALETTE[position % len(PALETTE)], "marker": "osD^vP*"[position % 7]}


def panels(
    n: int,
    size: tuple[float, float],
    margins: tuple[float, float, float, float],
    columns: int = 1,
    gap: tuple[float, float] = (0, 0),
    **options: Any,
) -> tuple[Figure, list[Any]]:
    """`n` axes of `size`. `margins` are left, bottom, right and top; all in inches."""
    width, height = size
    left, bottom, right, top = margins
    columns = min(columns, n)
    rows = -(-n // columns)
    total_width = left + right + columns * width + (columns - 1) * gap[0]
    total_height = bottom + top + rows * height + (rows - 1) * gap[1]
    figure, axes = Figure(figsize=(total_width, total_height)), []
    for position in range(n):
        x = left + position % columns * (width + gap[0])
        y = bottom + (rows - 1 - position // columns) * (height + gap[1])
        axes.append(
            figure.add_axes(
                (x / total_width, y / total_height, width / total_width, height / total_height), **options
            )
        )
    return figure, axes
