"""Build a pipeline's steps, with errors that a user can act on."""

import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from foldwise.errors import FoldwiseError, unknown
from foldwise.fitting.instances import Unknown, parts_of, realise
from foldwise.plan.model import Step


@contextmanager
def explaining() -> Iterator[None]:
    try:
        yield
    except Unknown as error:
        place, *rest = error.args
        raise FoldwiseError(f"{place}: {unknown(*rest)}") from None
    except ImportError as error:
        raise FoldwiseError(str(error)) from error


def build(step: Step, seed: int) -> Any:
    with explaining():
        return realise(step, seed)


def is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def describe(name: str, spec: Step, step: Any) -> dict[str, str]:
    """A step's class and parameters, defaults included."""
    values = {"class": spec["class"], **(parts_of(step) or spec["params"])}
    return {f"{name}.{key}": str(value) for key, value in values.items()}


def seed_global_generators(seed: int) -> None:
    """For estimators that draw from them: a fit must not depend on what its process ran before."""
    random.seed(seed)
    np.random.seed(seed)


def global_generators() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()


def restore_global_generators(states: tuple[Any, Any]) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """The distinct messages, once the block ends."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield messages
    messages += dict.fromkeys(
        f"{warning.category.__name__}: {warning.message}"[:500] for warning in caught or []
    )


def plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def summary_of(step: Any) -> dict[str, Any]:
    """What a fitted step says about itself, and what a search inside it chose."""
    own = getattr(step, "__dict__", {})
    chosen = {
        key: v if isinstance(v, str | int | float) else str(v)
        for key, v in own.get("best_params_", {}).items()
    }
    return {str(key): plain(value) for key, value in (chosen | getattr(step, "fit_summary_", {})).items()}
