"""Sentence, interval, table, diagram and export never disagree, and a change of units changes none."""

import io
import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from foldwise.config.schema import Compare, Metric
from foldwise.drawing import PALETTE
from foldwise.reports.content.analysis import analyse
from foldwise.reports.content.data_files import data_files
from foldwise.reports.content.diagram import CONTROL, diagram_figure, diagram_of
from foldwise.reports.content.evidence import Evidence
from foldwise.reports.content.findings import answer, findings
from foldwise.reports.content.macros import macros
from foldwise.reports.content.paper_table import datasets_table
from foldwise.reports.content.tables import pairs_table, ranks_table
from foldwise.stats.means import mean_table

NAMES = "ABCDEFG"
OPPOSITE = {"better": "worse", "worse": "better"}
VERBS = {
    "is better than": "better",
    "is worse than": "worse",
    "is equivalent to": "equivalent",
    "does not differ significantly from": "undecided",
}
NUMBER = r"[-+]?[\d.]+(?:e[-+]\d+)?"
CLAIM = re.compile(
    rf"(\w+) ({'|'.join(VERBS)}) (\w)(?:, within ±{NUMBER})? \(difference ({NUMBER})"
    rf"(?: over \d+ families)?, 95% interval ({NUMBER}) to ({NUMBER}); p ([=<] {NUMBER})"
)


def analyses_of(values, family_size=1, direction="higher", **settings):
    """`values` is datasets x methods x folds."""
    rows = [
        (f"d{i}", f"f{i // family_size}", "none", NAMES[j], 0, fold, "score", value)
        for (i, j, fold), value in np.ndenumerate(values)
    ]
    scores = pd.DataFrame(
        rows, columns=["dataset", "family", "preprocessing", "method", "repeat", "fold", "metric", "value"]
    )
    scores["status"] = np.where(scores["value"].isna(), "failed", "ok")
    metrics = {"score": Metric(direction=direction)}
    ratios = dict.fromkeys(scores["dataset"], 0.25)
    return analyse(Evidence("t", scores, mean_table(scores), metrics, Compare(**settings), ratios))


def random_analyses(seed, unit=1.0):
    rng = np.random.default_rng(seed)
    n, k = rng.choice([1, 1, 2, 4, 12, 25]), rng.integers(3, 7)
    values = rng.normal(size=(n, k, 5)) * rng.choice([0.1, 2], (1, k, 1)) + rng.integers(0, 3, (1, k, 1))
    values = values.round(rng.choice([0, 3]))
    if rng.random() < 0.3:
        values[:, -1] = values[:, 0]
    if rng.random() < 0.3:
        values[0, 1, 0] = np.nan
    settings = {"test": rng.choice(["wilcoxon", "nemenyi", "wilcoxon-ranks"]), "rope": {"score": 0.31 * unit}}
    if rng.random() < 0.3:
        settings["control"] = "B"
    if rng.random() < 0.3:
        settings["contrasts"] = [{"name": "c", "a": {"method": "C"}, "b": {"method": "B"}}]
    return analyses_of(values * unit, rng.choice([1, 3]), rng.choice(["higher", "lower"]), **settings)


def exported(analyses):
    """The rows of pairwise.csv both ways round, by their sides."""
    rows = {}
    for row in data_files(analyses)["pairwise.csv"].to_dict("records"):
        turned = {"estimate": -row["estimate"], "low": -row["high"], "high": -row["low"]}
        rows[row["method_a"], row["method_b"]] = row
        rows[row["method_b"], row["method_a"]] = (
            row | turned | {"verdict": OPPOSITE.get(row["verdict"], row["verdict"])}
        )
    return rows


def as_printed(*values):
    return pytest.approx(values, rel=0.05, abs=6e-4)


@pytest.fixture(scope="module", params=range(60))
def study(request):
    analyses = random_analyses(request.param)
    return analyses, analyses["score"].pipelines, exported(analyses)


def test_interval_p_and_verdict_agree(study):
    _, view, rows = study
    for row in rows.values():
        assert (row["low"] > 0 or row["high"] < 0) == (row["p_claim"] < 0.05)
        lean = view.design.sign * ((row["low"] > 0) - (row["high"] < 0))
        is_inside_rope = row["low"] > -0.31 and row["high"] < 0.31
        assert row["verdict"] == ("equivalent" if is_inside_rope else ["undecided", "better", "worse"][lean])
        assert not (row["estimate"] < row["low"] or row["estimate"] > row["high"])


def test_the_sentences_and_macros_say_what_the_export_has(study):
    analyses, view, rows = study
    text = " ".join(" ".join([block.text, *block.items]) for block in findings(analyses))
    claims = CLAIM.findall(text)
    assert len(claims) == text.count("95% interval")
    for a, verb, b, *sizes, p in claims:
        row = rows.get((view.order[0] if a == "It" else a, b))
        assert VERBS[verb] == row["verdict"]
        assert tuple(map(float, sizes)) == as_printed(row["estimate"], row["low"], row["high"])
        assert (p.startswith("<") or float(p[2:]) < 0.05) == (row["p_claim"] < 0.05)
    for a, b, verdict in re.findall(r"Verdict(\w)Vs(\w)\}\{(\w+)", macros(analyses, "t")):
        assert verdict == rows[a, b]["verdict"]


def test_the_tables_say_what_the_export_has(study):
    _, view, rows = study
    better = {sides for sides, row in rows.items() if row["verdict"] == "better"}
    ranks = pd.read_csv(io.StringIO(ranks_table(view).as_csv()), dtype=str).fillna("")
    for _, row in ranks.iterrows():
        beaten, untested = (
            {view.order[int(place) - 1] for place in re.findall(r"\d+", row[column])}
            for column in ("better than #", "not tested against #")
        )
        assert beaten == {b for a, b in better if a == row["pipeline"]}
        assert not any((row["pipeline"], other) in rows for other in untested)
    pairs = pairs_table(view)
    for position, (a, b, _, _, _, verdict, *_) in enumerate(pairs.rows):
        assert verdict == rows[a, b]["verdict"]
        assert ((position, 0) in pairs.bold, (position, 1) in pairs.bold) == (
            (a, b) in better,
            (b, a) in better,
        )
    if view.controls:
        table = datasets_table(view)
        marked = table.rows[0 if view.single_dataset else -2]
        for name, entry in zip(table.header[1:], marked[1:], strict=True):
            assert ("*" in entry, "†" in entry) == ((name, "B") in better, ("B", name) in better)


def test_the_diagram_shows_what_the_export_has(study):
    _, view, rows = study
    names, diagram = list(view.ranks.index), diagram_of(view)
    differing = {frozenset(sides) for sides, row in rows.items() if row["verdict"] == "better"}
    if "stand alone" in diagram.note:
        assert not (diagram.bars or diagram.marks or differing)
    elif view.controls:
        assert diagram.marks.pop("B") == CONTROL and not diagram.bars
        for name, mark in diagram.marks.items():
            verdict = rows[name, "B"]["verdict"]
            assert mark == verdict if verdict != "undecided" else mark in ("n.s.", "")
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


@pytest.mark.parametrize("seed", range(30))
def test_a_change_of_units_changes_only_the_sizes(seed):
    unit = [1e-12, 1e-6, 3e8][seed % 3]
    plain, scaled = random_analyses(seed), random_analyses(seed, unit)
    for name, sizes in {
        "pairwise.csv": ["mean_difference", "estimate", "low", "high", "detectable"],
        "ranks.csv": [],
    }.items():
        rescaled = data_files(scaled)[name]
        rescaled[sizes] /= unit
        pd.testing.assert_frame_equal(rescaled, data_files(plain)[name], rtol=1e-6)
    words = [re.sub(NUMBER, "", answer(each["score"].question).text) for each in (plain, scaled)]
    assert words[0] == words[1]


def test_the_same_difference_on_every_fold_supports_no_claim():
    view = analyses_of(np.array([[[0.8, 0.9, 0.7], [0.7, 0.8, 0.6]]]))["score"].pipelines
    assert view.claims.table[["p", "low", "high"]].isna().all(axis=None)
    assert "It is ahead of B (difference +0.100), but the same difference every time" in answer(view).text


def test_a_tie_for_the_first_place_keeps_its_margin_and_its_certainty():
    values = np.array([[0.8, 0.7], [0.7, 0.71], [0.9, 0.7], [0.6, 0.62]])[:, :, None]
    text = answer(analyses_of(values)["score"].pipelines).text
    assert "A and B share the first place" in text and CLAIM.search(text)[4] == "+0.068"
