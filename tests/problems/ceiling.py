"""A whole problem in one file: predict a number that the target seldom exceeds.

test_extending.py copies it into `problems/`. It is the example to follow for a new problem.
"""

from functools import partial

import numpy as np

from foldwise.problems.contract import concatenated
from foldwise.problems.declarations import read_declaration
from foldwise.problems.diagnostics import Diagnostic, ProblemFigure
from foldwise.problems.parts import MetricFunctions, Problem
from foldwise.problems.quantities import Quantities, QuantityResponse

DECLARATION = {
    "target": "numbers",
    "metrics": {"overshoot": {"title": "overshoot cost", "direction": "lower", "best": 0}},
    "methods": {"line": {"class": "sklearn.linear_model.LinearRegression"}},
    "diagnostics": {"breaches": ["breach"]},
}


def overshoot(predictions):
    """A unit above the ceiling costs nine times as much as a unit below it."""
    excess = predictions.truth - predictions.predicted
    return np.mean(np.where(excess > 0, 0.9 * excess, -0.1 * excess))


def count_breaches(folds):
    whole = concatenated(folds)
    return [(int(np.sum(whole.truth > whole.predicted)),)]


def draw_bars(table):
    import seaborn as sns

    from foldwise.drawing import panels

    figure, (axes,) = panels(1, size=(3, 1.5), margins=(1, 0.5, 0.2, 0.2))
    sns.barplot(table, x="breaches", y="pipeline", errorbar=None, ax=axes)
    return figure


def breach_figures(table, standings):
    yield ProblemFigure("breach_bars", "Rows above their ceiling.", partial(draw_bars, table))


PROBLEM = Problem(
    read_declaration(__file__),
    target=Quantities(),
    response=QuantityResponse(),
    metrics=MetricFunctions({"overshoot": overshoot}),
    diagnostics={"breaches": Diagnostic(["breaches"], count_breaches, breach_figures)},
)
