"""Fingerprint the code behind a class path, without importing it."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from foldwise import PUBLIC_MODULES
from foldwise.errors import FoldwiseError
from foldwise.files import digest, file_sha256
from foldwise.study.model import Code

ALWAYS_COUNTED = ("numpy", "scipy", "sklearn")
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}
_WITH_DOCSTRING = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def use_working_folder() -> None:
    """Make the user's modules importable, ahead of installed ones."""
    if str(Path.cwd()) not in sys.path[:1]:
        sys.path.insert(0, str(Path.cwd()))


def _portable(node: Any) -> Any:
    """A syntax tree as plain data. Newer Pythons add empty fields, so those are left out."""
    if isinstance(node, list):
        return [_portable(item) for item in node]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return node
    fields = dict(ast.iter_fields(node))
    if isinstance(node, _WITH_DOCSTRING) and ast.get_docstring(node) is not None:
        fields["body"] = node.body[1:]
    if isinstance(node, ast.JoinedStr):
        fields["values"] = [part for part in node.values if not isinstance(part, ast.Constant) or part.value]
    return [
        type(node).__name__,
        {name: _portable(value) for name, value in fields.items() if value not in (None, [])},
    ]


def source_digest(source: bytes) -> str:
    return digest(_portable(ast.parse(source)))


@cache
def _locate(name: str) -> ModuleSpec | None:
    parent, _, _ = name.rpartition(".")
    if not parent:
        try:
            return find_spec(name)
        except ValueError:  # __main__
            return None
    package = _locate(parent)
    if not package or not package.submodule_search_locations:
        return None
    # By its last part alone: a namespace package's full name would need its parent imported.
    return PathFinder.find_spec(name.rpartition(".")[2], list(package.submodule_search_locations))


@cache
def library_version(top: str) -> str | None:
    """The version that stands for a top-level package; None if its source has to be read instead."""
    spec = _locate(top)
    if spec is None or top == "foldwise":
        return None
    home = Path(next(iter(spec.submodule_search_locations or [spec.origin or "."]))).parent
    infos = list(home.glob("*.dist-info"))
    wanted = re.sub(r"[-.]", "_", _DISTRIBUTIONS.get(top, top)).lower()
    owners = [info for info in infos if info.name.lower().startswith(f"{wanted}-")]
    owns = re.compile(rf"^{re.escape(top)}[/.]", re.MULTILINE)
    owners = owners or [
        i for i in infos if owns.search(metadata.Distribution.at(i).read_text("RECORD") or "")
    ]
    # Code installed from a folder or from git can change under one version number.
    origins = [metadata.Distribution.at(info).read_text("direct_url.json") or "" for info in owners]
    from_source = any("dir_info" in origin or "vcs_info" in origin for origin in origins)
    if not owners or (from_source and top not in _DISTRIBUTIONS and top not in ALWAYS_COUNTED):
        return None
    return "+".join(sorted(metadata.Distribution.at(info).version for info in owners))


def _imported_names(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "foldwise":
            yield f"foldwise.{node.attr}"
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            yield from (
                arg.value
                for arg in node.args[:1]
                if isinstance(arg, ast.Constant) and isinstance(arg.value, str)
            )


@cache
def _read_module(name: str) -> tuple[str, list[str]] | None:
    """A local module's digest, and the dotted names that it imports."""
    spec = _locate(name)
    if spec is None or not spec.has_location:
        return None
    path = Path(str(spec.origin))
    if path.suffix != ".py":
        return file_sha256(path), []
    source = path.read_bytes()
    package = name if spec.submodule_search_locations else name.rpartition(".")[0]
    try:
        return source_digest(source), list(_imported_names(ast.parse(source), package))
    except (SyntaxError, ImportError) as error:
        raise FoldwiseError(f"{path.name} cannot be imported: {error}".replace("<unknown>, ", "")) from None


def code_behind(dotted_paths: Iterable[str]) -> Code:
    """The local modules that these names reach through imports, and the libraries that those use."""
    modules, libraries = {}, {}
    seen: set[str] = set()
    queue = [*dotted_paths, *ALWAYS_COUNTED]
    while queue:
        parts = queue.pop().split(".")
        if parts[0] == "foldwise" and len(parts) > 1 and parts[1] in PUBLIC_MODULES:
            parts = PUBLIC_MODULES[parts[1]].split(".")
        if not parts[0] or parts[0] in sys.stdlib_module_names and not Path(f"{parts[0]}.py").exists():
            continue
        if version := library_version(parts[0]):
            libraries[parts[0]] = version
            continue
        for name in {".".join(parts[:end]) for end in range(1, len(parts) + 1)} - seen - {"foldwise"}:
            seen.add(name)
            if module := _read_module(name):
                modules[name] = module[0]
                queue += module[1]
    return Code(modules=dict(sorted(modules.items())), libraries=dict(sorted(libraries.items())))


def own_code_digest(*parts: str) -> str:
    """Stands for the parts of foldwise that derive something from cells, so an upgrade rebuilds it."""
    root, hashed = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(path for part in parts for path in (root / part).rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            hashed.update(path.read_bytes())
    return hashed.hexdigest()
