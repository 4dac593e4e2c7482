"""The ranks and tests of one metric. Each is computed once, when the report first asks for it."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from foldwise.files import path_name
from foldwise.reports.content.evidence import Evidence
from foldwise.reports.content.pairs import Pair, each_pair, from_side_of
from foldwise.stats.comparison import (
    Design,
    Pairs,
    across_datasets,
    complete_block,
    mean_ranks,
    with_bayes,
    within_datasets,
)
from foldwise.stats.ranks import Friedman, friedman

PIPELINES = "pipelines"


@dataclass(frozen=True)
class View:
    """One metric over one `kind` of competitor: pipelines, methods, preprocessings or contrasts."""

    evidence: Evidence
    metric: str
    kind: str
    measured: pd.DataFrame  # means in the metric's own units, as datasets x competitors
    folds: pd.DataFrame  # in the same units, as (dataset, repeat, fold) x competitors
    design: Design
    scale: pd.Series  # what each dataset's values are divided by
    yardstick: str | None  # the scale in words, unless it is 1
    declared: Pairs | None = None  # the pairs to test, if not all; a control comes first in each
    derived: dict[str, pd.DataFrame] = field(default_factory=dict, init=False)  # a cache of costly tables

    @cached_property
    def means(self) -> pd.DataFrame:
        """The means that are compared, as datasets x competitors. With a yardstick, they are shares of it."""
        return self.measured.div(self.scale, axis=0)

    @property
    def plain_title(self) -> str:
        """What the values in `measured` are called."""
        return self.evidence.title_of(self.metric)

    @property
    def title(self) -> str:
        """What the values in `means` are called."""
        return f"relative {self.plain_title}" if self.yardstick else self.plain_title

    @property
    def title_with_direction(self) -> str:
        return self.title if self.design.higher_is_better else f"{self.title} (lower is better)"

    def file_name(self, what: str) -> str:
        """The name of this view's table or figure of some sort: `ranks_f1`, `ranks_f1_methods`."""
        name = f"{what}_{path_name(self.metric)}"
        return name if self.kind == PIPELINES else f"{name}_{self.kind}"

    @property
    def single_dataset(self) -> bool:
        return len(self.evidence.families) == 1

    @property
    def controls(self) -> list[str]:
        return list(dict.fromkeys(control for control, _ in self.declared or []))

    @cached_property
    def block(self) -> pd.DataFrame:
        """The means of the ranked competitors, on the datasets that all of them have."""
        return complete_block(self.means)

    @cached_property
    def ranks(self) -> pd.Series:
        """The mean ranks, best first."""
        return mean_ranks(self.means, self.design)

    @property
    def unranked(self) -> list[str]:
        return [name for name in self.means if name not in self.ranks]

    @property
    def order(self) -> list[str]:
        """Every competitor, best first."""
        return [*self.ranks.index, *self.unranked]

    @property
    def best(self) -> list[str]:
        """The competitor that ranks first, or all that tie for it."""
        is_first = np.isclose(self.ranks, self.ranks.min())
        return list(self.ranks.index[is_first])

    @cached_property
    def friedman(self) -> Friedman | None:
        return friedman(self.design.sign * self.block.to_numpy())

    @property
    def _to_test(self) -> Pairs:
        return list(combinations(self.means.columns, 2)) if self.declared is None else self.declared

    @cached_property
    def within(self) -> pd.DataFrame:
        """The test of each pair within each dataset."""
        ratios = {dataset: self.evidence.ratios.get(dataset, np.nan) for dataset in self.means.index}
        return within_datasets(self.folds, ratios, self._to_test, self.design)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """The test of each pair: across the datasets, or on the folds if there is only one dataset."""
        if self.single_dataset:
            return self.within
        return across_datasets(self.means, self.evidence.families, self._to_test, self.design)

    @cached_property
    def bayesian(self) -> pd.DataFrame:
        """The table of `pairs`, with the chances from the Bayesian test."""
        return with_bayes(self.pairs, self.means, self.design)

    @cached_property
    def verdicts(self) -> dict[tuple[str, str], int]:
        """For each tested pair, both ways round: 1 if the first is better, -1 if it is worse, else 0."""
        verdicts = {}
        for pair in each_pair(self.pairs.dropna(subset="p_value")):
            verdicts[pair.a, pair.b] = pair.verdict
            verdicts[pair.b, pair.a] = -pair.verdict
        return verdicts

    def pair(self, a: str, b: str) -> Pair | None:
        """The test of `a` against `b`, if they are a pair to test."""
        own = from_side_of(self.pairs, a)
        matches = each_pair(own[own["b"] == b])
        return matches[0] if matches else None

    def best_rivals_first(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """A table of pairs, sorted by the rank of `b`."""
        return pairs.sort_values("b", key=lambda names: names.map(self.order.index))


def titles_by_yardstick(views: list[View]) -> dict[str, list[str]]:
    """For each yardstick, the titles of the metrics that are taken relative to it."""
    titles: dict[str, list[str]] = {}
    for view in views:
        if view.yardstick:
            titles.setdefault(view.yardstick, []).append(view.plain_title)
    return titles
