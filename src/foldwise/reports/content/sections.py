"""The sections that any score table can have."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import pandas as pd

from foldwise.reports.content.analysis import MetricAnalysis, pipeline_views
from foldwise.reports.content.diagram import diagram_figure
from foldwise.reports.content.findings import about_families, findings, verdict
from foldwise.reports.content.leaderboard import leaderboard_figure, leaderboard_table
from foldwise.reports.content.pairs import from_side_of
from foldwise.reports.content.paper_table import datasets_table
from foldwise.reports.content.significance import test_in_words
from foldwise.reports.content.tables import pairs_table, ranks_table, within_table
from foldwise.reports.content.view import PIPELINES, View, titles_by_yardstick
from foldwise.reports.figures import comparison as figures
from foldwise.reports.figures import heat_maps
from foldwise.reports.formats.blocks import Block, Figure, Section, Text
from foldwise.reports.formats.text import capitalised, p_is
from foldwise.words import counted, joined

MOST_POSTERIORS = 4
MOST_NAMED = 30
MOST_UNFOLDED_PAIRS = 30
MOST_UNFOLDED_DATASETS = 20
LEAST_RADAR_METRICS = 3


def summary(views: list[View], caveats: list[str]) -> Section:
    """The first screen of a report. `views` are those of each metric, and `caveats` are the serious ones."""
    first = views[0]
    blocks: list[Block] = [Text(verdict(first), lead=True)]
    if len(first.ranks) > 1:
        blocks.append(leaderboard_figure(first))
    if families := about_families(first):
        blocks.append(Text(families))
    for yardstick, titles in titles_by_yardstick(views).items():
        explanation = (
            "Errors have the units of each dataset's target. So before datasets are averaged or compared, "
            f"we divide {joined(titles)} by {yardstick}, and call the result relative. The tables per "
            "dataset keep the units."
        )
        blocks.append(Text(explanation))
    if caveats:
        blocks.append(Text("Before you rely on this:", caveats, warning=True))
    return Section("Summary", blocks)


def finding_blocks(analyses: dict[str, MetricAnalysis]) -> Iterator[Block]:
    """The first metric's leaderboard, and then the findings on every metric."""
    first = pipeline_views(analyses)[0]
    if len(first.ranks):
        yield leaderboard_table(first)
    yield from findings(analyses)


def _left_out(analysis: MetricAnalysis) -> Iterator[str]:
    view = analysis.pipelines
    for (pipeline, reason), gaps in analysis.scores.gaps.groupby(["pipeline", "reason"]):
        yield f"{pipeline} is compared without {joined(gaps['dataset'], MOST_NAMED)} ({reason})."
    if len(view.block) < len(view.means):
        unused = view.means.index.difference(view.block.index)
        yield f"Ranks use {len(view.block)} of {len(view.means)} datasets: not {joined(unused, MOST_NAMED)}."
    if view.unranked:
        yield f"Not ranked, for lack of shared datasets: {joined(view.unranked, MOST_NAMED)}."
    undefined = analysis.scores.undefined_folds
    if len(undefined):
        folds = counted(undefined.sum(), "fold")
        where = [f"{dataset} ({n})" for dataset, n in undefined.items()]
        yield f"Means leave out {folds} on which the metric is undefined: {joined(where, MOST_NAMED)}."


def omission_sentences(analyses: dict[str, MetricAnalysis]) -> list[str]:
    """What the comparisons left out, with metrics that share a gap told together."""
    metrics_by_sentence = defaultdict(list)
    for analysis in analyses.values():
        for sentence in _left_out(analysis):
            metrics_by_sentence[sentence].append(analysis.pipelines.title)
    sentences = []
    for sentence, metrics in metrics_by_sentence.items():
        holds_for_all = len(metrics) == len(analyses)
        sentences.append(sentence if holds_for_all else f"On {joined(metrics)}: {sentence}")
    return sentences


def omissions(analyses: dict[str, MetricAnalysis]) -> Iterator[Text]:
    if sentences := omission_sentences(analyses):
        yield Text("Left out. A pair is tested on the datasets that both have in full.", sentences)


def _omnibus(view: View) -> str:
    """The result of the Friedman test, or why there is none."""
    if view.single_dataset:
        return (
            "There is one dataset, so no Friedman test: "
            f"pairs are compared on its folds by {test_in_words(view)}."
        )
    n_datasets, n_ranked = view.block.shape
    friedman = view.friedman
    if not friedman:
        why = f"only {n_ranked} {view.kind} are ranked" if n_ranked < 3 else "they share only one dataset"
        return f"There is no Friedman test, because {why}: pairs are compared by {test_in_words(view)}."
    degrees = n_ranked - 1
    error_degrees = degrees * (n_datasets - 1)
    alpha = view.design.alpha
    outcome = "The ranks differ" if friedman.f_p_value < alpha else "That shows no difference in ranks"
    return (
        f"Friedman test on {counted(n_datasets, 'dataset')}: "
        f"chi-square({degrees}) = {friedman.chi_square:.2f}, {p_is(friedman.p_value)}. "
        f"Iman-Davenport: F({degrees}, {error_degrees}) = {friedman.f_statistic:.2f}, "
        f"{p_is(friedman.f_p_value)}. {outcome} at {alpha:g}."
    )


def _posteriors(view: View) -> Iterator[Figure]:
    """The Bayesian test of the control, or else of the winner."""
    subject = view.controls[0] if view.controls else view.ranks.index[0]
    tested = from_side_of(view.bayesian, subject).dropna(subset="p_better")
    pairs = view.best_rivals_first(tested).head(MOST_POSTERIORS)
    caption = (
        f"Bayesian signed-rank test of {subject} against its best-ranked rivals, with a region of practical "
        f"equivalence of ±{view.design.rope:g}. Each point is a draw from the posterior."
    )
    if len(pairs):
        yield Figure(view.file_name("bayes"), caption, partial(figures.posterior_simplexes, view, pairs))


def _pairwise_figure(view: View) -> Figure:
    caption = (
        "Mean difference of row and column, with the row's wins/ties/losses where there is room. "
        "Blue is better."
    )
    if len(view.order) <= heat_maps.MOST_STARRED:
        limit = "" if view.declared is None else "; only pairs with the control were tested"
        caption += f" A star marks a significant difference{limit}."
    return Figure(view.file_name("pairwise"), caption, partial(heat_maps.pairwise_matrix, view))


def _comparison_blocks(view: View) -> Iterator[Block]:
    """The ranks and the tests of any kind of competitor."""
    has_rivals = len(view.ranks) > 1
    if has_rivals:
        yield Text(_omnibus(view))
    if has_rivals and len(view.block) > 1:
        yield diagram_figure(view)
    if len(view.ranks):
        yield ranks_table(view)
    if has_rivals and view.kind == PIPELINES:
        yield _pairwise_figure(view)
    if len(view.pairs) > MOST_UNFOLDED_PAIRS:
        yield Section("Pairs", [pairs_table(view)], folded=True)
    elif len(view.pairs):
        yield pairs_table(view)


def _compares_across_datasets(view: View) -> bool:
    return len(view.ranks) > 1 and not view.single_dataset


def _per_dataset_blocks(view: View) -> Iterator[Block]:
    if not _compares_across_datasets(view):
        yield datasets_table(view)
        return
    caption = "Each score minus its dataset's mean. Blue is better; grey has no result."
    yield Figure(view.file_name("heat_map"), caption, partial(heat_maps.dataset_heat_map, view))
    yield datasets_table(view)
    if within := within_table(view):
        yield within


def _marginal_sections(analysis: MetricAnalysis) -> Iterator[Section]:
    if not analysis.marginals:
        return
    evidence = analysis.pipelines.evidence
    of_methods, _ = analysis.marginals
    all_methods = set(evidence.pipelines["method"].map(evidence.shown))
    left_out = sorted(all_methods - set(of_methods.means.columns))
    for view in analysis.marginals:
        blocks: list[Block] = []
        if left_out:
            blocks.append(Text(f"Without {joined(left_out)}, which lack some preprocessing."))
        blocks += _comparison_blocks(view)
        yield Section(f"{capitalised(view.kind)} alone", blocks)


def _metric_blocks(analysis: MetricAnalysis, with_leaderboard: bool) -> Iterator[Block]:
    view = analysis.pipelines
    if analysis.contrasts:
        yield pairs_table(analysis.contrasts)
    if with_leaderboard and len(view.ranks):
        yield leaderboard_table(view)
    yield from _comparison_blocks(view)
    if _compares_across_datasets(view):
        yield from _posteriors(view)
    folded = len(view.means) > MOST_UNFOLDED_DATASETS
    yield Section("Per dataset", list(_per_dataset_blocks(view)), folded=folded)
    yield from _marginal_sections(analysis)


def metric_sections(analyses: dict[str, MetricAnalysis]) -> Iterator[Section]:
    """A section for each metric. The first one's leaderboard is in the findings instead."""
    for position, analysis in enumerate(analyses.values()):
        blocks = _metric_blocks(analysis, with_leaderboard=position > 0)
        yield Section(capitalised(analysis.pipelines.title_with_direction), list(blocks))


def radar(analyses: dict[str, MetricAnalysis]) -> Iterator[Figure]:
    by_metric = [view.ranks.rename(view.title) for view in pipeline_views(analyses)]
    ranks = pd.concat(by_metric, axis=1).dropna()
    if len(by_metric) < LEAST_RADAR_METRICS or len(ranks) < 2:
        return
    caption = "Mean rank on each metric; further out is better."
    if len(ranks) > figures.MOST_ON_RADAR:
        caption += f" Only the best {figures.MOST_ON_RADAR} are drawn."
    yield Figure("radar", caption, partial(figures.radar, ranks))
