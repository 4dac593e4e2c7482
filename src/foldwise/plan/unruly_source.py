"""Signs, in a user's source, of code that releases from before the contract could score wrongly.

A sign is no proof that a stored result is wrong, and code without one may still be unruly.
"""

import ast
import enum
from collections.abc import Iterator
from functools import cache
from pathlib import Path

SEEDS = ("random_state", "random_seed", "seed")
_VIEWS = {
    "asarray",
    "asanyarray",
    "as_tensor",
    "ascontiguousarray",
    "asfortranarray",
    "atleast_1d",
    "atleast_2d",
    "column_or_1d",
    "enumerate",
    "zip",
    "squeeze",
    "transpose",
    "view",
    "_validate_data",
    "check_array",
    "check_X_y",
    "from_numpy",
    "ravel",
    "reshape",
    "to_numpy",
    "validate_data",
}
_WRITERS = {"shuffle", "fill", "copyto", "put", "fill_diagonal"}
_UNSEEN_READS = ("memmap", "mmap_mode", "r+", "joblib/", ".cache/", "'.cache'")
_Function = ast.FunctionDef


class Sign(enum.Enum):
    WRITES_INTO_ARGUMENTS = enum.auto()
    HAS_DEFAULT_SEED = enum.auto()
    DRAWS_IN_NUMBA = enum.auto()
    READS_UNSEEN_FILES = enum.auto()
    MAY_SWALLOW_WEIGHTS = enum.auto()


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


def _assigned_names(targets: list[ast.expr]) -> Iterator[str]:
    for target in targets:
        if isinstance(target, ast.Tuple):
            yield from _assigned_names(target.elts)
        elif isinstance(target, ast.Name):
            yield target.id


def _writes_into_arguments(function: _Function) -> bool:
    shared = {argument.arg for argument in function.args.args} - {"self", "cls"}
    for node in _in_order(function):
        if any(_may_be_view(written, shared) for written in _written(node)):
            return True
        if isinstance(node, ast.For) and _may_be_view(node.iter, shared):
            shared.update(_assigned_names([node.target]))
        elif isinstance(node, ast.Assign) and _may_be_view(node.value, shared):
            shared.update(_assigned_names(node.targets))
        elif isinstance(node, ast.Assign):
            shared.difference_update(_assigned_names(node.targets))
    return False


def _defaults(function: _Function) -> dict[str, ast.expr | None]:
    arguments = function.args
    n_required = len(arguments.args) - len(arguments.defaults)
    with_default = arguments.args[n_required:]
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
def signs_in(file: str) -> frozenset[Sign]:
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return frozenset()  # it is not the file that the cell used, so the cell is refitted anyway
    text = ast.unparse(tree)
    functions = [node for node in ast.walk(tree) if isinstance(node, _Function)]
    factories = [function for function in functions if function.name == "__init__" or function in tree.body]
    shown = {
        Sign.WRITES_INTO_ARGUMENTS: any(map(_writes_into_arguments, functions)) or "(copy=False" in text,
        Sign.HAS_DEFAULT_SEED: any(map(_has_default_seed, factories)),
        Sign.DRAWS_IN_NUMBA: "numba" in text and "random." in text,
        Sign.READS_UNSEEN_FILES: any(word in text for word in _UNSEEN_READS),
        Sign.MAY_SWALLOW_WEIGHTS: any(map(_may_swallow_weights, functions)),
    }
    return frozenset(sign for sign, is_there in shown.items() if is_there)
