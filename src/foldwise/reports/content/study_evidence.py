"""A study's results in the form that any table of scores is analysed in."""

import pandas as pd

from foldwise.plan.model import Level
from foldwise.reports.content.evidence import Evidence
from foldwise.stages.means import time_means
from foldwise.stages.results import About, Results
from foldwise.stats.means import seeds_averaged


def _dataset_properties(about: About) -> pd.DataFrame:
    """A row for each dataset, with its size and what else a subset may ask about."""
    properties = pd.DataFrame({name: facts.audit.summary for name, facts in about.datasets.items()}).T
    imbalance = {}
    for name, facts in about.datasets.items():
        if ratio := facts.audit.imbalance_ratio:
            imbalance[name] = ratio
    if imbalance:
        properties["imbalance ratio"] = pd.Series(imbalance)
    return properties


def evidence_of(results: Results, levels: list[Level] | None = None) -> Evidence:
    """The evidence at `levels` that differ only in their seed; by default, those of the main comparison."""
    about = results.about
    study = about.plan.study
    levels = levels or about.main_levels
    positions = [study.levels.index(level) for level in levels]

    def rows_of(name: str) -> pd.DataFrame:
        table = results.tables[name]
        return table[table["level"].isin(positions)]

    fold_times = None
    if "fit_time" in study.metrics:
        # As a metric it may be pooled, and is then the time of all folds together.
        fold_times = time_means(rows_of("times"), ["fit_time"])
    yardsticks = pd.DataFrame({name: facts.yardsticks for name, facts in about.datasets.items()})
    return Evidence(
        title=study.name,
        scores=seeds_averaged(rows_of("scores")),
        means=results.means_at(levels),
        metrics=study.metrics,
        compare=study.compare,
        ratios=rows_of("times").groupby("dataset")["test_train_ratio"].mean().to_dict(),
        pooled=seeds_averaged(rows_of("pooled")) if study.compare.pooled else None,
        yardsticks=yardsticks.to_dict("index"),
        time_means=fold_times,
        properties=_dataset_properties(about),
        style=study.style,
        periods=about.periods,
        in_sample=not any(resampling.split for resampling in study.used_resamplings),
    )
