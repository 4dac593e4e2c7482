"""The page that lists the studies. It is light, since the workflow's own process writes it."""

from functools import cache
from urllib.parse import quote

import jinja2

from foldwise.files import REPORTS, read_json, write_file

CONTENTS = ".contents.json"
# The names that a report's own tables and figures start with. A user's rule may write others beside them.
OPTIONAL_FILES = (
    r"(confusions|clusters|residuals|trials|grid|dataset_grid|curves)\.csv|(tables|figures)/"
    r"(ablation|bayes|box|budget|chosen|clusters|confusion|critical_difference|curve|data_audit|datasets|difference|grid"
    r"|heat_map|leaderboard|pairs|pairwise|pipelines|predicted|published|quality_against_time|radar|ranks|residuals"
    r"|results|seeds|sensitivity|subsets|sweep|times|tuning|within)[^/]*\.(tex|md|csv|pdf|png)"
)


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
