"""What a critical-difference diagram may show. It takes its verdicts from the same tests as the tables."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from foldwise.reports.content.significance import can_reject, test_in_words
from foldwise.reports.content.view import View
from foldwise.reports.figures.ranking import critical_difference_diagram
from foldwise.reports.formats.blocks import Figure
from foldwise.stats.ranks import cliques, critical_difference
from foldwise.words import joined

CONTROL = "control"
DIFFERS = "*"
ALIKE = "n.s."
MOST_NAMED_PAIRS = 12


@dataclass(frozen=True)
class Diagram:
    """What is drawn beside the ranks. `note` goes into the figure, so that an exported one stands alone.

    A bar runs between two positions in rank order. `unbarred` pairs do not differ, though no bar joins them.
    """

    note: str
    bars: list[tuple[int, int]] = field(default_factory=list)
    unbarred: list[tuple[int, int]] = field(default_factory=list)
    marks: dict[str, str] = field(default_factory=dict)


def _against_control(view: View) -> Diagram:
    """A diagram with marks in place of bars, since a bar would join pairs that nobody tested."""
    marks = dict.fromkeys(view.controls, CONTROL)
    for name in view.ranks.index.difference(view.controls):
        own_marks = []
        for control in view.controls:
            if (control, name) in view.verdicts:
                own_marks.append(DIFFERS if view.verdicts[control, name] else ALIKE)
        marks[name] = ", ".join(own_marks)
    note = f"{DIFFERS} differs significantly from its control; {ALIKE} does not. No other pair was tested."
    return Diagram(note, marks=marks)


def diagram_of(view: View) -> Diagram:
    if not can_reject(view):
        return Diagram("The datasets are too few for the test to find any difference, so no bars are drawn.")
    if view.declared is not None:
        return _against_control(view)
    names = view.ranks.index
    differs = np.zeros((len(names), len(names)), dtype=bool)
    for row, name in enumerate(names):
        differs[row] = [view.verdicts.get((name, other), 0) != 0 for other in names]
    bars, unbarred = cliques(differs)
    note = "A bar joins those of which no two differ significantly."
    if unbarred:
        pairs = joined((f"{names[a]} from {names[b]}" for a, b in unbarred), MOST_NAMED_PAIRS)
        note += f" No bar can show that these do not differ either: {pairs}."
    return Diagram(note, bars, unbarred)


def diagram_figure(view: View) -> Figure:
    diagram = diagram_of(view)
    ruler = None
    if view.design.test == "nemenyi":
        ruler = critical_difference(len(view.block), len(view.ranks), view.design.alpha)
    caption = f"Mean ranks on {view.title}, compared by {test_in_words(view)}. {diagram.note}"
    draw = partial(
        critical_difference_diagram, view.ranks, view.title, diagram.bars, diagram.marks, diagram.note, ruler
    )
    return Figure(view.file_name("critical_difference"), caption, draw, for_paper=True)
