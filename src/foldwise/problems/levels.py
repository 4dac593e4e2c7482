"""Training rows at a level of a study's axes.

One random order serves every level, so that they are nested.
"""

from collections.abc import Mapping
from copy import deepcopy
from functools import partial

import numpy as np

from foldwise.axes import ROW_AXES, TrainingRows
from foldwise.problems.contract import TableRows


def training_rows(
    rows: TableRows, train: np.ndarray, seed: list[int], level: Mapping[str, float]
) -> tuple[np.ndarray, np.ndarray | None]:
    """The numbers that remain of `train` at these values of the axes, and their targets if any changed."""
    axes = [axis for name, axis in ROW_AXES.items() if level.get(name, axis.plain) != axis.plain]
    if not axes:
        return train, None
    generator = np.random.default_rng(seed)
    training = TrainingRows(
        numbers=train,
        y=rows.y,
        strata=rows.strata,
        classes=rows.target.classes,
        groups=rows.groups,
        times=rows.times,
        order=generator.permutation(len(rows)),
        generator=partial(deepcopy, generator),
    )
    for axis in sorted(axes, key=lambda axis: axis.turn):
        assert axis.change
        training = axis.change(training, level[axis.name])
    if training.y is None or training.y is rows.y:
        return training.numbers, None
    return training.numbers, training.y[training.numbers]
