"""Signs, in a user's source, of code that releases from before the contract could score wrongly.

They err towards a refit: a sign is no proof that a stored result is wrong.
"""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

SEEDS = ("random_state", "random_seed", "seed")
_VIEWS = {
    "asarray",
    "asanyarray",
    "as_tensor",
    "check_array",
    "check_X_y",
    "from_numpy",
    "ravel",
    "reshape",
    "to_numpy",
    "validate_data",
}
_WRITERS = {"shuffle", "fill", "copyto", "put", "fill_diagonal"}
_UNSEEN_READS = ("memmap", "mmap_mode", "r+", ".cache/", "'.cache'")
_Function = ast.FunctionDef


class Signs(NamedTuple):
    writes_into_arguments: bool = False
    has_default_seed: bool = False
    draws_in_numba: bool = False
    reads_unseen_files: bool = False
    may_swallow_weights: bool = False


def _called(call: ast.Call) -> str:
    return ast.unparse(call.func).rpartition(".")[2]


def _may_be_view(node: ast.expr, names: set[str]) -> bool:
    """Whether an expression may share its memory with one of these variables."""
    if isinstance(node, ast.Attribute | ast.Subscript):
        return _may_be_view(node.value, names)
    if isinstance(node, ast.Tuple):
        return any(_may_be_view(part, names) for part in node.elts)
    if isinstance(node, ast.Call) and _called(node) in _VIEWS:
        return any(_may_be_view(part, names) for part in [node.func, *node.args])
    return isinstance(node, ast.Name) and node.id in names


def _asks_for_no_copy(call: ast.Call) -> bool:
    keywords = {ast.unparse(keyword) for keyword in call.keywords}
    return not keywords.isdisjoint({"inplace=True", "copy=False"})


def _written(node: ast.AST) -> list[ast.expr]:
    """The expressions that a statement or a call writes into."""
    if isinstance(node, ast.AugAssign):
        return [node.target]
    if isinstance(node, ast.Assign):
        return [target for target in node.targets if isinstance(target, ast.Subscript)]
    if not isinstance(node, ast.Call):
        return []
    if _called(node) in _WRITERS or _asks_for_no_copy(node):
        return [node.func, *node.args]
    if _called(node) == "sort":
        return [node.func]
    return [keyword.value for keyword in node.keywords if keyword.arg == "out"]


def _in_order(function: _Function) -> list[ast.stmt | ast.expr]:
    nodes = [node for node in ast.walk(function) if isinstance(node, ast.stmt | ast.expr)]
    return sorted(nodes, key=lambda node: node.lineno)


def _assigned_names(assignment: ast.Assign) -> Iterator[str]:
    for target in assignment.targets:
        parts = target.elts if isinstance(target, ast.Tuple) else [target]
        yield from (part.id for part in parts if isinstance(part, ast.Name))


def _writes_into_arguments(function: _Function) -> bool:
    shared = {argument.arg for argument in function.args.args} - {"self", "cls"}
    for node in _in_order(function):
        if any(_may_be_view(written, shared) for written in _written(node)):
            return True
        if isinstance(node, ast.Assign) and _may_be_view(node.value, shared):
            shared.update(_assigned_names(node))
        elif isinstance(node, ast.Assign):
            shared.difference_update(_assigned_names(node))
    return False


def _defaults(function: _Function) -> dict[str, ast.expr | None]:
    arguments = function.args
    with_default = arguments.args[len(arguments.args) - len(arguments.defaults) :]
    names = [argument.arg for argument in [*with_default, *arguments.kwonlyargs]]
    return dict(zip(names, [*arguments.defaults, *arguments.kw_defaults], strict=True))


def _has_default_seed(function: _Function) -> bool:
    """Whether it has a seed that those releases left alone: any but `random_state=None`."""
    for name, default in _defaults(function).items():
        was_seeded = name == "random_state" and default is not None and ast.unparse(default) == "None"
        if name in SEEDS and not was_seeded:
            return True
    return False


def _may_swallow_weights(function: _Function) -> bool:
    is_named = "sample_weight" in ast.unparse(function.args)
    return function.name == "fit" and function.args.kwarg is not None and not is_named


@cache
def signs_in(file: str) -> Signs:
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return Signs()  # it is not the file that the cell used, so the cell is refitted anyway
    text = ast.unparse(tree)
    functions = [node for node in ast.walk(tree) if isinstance(node, _Function)]
    factories = [function for function in functions if function.name == "__init__" or function in tree.body]
    return Signs(
        writes_into_arguments=any(map(_writes_into_arguments, functions)) or "(copy=False" in text,
        has_default_seed=any(map(_has_default_seed, factories)),
        draws_in_numba="numba" in text and "random." in text,
        reads_unseen_files=any(sign in text for sign in _UNSEEN_READS),
        may_swallow_weights=any(map(_may_swallow_weights, functions)),
    )
