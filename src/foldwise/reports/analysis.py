"""Apply a study's tests to its scores: for each metric, over pipelines, methods and preprocessings."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from foldwise.errors import FoldwiseError
from foldwise.files import path_name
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
from foldwise.study.schema import Compare, Metric, Selector

PIPELINES = "pipelines"


@dataclass(frozen=True)
class Evidence:
    """`scores` has the columns of scores.csv. `ratios` are test rows over training rows, per dataset."""

    title: str
    scores: pd.DataFrame
    metrics: dict[str, Metric]
    compare: Compare
    ratios: dict[str, float]
    pooled: pd.DataFrame | None = None

    @cached_property
    def pipelines(self) -> pd.DataFrame:
        """Preprocessing and method by label. A label leaves out what all pipelines share."""
        found = self.scores[["preprocessing", "method"]].drop_duplicates()
        if found["preprocessing"].nunique() == 1:
            return found.set_index(found["method"].rename("pipeline"))
        labels = found["preprocessing"] + ("" if found["method"].nunique() == 1 else " + " + found["method"])
        if labels.duplicated().any():
            raise FoldwiseError(
                f"two pipelines would both be shown as {labels[labels.duplicated()].iloc[0]!r}. Rename one."
            )
        return found.set_index(labels.rename("pipeline"))

    @cached_property
    def families(self) -> pd.Series:
        return self.scores.drop_duplicates("dataset").set_index("dataset")["family"]

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.merge(self.pipelines.reset_index(), on=["preprocessing", "method"])

    def matching(self, selector: Selector) -> list[str]:
        return [label for label, names in self.pipelines.iterrows() if selector.matches(**names)]

    def title_of(self, metric: str) -> str:
        return self.metrics[metric].title or metric

    def design(self, metric: str) -> Design:
        rope = self.compare.rope.get(metric, self.metrics[metric].rope or 0.0)
        higher = self.metrics[metric].direction == "higher"
        return Design(self.compare.test, self.compare.correction, self.compare.alpha, higher, rope)


@dataclass(frozen=True)
class View:
    """One metric over one kind of competitor. `declared` are the pairs to test, if not all."""

    evidence: Evidence
    metric: str
    kind: str
    means: pd.DataFrame
    folds: pd.DataFrame
    design: Design
    declared: Pairs | None = None

    @property
    def title(self) -> str:
        return self.evidence.title_of(self.metric)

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
    def all_pairs(self) -> pd.DataFrame:
        return self._test(list(combinations(self.means.columns, 2)))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self.all_pairs if self.declared is None else self._test(self.declared)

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
        for table in (view.means, view.folds)
    )
    return replace(view, kind=kind, means=means, folds=folds, declared=declared)


def _marginal_views(view: View) -> list[View]:
    """Means over the other factor, on the fully crossed part of the grid."""
    pipelines = view.evidence.pipelines.loc[view.means.columns[view.means.notna().any()]]
    n_preprocessings = pipelines["preprocessing"].nunique()
    crossed = pipelines[pipelines.groupby("method")["preprocessing"].transform("size") == n_preprocessings]
    if n_preprocessings < 2 or crossed["method"].nunique() < 2:
        return []
    views, control = [], view.evidence.compare.control
    for factor in ("method", "preprocessing"):
        members = {name: list(labels.index) for name, labels in crossed.groupby(factor, sort=False)}
        controls = [name for name in getattr(control, factor, []) if name in members]
        declared = [(a, b) for a in controls for b in members if b not in controls] or None
        views.append(_averaged(view, f"{factor}s", members, declared))
    return views


def _contrast_view(view: View) -> View | None:
    """Each side of a contrast is the mean of its pipelines."""
    evidence = view.evidence
    sides = {
        f"{contrast.name}: {side}": evidence.matching(getattr(contrast, side))
        for contrast in evidence.compare.contrasts
        for side in "ab"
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


def analyse(evidence: Evidence) -> dict[str, MetricAnalysis]:
    labels, analyses = list(evidence.pipelines.index), {}
    by_fold = evidence.labelled(evidence.scores)
    pooled = evidence.labelled(evidence.pooled).assign(fold=0) if evidence.pooled is not None else by_fold
    for metric in evidence.metrics:
        scores = folds = fold_scores(by_fold[by_fold["metric"] == metric], labels)
        if evidence.compare.pooled:
            scores = fold_scores(pooled[pooled["metric"] == metric], labels)
        means = scores.means.reindex(evidence.families.index)
        view = View(
            evidence, metric, PIPELINES, means, folds.folds, evidence.design(metric), _control_pairs(evidence)
        )
        analyses[metric] = MetricAnalysis(scores, view, _marginal_views(view), _contrast_view(view))
    return analyses
