"""The results in plain sentences."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.reports.analysis import PIPELINES, MetricAnalysis, View, from_side_of
from foldwise.reports.blocks import Text
from foldwise.reports.text import counted, joined, number, p_is
from foldwise.stats.comparison import WITHIN_DATASET
from foldwise.stats.ranks import critical_difference
from foldwise.stats.signed_rank import fewest_to_reject

MOST_CLAIMS = 5
TEST_NAMES = {
    "wilcoxon": "the Wilcoxon signed-rank test",
    "wilcoxon-ranks": "the Wilcoxon signed-rank test on ranks (zeros split)",
    "nemenyi": "the Nemenyi test",
    WITHIN_DATASET: "the corrected resampled t-test of Nadeau and Bengio",
}
_SUBJECTS = {
    PIPELINES: "On {}",
    "methods": "On {}, averaged over preprocessings",
    "preprocessings": "On {}, averaged over methods",
}


def test_in_words(view: View) -> str:
    name = TEST_NAMES[WITHIN_DATASET if view.single_dataset else view.design.test]
    if view.design.test == "nemenyi" and not view.single_dataset:
        return name
    return name + (" with Holm's correction" if view.design.correction == "holm" else " with no correction")


def _support(pair: Any, view: View) -> str:
    """The numbers behind a claim about `pair.a`, and what it leans on."""
    interval = (
        ""
        if np.isnan(pair.low)
        else f", {1 - view.design.alpha:.0%} interval {number(pair.low, True)} to {number(pair.high, True)}"
    )
    size = f"mean difference {number(pair.mean_difference, True)}{interval}"
    if view.single_dataset:
        return f"({size}; {p_is(pair.p_adjusted)})."
    told = (
        f"({counted(pair.wins, 'win')}, {counted(pair.ties, 'tie')}, "
        f"{counted(pair.losses, 'loss', 'losses')}; {size}; {p_is(pair.p_adjusted)})."
    )
    if not pair.verdict:
        return told
    if pair.n_families < pair.n_datasets:
        holds = "holds" if pair.family_verdict == pair.verdict else "does not hold"
        told += (
            f" It {holds} on the means of the {counted(pair.n_families, 'family', 'families')} "
            f"({p_is(pair.p_by_family)})."
        )
    return told + (
        f" It is lost by dropping any one of: {joined(pair.needs, 4)}."
        if pair.needs
        else " It survives dropping any one dataset."
    )


def too_few(view: View) -> str | None:
    """A sentence, if the test could not reject whatever the scores."""
    n_tests, design = int(view.pairs["p_value"].notna().sum()), view.design
    if view.single_dataset:
        return (
            None if n_tests else "With one dataset and no repeated splits of known size, no test is possible."
        )
    n, n_families = (int(view.pairs[column].max()) for column in ("n_datasets", "n_families"))
    if not n_tests:
        return "No two pipelines share a dataset, so no test is possible."
    if design.test == "nemenyi":
        k = len(view.ranks)
        needed = int((critical_difference(1, k, design.alpha) / (k - 1)) ** 2) + 1
    else:
        needed = fewest_to_reject(design.alpha, n_tests if design.corrected else 1)
    over = f" over {counted(n_tests, 'pair')}" if n_tests > 1 else ""
    if n < needed:
        return (
            f"Too few datasets: with {n}, {test_in_words(view)}{over} can never reject at {design.alpha:g}. "
            f"It needs {needed}."
        )
    if n_families < needed:
        return f"Too few families: on {n_families}, the test{over} can never reject. It needs {needed}."
    return None


def _claims(view: View, subject: str) -> Iterator[str]:
    own = from_side_of(view.pairs, subject).dropna(subset="p_value")
    own = own.sort_values("b", key=lambda names: names.map(view.order.index))
    significant = own[own["verdict"] != 0]
    for pair in significant.head(MOST_CLAIMS).itertuples():
        yield f"{subject} is {'better' if pair.verdict > 0 else 'worse'} than {pair.b} {_support(pair, view)}"
    for verdict, word in ((1, "better"), (-1, "worse")):
        if others := [
            pair.b for pair in significant.iloc[MOST_CLAIMS:].itertuples() if pair.verdict == verdict
        ]:
            yield f"It is also significantly {word} than {joined(others)}."
    if alike := [f"{pair.b} ({p_is(pair.p_adjusted)})" for pair in own[own["verdict"] == 0].itertuples()]:
        yield f"{subject} does not differ significantly from {joined(alike, MOST_CLAIMS)}."


def headline(view: View) -> str:
    opening = _SUBJECTS[view.kind].format(view.title)
    if view.ranks.empty:
        return f"{opening}, no pipeline has a complete result."
    best = view.ranks.index[np.isclose(view.ranks, view.ranks.iloc[0])]
    mean = number(view.block[best[0]].mean())
    if len(view.ranks) == 1:
        return f"{opening}, {best[0]} has a mean of {mean}. There is nothing to compare it with."
    if view.single_dataset:
        return f"{opening}, {joined(best)} {'has' if len(best) == 1 else 'have'} the best mean ({mean})."
    rank = (
        f"mean rank {view.ranks.iloc[0]:.2f} of {len(view.ranks)} over {counted(len(view.block), 'dataset')}"
    )
    if len(best) > 1:
        return f"{opening}, {joined(best)} share the first place ({rank})."
    return f"{opening}, {best[0]} ranks first ({rank}; mean {mean})."


def _view_findings(view: View) -> Text:
    if len(view.ranks) < 2:
        return Text(headline(view), lead=True)
    subjects = (
        list(dict.fromkeys(a for a, _ in view.declared))
        if view.declared is not None
        else [view.ranks.index[0]]
    )
    limit = too_few(view)
    items = (
        []
        if limit and not limit.startswith("Too few families")
        else [c for subject in subjects for c in _claims(view, subject)]
    )
    if limit and limit.startswith("Too few datasets"):
        limit += " The tests within each dataset, further down, still apply."
    return Text(headline(view), [*items, *filter(None, [limit])], lead=True)


def contrast_sentences(view: View) -> dict[str, tuple[int, str]]:
    """By contrast name: its verdict, and the sentence."""
    found = {}
    for contrast, pair in zip(view.evidence.compare.contrasts, view.pairs.itertuples(), strict=True):
        verdict = {
            1: "is significantly better than",
            0: "does not differ significantly from",
            -1: "is significantly worse than",
        }
        a, b = (joined(view.evidence.matching(side)) for side in (contrast.a, contrast.b))
        told = f"The mean of {a} {verdict[pair.verdict]} that of {b} {_support(pair, view)}"
        found[contrast.name] = pair.verdict, told if pair.n_datasets else "Its two sides share no dataset."
    return found


def findings(analyses: dict[str, MetricAnalysis]) -> list[Text]:
    blocks = []
    for analysis in analyses.values():
        if view := analysis.contrasts:
            for name, (_, sentence) in contrast_sentences(view).items():
                blocks.append(
                    Text(
                        f"Declared contrast on {view.title}: {name}.",
                        [sentence, *filter(None, [too_few(view)])],
                        lead=True,
                    )
                )
        blocks += map(_view_findings, analysis.views)
    return blocks


def conclusions(analyses: dict[str, MetricAnalysis]) -> dict[str, str]:
    """Each question with its answer, to tell later which answers changed."""
    found = {}
    for analysis in analyses.values():
        for view in analysis.views:
            where = view.title + ("" if view.kind == PIPELINES else f", over {view.kind}")
            if len(view.ranks):
                found[f"{where}: first place"] = joined(
                    sorted(view.ranks.index[np.isclose(view.ranks, view.ranks.iloc[0])])
                )
            for pair in view.pairs.itertuples():
                answer = f"{pair.a if pair.verdict > 0 else pair.b} is better" if pair.verdict else ""
                found[f"{where}: {' against '.join(sorted([pair.a, pair.b]))}"] = answer
        if contrasts := analysis.contrasts:
            for name, (verdict, _) in contrast_sentences(contrasts).items():
                found[f"{contrasts.title}: {name}"] = {
                    1: "the first side is better",
                    0: "",
                    -1: "the second side is better",
                }[verdict]
    return found


def changed_conclusions(before: dict[str, str], now: dict[str, str]) -> list[str]:
    def answer(answers: dict[str, str], question: str) -> str:
        return answers.get(question, "not compared") or "no significant difference"

    questions = [question for question in now | before if before.get(question, "") != now.get(question, "")]
    return [
        f'{question}. Was "{answer(before, question)}", now "{answer(now, question)}".'
        for question in questions
    ]
