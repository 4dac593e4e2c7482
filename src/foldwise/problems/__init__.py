"""The kinds of problem. A new one is a module here, and an entry in the catalogue's problems.yaml."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foldwise.problems.contract import Problem


def problem_named(name: str) -> "Problem":
    return import_module(f"{__name__}.{name}").PROBLEM
