"""Apply a study's tests to its scores: for each metric, over pipelines, methods and preprocessings."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from foldwise.config.schema import Compare, Metric, Selector, Style
from foldwise.errors import FoldwiseError
from foldwise.files import path_name
from foldwise.reports.formats.text import joined
from foldwise.stats.comparison import (
    Design,
    Pairs,
    across_datasets,
    complete_block,
    mean_ranks,
    with_bayes,
    within_datasets,
)
from foldwise.stats.folds import FoldScores, fold_scores
from foldwise.stats.ranks import Friedman, friedman

PIPELINES = "pipelines"


@dataclass(frozen=True)
class Evidence:
    """`scores` has the columns of scores.csv, at one level and with seeds averaged.

    `means` are rows of the table of means: of the pooled scores, if the study compares those.
    `ratios` are test rows over training rows, per dataset. `yardsticks` are by metric, then dataset.
    `fit_times` has a row for each dataset, preprocessing and method; `properties` one for each dataset.
    """

    title: str
    scores: pd.DataFrame
    means: pd.DataFrame
    metrics: dict[str, Metric]
    compare: Compare
    ratios: dict[str, float]
    pooled: pd.DataFrame | None = None
    yardsticks: dict[str, dict[str, float]] = field(default_factory=dict)
    fit_times: pd.DataFrame | None = None
    properties: pd.DataFrame | None = None
    style: Style = Style()

    def shown(self, name: str) -> str:
        """A display name also serves the variants of a grid."""
        base, bracket, rest = name.partition("[")
        return self.style.names.get(name) or self.style.names.get(base, base) + bracket + rest

    def labels(self, shown: Callable[[str], str]) -> pd.DataFrame:
        """Preprocessing and method by label. A label leaves out what all pipelines share."""
        found = self.scores[["preprocessing", "method"]].drop_duplicates()
        preprocessings, methods = found["preprocessing"].map(shown), found["method"].map(shown)
        labels = preprocessings + ("" if found["method"].nunique() == 1 else " + " + methods)
        labels = methods if found["preprocessing"].nunique() == 1 else labels
        if labels.duplicated().any():
            raise FoldwiseError(
                f"two pipelines would both be shown as {labels[labels.duplicated()].iloc[0]!r}. Rename one."
            )
        return found.set_index(labels.rename("pipeline"))

    @cached_property
    def pipelines(self) -> pd.DataFrame:
        return self.labels(self.shown)

    @cached_property
    def families(self) -> pd.Series:
        return self.scores.drop_duplicates("dataset").set_index("dataset")["family"]

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.merge(self.pipelines.reset_index(), on=["preprocessing", "method"])

    def matching(self, selector: Selector) -> list[str]:
        return [label for label, names in self.pipelines.iterrows() if selector.matches(**names)]

    def title_of(self, metric: str) -> str:
        return self.style.names.get(metric) or self.metrics[metric].title or metric

    def scale(self, metric: str, means: pd.DataFrame) -> tuple[pd.Series, str | None]:
        """What each dataset's values are divided by before datasets are joined, and that in words."""
        if not self.metrics[metric].units or len(means) == 1:
            return pd.Series(1.0, means.index), None
        trivial = pd.Series(self.yardsticks.get(metric, {}), dtype=float).reindex(means.index)
        if (trivial > 0).all():
            return trivial, "that of always predicting the dataset's mean"
        median = means.abs().median(axis=1)
        return median.where(median > 0, means.abs().max(axis=1)).replace(
            0, 1
        ), "the median of the pipelines on the same dataset"

    def only(self, datasets: list[str]) -> "Evidence":
        def narrowed(table: pd.DataFrame) -> pd.DataFrame:
            return table[table["dataset"].isin(datasets)]

        pooled = None if self.pooled is None else narrowed(self.pooled)
        return replace(self, scores=narrowed(self.scores), means=narrowed(self.means), pooled=pooled)

    def means_of(self, metric: str) -> pd.DataFrame:
        """One metric's means as datasets x pipelines."""
        rows = self.labelled(self.means[self.means["metric"] == metric])
        table = rows.pivot(index="dataset", columns="pipeline", values="value")
        return table.reindex(index=self.families.index, columns=list(self.pipelines.index))

    def design(self, metric: str) -> Design:
        rope = self.compare.rope.get(metric, self.metrics[metric].rope or 0.0)
        higher = self.metrics[metric].direction == "higher"
        return Design(self.compare.test, self.compare.correction, self.compare.alpha, higher, rope)


@dataclass(frozen=True)
class View:
    """One metric over one kind of competitor. `declared` are the pairs to test, if not all.

    `measured` and `folds` are in the metric's own units. With a `yardstick`, `means` are shares of it.
    """

    evidence: Evidence
    metric: str
    kind: str
    measured: pd.DataFrame
    folds: pd.DataFrame
    design: Design
    scale: pd.Series
    yardstick: str | None
    declared: Pairs | None = None
    derived: dict[str, Any] = field(
        default_factory=dict, init=False
    )  # costly tables that several sections use

    @cached_property
    def means(self) -> pd.DataFrame:
        return self.measured.div(self.scale, axis=0)

    @property
    def plain_title(self) -> str:
        return self.evidence.title_of(self.metric)

    @property
    def title(self) -> str:
        return "relative " * bool(self.yardstick) + self.plain_title

    def file_name(self, what: str) -> str:
        return "_".join([what, path_name(self.metric), *([self.kind] if self.kind != PIPELINES else [])])

    @cached_property
    def block(self) -> pd.DataFrame:
        return complete_block(self.means)

    @cached_property
    def ranks(self) -> pd.Series:
        return mean_ranks(self.means, self.design)

    @property
    def order(self) -> list[str]:
        return [*self.ranks.index, *(name for name in self.means if name not in self.ranks)]

    @cached_property
    def friedman(self) -> Friedman | None:
        return friedman(self.design.sign * self.block.to_numpy())

    def _within(self, pairs: Pairs) -> pd.DataFrame:
        ratios = {dataset: self.evidence.ratios.get(dataset, np.nan) for dataset in self.means.index}
        return within_datasets(self.folds, ratios, pairs, self.design)

    @property
    def single_dataset(self) -> bool:
        return len(self.evidence.families) == 1

    def _test(self, pairs: Pairs) -> pd.DataFrame:
        if self.single_dataset:
            return self._within(pairs)
        return across_datasets(self.means, self.evidence.families, pairs, self.design)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self._test(
            list(combinations(self.means.columns, 2)) if self.declared is None else self.declared
        )

    @cached_property
    def verdicts(self) -> dict[tuple[str, str], int]:
        """For each tested pair, both ways round: 1 if the first is better, -1 if it is worse, else 0."""
        tested = self.pairs.dropna(subset="p_value")[["a", "b", "verdict"]].to_numpy().tolist()
        return {
            pair: sign * verdict for a, b, verdict in tested for pair, sign in (((a, b), 1), ((b, a), -1))
        }

    @property
    def best(self) -> list[str]:
        """More than one, if they tie."""
        return list(self.ranks.index[np.isclose(self.ranks, self.ranks.min())])

    def pair(self, a: str, b: str) -> Any:
        """The row of a tested pair from the side of `a`; else None."""
        own = from_side_of(self.pairs, a)
        return next(own[own["b"] == b].itertuples(), None)

    @cached_property
    def bayesian(self) -> pd.DataFrame:
        return with_bayes(self.pairs, self.means, self.design)

    @cached_property
    def within(self) -> pd.DataFrame:
        return self._within(list(zip(self.pairs["a"], self.pairs["b"], strict=True)))


def from_side_of(pairs: pd.DataFrame, name: str) -> pd.DataFrame:
    """The pairs that hold `name`, turned so that it is `a`."""
    swaps = {"a": "b", "wins": "losses", "low": "high", "p_better": "p_worse"}
    turned = pairs[pairs["b"] == name].rename(columns=swaps | {new: old for old, new in swaps.items()})
    signed = turned.columns.intersection(["mean_difference", "low", "high", "verdict", "family_verdict"])
    turned[signed] = -turned[signed]
    return pd.concat([pairs[pairs["a"] == name], turned])


def _control_pairs(evidence: Evidence) -> Pairs | None:
    """A control that names only a method meets the others under each preprocessing, and the reverse."""
    if evidence.compare.control is None:
        return None
    controls = evidence.matching(evidence.compare.control)
    pipelines = evidence.pipelines
    if not controls:
        raise FoldwiseError("the control matches no pipeline.")
    held = [key for key in pipelines if not getattr(evidence.compare.control, key) and len(controls) > 1]
    return [
        (control, other)
        for control in controls
        for other in pipelines.index
        if other not in controls
        and all(pipelines.at[other, key] == pipelines.at[control, key] for key in held)
    ]


def _averaged(view: View, kind: str, members: dict[str, list[str]], declared: Pairs | None) -> View:
    means, folds = (
        pd.DataFrame({name: table[labels].mean(axis=1, skipna=False) for name, labels in members.items()})
        for table in (view.measured, view.folds)
    )
    return replace(view, kind=kind, measured=means, folds=folds, declared=declared)


def _marginal_views(view: View) -> list[View]:
    """Means over the other factor, on the fully crossed part of the grid."""
    pipelines = view.evidence.pipelines.loc[view.means.columns[view.means.notna().any()]]
    n_preprocessings = pipelines["preprocessing"].nunique()
    crossed = pipelines[pipelines.groupby("method")["preprocessing"].transform("size") == n_preprocessings]
    if n_preprocessings < 2 or crossed["method"].nunique() < 2:
        return []
    views, control = [], view.evidence.compare.control
    for factor in ("method", "preprocessing"):
        members = {
            view.evidence.shown(name): list(labels.index)
            for name, labels in crossed.groupby(factor, sort=False)
        }
        controls = [
            name for name in map(view.evidence.shown, getattr(control, factor, [])) if name in members
        ]
        declared = [(a, b) for a in controls for b in members if b not in controls] or None
        views.append(_averaged(view, f"{factor}s", members, declared))
    return views


def _contrast_view(view: View) -> View | None:
    """Each side of a contrast is the mean of its pipelines."""
    evidence = view.evidence
    sides = {
        f"{contrast.name}: {joined(members, 4)}": members
        for contrast in evidence.compare.contrasts
        for members in (evidence.matching(contrast.a), evidence.matching(contrast.b))
    }
    if not sides:
        return None
    names = list(sides)
    averaged = _averaged(view, "contrasts", sides, list(zip(names[::2], names[1::2], strict=True)))
    return replace(averaged, design=replace(view.design, test="wilcoxon"))


@dataclass(frozen=True)
class MetricAnalysis:
    scores: FoldScores
    pipelines: View
    marginals: list[View]
    contrasts: View | None

    @property
    def views(self) -> list[View]:
        return [self.pipelines, *self.marginals]


def _scores_of(evidence: Evidence, metric: str) -> tuple[FoldScores, View]:
    def of(table: pd.DataFrame) -> FoldScores:
        return fold_scores(
            evidence.labelled(table[table["metric"] == metric]), list(evidence.pipelines.index)
        )

    scores = folds = of(evidence.scores)
    if evidence.compare.pooled and evidence.pooled is not None:
        scores = of(evidence.pooled.assign(fold=0))
    means = evidence.means_of(metric)
    design, scale = evidence.design(metric), evidence.scale(metric, means)
    return scores, View(
        evidence, metric, PIPELINES, means, folds.folds, design, *scale, _control_pairs(evidence)
    )


def view_of(evidence: Evidence, metric: str) -> View:
    return _scores_of(evidence, metric)[1]


def analyse(evidence: Evidence) -> dict[str, MetricAnalysis]:
    found = {metric: _scores_of(evidence, metric) for metric in evidence.metrics}
    return {
        name: MetricAnalysis(scores, view, _marginal_views(view), _contrast_view(view))
        for name, (scores, view) in found.items()
    }
