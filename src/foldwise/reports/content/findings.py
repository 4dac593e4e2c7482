"""The results in plain sentences."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from foldwise.reports.content.analysis import MetricAnalysis
from foldwise.reports.content.pairs import Pair, each_pair, from_side_of
from foldwise.reports.content.significance import can_reject, shortage_of, unconfirmed
from foldwise.reports.content.view import PIPELINES, View
from foldwise.reports.formats.blocks import Text
from foldwise.reports.formats.text import interval_name, number, p_is
from foldwise.stats.signed_rank import DECIMALS
from foldwise.words import counted, joined

MOST_CLAIMS = 5
_OPENINGS = {
    PIPELINES: "On {}",
    "methods": "On {}, averaged over preprocessings",
    "preprocessings": "On {}, averaged over methods",
}
# These three are by verdict.
_RELATIONS = {1: "is better than", 0: "does not differ significantly from", -1: "is worse than"}
_UNCONFIRMED_RELATIONS = {1: "leads", -1: "trails"}
_CONTRAST_RESULTS = {
    1: "the first side is better",
    0: "no significant difference",
    -1: "the second side is better",
}


@dataclass(frozen=True)
class ContrastFinding:
    """The outcome of a declared contrast. `result` tells it in a few words, and `sentence` in full."""

    verdict: int
    result: str
    sentence: str


def _the_families(pair: Pair) -> str:
    return f"the {counted(pair.n_families, 'family', 'families')}"


def _size_of_difference(pair: Pair, view: View) -> str:
    size = f"mean difference {number(pair.mean_difference, signed=True)}"
    if math.isnan(pair.low):
        return size
    ends = f"{number(pair.low, signed=True)} to {number(pair.high, signed=True)}"
    return f"{size}, {interval_name(view.design.alpha)} {ends}"


def _support(pair: Pair, view: View) -> str:
    """The end of a claim about `pair.a`: the numbers behind it, and what it leans on."""
    size = _size_of_difference(pair, view)
    if view.single_dataset:
        return f"({size}; {p_is(pair.p_adjusted)})."
    tally = [counted(pair.wins, "win"), counted(pair.ties, "tie"), counted(pair.losses, "loss", "losses")]
    numbers = f"({', '.join(tally)}; {size}; {p_is(pair.p_adjusted)})"
    families = _the_families(pair)
    if unconfirmed(pair, view):
        return f"on these datasets {numbers}, but {families} do not confirm it ({p_is(pair.p_by_family)})."
    if pair.verdict and pair.n_families < pair.n_datasets:
        support = f"{numbers}, and {families} confirm it ({p_is(pair.p_by_family)})."
    else:
        support = f"{numbers}."
    if pair.needs:
        support += f" Without any one of {joined(pair.needs, 4)}, it is not significant."
    return support


def _relation(pair: Pair, view: View) -> str:
    """The verb between `pair.a` and `pair.b`."""
    relations = _UNCONFIRMED_RELATIONS if unconfirmed(pair, view) else _RELATIONS
    return relations[pair.verdict]


def _claims(view: View, subject: str) -> Iterator[str]:
    """How `subject` stands against each rival. Only the first few claims come with their numbers."""
    tested = from_side_of(view.pairs, subject).dropna(subset="p_value")
    pairs = each_pair(view.best_rivals_first(tested))
    significant = [pair for pair in pairs if pair.verdict]
    for pair in significant[:MOST_CLAIMS]:
        yield f"{subject} {_relation(pair, view)} {pair.b} {_support(pair, view)}"

    further_rivals = defaultdict(list)
    for pair in significant[MOST_CLAIMS:]:
        further_rivals[_relation(pair, view)].append(pair.b)
    for relation, rivals in further_rivals.items():
        limit = ", on these datasets only" if relation in _UNCONFIRMED_RELATIONS.values() else ""
        yield f"{subject} {relation} {joined(rivals)} too{limit}."

    alike = [f"{pair.b} ({p_is(pair.p_adjusted)})" for pair in pairs if not pair.verdict]
    if alike:
        yield f"{subject} does not differ significantly from {joined(alike, MOST_CLAIMS)}."


def _judgement(view: View, pair: Pair | None) -> str:
    """The clause that says whether to believe the lead of `pair.a`."""
    if pair is None:
        return "; that pair was not tested, since neither is the control"
    if not can_reject(view) or math.isnan(pair.p_value):
        if view.single_dataset:
            return ", but these folds allow no test"
        return ", but the datasets are too few for any test to tell"
    if unconfirmed(pair, view):
        return (
            f", but the lead is not established: it is significant over datasets ({p_is(pair.p_adjusted)}) "
            f"and not over {_the_families(pair)} ({p_is(pair.p_by_family)})"
        )
    outcomes = {
        1: "and the lead is significant",
        0: "but the lead is not significant",
        -1: f"but {pair.b} is significantly better head to head",
    }
    return f", {outcomes[pair.verdict]} ({p_is(pair.p_adjusted)})"


def verdict(view: View) -> str:
    """One sentence: the winner, its margin over the runner-up, and whether to believe it."""
    if len(view.ranks) < 2 or len(view.best) > 1:
        return headline(view)
    first, second = view.ranks.index[:2]
    if view.single_dataset:
        place = "has the best mean"
    else:
        place = f"ranks first of {len(view.ranks)} over {counted(len(view.block), 'dataset')}"
    means = view.block[[first, second]].mean()
    lead = view.design.sign * (means[first] - means[second])
    margin = number(lead) if round(lead, DECIMALS) > 0 else "rank though not by mean"
    both = f"{number(means[first])} against {number(means[second])}"
    judgement = _judgement(view, view.pair(first, second))
    return f"On {view.title}, {first} {place}, ahead of {second} by {margin} ({both}){judgement}."


def about_families(view: View) -> str | None:
    """What a family is, and which test to believe where those over datasets and families disagree."""
    families = view.evidence.families
    if families.is_unique:
        return None
    sizes = families.value_counts()
    paragraph = (
        "A family is a set of datasets that come from one source, and so tend to agree: "
        f"here {sizes.iloc[0]} of {len(families)} are from {sizes.index[0]}."
    )
    if any(unconfirmed(pair, view) for pair in each_pair(view.pairs)):
        paragraph += (
            " Where the test over datasets and the test over families disagree, believe the families for any "
            "claim about new data, since the other counts the same evidence several times."
        )
    return paragraph


def headline(view: View) -> str:
    """One sentence that says who is first, and claims no significance."""
    opening = _OPENINGS[view.kind].format(view.title)
    if view.ranks.empty:
        return f"{opening}, no pipeline has a complete result."
    best = view.best
    mean = number(view.block[best[0]].mean())
    if len(view.ranks) == 1:
        return f"{opening}, {best[0]} has a mean of {mean}. There is nothing to compare it with."
    if view.single_dataset:
        verb = "has" if len(best) == 1 else "have"
        return f"{opening}, {joined(best)} {verb} the best mean ({mean})."
    datasets = counted(len(view.block), "dataset")
    rank = f"mean rank {view.ranks.iloc[0]:.2f} of {len(view.ranks)} over {datasets}"
    if len(best) > 1:
        return f"{opening}, {joined(best)} share the first place ({rank})."
    return f"{opening}, {best[0]} ranks first ({rank}; mean {mean})."


def _view_findings(view: View) -> Text:
    """The headline, with claims about each control, or else about the winner."""
    if len(view.ranks) < 2:
        return Text(headline(view), lead=True)
    items: list[str] = []
    if can_reject(view):
        subjects = [view.ranks.index[0]] if view.declared is None else view.controls
        for subject in subjects:
            items += _claims(view, subject)
    shortage = shortage_of(view)
    if shortage and shortage.of == "datasets":
        items.append(f"{shortage.sentence} The tests within each dataset, further down, still apply.")
    elif shortage:
        items.append(shortage.sentence)
    return Text(headline(view), items, lead=True)


def contrast_findings(view: View) -> dict[str, ContrastFinding]:
    """The outcome of each declared contrast, by its name. `view` is of the contrasts."""
    evidence = view.evidence
    by_name = {}
    for contrast, pair in zip(evidence.compare.contrasts, each_pair(view.pairs), strict=True):
        if not pair.n_datasets:
            by_name[contrast.name] = ContrastFinding(0, "no result", "Its two sides share no dataset.")
            continue
        result = _CONTRAST_RESULTS[pair.verdict]
        if unconfirmed(pair, view):
            result += ", on these datasets only"
        side_a = joined(evidence.matching(contrast.a))
        side_b = joined(evidence.matching(contrast.b))
        sentence = f"The mean of {side_a} {_relation(pair, view)} that of {side_b} {_support(pair, view)}"
        by_name[contrast.name] = ContrastFinding(pair.verdict, result, sentence)
    return by_name


def _contrast_blocks(view: View) -> Iterator[Text]:
    shortage = shortage_of(view)
    for name, finding in contrast_findings(view).items():
        items = [finding.sentence]
        if shortage:
            items.append(shortage.sentence)
        yield Text(f'Declared contrast on {view.title}, "{name}": {finding.result}.', items, lead=True)


def findings(analyses: dict[str, MetricAnalysis]) -> list[Text]:
    """For each metric: its declared contrasts, and then what each of its views shows."""
    blocks: list[Text] = []
    for analysis in analyses.values():
        if analysis.contrasts:
            blocks += _contrast_blocks(analysis.contrasts)
        blocks += map(_view_findings, analysis.views)
    return blocks
