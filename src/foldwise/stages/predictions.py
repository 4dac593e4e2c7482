"""Out-of-fold predictions as a table."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from foldwise.errors import FoldwiseError, unknown
from foldwise.files import read_json
from foldwise.plan.cells import Fold, Plan
from foldwise.plan.state import record_path
from foldwise.problems import problem_named
from foldwise.problems.contract import Target
from foldwise.problems.labels import label_values
from foldwise.problems.parts import Problem
from foldwise.stages.outcomes import Outcome, outcomes, selected
from foldwise.stages.results import last_about, stored_about
from foldwise.store import format1
from foldwise.store.cells import read_stored

Names = tuple[str, str, str]
Source = tuple[Names, dict[str, Any], Callable[[], list[Outcome]]]


def prediction_table(
    problem: Problem, names: Names, level: dict[str, Any], folds: list[Outcome]
) -> pd.DataFrame:
    parts = [
        {
            "repeat": np.full(len(p.predicted), outcome.fold.repeat),
            "fold": np.full(len(p.predicted), outcome.fold.fold),
        }
        | {"row": p.arrays["rows"], **problem.response.columns(p)}
        | ({} if p.weights is None else {"weight": p.weights})
        for outcome in folds
        if (p := outcome.predictions)
    ]
    shared = [key for key in parts[0] if all(key in part for part in parts)] if parts else []
    columns = {key: np.concatenate([part[key] for part in parts]) for key in shared}
    named = dict(zip(("dataset", "preprocessing", "method"), names, strict=True))
    return pd.DataFrame(named | columns | level) if parts else pd.DataFrame(columns=list(named))


def _of_format_1(select: str, paths: list[tuple[int, int, str]]) -> list[Outcome]:
    cells = {Fold(repeat, fold, ""): stored for repeat, fold, path in paths if (stored := read_stored(path))}
    classes = next((stored.fits[0].classes for stored in cells.values() if not stored.stamp.failed), [])
    return selected(cells, select, Target(label_values(list(map(str, classes)))))


def _planned(plan: Plan) -> list[Source]:
    return [
        (e.names, e.level.on(plan.study.axes), partial(outcomes, plan, e, folds))
        for e, folds in plan.evaluations
    ]


def _sources(study: str) -> tuple[str, list[Source]]:
    if last_about(study) is None and (record := read_json(record_path(study, "report.json"))):
        cells = format1.reported_cells(record["study"])
        return "classification", [
            (names, {}, partial(_of_format_1, select, paths)) for names, select, paths in cells
        ]
    plan = stored_about(study).plan
    return plan.study.problem, _planned(plan)


def _joined(problem: str, sources: list[Source]) -> pd.DataFrame:
    tables = [
        prediction_table(problem_named(problem), names, level, read()) for names, level, read in sources
    ]
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def predictions_of(plan: Plan) -> pd.DataFrame:
    return _joined(plan.study.problem, _planned(plan))


def load_predictions(
    study: str, *, datasets: Sequence[str] | None = None, methods: Sequence[str] | None = None
) -> pd.DataFrame:
    """The out-of-fold predictions behind a study's latest scores. Call it in the working folder.

    Columns: `dataset, preprocessing, method, repeat, fold, row, y_true, y_pred`; then `decision[CLASS]`
    and `probability[CLASS]` where a method gives them, `weight`, and each axis that the study varies.
    `row` is a position in `read_dataset(...).X`. A failed cell has no rows.
    """
    problem, sources = _sources(study)
    for kind, position, wanted in (("dataset", 0, datasets), ("method", 2, methods)):
        if wanted is not None:
            known = {names[position] for names, _, _ in sources}
            wanted = [wanted] if isinstance(wanted, str) else wanted
            if strays := [name for name in wanted if name not in known]:
                raise FoldwiseError(unknown(kind, strays[0], sorted(known)))
            sources = [source for source in sources if source[0][position] in wanted]
    return _joined(problem, sources)
