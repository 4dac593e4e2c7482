"""Which code counts by its version, and which by its source."""

import json
import sys

import pytest

from foldwise.plan.code import code_behind, forget_code, library_version


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a package `shelf`, of version 1.2, on the path as an installer would."""

    def installed(installer, origin, site="site-packages"):
        files = {
            "shelf/__init__.py": "VALUE = 1\n",
            "shelf-1.2.dist-info/METADATA": "Name: shelf\nVersion: 1.2\n",
            "shelf-1.2.dist-info/INSTALLER": f"{installer}\n",
        }
        if origin:
            files["shelf-1.2.dist-info/direct_url.json"] = json.dumps({"url": "file:///build", origin: {}})
        for name, text in files.items():
            (tmp_path / site / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / site / name).write_text(text)
        monkeypatch.setattr(sys, "path", [str(tmp_path / site), *sys.path])
        forget_code()
        library_version.cache_clear()
        return code_behind(["shelf.Model"])

    yield installed
    forget_code()
    library_version.cache_clear()


@pytest.mark.parametrize(
    ("installer", "origin"), [("pip", None), ("pip", "archive_info"), ("conda", "dir_info")]
)
def test_a_release_counts_by_its_version(installer, origin, install):
    code = install(installer, origin)
    assert code.libraries["shelf"] == "1.2" and not code.modules


@pytest.mark.parametrize("origin", ["dir_info", "vcs_info"])
def test_what_pip_took_from_a_folder_or_from_git_counts_by_its_source(origin, install):
    code = install("pip", origin)
    assert list(code.modules) == ["shelf"] and "shelf" not in code.libraries


def test_a_copy_that_setuptools_puts_on_the_path_does_not_count(install):
    code = install("pip", None, site="setuptools/_vendor")
    assert "shelf" not in code.modules | code.libraries
