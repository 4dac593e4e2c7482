"""Make a worker run exactly the code that was fingerprinted: people edit while jobs queue."""

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

from foldwise.execution.failures import CodeChanged
from foldwise.study.code import library_version, source_digest
from foldwise.study.model import Code


class _CheckedLoader(SourceFileLoader):
    """Compiles the very bytes that it checked. Cached bytecode could be from an edit in the same second."""

    expected: str

    def get_code(self, fullname: str) -> Any:
        source = Path(self.path).read_bytes()
        try:
            unchanged = source_digest(source) == self.expected
        except SyntaxError:
            unchanged = False
        if not unchanged:
            raise CodeChanged(f"{Path(self.path).name} changed after the run started. Run again.")
        return compile(source, self.path, "exec", dont_inherit=True)


class _Finder:
    def __init__(self, digests: dict[str, str]) -> None:
        self.digests = digests

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.digests:
            return None
        others = [finder for finder in sys.meta_path if finder is not self] or [PathFinder]
        spec = next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
        if spec is None:
            raise CodeChanged(f"The module {name} went missing after the run started. Run again.")
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _CheckedLoader(name, str(spec.origin))
            spec.loader.expected = self.digests[name]
        return spec


def pin(code: Code) -> None:
    for name, version in code.libraries.items():
        if library_version(name) != version:
            raise CodeChanged(
                f"The run was planned with {name} {version}, but this process has {library_version(name)}."
            )
    sys.meta_path.insert(0, _Finder(code.modules))
