"""The kinds of problem. A new one is one module here, with a `DECLARATION` and a `PROBLEM`.

declarations.py and parts.py say what those hold. tests/problems/ceiling.py is a small and whole example.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foldwise.problems.parts import Problem


def problem_named(name: str) -> "Problem":
    """The problem of the module with this name. Unlike its declaration, it needs NumPy and pandas."""
    module = import_module(f"{__name__}.{name}")
    if not hasattr(module, "PROBLEM"):
        raise TypeError(f"{module.__file__} assigns no PROBLEM.")
    return module.PROBLEM
