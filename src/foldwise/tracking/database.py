"""All SQL on MLflow's own tables. pyproject.toml bounds its version, and tests/tracking tries each query.

MLflow has no public way to move artifacts, and importing it takes longer than a run with nothing to do.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from foldwise.tracking.location import ARTIFACTS

_STORED_PATHS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
}


def stages_of_runs(database: Path) -> dict[str, str] | None:
    """`active` or `deleted`, by run id. None if the database cannot be read."""
    try:
        with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            return dict(connection.execute("SELECT run_uuid, lifecycle_stage FROM runs").fetchall())
    except sqlite3.Error:
        return None


def follow_moved_folder(database: Path) -> None:
    """Point the database at this folder's artifacts. MLflow stores where they are as absolute paths."""
    here = Path(ARTIFACTS).resolve()
    with closing(sqlite3.connect(database)) as connection, connection:
        default = connection.execute(
            "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        ).fetchone()
        before = Path(default[0]).parent if default else here
        is_ours = before.name == ARTIFACTS and database.resolve().parent == here.parent
        if before == here or not is_ours:
            return
        for table, column in _STORED_PATHS.items():
            moved = f":here || substr({column}, length(:before) + 1)"
            query = f"UPDATE {table} SET {column} = {moved} WHERE instr({column}, :before) = 1"
            connection.execute(query, {"here": f"{here}/", "before": f"{before}/"})
