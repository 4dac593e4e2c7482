"""Fingerprint the code behind a class path, without importing it."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import invalidate_caches, metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from foldwise import PUBLIC_MODULES
from foldwise.errors import FoldwiseError
from foldwise.files import file_sha256
from foldwise.plan.same_results import module_digest

ALWAYS_COUNTED = ("numpy", "scipy", "sklearn")
_STATELESS = {*ALWAYS_COUNTED, "imblearn", "pandas", "optuna", "numba", "llvmlite"}
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}


@dataclass(frozen=True)
class Code:
    """Digests of local modules and versions of libraries, by import name.

    `imports` are the libraries' modules that the code names, for a worker to load ahead.
    """

    modules: dict[str, str] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)
    imports: list[str] = field(default_factory=list)

    @property
    def identity(self) -> dict[str, dict[str, str]]:
        return {"modules": self.modules, "libraries": self.libraries}

    @property
    def local(self) -> list[str]:
        """The user's own modules."""
        return [name for name in self.modules if not name.startswith("foldwise.")]

    @property
    def needs_own_process(self) -> bool:
        """Whether it may keep state from one fit to the next."""
        return bool(self.local or self.libraries.keys() - _STATELESS)

    @classmethod
    def joined(cls, parts: list["Code"]) -> "Code":
        return cls(
            {name: value for part in parts for name, value in part.modules.items()},
            {name: value for part in parts for name, value in part.libraries.items()},
            sorted({name for part in parts for name in part.imports}),
        )


def use_working_folder() -> None:
    """Make the user's modules importable, ahead of installed ones."""
    if str(Path.cwd()) not in sys.path[:1]:
        sys.path.insert(0, str(Path.cwd()))


@cache
def locate(name: str) -> ModuleSpec | None:
    parent, _, _ = name.rpartition(".")
    if not parent:
        try:
            return find_spec(name)
        except ValueError:  # __main__
            return None
    package = locate(parent)
    if not package or not package.submodule_search_locations:
        return None
    # By its last part alone: a namespace package's full name would need its parent imported.
    return PathFinder.find_spec(name.rpartition(".")[2], list(package.submodule_search_locations))


def distributions(top: str) -> Sequence[metadata.Distribution]:
    """Those that installed a top-level package."""
    if (spec := locate(top)) is None:
        return []
    home = Path(next(iter(spec.submodule_search_locations or [spec.origin or "."]))).parent
    infos = {info.name.lower(): metadata.Distribution.at(info) for info in home.glob("*.dist-info")}
    wanted = re.sub(r"[-.]", "_", _DISTRIBUTIONS.get(top, top)).lower()
    owns = re.compile(rf"^{re.escape(top)}[/.]", re.MULTILINE)
    named = [found for name, found in infos.items() if name.startswith(f"{wanted}-")]
    return named or [found for found in infos.values() if owns.search(found.read_text("RECORD") or "")]


@cache
def library_version(top: str) -> str | None:
    """The version that stands for a top-level package; None if its source has to be read instead."""
    owners = [] if top == "foldwise" else distributions(top)
    # Code installed from a folder or from git can change under one version number.
    origins = [owner.read_text("direct_url.json") or "" for owner in owners]
    from_source = any("dir_info" in origin or "vcs_info" in origin for origin in origins)
    if not owners or (from_source and top not in _DISTRIBUTIONS and top not in ALWAYS_COUNTED):
        return None
    return "+".join(sorted(owner.version for owner in owners))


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
    spec = locate(name)
    if spec is None or not spec.has_location:
        return None
    path = Path(str(spec.origin))
    if path.suffix != ".py":
        return file_sha256(path), []
    source = path.read_bytes()
    package = name if spec.submodule_search_locations else name.rpartition(".")[0]
    try:
        return module_digest(source), list(_imported_names(ast.parse(source), package))
    except (SyntaxError, ImportError) as error:
        raise FoldwiseError(f"{path.name} cannot be imported: {error}".replace("<unknown>, ", "")) from None


def code_behind(dotted_paths: Iterable[str]) -> Code:
    """The local modules that these names reach through imports, and the libraries that those use."""
    return _code_behind(tuple(sorted(set(dotted_paths))))


@cache
def _code_behind(dotted_paths: tuple[str, ...]) -> Code:
    modules, libraries, imports = {}, {}, set()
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
            imports.add(".".join(parts))
            continue
        for name in {".".join(parts[:end]) for end in range(1, len(parts) + 1)} - seen - {"foldwise"}:
            seen.add(name)
            if module := _read_module(name):
                modules[name] = module[0]
                queue += module[1]
    return Code(dict(sorted(modules.items())), dict(sorted(libraries.items())), sorted(imports))


def forget_code() -> None:
    """For a process that plans more than once, with edits in between."""
    for remembering in (locate, _read_module, _code_behind):
        remembering.cache_clear()
    invalidate_caches()


@cache
def own_code_digest(*parts: str) -> str:
    """Stands for what derives a file: parts of foldwise by their path, and libraries by their name."""
    root, hashed = Path(__file__).parents[1], hashlib.sha256()
    for part in parts:
        if not (root / part).exists():
            hashed.update(str(library_version(part)).encode())
        for path in sorted([root / part, *(root / part).rglob("*")]):
            if path.is_file() and "__pycache__" not in path.parts:
                hashed.update(path.read_bytes())
    return hashed.hexdigest()
