"""`foldwise inspect`: how a dataset is read, and its audit."""

from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.api.datasets import find_dataset, read_with, steering_columns
from foldwise.data.facts import Audit
from foldwise.data.read import Data
from foldwise.stages.table import audit_as_used, audited

MOST_COLUMNS = 60


def _column_table(data: Data, audit: Audit) -> str:
    rows = {}
    for name, facts in audit.columns.items():
        first_values = ", ".join(str(value)[:20] for value in data.X[name].head(3))
        rows[name] = [facts.kind, facts.distinct, facts.missing, first_values]
    table = pd.DataFrame.from_dict(rows, "index", columns=["kind", "distinct", "missing", "first values"])
    return table.to_string(max_rows=MOST_COLUMNS)


def _target_line(data: Data, audit: Audit) -> str:
    if not audit.target:
        return "No target"
    classes = ", ".join(f"{label} {count:,}" for label, count in audit.target.classes.items())
    line = f"Target {audit.target.name}: {classes or 'numbers'}"
    return f"{line} (positive: {data.positive})" if data.positive else line


def inspect_dataset(
    name: str, config: Path | None, problem: str | None, positive: str | None, options: dict[str, Any]
) -> str:
    dataset, data = read_with(find_dataset(name, config), problem, positive, options)
    audit = audit_as_used(audited(data, dataset.problem), steering_columns(dataset, config))
    sizes = ", ".join(f"{what} {value:,}" for what, value in audit.summary.items())
    lines = [f"{name}: {sizes}", _target_line(data, audit), "", _column_table(data, audit), ""]
    lines += [f"Note: {note}" for note in [*audit.notes, *dataset.caveats]]
    lines += [f"Warning: {warning}" for warning in audit.warnings]
    if not audit.warnings:
        lines.append("The audit found nothing to warn about.")
    return "\n".join(lines)
