"""`foldwise fit`: refit a study's pipeline on a whole dataset, and log it as an MLflow model."""

from foldwise.commands.cells import Candidates, named, plan_with_data
from foldwise.errors import FoldwiseError
from foldwise.fitting.local_code import observed, pin, preload
from foldwise.plan.cells import Plan
from foldwise.plan.model import ResolvedConfig
from foldwise.plan.state import current_scores
from foldwise.plan.survey import Surveyor
from foldwise.reports.content.analysis import analyse
from foldwise.reports.content.evidence import evidence_of
from foldwise.stages.refit import refit
from foldwise.stages.results import stored_results
from foldwise.stages.scores import dataset_facts, gather
from foldwise.tracking.contents import dataset_checksum
from foldwise.tracking.models import log_model, open_experiment


def _best(config: ResolvedConfig, plan: Plan, candidates: Candidates) -> tuple[Candidates, str]:
    """By the report's own means."""
    surveyor, study = Surveyor(config), plan.study
    if (found := surveyor.survey(plan)).pending or found.earlier:
        raise FoldwiseError(
            f"{study.name} has cells still to run. Run it first, or name a --method and --preprocessing."
        )
    results = (
        stored_results(study.name) if current_scores(plan, found, surveyor.present) else gather(plan).results
    )
    evidence, name = evidence_of(results), next(iter(study.metrics))
    view, by_names = analyse(evidence)[name].pipelines, {e.names[1:]: (e, folds) for e, folds in candidates}
    pipelines = {
        label: names for label, *names in evidence.pipelines.itertuples() if tuple(names) in by_names
    }
    means = view.measured.loc[candidates[0][0].names[0], list(pipelines)].dropna()
    if means.empty:
        raise FoldwiseError(f"No pipeline has a complete {name} on this dataset.")
    best = (view.design.sign * means).idxmax()
    how = "pooled" if study.compare.pooled else "mean"
    told = (
        f"It has the best {how} {name} of {len(candidates)} ({means[best]:.3f}). Being the best of several, "
        "that score is optimistic."
    )
    return [by_names[tuple(pipelines[best])]], told


def fit_winner(config: ResolvedConfig, wanted: dict[str, str | None]) -> tuple[str, list[str]]:
    """The model's URI, and what was chosen. `wanted` may name a dataset, preprocessing and method."""
    (study,), told = config.studies, list[str]()
    pin(study.code)
    preload(study.code)
    plan = plan_with_data(study, wanted["dataset"])
    candidates = named([pair for pair in plan.evaluations if pair[0].level == study.main_levels[0]], wanted)
    if len(candidates) > 1:
        candidates, *told = _best(config, plan, candidates)
    ((evaluation, folds),) = candidates
    experiment_id = open_experiment(study.name, config.tracking)
    try:
        with observed([]):
            refitted = refit(plan, evaluation, folds)
    except Exception as error:  # the estimator's own
        reason = error if isinstance(error, FoldwiseError) else f"{type(error).__name__}: {error}"
        raise FoldwiseError(f"{evaluation.label} could not be fitted: {reason}") from None
    tags = dataset_checksum(evaluation, dataset_facts(plan)[evaluation.names[0]])
    uri = log_model(refitted, evaluation, experiment_id, tags, config.tracking)
    return uri, [f"Fitted {' / '.join(evaluation.names)} on all rows.", *told]
