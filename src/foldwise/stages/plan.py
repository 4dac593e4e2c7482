"""Checkpoint `plan`: from a study and its tables to the keys of its cells."""

from datetime import datetime, timedelta

from foldwise.data.facts import Audit
from foldwise.data.names import find
from foldwise.plan.cells import Fold, Plan, TableUse
from foldwise.plan.model import Resampling, Study
from foldwise.plan.state import PLANNED, Planned, plan_state
from foldwise.problems.splits import Folds
from foldwise.records import save
from foldwise.stages.adopt import adopt
from foldwise.stages.rows import FoldRows, load_folds, refuse_too_many_cells
from foldwise.stages.table import table_record
from foldwise.store.tables import TableRecord

_EPOCH = datetime(1970, 1, 1)


def _periods(folds: Folds, audit: Audit) -> list[str]:
    if not (folds.split and folds.split.time):
        return []
    dated = audit.is_dated(find("column", folds.split.time, list(audit.columns)))

    def moment(value: float) -> str:
        if not dated:
            return f"{value:.12g}"
        return str(_EPOCH + timedelta(seconds=round(value * 86400))).removesuffix(" 00:00:00")

    return [" to ".join(dict.fromkeys(map(moment, period))) for period in folds.periods()]


def _use(study: Study, resampling: Resampling, record: TableRecord) -> TableUse:
    folds = load_folds(resampling, record.digest)
    of_rows = [level.without_seed for level in study.levels]
    keyed = {
        level: [
            Fold(*number, FoldRows(folds, resampling.seed, level, *number).key) for number in folds.numbers
        ]
        for level in set(of_rows)
    }
    target = folds.rows.target
    classes = list(map(str, target.classes))
    return TableUse(
        record.digest,
        classes,
        target.positive,
        [keyed[level] for level in of_rows],
        _periods(folds, record.audit),
    )


def make_plan(study: Study, without: frozenset[str] = frozenset()) -> Plan:
    """`without` names datasets that are not at hand."""
    records = {name: table_record(dataset) for name, dataset in study.datasets.items() if name not in without}
    refuse_too_many_cells(study)
    tables = [
        _use(study, resampling, records[resampling.dataset.name])
        if resampling.dataset.name in records
        else None
        for resampling in study.resamplings
    ]
    digests = {study.datasets[name].key: record.digest for name, record in records.items()}
    plan = Plan(study, plan_state(study, digests), tables)
    adopt(plan)
    return plan


def write_plan(study: Study) -> None:
    plan = make_plan(study)
    save(study.record_folder / PLANNED, Planned(plan.state, plan.tables))
