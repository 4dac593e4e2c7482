"""Figures of a known size. Margins come from the labels' widths: automatic layout draws everything twice."""

import io
import warnings
from collections.abc import Callable, Iterable
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
import seaborn as sns
from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, FontProperties, findfont, fontManager
from matplotlib.textpath import text_to_path

FONT = "DejaVu Sans"
FONT_SIZE = 9
LONGEST_LABEL = 60
MOST_PIXELS = 6000
DPI = 150
PALETTE = sns.color_palette("colorblind")
STYLE: Any = {
    **sns.axes_style("ticks"),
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
    cutter.populate(unicodes=[*range(0x20, 0x100), ord("…"), ord("\N{MINUS SIGN}")])
    cutter.subset(font)
    subset.save_font(font, path, options)
    fontManager.ttflist.append(FontEntry(fname=path, name=name, weight=400, size="scalable"))
    return name, folder


def render(draw: Callable[[], Figure]) -> tuple[bytes, bytes, float]:
    """PNG, PDF, and the width in inches."""
    with matplotlib.rc_context({**STYLE, "font.family": [_slim_font()[0], FONT]}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, png, pdf = draw(), io.BytesIO(), io.BytesIO()
        dpi = min(DPI, MOST_PIXELS / max(figure.get_size_inches()))
        figure.savefig(png, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue(), figure.get_figwidth()
