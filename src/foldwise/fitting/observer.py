"""Note which local modules a process loads and which files it reads. It needs nothing of foldwise."""

from __future__ import annotations

import os
import site
import sys
import sysconfig
from contextlib import contextmanager, suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, Iterator  # noqa: UP035 - for Python 3.8

_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/run", "/usr/lib", "/usr/share/zoneinfo", "/lib")
_NOT_LOCAL = ("/__pycache__/", "/.cache/", "/joblib/", "/site-packages/", "/dist-packages/")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT


def _installed() -> list[str]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    return [*folders, *site.getsitepackages(), site.getusersitepackages(), f"{sys.base_prefix}/lib", *_SYSTEM]


class Observer:
    """One for a process, since an audit hook cannot be removed.

    `ignored` are folders that hold no inputs, beside those of installed libraries and of the system.
    """

    def __init__(self, ignored: list[str]) -> None:
        self._folders = [*_installed(), *ignored]
        self._settle()
        self.loaded: dict[str, str] = {}  # the paths of local modules, by import name
        self.planned: dict[str, str] = {}
        self._read: dict[str, Any] | None = None
        self._written: set[str] = set()
        self._compiled: dict[tuple[str, bytes], Any] = {}
        sys.addaudithook(self._heard)
        self._load_from_source()

    def _settle(self) -> None:
        self.root = Path.cwd()
        folders = (f"{self.root / folder}/" for folder in self._folders)
        self.ignored = tuple(folder for folder in folders if not f"{self.root}/".startswith(folder))

    def _load_from_source(self) -> None:
        """Cached bytecode could be from an edit in the same second, so local modules go without."""
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> Any:
            if not self.is_local(name, loader.path):
                if name in self.planned:
                    self.on_load(name, Path(loader.path).read_bytes())
                return usual(loader, name)
            self.loaded[name] = loader.path
            key = loader.path, Path(loader.path).read_bytes()
            self.on_load(name, key[1])
            if key not in self._compiled:
                self._compiled[key] = compile(key[1], loader.path, "exec", dont_inherit=True)
            return self._compiled[key]

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def identify(self, name: str) -> Any:
        """What is recorded about an input, at the moment of its first use."""

    def is_local(self, module: str, path: str) -> bool:
        return self.name_of(path) is not None

    def on_load(self, module: str, source: bytes) -> None:
        """Called before a local or planned module runs."""

    def name_of(self, path: Any) -> str | None:
        """The name under which a path is an input; None if it is none."""
        given = os.fsdecode(path)
        whole = os.path.abspath(given)  # noqa: PTH100 - it must not follow links
        inside = whole.startswith(f"{self.root}/")
        foreign = any(part in f"{whole[len(str(self.root)) * inside :]}/" for part in _NOT_LOCAL)
        # The working folder's own listing changes with every run.
        if foreign or whole == str(self.root) or f"{whole}/".startswith(self.ignored):
            return None
        return os.path.relpath(whole, self.root) if inside or not Path(given).is_absolute() else whole

    def note(self, name: str) -> None:
        read = self._read
        if read is None or name in read:
            return
        here, self._read = Path.cwd(), None  # taking a digest opens the file too
        try:
            os.chdir(self.root)
            read[name] = self.identify(name)
        finally:
            os.chdir(here)
            self._read = read

    def _heard(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._read is None:
            return
        if event == "open":
            self._touched(arguments[0], bool(arguments[2] & _WRITING))
        elif event in ("sqlite3.connect", "ctypes.dlopen"):
            self._touched(arguments[0], False, must_exist=True)
        elif event == "import":  # only an extension module comes with its file
            self._touched(arguments[1], False)
        elif event == "subprocess.Popen":
            for word in arguments[1] if isinstance(arguments[1], (list, tuple)) else ():
                self._touched(word, False, must_exist=True)
        elif event == "os.rename":
            self._touched(arguments[1], True)
        elif event in ("os.remove", "os.mkdir", "tempfile.mkdtemp", "tempfile.mkstemp"):
            self._touched(arguments[0], True, whole_folder=event == "tempfile.mkdtemp")
        elif event in ("os.listdir", "os.scandir") and not self._searches_for_modules():
            self._touched(arguments[0] or ".", False, suffix="/")

    @staticmethod
    def _searches_for_modules() -> bool:
        caller: Any = sys._getframe(2)
        return caller.f_globals.get("__name__", "").startswith(("importlib", "_frozen_importlib", "pkg"))

    def _touched(
        self, path: Any, writes: bool, must_exist: bool = False, whole_folder: bool = False, suffix: str = ""
    ) -> None:
        with suppress(TypeError, ValueError, OSError):  # a file descriptor, or no path at all
            name = self.name_of(path)
            if name is None or (must_exist and not Path(os.fsdecode(path)).is_file()):
                return
            if writes:
                self._written.add(name + "/" * whole_folder)
            elif (suffix or not Path(os.fsdecode(path)).is_dir()) and not self._is_own(name + suffix):
                self.note(name + suffix)

    def _is_own(self, name: str) -> bool:
        return name in self._written or name.startswith(tuple(w for w in self._written if w.endswith("/")))

    @contextmanager
    def watching(self) -> Iterator[dict[str, Any]]:
        """The inputs of the block, complete when it ends. What the block itself wrote is no input."""
        outer = self._read
        if outer is None and Path.cwd() != self.root:  # a notebook may move to another folder
            self._settle()
        read: dict[str, Any] = {}
        self._read = read
        try:
            yield read
        finally:
            for name in [name for name in read if self._is_own(name)]:
                del read[name]
            self._read = outer
            self.also(read)
            if outer is None:
                self._written = set()

    @contextmanager
    def paused(self) -> Iterator[None]:
        read, self._read = self._read, None
        try:
            yield
        finally:
            self._read = read

    def also(self, inputs: dict[str, Any]) -> None:
        """Count what an earlier stage recorded, when its result is used."""
        if self._read is not None:
            self._read.update({**inputs, **self._read})

    def forget_modules(self) -> None:
        """The next import runs each local module again, with none of its earlier state."""
        for name in self.loaded:
            module = sys.modules.pop(name, None)
            parent, _, child = name.rpartition(".")
            if module is not None and getattr(sys.modules.get(parent), child, None) is module:
                delattr(sys.modules[parent], child)
        self.loaded.clear()
