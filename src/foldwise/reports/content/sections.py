"""The sections that any score table can have."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from foldwise.reports.content.analysis import PIPELINES, MetricAnalysis, View, from_side_of
from foldwise.reports.content.diagram import diagram_figure
from foldwise.reports.content.findings import test_in_words
from foldwise.reports.content.leaderboard import leaderboard_table
from foldwise.reports.content.paper_table import datasets_table
from foldwise.reports.content.tables import pairs_table, ranks_table, within_table
from foldwise.reports.figures import comparison as figures
from foldwise.reports.figures import heat_maps
from foldwise.reports.formats.blocks import Block, Figure, Section, Text
from foldwise.reports.formats.text import capitalised, joined, p_is
from foldwise.words import counted

MOST_POSTERIORS = 4


def omissions(analyses: dict[str, MetricAnalysis]) -> list[Block]:
    """What the comparisons left out, with metrics that share a gap told together."""
    told: dict[str, list[str]] = {}
    for analysis in analyses.values():
        view, undefined = analysis.pipelines, analysis.scores.undefined_folds
        sentences = [
            f"{pipeline} is compared without {joined(gaps['dataset'], 30)} ({reason})."
            for (pipeline, reason), gaps in analysis.scores.gaps.groupby(["pipeline", "reason"])
        ]
        if len(view.block) < len(view.means):
            sentences.append(
                f"Ranks use {len(view.block)} of {len(view.means)} datasets: "
                f"not {joined(view.means.index.difference(view.block.index), 30)}."
            )
        if unranked := view.order[len(view.ranks) :]:
            sentences.append(f"Not ranked, for lack of shared datasets: {joined(unranked, 30)}.")
        if len(undefined):
            where = joined((f"{dataset} ({n})" for dataset, n in undefined.items()), 30)
            sentences.append(
                f"Means leave out {counted(undefined.sum(), 'fold')} on which the metric is undefined: "
                f"{where}."
            )
        for sentence in sentences:
            told.setdefault(sentence, []).append(view.title)
    items = [
        sentence if len(titles) == len(analyses) else f"On {joined(titles)}: {sentence}"
        for sentence, titles in told.items()
    ]
    return (
        [Text("Left out. A pair is tested on the datasets that both have in full.", items)] if items else []
    )


def _omnibus(view: View) -> str:
    n, k = view.block.shape
    if view.single_dataset:
        return (
            "There is one dataset, so no Friedman test: "
            f"pairs are compared on its folds by {test_in_words(view)}."
        )
    if not (found := view.friedman):
        why = f"only {k} {view.kind} are ranked" if k < 3 else "they share only one dataset"
        return f"There is no Friedman test, because {why}: pairs are compared by {test_in_words(view)}."
    return (
        f"Friedman test on {counted(n, 'dataset')}: chi-square({k - 1}) = {found.chi_square:.2f}, "
        f"{p_is(found.p_value)}. Iman-Davenport: F({k - 1}, {(k - 1) * (n - 1)}) = {found.f_statistic:.2f}, "
        f"{p_is(found.f_p_value)}. "
        + ("The ranks differ" if found.f_p_value < view.design.alpha else "That shows no difference in ranks")
        + f" at {view.design.alpha:g}."
    )


def _posteriors(view: View) -> Iterator[Figure]:
    subject = view.declared[0][0] if view.declared else view.ranks.index[0]
    pairs = from_side_of(view.bayesian, subject).dropna(subset="p_better")
    pairs = pairs.sort_values("b", key=lambda names: names.map(view.order.index)).head(MOST_POSTERIORS)
    caption = (
        f"Bayesian signed-rank test of {subject} against its best-ranked rivals, with a region of practical "
        f"equivalence of ±{view.design.rope:g}. Each point is a draw from the posterior."
    )
    if len(pairs):
        yield Figure(view.file_name("bayes"), caption, partial(figures.posterior_simplexes, view, pairs))


def _view_blocks(view: View) -> Iterator[Block]:
    several = len(view.ranks) > 1
    if several:
        yield Text(_omnibus(view))
    if several and len(view.block) > 1:
        yield diagram_figure(view)
    if len(view.ranks):
        yield ranks_table(view)
    if several and view.kind == PIPELINES:
        caption = (
            "Mean difference of row and column, with the row's wins/ties/losses where there is room. "
            "Blue is better."
            + " A star marks a significant difference" * (len(view.order) <= heat_maps.MOST_STARRED)
            + (
                ""
                if len(view.order) > heat_maps.MOST_STARRED
                else "."
                if view.declared is None
                else "; only pairs with the control were tested."
            )
        )
        yield Figure(view.file_name("pairwise"), caption, partial(heat_maps.pairwise_matrix, view))
    if len(view.pairs):
        yield (
            Section("Pairs", [pairs_table(view)], folded=True) if len(view.pairs) > 30 else pairs_table(view)
        )
    if view.kind != PIPELINES:
        return
    per_dataset: list[Block] = [datasets_table(view)]
    if several and not view.single_dataset:
        yield from _posteriors(view)
        caption = "Each score minus its dataset's mean. Blue is better; grey has no result."
        per_dataset.insert(
            0, Figure(view.file_name("heat_map"), caption, partial(heat_maps.dataset_heat_map, view))
        )
        per_dataset += filter(None, [within_table(view)])
    yield Section("Per dataset", per_dataset, folded=len(view.means) > 20)


def metric_sections(analyses: dict[str, MetricAnalysis]) -> Iterator[Section]:
    for analysis in analyses.values():
        view = analysis.pipelines
        blocks = list(_view_blocks(view))
        if len(view.ranks) and analysis is not next(
            iter(analyses.values())
        ):  # the first one's is in the findings
            blocks.insert(0, leaderboard_table(view))
        if analysis.contrasts:
            blocks.insert(0, pairs_table(analysis.contrasts))
        for marginal in analysis.marginals:
            left_out = set(view.evidence.pipelines["method"].map(view.evidence.shown)) - set(
                analysis.marginals[0].means
            )
            without = f"Without {joined(sorted(left_out))}, which lack some preprocessing."
            note = [Text(without)] if left_out else []
            blocks.append(Section(f"{capitalised(marginal.kind)} alone", [*note, *_view_blocks(marginal)]))
        yield Section(
            capitalised(view.title) + ("" if view.design.higher_is_better else " (lower is better)"), blocks
        )


def radar(analyses: dict[str, MetricAnalysis]) -> Iterator[Figure]:
    ranks = pd.concat(
        [analysis.pipelines.ranks.rename(analysis.pipelines.title) for analysis in analyses.values()], axis=1
    ).dropna()
    if ranks.shape[1] >= 3 and len(ranks) > 1:
        only = (
            f" Only the best {figures.MOST_ON_RADAR} are drawn." if len(ranks) > figures.MOST_ON_RADAR else ""
        )
        yield Figure(
            "radar", f"Mean rank on each metric; further out is better.{only}", partial(figures.radar, ranks)
        )
