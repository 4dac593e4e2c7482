"""Out-of-fold predictions as a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from foldwise.errors import FoldwiseError, unknown
from foldwise.files import RECORDS, read_record
from foldwise.results.outcomes import Outcome, outcomes
from foldwise.results.survey import last_reported_study
from foldwise.study.model import Group, Study


def prediction_table(group: Group, folds: list[Outcome]) -> pd.DataFrame:
    parts: list[dict[str, Any]] = []
    for outcome in folds:
        if (p := outcome.predictions) is None:
            continue
        part = {"repeat": np.full(len(p.truth), outcome.repeat), "fold": np.full(len(p.truth), outcome.fold)}
        part |= {
            "row": np.asarray(outcome.rows),
            "y_true": p.classes[p.truth],
            "y_pred": p.classes[p.predicted],
        }
        for prefix, values in (("decision", p.decisions), ("probability", p.probabilities)):
            if values is not None:
                part |= {f"{prefix}[{label}]": values[:, j] for j, label in enumerate(p.classes)}
        parts.append(part)
    shared = [key for key in parts[0] if all(key in part for part in parts)] if parts else []
    columns = {key: np.concatenate([part[key] for part in parts]) for key in shared}
    names = dict(zip(("dataset", "preprocessing", "method"), group.names, strict=True))
    return pd.DataFrame({**names, **columns}) if parts else pd.DataFrame(columns=list(names))


def reported_study(name: str) -> Study:
    study = last_reported_study(name)
    if study is None:
        known = [
            record["study"]["name"] for path in RECORDS.glob("*/report.json") if (record := read_record(path))
        ]
        raise FoldwiseError(f"{unknown('study', name, known)} A study must have been run in this folder.")
    return study


def load_predictions(
    study: str, *, datasets: Sequence[str] | None = None, methods: Sequence[str] | None = None
) -> pd.DataFrame:
    """The out-of-fold predictions behind a study's latest report. Call it in the working folder.

    Columns: `dataset, preprocessing, method, repeat, fold, row, y_true, y_pred`, then
    `decision[CLASS]` and `probability[CLASS]` where a method gives them. `row` is a position in
    `read_dataset(...).X`. A failed cell has no rows.
    """
    groups = reported_study(study).groups
    for kind, position, wanted in (("dataset", 0, datasets), ("method", 2, methods)):
        if wanted is not None:
            known = {group.names[position] for group in groups}
            wanted = [wanted] if isinstance(wanted, str) else wanted
            if strays := [name for name in wanted if name not in known]:
                raise FoldwiseError(unknown(kind, strays[0], sorted(known)))
            groups = [group for group in groups if group.names[position] in wanted]
    return pd.concat([prediction_table(group, outcomes(group)) for group in groups], ignore_index=True)
