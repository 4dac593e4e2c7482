"""What a critical-difference diagram may show. It takes its verdicts from the same claims as the tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np

from foldwise.reports.content import wording
from foldwise.reports.content.view import View
from foldwise.reports.figures.ranking import critical_difference_diagram
from foldwise.reports.formats.blocks import Figure
from foldwise.reports.formats.text import capitalised
from foldwise.stats.claims import Verdict
from foldwise.stats.ranks import cliques, critical_difference
from foldwise.words import joined

CONTROL = "control"
MARKS = {
    Verdict.BETTER: "better",
    Verdict.WORSE: "worse",
    Verdict.EQUIVALENT: "equivalent",
    Verdict.UNDECIDED: "n.s.",
}
MOST_NAMED_PAIRS = 12
Verdicts = Mapping[tuple[str, str], Verdict]  # for each tested pair, both ways round
_BY_SIGN = {1: Verdict.BETTER, 0: Verdict.UNDECIDED, -1: Verdict.WORSE}


@dataclass(frozen=True)
class Diagram:
    """What is drawn beside the ranks. `note` goes into the figure, so that an exported one stands alone.

    A bar runs between two positions in rank order. `unbarred` pairs do not differ, though no bar joins them.
    """

    note: str
    bars: list[tuple[int, int]] = field(default_factory=list)
    unbarred: list[tuple[int, int]] = field(default_factory=list)
    marks: dict[str, str] = field(default_factory=dict)


def _against_control(view: View, verdicts: Verdicts) -> Diagram:
    """A diagram with marks in place of bars, since a bar would join pairs that nobody tested."""
    marks = dict.fromkeys(view.controls, CONTROL)
    for name in view.ranks.index.difference(view.controls):
        own = [verdicts[name, control] for control in view.controls if (name, control) in verdicts]
        marks[name] = ", ".join(MARKS[verdict] for verdict in own)
    return Diagram("A mark says how each stands against its control; n.s. is not significant.", marks=marks)


def _with_bars(view: View, verdicts: Verdicts) -> Diagram:
    names = view.ranks.index
    decided = (Verdict.BETTER, Verdict.WORSE)
    differs = np.array([[verdicts.get((name, other)) in decided for other in names] for name in names])
    bars, unbarred = cliques(differs)
    note = "A bar joins those of which none is shown to be better than another."
    if unbarred:
        pairs = joined((f"{names[a]} and {names[b]}" for a, b in unbarred), MOST_NAMED_PAIRS)
        note += f" No bar can show that the same holds for: {pairs}."
    upsets = []
    for earlier, later in combinations(names, 2):
        if verdicts.get((later, earlier)) == Verdict.BETTER:
            upsets.append(f"{later} than {earlier}")
    if upsets:
        note += f" Better in spite of their ranks: {joined(upsets, MOST_NAMED_PAIRS)}."
    return Diagram(note, bars, unbarred)


def _diagram(view: View, verdicts: Verdicts) -> Diagram:
    if not verdicts:
        return Diagram("The ranks stand alone.")
    return _with_bars(view, verdicts) if view.declared is None else _against_control(view, verdicts)


def diagram_of(view: View) -> Diagram:
    verdicts = {}
    for claim in view.claims:
        if claim.has_interval:
            verdicts[claim.a, claim.b] = claim.verdict
            verdicts[claim.b, claim.a] = claim.turned().verdict
    return _diagram(view, verdicts)


def _figure(view: View, name: str, diagram: Diagram, how: str, ruler: float | None = None) -> Figure:
    """`how` tells the test, in whole sentences."""
    note = f"{diagram.note} {how}".strip()
    draw = partial(
        critical_difference_diagram, view.ranks, view.title, diagram.bars, diagram.marks, note, ruler
    )
    return Figure(view.file_name(name), f"Mean ranks on {view.title}. {note}", draw, for_paper=True)


def diagram_figure(view: View) -> Figure:
    how = (
        f"Pairs are compared by {wording.procedure(view)}."
        if wording.is_tested(view)
        else wording.how_claims_are_made(view)
    )
    return _figure(view, "critical_difference", diagram_of(view), how)


def diagram_by_test(view: View, test: str, caveat: str) -> Figure:
    """The diagram of the test over datasets that the study asks for by name."""
    ruler = None
    if view.design.test == "nemenyi":
        ruler = critical_difference(len(view.block), len(view.ranks), view.design.alpha)
    how = f"{capitalised(test)} decides here, over datasets. {caveat}"
    verdicts = {pair: _BY_SIGN[sign] for pair, sign in view.test_signs.items()}
    return _figure(view, "critical_difference_by_test", _diagram(view, verdicts), how, ruler)
