"""Refit a stored cell, and say how the result differs."""

from dataclasses import replace

import numpy as np

from foldwise.plan.cells import Cell
from foldwise.stages.cell import contained
from foldwise.store.cells import Fit, read_cell

TOLERANCE = 1e-9


def _difference(stored: list[Fit], refitted: list[Fit]) -> str | None:
    for old, new in zip(stored, refitted, strict=False):
        if new.failure:
            return f"it now fails with {new.failure.message.splitlines()[0]}"
        for name, values in old.arrays.items():
            if name not in new.arrays or new.arrays[name].shape != values.shape:
                return f"it no longer gives the same kind of {name}"
            differs = ~np.isclose(new.arrays[name], values, TOLERANCE, TOLERANCE, equal_nan=True)
            if differs.any():
                what = "predictions" if name == "predicted" else name
                return f"{differs.sum():,} of {differs.size:,} {what} differ"
    return None


def refit_differs(cell: Cell, earlier_refit: list[Fit] | None) -> tuple[str | None, list[Fit], list[str]]:
    """From the stored cell, or from an `earlier_refit`.

    Also the new fits, and their inputs that were not recorded.
    """
    stored = read_cell(cell.path)
    fits, inputs = contained(replace(cell, afresh=True), storing=False)
    unrecorded = [name for name in inputs if name not in stored.stamp.inputs and not name.endswith(".py")]
    return _difference(earlier_refit or stored.fits, fits), fits, unrecorded
