"""Write a report's folder: the page, tables, figures and data files."""

import base64
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import quote

import jinja2
import pandas as pd

from foldwise.files import REPORTS, read_record, write_file, write_json
from foldwise.reports.analysis import MetricAnalysis
from foldwise.reports.blocks import Block, Figure, Section, Table
from foldwise.reports.canvas import render
from foldwise.reports.findings import headline
from foldwise.reports.paper import macros
from foldwise.reports.tables import data_files
from foldwise.reports.text import csv_text, latex, markdown

CONTENTS = ".contents.json"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("foldwise.reports"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment


def _leaves(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from _leaves(block.blocks) if isinstance(block, Section) else [block]


def _replace_contents(folder: Path, files: dict[str, bytes], about: dict[str, str]) -> None:
    """Remove only what an earlier report wrote: the folder may hold the user's own files too."""
    earlier = (read_record(folder / CONTENTS) or {}).get("files", [])
    for name in set(earlier) - files.keys():
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
    write_json(folder / CONTENTS, {**about, "files": list(files)})
    for name, content in files.items():
        write_file(folder / name, content)


def write_report(
    folder: Path,
    subtitle: str,
    sections: list[Section],
    analyses: dict[str, MetricAnalysis],
    protocol: str,
    data: dict[str, pd.DataFrame],
) -> dict[str, int]:
    """Returns the size of each file written."""
    first = next(iter(analyses.values())).pipelines
    title = first.evidence.title
    texts = {name: csv_text(table) for name, table in (data | data_files(analyses)).items()}
    texts |= {
        "macros.tex": macros(analyses, title),
        "protocol.tex": latex(protocol) + "\n",
        "protocol.md": markdown(protocol) + "\n",
    }
    downloads, images = list(texts), {}
    files: dict[str, bytes] = {}
    for block in _leaves(list(sections)):
        if isinstance(block, Table):
            forms = {"tex": block.as_latex(), "md": block.as_markdown(), "csv": block.as_csv()}
            texts |= {f"tables/{block.name}.{suffix}": text for suffix, text in forms.items()}
        elif isinstance(block, Figure):
            png, pdf, width = render(block.draw)
            files |= {f"figures/{block.name}.png": png, f"figures/{block.name}.pdf": pdf}
            images[block.name] = {"data": base64.b64encode(png).decode(), "width": round(width * 105)}
    page = _templates().get_template("report.html")
    texts["index.html"] = page.render(
        title=title, subtitle=subtitle, sections=sections, images=images, downloads=downloads
    )
    files |= {name: text.encode() for name, text in texts.items()}
    _replace_contents(folder, files, {"title": title, "subtitle": subtitle, "headline": headline(first)})
    return {name: len(content) for name, content in files.items()}


def write_index() -> None:
    found = {path.parent.name: read_record(path) for path in sorted(REPORTS.glob(f"*/{CONTENTS}"))}
    studies = [{**about, "link": f"{quote(name)}/index.html"} for name, about in found.items() if about]
    write_file(
        REPORTS / "index.html",
        _templates().get_template("studies.html").render(title="Studies", studies=studies),
    )
