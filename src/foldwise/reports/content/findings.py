"""The results in plain sentences."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.reports.content.analysis import PIPELINES, MetricAnalysis, View, from_side_of
from foldwise.reports.formats.blocks import Text
from foldwise.reports.formats.text import joined, number, p_is
from foldwise.stats.comparison import WITHIN_DATASET
from foldwise.stats.ranks import critical_difference
from foldwise.stats.signed_rank import fewest_to_reject
from foldwise.words import counted

MOST_CLAIMS = 5
TEST_NAMES = {
    "wilcoxon": "the Wilcoxon signed-rank test",
    "wilcoxon-ranks": "the Wilcoxon signed-rank test on ranks (zeros split)",
    "nemenyi": "the Nemenyi test",
    WITHIN_DATASET: "the corrected resampled t-test of Nadeau and Bengio",
}
_UNCONFIRMED = ("leads", "trails")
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


def _record(pair: Any) -> str:
    return (
        f"{counted(pair.wins, 'win')}, {counted(pair.ties, 'tie')}, {counted(pair.losses, 'loss', 'losses')}"
    )


def unconfirmed(pair: Any, view: View) -> bool:
    """Whether it is significant over datasets, but not once related datasets count as one."""
    return bool(pair.verdict) and not view.single_dataset and pair.family_verdict != pair.verdict


def _support(pair: Any, view: View) -> str:
    """The numbers behind a claim about `pair.a`, and what it leans on."""
    interval = f", {1 - view.design.alpha:.0%} interval {number(pair.low, True)} to {number(pair.high, True)}"
    size = f"mean difference {number(pair.mean_difference, True)}{'' if np.isnan(pair.low) else interval}"
    if view.single_dataset:
        return f"({size}; {p_is(pair.p_adjusted)})."
    told = f"({_record(pair)}; {size}; {p_is(pair.p_adjusted)})"
    families = f"the {counted(pair.n_families, 'family', 'families')}"
    if unconfirmed(pair, view):
        return f"on these datasets {told}, but {families} do not confirm it ({p_is(pair.p_by_family)})."
    if pair.verdict and pair.n_families < pair.n_datasets:
        told += f", and {families} confirm it ({p_is(pair.p_by_family)})"
    return f"{told}." + (
        f" Without any one of {joined(pair.needs, 4)}, it is not significant." if pair.needs else ""
    )


def _relation(pair: Any, view: View) -> str:
    if unconfirmed(pair, view):
        return _UNCONFIRMED[pair.verdict < 0]
    return {1: "is better than", 0: "does not differ significantly from", -1: "is worse than"}[pair.verdict]


def too_few(view: View) -> str | None:
    """A sentence, if the test could not reject whatever the scores."""
    n_tests, design = int(view.pairs["p_value"].notna().sum()), view.design
    if view.single_dataset:
        why = (
            "no repeated splits of known size"
            if view.pairs["mean_difference"].isna().all() or len(view.folds) < 2 or not view.evidence.ratios
            else "the same difference on every fold"
        )
        return None if n_tests else f"With one dataset and {why}, no test is possible."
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


def can_reject(view: View) -> bool:
    limit = too_few(view) if len(view.pairs) else "no pairs"
    return limit is None or limit.startswith("Too few families")


def _claims(view: View, subject: str) -> Iterator[str]:
    own = from_side_of(view.pairs, subject).dropna(subset="p_value")
    own = own.sort_values("b", key=lambda names: names.map(view.order.index))
    significant = list(own[own["verdict"] != 0].itertuples())
    for pair in significant[:MOST_CLAIMS]:
        yield f"{subject} {_relation(pair, view)} {pair.b} {_support(pair, view)}"
    others = defaultdict(list)
    for pair in significant[MOST_CLAIMS:]:
        others[_relation(pair, view)].append(pair.b)
    yield from (
        f"{subject} {relation} {joined(names)} too{', on these datasets only' * (relation in _UNCONFIRMED)}."
        for relation, names in others.items()
    )
    if alike := [f"{pair.b} ({p_is(pair.p_adjusted)})" for pair in own[own["verdict"] == 0].itertuples()]:
        yield f"{subject} does not differ significantly from {joined(alike, MOST_CLAIMS)}."


def _judgement(view: View, pair: Any) -> str:
    if pair is None:
        return "; that pair was not tested, since neither is the control"
    if not can_reject(view) or np.isnan(pair.p_value):
        return ", but " + (
            "these folds allow no test"
            if view.single_dataset
            else "the datasets are too few for any test to tell"
        )
    if unconfirmed(pair, view):
        return (
            f", but the lead is not established: it is significant over datasets ({p_is(pair.p_adjusted)}) "
            f"and not over the {counted(pair.n_families, 'family', 'families')} ({p_is(pair.p_by_family)})"
        )
    outcome = {
        1: "and the lead is significant",
        0: "but the lead is not significant",
        -1: f"but {pair.b} is significantly better head to head",
    }
    return f", {outcome[pair.verdict]} ({p_is(pair.p_adjusted)})"


def verdict(view: View) -> str:
    """One sentence: the winner, its margin over the runner-up, and whether to believe it."""
    if len(view.ranks) < 2 or len(view.best) > 1:
        return headline(view)
    first, second = view.ranks.index[:2]
    means = view.block[[first, second]].mean()
    lead, both = (
        view.design.sign * (means[first] - means[second]),
        f"{number(means[first])} against {number(means[second])}",
    )
    margin = (
        f"ahead of {second} by {number(lead)} ({both})"
        if round(lead, 10) > 0
        else f"ahead of {second} by rank though not by mean ({both})"
    )
    place = (
        "has the best mean"
        if view.single_dataset
        else f"ranks first of {len(view.ranks)} over {counted(len(view.block), 'dataset')}"
    )
    return f"On {view.title}, {first} {place}, {margin}{_judgement(view, view.pair(first, second))}."


def about_families(view: View) -> str | None:
    """What a family is, and which test to believe where those over datasets and families disagree."""
    families = view.evidence.families
    if families.nunique() == len(families):
        return None
    sizes = families.value_counts()
    told = (
        "A family is a set of datasets that come from one source, and so tend to agree: "
        f"here {sizes.iloc[0]} of {len(families)} are from {sizes.index[0]}."
    )
    if not any(unconfirmed(pair, view) for pair in view.pairs.itertuples()):
        return told
    return told + (
        " Where the test over datasets and the test over families disagree, believe the families for any "
        "claim about new data, since the other counts the same evidence several times."
    )


def headline(view: View) -> str:
    opening = _SUBJECTS[view.kind].format(view.title)
    if view.ranks.empty:
        return f"{opening}, no pipeline has a complete result."
    best = view.best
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
    items = [claim for subject in subjects for claim in _claims(view, subject)] if can_reject(view) else []
    if limit and limit.startswith("Too few datasets"):
        limit += " The tests within each dataset, further down, still apply."
    return Text(headline(view), [*items, *filter(None, [limit])], lead=True)


def contrast_sentences(view: View) -> dict[str, tuple[int, str, str]]:
    """By contrast name: its verdict, its result in a few words, and the sentence."""
    found = {}
    for contrast, pair in zip(view.evidence.compare.contrasts, view.pairs.itertuples(), strict=True):
        a, b = (joined(view.evidence.matching(side)) for side in (contrast.a, contrast.b))
        result = {
            1: "the first side is better",
            0: "no significant difference",
            -1: "the second side is better",
        }[pair.verdict]
        result += ", on these datasets only" * unconfirmed(pair, view)
        told = f"The mean of {a} {_relation(pair, view)} that of {b} {_support(pair, view)}"
        found[contrast.name] = (
            (pair.verdict, result, told)
            if pair.n_datasets
            else (0, "no result", "Its two sides share no dataset.")
        )
    return found


def findings(analyses: dict[str, MetricAnalysis]) -> list[Text]:
    blocks = []
    for analysis in analyses.values():
        if view := analysis.contrasts:
            for name, (_, result, sentence) in contrast_sentences(view).items():
                lead = f'Declared contrast on {view.title}, "{name}": {result}.'
                blocks.append(Text(lead, [sentence, *filter(None, [too_few(view)])], lead=True))
        blocks += map(_view_findings, analysis.views)
    return blocks


def conclusions(analyses: dict[str, MetricAnalysis]) -> dict[str, str]:
    """Each question with its answer, to tell later which answers changed.

    The evidence has no display names.
    """
    found = {}
    for analysis in analyses.values():
        for view in analysis.views:
            where = view.title + ("" if view.kind == PIPELINES else f", over {view.kind}")
            if len(view.ranks):
                found[f"{where}: first place"] = joined(sorted(view.best))
            for a, b, won in view.pairs[["a", "b", "verdict"]].to_numpy().tolist():
                found[f"{where}: {' against '.join(sorted([a, b]))}"] = (
                    f"{a if won > 0 else b} is better" if won else ""
                )
        if contrasts := analysis.contrasts:
            for name, (won, result, _) in contrast_sentences(contrasts).items():
                found[f"{contrasts.title}: {name}"] = result if won else ""
    return found


def changed_conclusions(before: dict[str, str], now: dict[str, str]) -> list[str]:
    def answer(answers: dict[str, str], question: str) -> str:
        return answers.get(question, "not compared") or "no significant difference"

    questions = [question for question in now | before if before.get(question, "") != now.get(question, "")]
    return [
        f'{question}. Was "{answer(before, question)}", now "{answer(now, question)}".'
        for question in questions
    ]
