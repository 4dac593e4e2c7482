"""A study's results in the form that any table of scores is analysed in."""

import pandas as pd

from foldwise.plan.model import Level
from foldwise.reports.content.analysis import Evidence
from foldwise.reports.content.caveats import dataset_properties
from foldwise.stages.results import Results
from foldwise.stats.means import seeds_averaged


def evidence_of(results: Results, levels: list[Level] | None = None) -> Evidence:
    """At `levels` that differ only in their seed; by default, those of the main comparison."""
    about, study = results.about, results.about.plan.study
    positions = list(map(study.levels.index, levels or study.main_levels))
    scores, pooled, times = (
        results.tables[name][results.tables[name]["level"].isin(positions)]
        for name in ("scores", "pooled", "times")
    )
    yardsticks = pd.DataFrame({name: facts.yardsticks for name, facts in about.datasets.items()})
    return Evidence(
        study.name,
        seeds_averaged(scores),
        results.means_at(levels or study.main_levels),
        study.metrics,
        study.compare,
        times.groupby("dataset")["test_train_ratio"].mean().to_dict(),
        seeds_averaged(pooled) if study.compare.pooled else None,
        yardsticks.to_dict("index"),
        times,
        dataset_properties(about),
        study.style,
    )
