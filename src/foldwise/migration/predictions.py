"""The predictions of a study that was last run with cell format 1."""

from functools import partial

from foldwise.migration import format1
from foldwise.plan.cells import Fold
from foldwise.problems.contract import Target
from foldwise.problems.labels import label_values
from foldwise.stages.outcomes import Outcome, selected
from foldwise.stages.predictions import StoredPredictions
from foldwise.store.fits import Stored, read_stored


def _outcomes(reported: format1.ReportedCells) -> list[Outcome]:
    cells: dict[Fold, Stored] = {}
    for fold, path in reported.paths.items():
        if stored := read_stored(path):
            cells[fold] = stored
    classes = next((stored.fits[0].classes for stored in cells.values() if not stored.stamp.failed), [])
    return selected(cells, reported.select, Target(label_values(list(map(str, classes)))))


def reported_predictions(study: str) -> list[StoredPredictions]:
    """The predictions of each pipeline on each dataset of the study's report. Empty if format 1 made none."""
    return [
        StoredPredictions(format1.PROBLEM, reported.names, {}, partial(_outcomes, reported))
        for reported in format1.reported_cells(study)
    ]
