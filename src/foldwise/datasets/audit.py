"""What a reviewer would want to know about a dataset before trusting scores on it."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise.datasets.read import Data, class_counts
from foldwise.errors import listing

MOST_LEVELS = 1000
LEAST_ROWS = 20  # below this, uniqueness and perfect prediction happen by chance
LEAK_ACCURACY = 0.99
LEAK_SAMPLE = 20_000


def _describe(column: pd.Series) -> dict[str, Any]:
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    values = np.unique(column.cat.codes[column.notna()] if categorical else column.dropna())
    about: dict[str, Any] = {"kind": "categorical" if categorical else "numeric", "distinct": len(values)}
    about["missing"] = int(column.isna().sum())
    about["infinite"] = not categorical and bool(np.isinf(values).any())
    whole = categorical or bool((values == np.round(values)).all())
    about["id_like"] = (
        whole and len(column) >= LEAST_ROWS and len(values) >= (0.9 if categorical else 1) * len(column)
    )
    if len(values) <= MOST_LEVELS and whole and not about["infinite"]:
        about["levels"] = (
            list(column.cat.categories[values]) if categorical else [str(int(v)) for v in values]
        )
    return about


def _gives_target_away(column: pd.Series, codes: np.ndarray) -> bool:
    """Whether each row's class is, for every class, nearly always that of its neighbour by this column."""
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    values = column.cat.codes.to_numpy() if categorical else column.fillna(-np.inf).to_numpy()
    # Shuffled first, so that a file sorted by class does not make equal values look informative.
    sample = np.random.default_rng(0).permutation(len(codes))[:LEAK_SAMPLE]
    order = sample[np.argsort(values[sample], kind="stable")]
    values, codes = values[order], codes[order]
    equal = values[1:] == values[:-1]
    agree = (codes[1:] == codes[:-1]) & (equal | (not categorical))
    sizes = np.bincount(codes)
    if not categorical and (~agree).sum() < len(sizes) and agree[equal].all():
        return True
    from_left, from_right = np.r_[agree, False], np.r_[False, agree]
    right = np.where(np.r_[equal, False], from_left, from_right)
    return bool((np.bincount(codes, right) >= LEAK_ACCURACY * sizes).all())


def audit(data: Data) -> dict[str, Any]:
    X, counts = data.X, class_counts(data.y)
    columns = {name: _describe(column) for name, column in X.items()}
    codes = pd.factorize(data.y, sort=True)[0]
    row_hashes = pd.util.hash_pandas_object(X, index=False).to_numpy()
    labels_per_row = pd.Series(codes).groupby(row_hashes).transform("nunique")
    return {
        "rows": len(X),
        "target": data.y.name,
        "classes": counts,
        "columns": columns,
        "duplicate_rows": len(X) - len(pd.unique(row_hashes)),
        "conflicting_rows": int((labels_per_row > 1).sum()),
        "leaks": [name for name in X if len(X) >= LEAST_ROWS and _gives_target_away(X[name], codes)],
        "notes": data.notes,
    }


def summary(about: dict[str, Any]) -> dict[str, Any]:
    sizes, columns = about["classes"].values(), about["columns"].values()
    return {
        "rows": about["rows"],
        "features": len(columns),
        "categorical": sum(column["kind"] == "categorical" for column in columns),
        "classes": len(sizes),
        "smallest class": min(sizes),
        "imbalance": round(max(sizes) / min(sizes), 1),
        "missing values": sum(column["missing"] for column in columns),
        "duplicate rows": about["duplicate_rows"],
        "conflicting rows": about["conflicting_rows"],
    }


def warnings(about: dict[str, Any]) -> list[str]:
    """What may make scores misleading, worst first."""
    columns = about["columns"].items()
    flagged = {
        "gives the target away by itself": about["leaks"],
        "looks like an id": [name for name, column in columns if column["id_like"]],
        "holds infinite values": [name for name, column in columns if column["infinite"]],
        "is constant": [name for name, c in columns if c["distinct"] + bool(c["missing"]) <= 1],
    }
    found = [
        f"{'column' if len(names) == 1 else 'each of the columns'} {listing(names)} {fault}"
        for fault, names in flagged.items()
        if names
    ]
    found += [
        f"{label!r} is read as a class; if it marks rows without one, list it in `missing`"
        for label in about["classes"]
        if label.casefold() in ("na", "n/a", "nan")
    ]
    if about["duplicate_rows"]:
        found.append(f"{about['duplicate_rows']:,} of {about['rows']:,} rows repeat another row's features")
    if about["conflicting_rows"]:
        found.append(f"{about['conflicting_rows']:,} rows share their features with a row of another class")
    return found
