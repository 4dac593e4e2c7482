"""The diagram, the table and the sentence never disagree."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from foldwise.config.schema import Compare, Metric
from foldwise.drawing import PALETTE
from foldwise.reports.content.analysis import view_of
from foldwise.reports.content.diagram import ALIKE, CONTROL, DIFFERS, diagram_figure, diagram_of
from foldwise.reports.content.evidence import Evidence
from foldwise.reports.content.findings import verdict
from foldwise.reports.content.tables import ranks_table
from foldwise.stats.means import mean_table


def view_of_table(values, **settings):
    """`values` is datasets x methods x folds."""
    rows = [
        (f"d{i}", f"d{i}", "none", f"m{j}", 0, fold, "score", value)
        for (i, j, fold), value in np.ndenumerate(values)
    ]
    scores = pd.DataFrame(
        rows, columns=["dataset", "family", "preprocessing", "method", "repeat", "fold", "metric", "value"]
    )
    scores["status"] = np.where(scores["value"].isna(), "failed", "ok")
    ratios = dict.fromkeys(scores["dataset"], 0.25)
    return view_of(
        Evidence(
            "t",
            scores,
            mean_table(scores),
            {"score": Metric(direction="higher")},
            Compare(**settings),
            ratios,
        ),
        "score",
    )


def random_view(seed):
    rng = np.random.default_rng(seed)
    n, k = rng.choice([1, 4, 12, 25]), rng.integers(2, 7)
    values = rng.normal(size=(n, k, 5)) * rng.choice([0.3, 2], (1, k, 1)) + rng.integers(0, 3, (1, k, 1))
    values = values.round(0 if seed % 2 else 3)
    if seed % 3 == 0:
        values[:, -1] = values[:, 0]
    if seed % 4 == 0 and n > 1:
        values[0, 1, 0] = np.nan
    return view_of_table(
        values,
        test=["wilcoxon", "wilcoxon", "nemenyi", "wilcoxon-ranks"][seed // 2 % 4],
        **{"control": "m1"} if seed % 5 == 0 else {},
    )


@pytest.mark.parametrize("seed", range(80))
def test_they_agree_with_ties_a_control_failures_and_one_dataset(seed):
    view = random_view(seed)
    names, table, diagram = list(view.ranks.index), ranks_table(view).data, diagram_of(view)
    beats = {
        (row["pipeline"], view.order[int(n) - 1])
        for _, row in table.iterrows()
        for n in re.findall(r"\d+", row["better than #"])
    }
    assert beats == {(p.a, p.b)[:: p.verdict] for p in view.pairs.itertuples() if p.verdict}
    differing = {frozenset(pair) for pair in beats}
    sentence = verdict(view)
    if len(view.best) > 1:
        assert all(name in sentence for name in view.best) and "lead" not in sentence
    else:
        assert ("the lead is significant" in sentence) == (tuple(names[:2]) in beats)
    if "too few" in diagram.note:
        assert not (diagram.bars or beats)
    elif view.declared is not None:
        expected = {name: DIFFERS if {name, "m1"} in differing else ALIKE for name in names} | {"m1": CONTROL}
        assert not diagram.bars and all(mark in (expected[name], "") for name, mark in diagram.marks.items())
        assert len(names) < 3 or table["not tested against #"].any()
    elif not view.single_dataset:
        lines = diagram_figure(view).draw().axes[0].lines
        places = [line.get_xdata()[1] for line in lines[: len(names)]]
        spans = [line.get_xdata() for line in lines if line.get_color() == PALETTE[0]]
        touched = [
            [name for name, x in zip(names, places, strict=True) if span[0] - 0.01 <= x <= span[-1] + 0.01]
            for span in spans
        ]
        alike = {frozenset(pair) for bar in touched for pair in combinations(bar, 2)}
        alike |= {frozenset((names[a], names[b])) for a, b in diagram.unbarred}
        assert alike == set(map(frozenset, combinations(names, 2))) - differing


def test_the_same_difference_on_every_fold_supports_no_claim():
    view = view_of_table(np.array([[[0.8, 0.9], [0.7, 0.8]]]))
    assert view.pairs[["p_value", "low", "high"]].isna().all(
        axis=None
    ) and "these folds allow no test" in verdict(view)
