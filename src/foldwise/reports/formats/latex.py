"""Tables as LaTeX, and results.tex."""

import textwrap

from foldwise.files import digest
from foldwise.reports.formats.blocks import LONGEST_CELL, Block, Figure, Table
from foldwise.reports.formats.text import latex

LONG_TABLE_ROWS = 40
LINE_CHARACTERS = 108  # of \footnotesize, between margins of 2 cm on A4
TEXT_INCHES = 6.6
_PREAMBLE = r"""% Compile it in this folder with pdflatex, or copy from it.
% It needs booktabs, longtable and graphicx.
\documentclass[a4paper]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,longtable,graphicx}
\setlength{\LTcapwidth}{\textwidth}
\input{macros}
\begin{document}
\section*{Results}"""


def _heading(name: str, width: int, numeric: bool) -> str:
    lines = textwrap.wrap(name, max(width, 1), break_on_hyphens=False)
    stacked = r" \\ ".join(map(latex, lines))
    return (
        rf"\begin{{tabular}}[b]{{@{{}}{'r' if numeric else 'l'}@{{}}}}{stacked}\end{{tabular}}"
        if len(lines) > 1
        else stacked
    )


def _part(table: Table, columns: list[int], kind: str, caption: str = "") -> str:
    wraps = [any(len(row[j]) > LONGEST_CELL for row in table.rows) for j in columns]
    layout = "".join(
        f"p{{{LONGEST_CELL / 2:g}em}}" if wrap else "r" if table.numeric[j] else "l"
        for j, wrap in zip(columns, wraps, strict=True)
    )
    # A heading is broken only where the whole table would not fit otherwise.
    roomy = sum(max(table.widths[j], len(table.header[j])) + 2 for j in columns) <= LINE_CHARACTERS
    head = " & ".join(
        _heading(table.header[j], 999 if roomy else table.widths[j], table.numeric[j]) for j in columns
    )
    body = [" & ".join(row[j] for j in columns) + r" \\" for row in table.cells(latex, r"\textbf{%s}")]
    if table.footer:
        body.insert(-table.footer, r"\midrule")
    top = [r"\toprule", head + r" \\", r"\midrule"]
    if kind == "longtable":
        top = [*([caption + r" \\", *top, r"\endfirsthead"] if caption else []), *top, r"\endhead"]
    return "\n".join([rf"\begin{{{kind}}}{{{layout}}}", *top, *body, r"\bottomrule", rf"\end{{{kind}}}"])


def table_file(table: Table) -> str:
    """To `\\input` where it belongs. A long table breaks across pages, and a wide one into parts."""
    parts = table.parts(LINE_CHARACTERS)
    kind = "longtable" if len(table.rows) * len(parts) > LONG_TABLE_ROWS else "tabular"
    packages = "booktabs,longtable" if kind == "longtable" else "booktabs"
    text = "\n\\par\\medskip\\noindent\n".join(_part(table, columns, kind) for columns in parts)
    return f"% {latex(table.caption)}\n% Needs \\usepackage{{{packages}}}\n{text}\n"


def _label(kind: str, name: str) -> str:
    return rf"\label{{{kind}:{name if name.isascii() else digest(name)[:8]}}}"


def _in_paper(block: Table | Figure, inches: dict[str, float]) -> str:
    if isinstance(block, Figure):
        share = min(1, inches[block.name] / TEXT_INCHES)
        size = rf"width={share:.2f}\textwidth,height=0.8\textheight,keepaspectratio"
        picture = rf"\includegraphics[{size}]{{\detokenize{{figures/{block.name}.pdf}}}}"
        return "\n".join(
            [
                r"\begin{figure}[!htbp]\centering",
                picture,
                rf"\caption[]{{{latex(block.caption)}}}{_label('fig', block.name)}",
                r"\end{figure}",
            ]
        )
    first, *others = block.parts(LINE_CHARACTERS)
    parts = [_part(block, first, "longtable", rf"\caption[]{{{latex(block.caption)}}}")]
    parts += [
        r"\addtocounter{table}{-1}" + _part(block, columns, "longtable", r"\caption[]{Continued.}")
        for columns in others
    ]
    return "\n".join([r"{\footnotesize\setlength{\tabcolsep}{4pt}", *parts, "}"])


def results_file(verdict: str, blocks: list[Block], inches: dict[str, float]) -> str:
    """A document with the protocol, the verdict, and the tables and figures that a paper would take."""
    chosen = [block for block in blocks if isinstance(block, Table | Figure) and block.for_paper]
    # Figures after tables: a float on a page can push a longtable off its foot.
    tables, figures = (
        [_in_paper(block, inches) for block in chosen if isinstance(block, kind)] for kind in (Table, Figure)
    )
    flushed = [text + "\n\\clearpage" * (position % 12 == 11) for position, text in enumerate(figures)]
    return (
        "\n\n".join(
            [
                _PREAMBLE,
                r"\input{protocol}",
                latex(verdict),
                *tables,
                r"\clearpage",
                *flushed,
                r"\end{document}",
            ]
        )
        + "\n"
    )
