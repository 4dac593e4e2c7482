"""What each stage of a study last made, and whether that still holds. It goes by content, never by time."""

from dataclasses import dataclass
from pathlib import Path

from foldwise.data.pins import known_pin, known_source
from foldwise.files import RECORDS, digest, path_name, read_json
from foldwise.plan.cells import Plan, TableUse
from foldwise.plan.code import own_code_digest
from foldwise.plan.model import Dataset, Study
from foldwise.plan.survey import Survey
from foldwise.records import as_data, load
from foldwise.store import environments
from foldwise.store.inputs import Inputs, Present
from foldwise.store.tables import TableRecord

CHECKED, PLANNED, SCORED, REPORTED = "checked.json", "plan.json", "scores.json", "reported.json"
RESULTS, MERGED = "results", "merged"


@dataclass(frozen=True)
class Planned:
    state: str
    tables: list[TableUse | None]


@dataclass(frozen=True)
class Scored:
    """`files` are sizes by path. `inputs` are what the study's own metrics read."""

    state: str
    files: dict[str, int]
    inputs: Inputs
    cells: int
    failed_cells: int
    failures: list[str]
    warnings: list[str]
    content: str  # a digest of the results themselves
    seconds: list[tuple[str, str, str, float]]  # of one cell, for each dataset, preprocessing and method


@dataclass(frozen=True)
class Reported:
    state: str
    files: dict[str, int]
    verdict: str


def record_path(study_name: str, name: str) -> Path:
    return RECORDS / path_name(study_name) / name


def sizes_of(paths: list[Path]) -> dict[str, int]:
    return {str(path): path.stat().st_size for path in paths}


def _intact(files: dict[str, int]) -> bool:
    return all(Path(path).is_file() and Path(path).stat().st_size == size for path, size in files.items())


def current_table(dataset: Dataset, present: Present) -> TableRecord | None:
    record = load(TableRecord, dataset.record_path)
    if record is None or not dataset.table_path.exists() or present.changed(record.inputs):
        return None
    return record if record.pin is None or record.pin == known_pin(dataset.source) else None


def is_at_hand(dataset: Dataset) -> bool:
    """Whether it can be read without a download."""
    source = known_source(dataset.source)
    return bool(
        dataset.generator
        or current_table(dataset, Present())
        or (source.sha256 and source.local_path.exists())
    )


def plan_state(study: Study, tables: dict[str, str]) -> str:
    """`tables` are digests of content, by the key of their dataset."""
    return digest(
        [
            as_data(study),
            list(study.metrics),
            tables,
            own_code_digest("config", "plan", "problems", "stages", "store", "sklearn"),
        ]
    )


def current_plan(study: Study, present: Present) -> Plan | None:
    planned = load(Planned, study.record_folder / PLANNED)
    if planned is None or not all(map(environments.is_ready, study.environments)):
        return None
    records = {dataset.key: current_table(dataset, present) for dataset in study.datasets.values()}
    tables = {key: record.digest for key, record in records.items() if record}
    holds = len(tables) == len(records) and planned.state == plan_state(study, tables)
    return Plan(study, planned.state, planned.tables) if holds else None


@dataclass(frozen=True)
class _PlanOfResults:
    plan: Plan


def last_plan(study_name: str) -> Plan | None:
    """That of the study's latest scores."""
    found = load(_PlanOfResults, record_path(study_name, RESULTS) / "about.json")
    return found.plan if found else None


def merged_plans(folder: Path) -> list[Plan]:
    return [found.plan for path in sorted(folder.glob("*.json")) if (found := load(_PlanOfResults, path))]


def scores_state(plan: Plan, checksums: dict[str, str]) -> str:
    return digest(
        [plan.state, checksums, own_code_digest("plain_text.py", "estimators/unsupervised.py", "pandas")]
    )


def current_scores(plan: Plan, found: Survey, present: Present) -> Scored | None:
    scored = load(Scored, plan.study.record_folder / SCORED)
    if scored is None or found.pending or present.changed(scored.inputs) or not _intact(scored.files):
        return None
    checksums = {path: stamp.checksum for path, stamp in found.stored.items()}
    return scored if scored.state == scores_state(plan, checksums) else None


def report_state(scored: Scored) -> str:
    code = own_code_digest("catalogue", "stats", "reports", "matplotlib", "scipy")
    return digest([scored.state, scored.content, code])


def current_report(study: Study, scored: Scored) -> Reported | None:
    reported = load(Reported, study.record_folder / REPORTED)
    return (
        reported if reported and reported.state == report_state(scored) and _intact(reported.files) else None
    )


def scored_studies() -> list[str]:
    records = map(read_json, RECORDS.glob(f"*/{RESULTS}/about.json"))
    return [record["plan"]["study"]["name"] for record in records if record]
