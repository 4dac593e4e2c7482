"""Training rows at a level of a study's axes.

One random order serves every level, so that they are nested.
"""

import math

import numpy as np
import pandas as pd

from foldwise.errors import FoldwiseError
from foldwise.problems.contract import Rows

LEAST_CLASS_ROWS = 2


def _places(strata: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each row's place in its stratum, from 0."""
    return pd.Series(order).groupby(strata).rank().to_numpy() - 1


def _at_ratio(codes: np.ndarray, order: np.ndarray, ratio: float, classes: np.ndarray) -> np.ndarray:
    """A higher ratio thins the smallest class, and a lower one the classes that are too large."""
    sizes = np.bincount(codes)
    rare = sizes.argmin()
    if ratio <= sizes.max() / sizes[rare]:
        sizes = sizes.clip(max=round(ratio * sizes[rare]))
    elif (thinned := round(sizes.max() / ratio)) >= LEAST_CLASS_ROWS:
        sizes[rare] = thinned
    else:
        raise FoldwiseError(
            f"beside {sizes.max()} training rows of the largest class, it leaves the class "
            f"{str(classes[rare])!r} fewer than {LEAST_CLASS_ROWS}"
        )
    return _places(codes, order) < sizes[codes]


def _share_of_groups(groups: np.ndarray, strata: np.ndarray, order: np.ndarray, share: float) -> np.ndarray:
    """Whole groups. Those that bring in a class come first."""
    members = pd.DataFrame({"group": groups, "stratum": strata})
    members["turn"] = pd.Series(order).groupby(groups).transform("first")
    queue = members.sort_values("turn")
    needed = queue.drop_duplicates("stratum")["group"].unique()
    turns = pd.unique(np.r_[needed, queue["group"].unique()])
    count = math.ceil(share * len(turns) - 1e-9)
    if count < len(needed):
        raise FoldwiseError(f"it leaves {count} of {len(turns)} training groups, which lack a class")
    return np.isin(groups, turns[:count])


def _share(rows: Rows, kept: np.ndarray, strata: np.ndarray, order: np.ndarray, share: float) -> np.ndarray:
    if rows.groups is not None:
        return _share_of_groups(rows.groups[kept], strata, order, share)
    if rows.times is not None:
        moments = np.unique(rows.times[kept])
        latest = rows.times[kept] >= moments[-math.ceil(share * len(moments) - 1e-9)]
        if len(set(strata[latest])) < len(set(strata)):
            raise FoldwiseError("the latest training rows lack a class")
        return latest
    return _places(strata, order) < np.maximum(np.round(share * np.bincount(strata)), 1)[strata]


def training_rows(
    rows: Rows,
    train: np.ndarray,
    seed: list[int],
    size: float | None,
    ratio: float | None,
    noise: float | None,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The rows that remain of `train`, and their labels if noise changed any."""
    if not (ratio or noise or (size or 1) < 1):
        return train, None
    rng, classes = np.random.default_rng(seed), rows.target.classes
    order, noise_order = rng.permutation(len(rows)), rng.permutation(len(rows))
    strata = rows.y if rows.y is not None and len(classes) else np.zeros(len(rows), int)
    if ratio:
        train = train[_at_ratio(strata[train], order[train], ratio, classes)]
    if size and size < 1:
        train = train[_share(rows, train, strata[train], order[train], size)]
        if len(train) < 2:
            raise FoldwiseError("it leaves one training row")
    flipped = np.argsort(noise_order[train])[: round((noise or 0) * len(train))]
    if not len(flipped):
        return train, None
    labels, shifts = strata[train], rng.integers(1, len(classes), len(rows))[train]
    labels[flipped] = (labels[flipped] + shifts[flipped]) % len(classes)
    if len(set(labels)) < len(classes):
        raise FoldwiseError("it leaves a class with no training row")
    return train, labels
