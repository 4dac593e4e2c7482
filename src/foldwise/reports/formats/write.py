"""Write a report's folder: the page, tables, figures and data files."""

import base64
import gzip
from dataclasses import dataclass
from pathlib import Path

from foldwise.files import read_json, write_file, write_json
from foldwise.plain_text import csv_text, markdown
from foldwise.reports.figures.canvas import render_all
from foldwise.reports.formats.blocks import Figure, Report, Table, leaves
from foldwise.reports.formats.latex import results_file, table_file
from foldwise.reports.formats.text import latex
from foldwise.reports.index import CONTENTS, templates

MOST_PLAIN_BYTES = 300_000
MOST_EMBEDDED_BYTES = 20_000_000  # before gzip
PRINTED_CHARACTERS = 125
_TYPES = {
    ".pdf": "application/pdf",
    ".png": "image/png",
    ".gz": "application/gzip",
    ".csv": "text/csv;charset=utf-8",
}


@dataclass(frozen=True)
class _Embedded:
    """A file inside the page. One that is too large has no `address`."""

    name: str
    address: str | None


def _embedded(name: str, content: bytes) -> _Embedded:
    if len(content) > MOST_EMBEDDED_BYTES:
        return _Embedded(Path(name).name, None)
    if len(content) > MOST_PLAIN_BYTES and not name.endswith((".pdf", ".png")):
        name, content = f"{name}.gz", gzip.compress(content, 6, mtime=0)
    kind = _TYPES.get(Path(name).suffix, "text/plain;charset=utf-8")
    return _Embedded(Path(name).name, f"data:{kind};base64,{base64.b64encode(content).decode()}")


def _replace_contents(folder: Path, files: dict[str, bytes], report: Report) -> None:
    """Remove only what an earlier report wrote: the folder may hold the user's own files too."""
    earlier = (read_json(folder / CONTENTS) or {}).get("files", [])
    for name in set(earlier) - files.keys() - set(report.beside):
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
    about = {"title": report.title, "subtitle": report.subtitle, "headline": report.verdict}
    write_json(folder / CONTENTS, {**about, "files": list(files)})
    for name, content in files.items():
        write_file(folder / name, content)


def write_report(folder: Path, report: Report, processes: int = 1) -> list[Path]:
    """Returns the files of the report. `processes` draw its figures."""
    blocks, inches = list(leaves(report.sections)), {}
    files = {name: csv_text(table).encode() for name, table in report.data.items()}
    for block in blocks:
        if isinstance(block, Table):
            forms = {"tex": table_file(block), "md": block.as_markdown(), "csv": block.as_csv()}
            files |= {f"tables/{block.name}.{suffix}": text.encode() for suffix, text in forms.items()}
    figures = {block.name: block.draw for block in blocks if isinstance(block, Figure)}
    for name, drawn in zip(figures, render_all(list(figures.values()), processes), strict=True):
        files[f"figures/{name}.png"], files[f"figures/{name}.pdf"], inches[name] = drawn
    texts = {
        "results.tex": results_file(report.verdict, blocks, inches),
        "macros.tex": report.macros,
        "protocol.tex": latex(report.protocol) + "\n",
        "protocol.md": markdown(report.protocol) + "\n",
    }
    files |= {name: text.encode() for name, text in texts.items()}
    everything = {name: (folder / name).read_bytes() for name in report.beside} | files
    page = (
        templates()
        .get_template("report.html")
        .render(
            title=report.title,
            subtitle=report.subtitle,
            sections=report.sections,
            inches=inches,
            folder=folder.name,
            printed=PRINTED_CHARACTERS,
            files={name: _embedded(name, content) for name, content in everything.items()},
            downloads=[name for name in everything if "/" not in name],
        )
    )
    _replace_contents(folder, files | {"index.html": page.encode()}, report)
    return [folder / name for name in (*everything, "index.html")]
