"""The page that lists the studies. It is light, since the workflow's own process writes it."""

import re
from functools import cache
from urllib.parse import quote

import jinja2

from foldwise.files import REPORTS, read_json, write_file
from foldwise.problems.declarations import declarations

CONTENTS = ".contents.json"
_OPTIONAL_DATA = ["trials", "grid", "dataset_grid", "curves"]
# What the names of a report's own tables and figures start with. A user's rule may write others beside them.
_PREFIXES = [
    *("ablation", "bayes", "box", "budget", "chosen", "critical_difference", "curve", "data_audit"),
    *("datasets", "difference", "grid", "heat_map", "leaderboard", "pairs", "pairwise", "pipelines"),
    *("published", "quality_against_time", "radar", "ranks", "results", "seeds", "sensitivity", "subsets"),
    *("sweep", "times", "tuning", "within"),
]


def _optional_files() -> str:
    """A pattern for the files that a report has or lacks, depending on its problem and its results."""
    data = list(_OPTIONAL_DATA)
    prefixes = list(_PREFIXES)
    for declaration in declarations().values():
        for table, exhibits in declaration.diagnostics.items():
            data.append(re.escape(table))
            prefixes += map(re.escape, exhibits)
    return rf"({'|'.join(data)})\.csv|(tables|figures)/({'|'.join(prefixes)})[^/]*\.(tex|md|csv|pdf|png)"


OPTIONAL_FILES = _optional_files()


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("foldwise.reports")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment


def write_index() -> None:
    found = {path.parent.name: read_json(path) for path in sorted(REPORTS.glob(f"*/{CONTENTS}"))}
    studies = [{**about, "link": f"{quote(name)}/index.html"} for name, about in found.items() if about]
    write_file(
        REPORTS / "index.html",
        templates().get_template("studies.html").render(title="Studies", studies=studies),
    )
