"""What a critical-difference diagram may show. It takes its verdicts from the same tests as the tables."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from foldwise.reports.content.analysis import View
from foldwise.reports.content.findings import can_reject, test_in_words
from foldwise.reports.figures.ranking import critical_difference_diagram
from foldwise.reports.formats.blocks import Figure
from foldwise.reports.formats.text import joined
from foldwise.stats.ranks import cliques, critical_difference

CONTROL, DIFFERS, ALIKE = "control", "*", "n.s."
MOST_NAMED_PAIRS = 12


@dataclass(frozen=True)
class Diagram:
    """Positions are in rank order. `note` is drawn into the figure, so that an exported one stands alone."""

    note: str
    bars: list[tuple[int, int]] = field(default_factory=list)
    unbarred: list[tuple[int, int]] = field(default_factory=list)
    marks: dict[str, str] = field(default_factory=dict)


def _against_control(view: View) -> Diagram:
    """A bar would join pairs that nobody tested."""
    assert view.declared is not None
    marks = dict.fromkeys((control for control, _ in view.declared), CONTROL)
    for name in view.ranks.index.difference(list(marks)):
        found = [view.verdicts[pair] for pair in view.declared if pair[1] == name and pair in view.verdicts]
        marks[name] = ", ".join(DIFFERS if differs else ALIKE for differs in found)
    return Diagram(
        f"{DIFFERS} differs significantly from its control; {ALIKE} does not. No other pair was tested.",
        marks=marks,
    )


def diagram_of(view: View) -> Diagram:
    if not can_reject(view):
        return Diagram("The datasets are too few for the test to find any difference, so no bars are drawn.")
    if view.declared is not None:
        return _against_control(view)
    names = view.ranks.index
    bars, unbarred = cliques(np.array([[bool(view.verdicts.get((a, b))) for b in names] for a in names]))
    note = "A bar joins those of which no two differ significantly."
    if unbarred:
        pairs = joined((f"{names[a]} from {names[b]}" for a, b in unbarred), MOST_NAMED_PAIRS)
        note += f" No bar can show that these do not differ either: {pairs}."
    return Diagram(note, bars, unbarred)


def diagram_figure(view: View) -> Figure:
    diagram, design = diagram_of(view), view.design
    ruler = (
        critical_difference(len(view.block), len(view.ranks), design.alpha)
        if design.test == "nemenyi"
        else None
    )
    caption = f"Mean ranks on {view.title}, compared by {test_in_words(view)}. {diagram.note}"
    draw = partial(
        critical_difference_diagram, view.ranks, view.title, diagram.bars, diagram.marks, diagram.note, ruler
    )
    return Figure(view.file_name("critical_difference"), caption, draw, for_paper=True)
