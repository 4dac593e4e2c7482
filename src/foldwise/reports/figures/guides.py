"""The legends, ticks and colours that let a reader tell what a figure shows."""

import math
from collections.abc import Collection, Mapping, Sequence

from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from foldwise.drawing import inches, looks, short

LEGEND_ROW_INCHES = 0.185


def colours_of(series: Sequence[str]) -> dict[str, str]:
    return {name: looks(position)["color"] for position, name in enumerate(series)}


def markers_of(series: Sequence[str]) -> dict[str, str]:
    return {name: looks(position)["marker"] for position, name in enumerate(series)}


def legend_handles(series: Sequence[str], linewidth: float, markersize: float) -> dict[str, Artist]:
    """A sample of each series' line and marker, for one legend that serves all panels."""
    return {
        name: Line2D([], [], linewidth=linewidth, markersize=markersize, **looks(position))
        for position, name in enumerate(series)
    }


def legend_beside(figure: Figure, handles: Mapping[str, Artist]) -> None:
    """Put a legend in the figure's right margin."""
    figure.legend(list(handles.values()), [short(name) for name in handles], loc="center right")


def legend_below(figure: Figure, handles: Mapping[str, Artist]) -> None:
    """Put a legend under the panels. The figure grows taller, so that its width still fits a column."""
    width, height = figure.get_size_inches()
    label_width = inches(handles)
    columns_that_fit = int(width // (label_width + 0.45))
    n_columns = max(1, min(len(handles), columns_that_fit))
    legend_height = LEGEND_ROW_INCHES * math.ceil(len(handles) / n_columns) + 0.12
    new_height = height + legend_height
    for axes in figure.axes:
        box = axes.get_position()
        bottom = (box.y0 * height + legend_height) / new_height
        axes.set_position((box.x0, bottom, box.width, box.height * height / new_height))
    figure.set_size_inches(max(width, label_width + 0.7), new_height)
    figure.legend(
        list(handles.values()),
        [short(name) for name in handles],
        loc="lower center",
        ncols=n_columns,
        columnspacing=1,
        handlelength=1.4,
        handletextpad=0.4,
        borderaxespad=0.1,
        labelspacing=0.35,
    )


def plain_log_ticks(axis: Axis, values: Collection[float]) -> None:
    """Tick a log axis with numbers as people write them. The usual ones need mathtext, which is off."""
    low, high = min(values), max(values)
    if high > 100 * low:
        leading_digits = [1]
    elif high > 3 * low:
        leading_digits = [1, 2, 5]
    else:
        leading_digits = list(range(1, 10))
    axis.set_major_locator(LogLocator(subs=leading_digits, numticks=6))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
