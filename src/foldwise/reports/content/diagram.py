"""What a critical-difference diagram may show. It takes its verdicts from the same claims as the tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from foldwise.reports.content import wording
from foldwise.reports.content.view import View
from foldwise.reports.figures.ranking import critical_difference_diagram
from foldwise.reports.formats.blocks import Figure
from foldwise.reports.formats.text import capitalised
from foldwise.stats.ranks import cliques, critical_difference
from foldwise.words import joined

CONTROL = "control"
MARKS = {1: "worse", 0: "n.s.", -1: "better"}  # of a rival, by the sign from the control's side
MOST_NAMED_PAIRS = 12
Signs = Mapping[tuple[str, str], int]  # for each tested pair, both ways round


@dataclass(frozen=True)
class Diagram:
    """What is drawn beside the ranks. `note` goes into the figure, so that an exported one stands alone.

    A bar runs between two positions in rank order. `unbarred` pairs do not differ, though no bar joins them.
    """

    note: str
    bars: list[tuple[int, int]] = field(default_factory=list)
    unbarred: list[tuple[int, int]] = field(default_factory=list)
    marks: dict[str, str] = field(default_factory=dict)


def _against_control(view: View, signs: Signs) -> Diagram:
    """A diagram with marks in place of bars, since a bar would join pairs that nobody tested."""
    marks = dict.fromkeys(view.controls, CONTROL)
    for name in view.ranks.index.difference(view.controls):
        marks[name] = ", ".join(MARKS[signs[each, name]] for each in view.controls if (each, name) in signs)
    note = "Each is marked as better or worse than its control, or as n.s. where neither is shown."
    return Diagram(note, marks=marks)


def _with_bars(view: View, signs: Signs) -> Diagram:
    names = view.ranks.index
    by_place = np.array([[signs.get((name, other), 0) for other in names] for name in names])
    bars, unbarred = cliques(by_place != 0)
    note = "A bar joins those of which none is shown to be better than another."
    if unbarred:
        pairs = joined((f"{names[a]} and {names[b]}" for a, b in unbarred), MOST_NAMED_PAIRS)
        note += f" No bar can show that the same holds for: {pairs}."
    upsets = [
        f"{names[later]} than {names[earlier]}" for later, earlier in np.argwhere(np.tril(by_place) > 0)
    ]
    if upsets:
        note += f" Better in spite of their ranks: {joined(upsets, MOST_NAMED_PAIRS)}."
    return Diagram(note, bars, unbarred)


def _diagram(view: View, signs: Signs) -> Diagram:
    if not signs:
        return Diagram("The evidence is too thin for a test, so the ranks stand alone.")
    return _with_bars(view, signs) if view.declared is None else _against_control(view, signs)


def diagram_of(view: View) -> Diagram:
    signs = {}
    for claim in view.claims:
        if claim.has_interval:
            signs[claim.a, claim.b] = claim.sign
            signs[claim.b, claim.a] = -claim.sign
    return _diagram(view, signs)


def _figure(view: View, name: str, diagram: Diagram, how: str, ruler: float | None = None) -> Figure:
    """`how` tells the test, in whole sentences."""
    note = f"{diagram.note} {how}".strip()
    draw = partial(
        critical_difference_diagram, view.ranks, view.title, diagram.bars, diagram.marks, note, ruler
    )
    return Figure(view.file_name(name), f"Mean ranks on {view.title}. {note}", draw, for_paper=True)


def diagram_figure(view: View) -> Figure:
    how = f"Pairs are compared by {wording.procedure(view)}." if wording.is_tested(view) else ""
    return _figure(view, "critical_difference", diagram_of(view), how)


def diagram_by_test(view: View, test: str, caveat: str) -> Figure:
    """The diagram of the test over datasets that the study asks for by name."""
    ruler = None
    if view.design.test == "nemenyi":
        ruler = critical_difference(len(view.block), len(view.ranks), view.design.alpha)
    how = f"{capitalised(test)} decides here, over datasets. {caveat}"
    return _figure(view, "critical_difference_by_test", _diagram(view, view.test_signs), how, ruler)
