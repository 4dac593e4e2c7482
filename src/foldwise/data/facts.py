"""What an audit found in a table. Light, so that planning can read it."""

from dataclasses import dataclass, field

from foldwise.errors import listing

DATED = "read as days since 1970"


def nearly_one(labels: list[str]) -> str:
    return (
        f"{listing(labels)} differ only by a final period or the width of their letters, and are kept apart"
    )


@dataclass(frozen=True)
class ColumnFacts:
    kind: str
    distinct: int
    missing: int
    infinite: bool
    id_like: bool
    lookalikes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TargetFacts:
    """What the study's problem has to say. `leaks` are the columns that give the target away."""

    name: str
    summary: dict[str, int | float]
    leaks: list[str]
    warnings: list[str]
    classes: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Audit:
    rows: int
    columns: dict[str, ColumnFacts]
    duplicate_rows: int
    conflicting_rows: int
    notes: list[str]
    target: TargetFacts | None

    @property
    def summary(self) -> dict[str, int | float]:
        columns = self.columns.values()
        return {
            "rows": self.rows,
            "features": len(columns),
            "categorical": sum(column.kind == "categorical" for column in columns),
            **(self.target.summary if self.target else {}),
            "missing values": sum(column.missing for column in columns),
            "duplicate rows": self.duplicate_rows,
            "conflicting rows": self.conflicting_rows,
        }

    @property
    def warnings(self) -> list[str]:
        """What may make scores misleading, worst first."""
        columns = self.columns.items()
        flagged = {
            "gives the target away by itself": self.target.leaks if self.target else [],
            "looks like an id": [name for name, column in columns if column.id_like],
            "holds infinite values": [name for name, column in columns if column.infinite],
            "is constant": [name for name, c in columns if c.distinct + bool(c.missing) <= 1],
        }
        found = [
            f"{'column' if len(names) == 1 else 'each of the columns'} {listing(names)} {fault}"
            for fault, names in flagged.items()
            if names
        ]
        found += [f"column {name!r}: {nearly_one(c.lookalikes)}" for name, c in columns if c.lookalikes]
        found += self.target.warnings if self.target else []
        if self.duplicate_rows:
            found.append(f"{self.duplicate_rows:,} of {self.rows:,} rows repeat another row's features")
        if self.conflicting_rows:
            found.append(f"{self.conflicting_rows:,} rows share their features with a row of another target")
        return found

    def is_dated(self, column: str) -> bool:
        return f"column {column!r}: {DATED}" in self.notes
