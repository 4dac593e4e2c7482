"""Try a pipeline once on a small sample, for `foldwise check`. Nothing is stored."""

import numpy as np

from foldwise.fitting.failures import failure_of, is_own_fault
from foldwise.fitting.features import FeatureStore
from foldwise.fitting.local_code import observed
from foldwise.fitting.standardised import standardised
from foldwise.fitting.trainer import Part, Trainer
from foldwise.plan.model import Pipeline, Study
from foldwise.problems.contract import Predictions, Rows
from foldwise.stages.check_pipelines import probes
from foldwise.stages.outcomes import scores
from foldwise.stages.rows import load_folds
from foldwise.stages.table import table_record

SAMPLE_ROWS = 200


def _sample(rows: Rows, numbers: np.ndarray) -> np.ndarray:
    """An even share for each class, so that a rare one is kept whole."""
    strata = rows.y[numbers] if rows.y is not None and len(rows.target.classes) else np.zeros(len(numbers))
    order, share = (
        np.random.default_rng(0).permutation(len(numbers)),
        max(20, SAMPLE_ROWS // len(set(strata))),
    )
    return numbers[
        np.sort(np.concatenate([order[strata[order] == code][:share] for code in np.unique(strata)]))
    ]


def rehearse(study: Study, position: int) -> str | None:
    """What went wrong, if anything. It takes the dataset with the most kinds of awkward column."""
    pipeline: Pipeline = study.pipelines[position]
    met = [
        (study.resamplings[i], table_record(study.resamplings[i].dataset))
        for i, j in study.pairs
        if j == position
    ]
    resampling, record = max(
        met,
        key=lambda pair: sum(bool(pair[1].audit.summary[key]) for key in ("categorical", "missing values")),
    )
    folds = load_folds(resampling, record.digest)
    train, test = (_sample(folds.rows, numbers) for numbers in folds.partition(*folds.numbers[-1]))
    part = Part(folds.rows.take(train), folds.rows.take(test), test, "rehearsal")
    trainer = Trainer(pipeline, folds.problem, resampling.split, 1, FeatureStore(pipeline, 0))
    where = (
        f"{resampling.dataset.name} / {pipeline.preprocessing} / {pipeline.method}, tried on "
        f"{len(train)} rows"
    )
    try:
        with observed([]):
            arrays = trainer.known(part) | trainer.fit(probes(pipeline)[0], part).arrays
    except BaseException as error:
        if not is_own_fault(error):
            raise
        return f"{where}: {failure_of(error).message}"
    predictions = Predictions(folds.rows.target, arrays, 0, 0, standardised(folds.rows))
    found = scores(folds.problem, predictions, study.metrics)
    return next(
        (f"{where}: the metric {name}: {score.error}" for name, score in found.items() if score.error), None
    )
