"""The manual's examples, each page in a new working folder."""

import re
import shlex

import pytest
from projects import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(yaml|csv|python|snakemake|r|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (\w+\.\w+)\n")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=lambda p: p.name)
def test_examples_run(page, empty):
    empty.foldwise("init")
    for language, text in BLOCK.findall(page.read_text()):
        if named := FILE_NAME.match(text):
            empty.write(named[1], text[named.end() :])
        elif language == "python":
            assert empty.python(text)
        else:
            assert language == "sh", "a file's block starts with its name"
            for line in text.splitlines():
                if line != "foldwise ui":  # it never ends; tests/tracking covers it
                    assert empty.call(*shlex.split(line))
