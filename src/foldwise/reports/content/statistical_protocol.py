"""The part of the protocol that tells how scores were compared. Every sentence must be true of the report."""

from collections.abc import Iterator

from foldwise.reports.content.evidence import Evidence
from foldwise.reports.content.significance import can_reject, test_in_words
from foldwise.reports.content.view import View, titles_by_yardstick
from foldwise.words import all_joined, counted, joined


def _has_several_folds(evidence: Evidence) -> bool:
    folds = evidence.scores.drop_duplicates(["dataset", "repeat", "fold"])
    return not folds["dataset"].is_unique


def _metrics(views: list[View]) -> Iterator[str]:
    evidence = views[0].evidence
    metrics = all_joined(view.plain_title for view in views)
    if evidence.compare.pooled:
        yield f"We report {metrics}, computed on the pooled out-of-fold predictions of each repeat."
    elif _has_several_folds(evidence):
        yield f"We report {metrics}, averaged over the folds of each dataset."
    else:
        yield f"We report {metrics}."
    for yardstick, titles in titles_by_yardstick(views).items():
        yield f"Across datasets, we take {all_joined(titles)} relative to {yardstick}."


def _robustness(evidence: Evidence) -> Iterator[str]:
    n_families = evidence.families.nunique()
    has_related_datasets = n_families < len(evidence.families)
    if has_related_datasets:
        families = counted(n_families, "family", "families")
        yield f"Each test was repeated on the means of the {families} of datasets."
    yield "Each significant result was checked with each dataset left out."
    if n_families > 1:
        unit = "families" if has_related_datasets else "datasets"
        yield f"Intervals across datasets come from a percentile bootstrap over {unit}."


def _tests(view: View) -> Iterator[str]:
    if view.pairs["p_value"].isna().all():
        yield "No statistical test was possible."
        return
    scope = "all pairs" if view.declared is None else "each against the control"
    compared = (
        f"Pipelines ({scope}) were compared by {test_in_words(view)}, two-sided, at a level of "
        f"{view.design.alpha:g}"
    )
    if view.single_dataset:
        yield f"{compared}."
        return
    omnibus = ", beside a Friedman test with the Iman-Davenport statistic" if view.friedman else ""
    yield f"{compared}, with datasets as the unit{omnibus}."
    if not can_reject(view):
        yield "With so few datasets, that test cannot reject."
    if contrasts := view.evidence.compare.contrasts:
        names = joined(contrast.name for contrast in contrasts)
        yield f"The declared contrasts ({names}) were tested apart, by the Wilcoxon signed-rank test."
    yield from _robustness(view.evidence)


def tests_paragraph(views: list[View]) -> str:
    """Which metrics are reported and how they were tested. `views` are those of each metric."""
    return " ".join([*_metrics(views), *_tests(views[0])])
