"""What was last logged for a study, and whether it is still there. This imports no MLflow."""

from dataclasses import dataclass, field
from pathlib import Path

from foldwise.config.schema import Tracking
from foldwise.files import digest
from foldwise.plan.code import own_code_digest
from foldwise.plan.state import Scored, record_path, report_state
from foldwise.records import load
from foldwise.tracking.database import stages_of_runs
from foldwise.tracking.location import database_file, shown_uri, tracking_uri

RUNS, REPORT_RUN = "runs.json", "report_run.json"


@dataclass(frozen=True)
class Synced:
    """`runs` are ids; a report's own is the first. `artifacts` is where that run has its files."""

    study: str
    state: str = ""
    experiment: str = ""
    runs: list[str] = field(default_factory=list)
    artifacts: str = ""
    fault: str | None = None


def tracking_state(record: str, tracking: Tracking, scored: Scored) -> str:
    source = report_state(scored) if record == REPORT_RUN else [scored.state, scored.content]
    return digest(
        [tracking.model_dump(), tracking_uri(tracking), source, str(Path.cwd()), own_code_digest("tracking")]
    )


def is_synced(study: str, record: str, tracking: Tracking, scored: Scored) -> bool:
    """Only a local database can be asked cheaply. A server is synced on every run."""
    synced, database = load(Synced, record_path(study, record)), database_file(tracking)
    if not (synced and database and synced.state == tracking_state(record, tracking, scored)):
        return False
    stages = stages_of_runs(database) or {}
    return all(stages.get(run) == "active" for run in synced.runs) and Path(synced.artifacts).exists()


def closing_line(studies: list[str], tracking: Tracking) -> str:
    records = (load(Synced, record_path(study, REPORT_RUN)) for study in studies)
    if fault := next((record.fault for record in records if record and record.fault), None):
        return f"{fault}\nThe results are safe, and the next run catches up."
    return f"MLflow runs are in {shown_uri(tracking)}. Browse them with `foldwise ui`."
