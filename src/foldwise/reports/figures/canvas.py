"""The style of the figures, and how they become files."""

import io
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, findfont, fontManager
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from foldwise.drawing import FONT_SIZE, inches, short
from foldwise.progress import with_progress

FONT = "DejaVu Sans"
MOST_PIXELS = 6000
DPI = 150
COLUMN_INCHES = 3.4  # of a paper in two columns
STYLE: Any = {
    **dict.fromkeys(
        ("axes.edgecolor", "axes.labelcolor", "text.color", "xtick.color", "ytick.color"), "0.15"
    ),
    "axes.axisbelow": True,
    "lines.solid_capstyle": "round",
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a name may hold dollars
    "axes.formatter.use_mathtext": False,
    "text.hinting": "no_hinting",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


def legend_below(figure: Figure, handles: dict[str, Any]) -> None:
    """Makes the figure taller, so that its width still fits a column."""
    width, height = figure.get_size_inches()
    columns = max(1, min(len(handles), int(width // (inches(handles) + 0.45))))
    extra = 0.185 * -(-len(handles) // columns) + 0.12
    for axes in figure.axes:
        x, y, across, up = axes.get_position().bounds
        axes.set_position(
            (x, (y * height + extra) / (height + extra), across, up * height / (height + extra))
        )
    figure.set_size_inches(max(width, inches(handles) + 0.7), height + extra)
    options: Any = {
        "columnspacing": 1,
        "handlelength": 1.4,
        "handletextpad": 0.4,
        "borderaxespad": 0.1,
        "labelspacing": 0.35,
    }
    figure.legend(
        list(handles.values()), list(map(short, handles)), loc="lower center", ncols=columns, **options
    )


def plain_log_ticks(axis: Any, values: Iterable[float]) -> None:
    """Numbers as people write them. The usual ones need mathtext, which is off."""
    low, high = min(values := list(values)), max(values)
    axis.set_major_locator(
        LogLocator(
            subs=(1,) if high > 100 * low else (1, 2, 5) if high > 3 * low else range(1, 10), numticks=6
        )
    )
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


@cache
def _slim_font() -> tuple[str, "TemporaryDirectory[str]"]:
    """The font's Latin letters, as a family of their own. Embedding from the whole font takes 0.3 s a PDF."""
    name = f"{FONT} Latin"
    folder = TemporaryDirectory()
    options = subset.Options(
        layout_features=[],
        drop_tables=["FFTM", "MATH", "GPOS", "GSUB", "GDEF", "kern"],
        notdef_outline=True,
    )
    font = subset.load_font(str(findfont(FONT)), options)
    cutter = subset.Subsetter(options)
    path = f"{folder.name}/latin.ttf"
    cutter.populate(unicodes=[*range(0x20, 0x100), *map(ord, "…–†"), ord("\N{MINUS SIGN}")])
    cutter.subset(font)
    subset.save_font(font, path, options)
    fontManager.ttflist.append(FontEntry(fname=path, name=name, weight=400, size="scalable"))
    return name, folder


def drawn(draw: Callable[[], Figure]) -> Figure:
    """For a user to restyle."""
    with matplotlib.rc_context(STYLE):
        figure = draw()

    def as_png() -> bytes:
        figure.savefig(content := io.BytesIO(), format="png", dpi=110)
        return content.getvalue()

    vars(figure)["_repr_png_"] = as_png  # Jupyter shows a figure by itself only once pyplot is in use
    return figure


def render(draw: Callable[[], Figure]) -> tuple[bytes, bytes, float]:
    """PNG, PDF, and the width in inches."""
    with matplotlib.rc_context({**STYLE, "font.family": [_slim_font()[0], FONT]}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, png, pdf = draw(), io.BytesIO(), io.BytesIO()
        dpi = min(DPI, MOST_PIXELS / max(figure.get_size_inches()))
        figure.savefig(png, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue(), figure.get_figwidth()


_queue: list[Callable[[], Figure]] = []  # forks inherit it, so that nothing has to be pickled


def _render_queued(position: int) -> tuple[bytes, bytes, float]:
    return render(_queue[position])


def render_all(draws: list[Callable[[], Figure]], processes: int) -> list[tuple[bytes, bytes, float]]:
    if (processes := min(processes, len(draws) // 3)) < 2:
        return [render(draw) for draw in with_progress(draws, "figures")]
    _queue[:] = draws
    _slim_font()
    with ProcessPoolExecutor(processes, get_context("fork")) as forks:
        return list(with_progress(forks.map(_render_queued, range(len(draws))), "figures", len(draws)))
