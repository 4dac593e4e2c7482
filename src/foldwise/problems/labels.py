"""A target of labels, which classification predicts and clustering is judged by."""

import re

import numpy as np
import pandas as pd

from foldwise.data.audit import LEAST_ROWS, in_order_of, is_categorical
from foldwise.data.facts import TargetFacts, nearly_one
from foldwise.data.labels import as_categories, lookalikes
from foldwise.data.names import find
from foldwise.data.numbers import number_marks
from foldwise.data.spec import ReadOptions
from foldwise.errors import FoldwiseError

MAX_CLASSES = 1000
LEAK_ACCURACY = 0.99


def label_values(classes: list[str]) -> np.ndarray:
    """Class names as estimators see them."""
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in classes):
        return np.array([int(name) for name in classes], dtype=np.int64)
    return np.array(classes, dtype=object)


def regression_hint(labels: list[str]) -> str:
    numeric = len(labels) > 10 and all(map(number_marks, labels))
    return " If these are quantities, set `problem: regression` in the study." if numeric else ""


def finish_labels(y: pd.Series, options: ReadOptions) -> pd.Series:
    classes = list(y.cat.categories)
    merged: dict[str, str] = {}
    for new, olds in options.merge.items():
        for old in olds:
            if merged.setdefault(find("class", old, classes), new) != new:
                raise FoldwiseError(f"`merge` puts the class {old!r} in two classes.")
    labels = as_categories([merged.get(label, label) for label in classes], y.cat.codes.to_numpy())
    names = list(labels.categories)
    if len(names) < 2:
        raise FoldwiseError("it has fewer than two classes.")
    if len(names) > min(MAX_CLASSES, max(20, len(labels) / 2)):
        raise FoldwiseError(
            f"it has {len(names):,} different values, too many for classes. Is `target` right?"
            + regression_hint(names)
        )
    return pd.Series(label_values(names)[labels.codes], name=y.name)


def class_counts(y: pd.Series) -> dict[str, int]:
    """Rows per class, in the order of a fitted classifier's `classes_`."""
    return {str(label): int(count) for label, count in y.value_counts().sort_index().items()}


def _gives_class_away(column: pd.Series, codes: np.ndarray) -> bool:
    """Whether each row's class is, for every class, nearly always that of its neighbour by this column."""
    order, equal = in_order_of(column)
    codes, categorical = codes[order], is_categorical(column)
    agree = (codes[1:] == codes[:-1]) & (equal | (not categorical))
    sizes = np.bincount(codes)
    if not categorical and (~agree).sum() < len(sizes) and agree[equal].all():
        return True
    from_left, from_right = np.r_[agree, False], np.r_[False, agree]
    right = np.where(np.r_[equal, False], from_left, from_right)
    return bool((np.bincount(codes, right) >= LEAK_ACCURACY * sizes).all())


def audit_labels(X: pd.DataFrame, y: pd.Series) -> TargetFacts:
    counts, codes = class_counts(y), pd.factorize(y, sort=True)[0]
    smallest = min(counts.values())
    return TargetFacts(
        name=str(y.name),
        summary={
            "classes": len(counts),
            "smallest class": smallest,
            "imbalance": round(max(counts.values()) / smallest, 1),
        },
        leaks=[name for name in X if len(X) >= LEAST_ROWS and _gives_class_away(X[name], codes)],
        warnings=[
            f"{label!r} is read as a class; if it marks rows without one, list it in `missing`"
            for label in counts
            if label.casefold() in ("na", "n/a", "nan")
        ]
        + [f"the classes {nearly_one(alike)}; `merge` joins them" for alike in [lookalikes(counts)] if alike],
        classes=counts,
    )
