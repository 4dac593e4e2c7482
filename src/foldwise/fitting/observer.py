"""Note which local modules a process loads and which files it reads. It needs nothing of foldwise."""

from __future__ import annotations

import os
import site
import sys
import sysconfig
from contextlib import contextmanager, suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, Iterator  # noqa: UP035 - for Python 3.8

_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/run", "/usr/lib", "/usr/share/zoneinfo", "/lib")
_NOT_LOCAL = ("/__pycache__/", "/site-packages/", "/dist-packages/")
_LIBRARY_CACHES = ("/.cache/fontconfig/", "/.cache/matplotlib/", "/.cache/numba/")  # they change no result
_JOBLIB_MEMORY_FILES = ("output.pkl", "metadata.json", "func_code.py", ".gitignore")
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC  # not O_RDWR alone, with which np.memmap opens its input
MIXED = "changed while in use"  # in place of an identity: no file ever has it
_NO_PATH = (TypeError, ValueError, OSError)  # raised for a file descriptor, or no path at all


def _installed() -> list[str]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    return [*folders, *site.getsitepackages(), site.getusersitepackages(), f"{sys.base_prefix}/lib", *_SYSTEM]


def _status(path: Path) -> tuple[int, int, int] | None:
    """What any write to a file changes."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _is_joblibs_own(path: Path) -> bool:
    """Whether it is part of a `joblib.Memory`, which holds results and no inputs."""
    return "joblib" in path.parts and (path.name.startswith(_JOBLIB_MEMORY_FILES) or path.is_dir())


class _Block:
    """What a watched block has read. `statuses` are those of the files that it has looked at itself."""

    def __init__(self) -> None:
        self.inputs: dict[str, Any] = {}
        self.statuses: dict[str, tuple[int, int, int] | None] = {}

    def record(self, name: str, identity: Any) -> None:
        has_changed = name in self.inputs and self.inputs[name] != identity
        self.inputs[name] = MIXED if has_changed else identity


class Observer:
    """Notes the inputs of the blocks that it watches. A process has one: an audit hook cannot be removed.

    `ignored` are folders that hold no inputs, beside those of installed libraries and of the system.
    """

    def __init__(self, ignored: list[str]) -> None:
        self._folders = [*_installed(), *ignored]
        self._settle()
        self.loaded: dict[str, str] = {}  # the paths of local modules, by import name
        self.planned: dict[str, str] = {}
        self._block: _Block | None = None
        self._written: set[str] = set()
        self._compiled: dict[tuple[str, bytes], CodeType] = {}
        sys.addaudithook(self._heard)
        self._load_from_source()

    def _settle(self) -> None:
        self.root = Path.cwd()
        folders = [f"{self.root / folder}/" for folder in self._folders]
        # A folder that holds the working folder cannot be ignored.
        self.ignored = tuple(folder for folder in folders if not f"{self.root}/".startswith(folder))

    def _load_from_source(self) -> None:
        """Load local modules without cached bytecode, which could be from an edit in the same second."""
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if not self.is_local(name, loader.path):
                if name in self.planned:
                    self.on_load(name, Path(loader.path).read_bytes())
                return usual(loader, name)
            self.loaded[name] = loader.path
            source = Path(loader.path).read_bytes()
            self.on_load(name, source)
            key = (loader.path, source)
            if key not in self._compiled:
                self._compiled[key] = compile(source, loader.path, "exec", dont_inherit=True)
            return self._compiled[key]

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def identify(self, name: str) -> Any:
        """What is recorded about an input, as it is now."""

    def is_local(self, module: str, path: str) -> bool:
        return self.name_of(path) is not None

    def is_late_library(self, module: str, path: str) -> bool:
        """Whether this is a library's module, and is imported by a block that is being watched."""
        return self._block is not None and not self.is_local(module, path)

    def on_load(self, module: str, source: bytes) -> None:
        """Called before a local or planned module runs."""

    def name_of(self, path: Any) -> str | None:
        """The name under which a path is an input; None if it is none."""
        given = os.fsdecode(path)
        whole = os.path.abspath(given)  # noqa: PTH100 - it must not follow links
        is_inside = whole.startswith(f"{self.root}/")
        # The working folder itself may lie under any name.
        telling_part = whole[len(str(self.root)) :] if is_inside else whole
        has_ignored_part = any(part in f"{telling_part}/" for part in _NOT_LOCAL + _LIBRARY_CACHES)
        is_ignored = has_ignored_part or f"{whole}/".startswith(self.ignored)
        if is_ignored or _is_joblibs_own(Path(os.path.relpath(whole) if is_inside else whole)):
            return None
        if whole == str(self.root):  # its listing changes with every run
            return None
        if is_inside or not Path(given).is_absolute():
            return os.path.relpath(whole, self.root)
        return whole

    def _look_at(self, name: str, block: _Block) -> None:
        here = Path.cwd()
        with self.paused():  # taking a digest opens the file too
            try:
                os.chdir(self.root)
                block.statuses[name] = _status(Path(name))
                block.record(name, self.identify(name))
            finally:
                os.chdir(here)

    def note(self, name: str) -> None:
        """Count this name among the inputs of the block that is being watched, if any."""
        block = self._block
        if block is None:
            return
        if name not in block.statuses or block.statuses[name] != _status(self.root / name):
            self._look_at(name, block)

    def _heard(self, event: str, arguments: tuple[Any, ...]) -> None:
        """The audit hook. Python's table of audit events gives the arguments of each."""
        if self._block is None:
            return
        if event == "open":
            path, _, flags = arguments
            if flags & _WRITING:
                self._wrote(path)
            else:
                self._read_file(path)
        elif event in ("sqlite3.connect", "ctypes.dlopen"):
            self._read_file(arguments[0], must_exist=True)
        elif event == "import":
            extension_file = arguments[1]  # None for any other kind of module
            self._read_file(extension_file)
        elif event == "subprocess.Popen":
            words = arguments[1]
            if isinstance(words, (list, tuple)):
                for word in words:
                    self._read_file(word, must_exist=True)
        elif event == "os.rename":
            destination = arguments[1]
            self._wrote(destination)
        elif event in ("os.remove", "os.mkdir", "tempfile.mkstemp"):
            self._wrote(arguments[0])
        elif event == "tempfile.mkdtemp":
            self._wrote(arguments[0], whole_folder=True)
        elif event in ("os.listdir", "os.scandir") and not self._searches_for_modules():
            self._listed(arguments[0] or ".")

    @staticmethod
    def _searches_for_modules() -> bool:
        caller = sys._getframe(2)
        return caller.f_globals.get("__name__", "").startswith(("importlib", "_frozen_importlib", "pkg"))

    def _wrote(self, path: Any, whole_folder: bool = False) -> None:
        with suppress(*_NO_PATH):
            name = self.name_of(path)
            if name is not None:
                self._written.add(f"{name}/" if whole_folder else name)

    def _read_file(self, path: Any, must_exist: bool = False) -> None:
        with suppress(*_NO_PATH):
            name = self.name_of(path)
            if name is None or self._is_own(name):
                return
            file = Path(os.fsdecode(path))
            counts = file.is_file() if must_exist else not file.is_dir()
            if counts:
                self.note(name)

    def _listed(self, folder: Any) -> None:
        with suppress(*_NO_PATH):
            name = self.name_of(folder)
            if name is not None and not self._is_own(f"{name}/"):
                self.note(f"{name}/")

    def _is_own(self, name: str) -> bool:
        """Whether the watched code wrote this itself, or made the temporary folder that it is in."""
        own_folders = tuple(written for written in self._written if written.endswith("/"))
        return name in self._written or name.startswith(own_folders)

    def _settle_inputs(self, block: _Block) -> None:
        """Drop what the block wrote itself, and look again at the rest, which it may have kept open."""
        for name in list(block.inputs):
            if self._is_own(name):
                del block.inputs[name]
            elif name in block.statuses and not name.endswith(".py"):  # a module is read once
                self._look_at(name, block)

    @contextmanager
    def watching(self) -> Iterator[dict[str, Any]]:
        """The inputs of the block, complete when it ends. One that it saw in two versions is `MIXED`."""
        outer = self._block
        if outer is None and Path.cwd() != self.root:  # a notebook may move to another folder
            self._settle()
        block = _Block()
        self._block = block
        try:
            yield block.inputs
        finally:
            self._block = outer
            self._settle_inputs(block)
            self.also(block.inputs)
            if outer is None:
                self._written = set()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Note nothing within the block."""
        block = self._block
        self._block = None
        try:
            yield
        finally:
            self._block = block

    def also(self, inputs: dict[str, Any]) -> None:
        """Count what an earlier stage recorded, when its result is used."""
        if self._block is not None:
            for name, identity in inputs.items():
                self._block.record(name, identity)

    def forget_modules(self) -> None:
        """Make the next import run each local module again, with none of its earlier state."""
        for name in self.loaded:
            module = sys.modules.pop(name, None)
            parent, _, child = name.rpartition(".")
            if module is not None and getattr(sys.modules.get(parent), child, None) is module:
                delattr(sys.modules[parent], child)
        self.loaded.clear()
