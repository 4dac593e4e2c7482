"""What every fit gets, however its estimator behaves: own copies, seeds, a limit on threads, a fair clock.

docs/estimators.md states this contract. The file also runs in a rival's own environment, so it uses the
standard library of Python 3.8, and any other library only if that is loaded already.
"""

from __future__ import annotations

import copy
import os
import random
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from functools import partialmethod
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any, Callable, ContextManager, Iterable, Iterator, TypeVar  # noqa: UP035 - for Python 3.8

T = TypeVar("T")


class _Process:
    """The terms that are in force, which also hold for a library that is imported in the middle of a fit."""

    def __init__(self) -> None:
        self.seed: int | None = None
        self.bind: Callable[[Iterable[str]], None] | None = None
        self.is_importing = False
        self.import_seconds = 0.0
        self.late_imports: list[str] = []


_PROCESS = _Process()


def own_copy(values: T) -> T:
    """Values that their receiver may write into, and that their giver can no longer change."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(values, numpy.ndarray):
        return values.copy(order="K")  # the order in memory decides the order of sums
    try:
        return copy.deepcopy(values)
    except (TypeError, RuntimeError):  # a step may hand on what has no copies, such as a tensor in a graph
        return values


def _seed_numba(helpers: ModuleType, seed: int) -> None:
    """Compiled code has generators of its own. Their public way in would compile a function in each cell."""
    helpers.rnd_seed(helpers.rnd_get_np_state_ptr(), seed)
    helpers.rnd_seed(helpers.rnd_get_py_state_ptr(), seed)


_SEEDERS: dict[str, Callable[[ModuleType, int], object]] = {
    "numpy": lambda numpy, seed: numpy.random.seed(seed),
    "torch": lambda torch, seed: torch.manual_seed(seed),
    "numba._helperlib": _seed_numba,
}


def _seed(libraries: Iterable[str], seed: int) -> None:
    for name in libraries:
        if name in _SEEDERS and name in sys.modules:
            _SEEDERS[name](sys.modules[name], seed)


def seed_generators(seed: int) -> None:
    """Seed the global random generators: a fit must not depend on what its process ran before."""
    _PROCESS.seed = seed
    random.seed(seed)
    _seed(_SEEDERS, seed)


@contextmanager
def _keeping_generators(loaded: set[str]) -> Iterator[None]:
    """Undo the block's draws from Python's generator, and from those of the `loaded` modules."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        if "numpy.random" in loaded:
            generator = sys.modules["numpy.random"]
            undo.callback(generator.set_state, generator.get_state())
        if "torch" in loaded:
            torch = sys.modules["torch"]
            undo.callback(torch.set_rng_state, torch.get_rng_state())
        yield


def _bind_joblib(joblib: ModuleType, threads: int, undo: ExitStack) -> None:
    if threads == 1:
        configure = getattr(joblib, "parallel_config", None) or joblib.parallel_backend  # before joblib 1.3
        undo.enter_context(configure("sequential"))


def _bind_torch(torch: ModuleType, threads: int, undo: ExitStack) -> None:
    undo.callback(torch.set_num_threads, torch.get_num_threads())
    torch.set_num_threads(threads)


def _bind_numba(numba: ModuleType, threads: int, undo: ExitStack) -> None:
    undo.callback(numba.set_num_threads, numba.get_num_threads())
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))


def _bind_catboost(catboost: ModuleType, threads: int, undo: ExitStack) -> None:
    """Its predictions take every core, whatever the model's own `thread_count`."""
    calls = [
        (catboost.CatBoostClassifier, "predict"),
        (catboost.CatBoostClassifier, "predict_proba"),
        (catboost.CatBoostRegressor, "predict"),
    ]
    for model, name in calls:
        usual = getattr(model, name)
        undo.callback(setattr, model, name, usual)
        setattr(model, name, partialmethod(usual, thread_count=threads))


_BINDERS = {"joblib": _bind_joblib, "torch": _bind_torch, "numba": _bind_numba, "catboost": _bind_catboost}


def _set_variable(name: str, value: str, undo: ExitStack) -> None:
    if name in os.environ:
        undo.callback(os.environ.update, {name: os.environ[name]})
    else:
        undo.callback(os.environ.pop, name, None)
    os.environ[name] = value


@contextmanager
def limited_to(threads: int, will_fork_later: bool = False) -> Iterator[None]:
    """Bind the libraries that heed neither `OMP_NUM_THREADS` nor threadpoolctl.

    Binding Numba starts its threads, so it is left alone in a process that `will_fork_later`.
    """
    with ExitStack() as undo:

        def bind(libraries: Iterable[str]) -> None:
            for name in libraries:
                is_spared = will_fork_later and name == "numba"
                if name in _BINDERS and name in sys.modules and not is_spared:
                    _BINDERS[name](sys.modules[name], threads, undo)

        _set_variable("LOKY_MAX_CPU_COUNT", str(threads), undo)  # what `n_jobs=-1` means
        undo.callback(setattr, _PROCESS, "bind", _PROCESS.bind)
        _PROCESS.bind = bind
        bind(_BINDERS)
        yield


def limit_jobs(estimator: Any, threads: int) -> None:
    """Lower each `n_jobs` in an estimator to `threads`. Under one thread, joblib itself is bound."""
    if threads == 1 or not hasattr(estimator, "get_params"):
        return
    for key, value in estimator.get_params().items():
        if key.rpartition("__")[2] == "n_jobs" and isinstance(value, int) and value > threads:
            estimator.set_params(**{key: threads})


def clock() -> float:
    """Seconds that stand still while a library is imported. Only a process's first fit would pay for that."""
    return time.perf_counter() - _PROCESS.import_seconds


def late_imports() -> list[str]:
    """The libraries' modules that fits have imported since the last call of this."""
    names = _PROCESS.late_imports
    _PROCESS.late_imports = []
    return names


@contextmanager
def _importing(module: str) -> Iterator[None]:
    """Make a fit the same whether it imports a library or finds it loaded."""
    started = time.perf_counter()
    loaded = sys.modules.keys() - {module}
    absent = {*_SEEDERS, *_BINDERS} - loaded
    _PROCESS.is_importing = True
    try:
        with _keeping_generators(loaded):
            yield
        _PROCESS.late_imports.append(module)
        if _PROCESS.seed is not None:
            _seed(absent, _PROCESS.seed)
        if _PROCESS.bind:
            _PROCESS.bind(absent)
    finally:
        _PROCESS.is_importing = False
        _PROCESS.import_seconds += time.perf_counter() - started


def notice_imports(
    is_late_library: Callable[[str, str], bool], unobserved: Callable[[], ContextManager[None]]
) -> None:
    """From now on, keep the import of a library out of a fit's time, its random draws and its inputs.

    `is_late_library` says, from a module's name and path, whether it is a library's that a fit imports.
    """
    usual = SourceFileLoader.exec_module

    def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
        is_outermost = not _PROCESS.is_importing and threading.current_thread() is threading.main_thread()
        if is_outermost and is_late_library(loader.name, loader.path):
            with unobserved(), _importing(loader.name):
                usual(loader, module)
        else:
            usual(loader, module)

    SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign,assignment]
