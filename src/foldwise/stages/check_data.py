"""What can be told about a dataset's folds, and about a pipeline on them, without a fit."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foldwise.config.split import Split
from foldwise.data.facts import Audit
from foldwise.errors import FoldwiseError, listing
from foldwise.estimators.columns import MAX_OUTPUT_COLUMNS
from foldwise.fitting.instances import import_path
from foldwise.fitting.trainer import stopping_split
from foldwise.plan.model import Level, Pipeline, Resampling, Step
from foldwise.problems.contract import Rows
from foldwise.problems.splits import Folds, inner_split
from foldwise.stages.rows import FoldRows

_REFUSES_INFINITY = re.compile(
    r"foldwise\.|xgboost\.|imblearn\.(ensemble|.*SMOTE|.*ADASYN)|sklearn\.(preprocessing\.\w+Scaler|ensemble\.(RandomF|ExtraT|Grad)"
    r"|(linear_model|svm|neighbors|tree|decomposition|naive_bayes|cluster|mixture|neural_network|discriminant_analysis|impute)\.)"
)
_LEAST_ROWS = {"sklearn.neighbors.KNeighbors": ("n_neighbors", 5), "sklearn.cluster.": ("n_clusters", 1)}


def _numbers(folds: Folds) -> list[tuple[int, int]]:
    """Plain folds have the same counts in every repeat."""
    varying = folds.split and (folds.split.groups or folds.split.holdout)
    return [number for number in folds.numbers if varying or number[0] == 0]


def fold_warnings(folds: Folds) -> list[str]:
    """Folds that cannot be fitted are refused."""
    return folds.problem.splits.check_partitions(
        folds.rows, [folds.partition(*n) for n in _numbers(folds)], folds.described
    )


def training_sets(folds: Folds, resampling: Resampling, levels: list[Level]) -> list[Rows]:
    """Without their features, which no check needs."""
    bare = replace(folds.rows, X=folds.rows.X.iloc[:, :0])
    found = []
    for level in dict.fromkeys(level.without_seed for level in levels):
        for number in _numbers(folds) if level == Level() else folds.numbers:
            fold = FoldRows(folds, resampling.seed, level, *number)
            fold.rows = bare
            found.append(fold.train)
    return found


def _inner_sets(sets: list[Rows], split: Split | None, folds: Folds, seed: int, what: str) -> list[Rows]:
    found = []
    for rows in sets:
        try:
            inner = Folds(rows, split, folds.problem, seed)
            partitions = list(inner)
            folds.problem.splits.check_partitions(rows, partitions, inner.described)
            folds.problem.splits.check_inner(rows, inner.described)
        except FoldwiseError as problem:
            raise FoldwiseError(f"{what}, inside a training fold: {problem}") from None
        found.append(rows.take(min((train for train, _ in partitions), key=len)))
    return found


def fewest_rows(pipeline: Pipeline, sets: list[Rows], folds: Folds) -> int:
    """That any fit gets. Inner folds that cannot be made are refused."""
    if pipeline.inner:
        sets = _inner_sets(
            sets, inner_split(pipeline.inner, folds.split), folds, pipeline.seed, "for its inner folds"
        )
    if split := stopping_split(pipeline, folds.split):
        sets = _inner_sets(sets, split, folds, pipeline.seed, "for early stopping")
    return min(map(len, sets))


def check_width(first: Step, audit: Audit) -> None:
    """Our own encoders refuse a wide result themselves; scikit-learn's would fill the memory."""
    bounded = first["params"].keys() & {"max_categories", "min_frequency", "categories"}
    widths = {name: column.distinct for name, column in audit.columns.items()}
    if (
        first["class"].endswith(".OneHotEncoder")
        and not bounded
        and sum(widths.values()) > MAX_OUTPUT_COLUMNS
    ):
        raise FoldwiseError(
            f"one-hot encoding gives {sum(widths.values()):,} columns, most from "
            f"{max(widths, key=widths.__getitem__)!r}; the limit is {MAX_OUTPUT_COLUMNS:,}."
        )


def certain_failures(
    pipeline: Pipeline, steps: list[Step], rows: Rows, audit: Audit, sizes: tuple[int, int]
) -> Iterator[str]:
    """`sizes` are the fewest and the most rows that a fit gets."""
    first, method = steps[0], steps[-1]
    infinite = [name for name, column in audit.columns.items() if column.infinite and name in rows.X]
    if infinite and _REFUSES_INFINITY.match(first["class"]):
        yield (
            f"the column {listing(infinite)} holds infinite values, which "
            f"{first['class'].rpartition('.')[2]} refuses. "
            "To read them as missing, give the dataset `missing: [inf, -inf]`."
        )
    if pipeline.threshold and len(rows.target.classes) != 2:
        yield f"`threshold` needs two classes, and there are {len(rows.target.classes)}."
    if pipeline.elsewhere or any(hasattr(import_path(step["class"]), "fit_resample") for step in steps):
        return
    most = getattr(import_path(method["class"]), "max_rows", None)
    if isinstance(most, int | np.integer) and sizes[1] > most:
        yield (
            f"it takes at most {most:,} rows, and a training fold has {sizes[1]:,}. Leave it out with "
            "`exclude`."
        )
    for prefix, (name, default) in _LEAST_ROWS.items():
        least = method["params"].get(name, default)
        if method["class"].startswith(prefix) and isinstance(least, int) and least > sizes[0]:
            yield f"{name} is {least}, and a training fold has only {sizes[0]} rows."
