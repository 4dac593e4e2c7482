"""The tables of a comparison: for reading, and the CSV files for programs."""

import math

import pandas as pd

from foldwise.reports.content.analysis import MetricAnalysis, pipeline_views
from foldwise.reports.content.leaderboard import leaderboard
from foldwise.reports.content.pairs import Pair, each_pair
from foldwise.reports.content.significance import can_reject, test_in_words
from foldwise.reports.content.view import View
from foldwise.reports.formats.blocks import Table
from foldwise.reports.formats.text import (
    ABSENT,
    capitalised,
    interval_name,
    number,
    p_number,
    signed_interval,
)
from foldwise.stats.signed_rank import DECIMALS
from foldwise.words import counted, joined

MOST_SHOWN_PAIRS = 500
LONGEST_LISTED_RUN = 3
PAIRWISE_COLUMNS = [
    "metric",
    "test",
    "preprocessing_a",
    "method_a",
    "preprocessing_b",
    "method_b",
    "n_datasets",
    "wins",
    "ties",
    "losses",
    "mean_difference",
    "p_value",
    "p_adjusted",
    "p_by_family",
]


def _listed(places: list[int]) -> str:
    return ", ".join(map(str, places))


def _spans(places: list[int]) -> str:
    """Rising numbers, with long runs shortened: 1, 2, 3, 4, 7 becomes "1–4, 7"."""
    runs: list[list[int]] = []
    for place in places:
        if runs and runs[-1][-1] == place - 1:
            runs[-1].append(place)
        else:
            runs.append([place])
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > LONGEST_LISTED_RUN else _listed(run) for run in runs)


def ranks_table(view: View) -> Table:
    """The competitors by rank, each with the places of those that it is significantly better than."""
    places = {name: place for place, name in enumerate(view.order, start=1)}
    verdicts = view.verdicts if can_reject(view) else {}
    rows = []
    rows_in_full = []
    any_untested = False
    for name, rank in view.ranks.items():
        rivals = [other for other in places if other != name]
        beaten = [places[other] for other in rivals if verdicts.get((name, other)) == 1]
        untested = [places[other] for other in rivals if (name, other) not in verdicts]
        standing = [str(places[name]), name, f"{rank:.3f}", number(view.block[name].mean())]
        rows.append([*standing, _spans(beaten), _spans(untested)])
        rows_in_full.append([*standing, _listed(beaten), _spans(untested)])
        if untested:
            any_untested = True

    header = ["#", view.kind.removesuffix("s"), "mean rank", "mean", "better than #", "not tested against #"]
    data = pd.DataFrame(rows_in_full, columns=header)
    if not any_untested:
        header = header[:-1]
        rows = [row[:-1] for row in rows]
    caption = (
        f"{capitalised(view.title)}: mean rank (1 is best) and mean over "
        f"{counted(len(view.block), 'shared dataset')}, and which rows each is significantly better than."
    )
    return Table(view.file_name("ranks"), caption, header, rows, data=data, keys=2)


def difference_entries(pair: Pair) -> list[str]:
    """A pair's mean difference, its interval and its p-value, for a row of a table."""
    difference = number(pair.mean_difference, signed=True)
    return [difference, signed_interval(pair.low, pair.high), p_number(pair.p_adjusted)]


def _survives_drop_one(pair: Pair) -> str:
    if not pair.verdict:
        return ""
    return f"no: each of {len(pair.needs)} undoes it" if pair.needs else "yes"


def _chance(probability: float) -> str:
    return ABSENT if math.isnan(probability) else f"{probability:.2f}"


def _pair_row(pair: Pair, view: View) -> list[str]:
    if view.single_dataset:
        return [pair.a, pair.b, *difference_entries(pair)]
    tally = [str(pair.n_datasets), f"{pair.wins}/{pair.ties}/{pair.losses}"]
    robustness = [p_number(pair.p_by_family), _survives_drop_one(pair)]
    chances = [_chance(pair.p_better), _chance(pair.p_equivalent), _chance(pair.p_worse)]
    return [pair.a, pair.b, *tally, *difference_entries(pair), *robustness, *chances]


def _pair_header(view: View) -> list[str]:
    difference = ["A - B", interval_name(view.design.alpha), "p"]
    if view.single_dataset:
        return ["A", "B", *difference]
    tally = ["datasets", "win/tie/loss"]
    robustness = ["p by family", "survives drop-one"]
    chances = ["P(A)", "P(rope)", "P(B)"]
    return ["A", "B", *tally, *difference, *robustness, *chances]


def pairs_table(view: View) -> Table:
    """A row for the test of each pair. Where they are many, only the pairs of the best are shown."""
    caption = f"{capitalised(view.title)}: {test_in_words(view)}. Bold is significantly better."
    if not view.single_dataset:
        caption += (
            " Intervals resample families. A result survives drop-one if it stays significant without any "
            f"one dataset. P(A), P(rope) and P(B) are Bayesian, with a rope of ±{view.design.rope:g}."
        )
    shown = view.bayesian
    if len(shown) > MOST_SHOWN_PAIRS:
        n_leaders = max(1, MOST_SHOWN_PAIRS // len(view.order))
        leaders = view.order[:n_leaders]
        shown = shown[shown["a"].isin(leaders) | shown["b"].isin(leaders)]
        caption += (
            f" These are the pairs of the best {len(leaders)}; the CSV file has all {len(view.pairs):,}."
        )
    rows = []
    bold = set()
    for position, pair in enumerate(each_pair(shown)):
        rows.append(_pair_row(pair, view))
        if pair.verdict:
            winners_column = 0 if pair.verdict > 0 else 1
            bold.add((position, winners_column))
    data = view.bayesian
    if "needs" in data:
        data = data.assign(needs=data["needs"].map("; ".join))
    return Table(view.file_name("pairs"), caption, _pair_header(view), rows, bold, data, keys=2)


def within_table(view: View) -> Table | None:
    """Each dataset's best pipeline against the others. The CSV file has every tested pair."""
    tested = view.within.dropna(subset="p_value")
    if tested.empty:
        return None
    significant = each_pair(tested[tested["verdict"] != 0])
    wins = {(pair.dataset, pair.winner, pair.loser) for pair in significant}
    means = view.measured.loc[tested["dataset"].unique()]
    signed = (view.design.sign * means).round(DECIMALS)
    order = view.order
    rows = []
    for dataset, scores in signed.iterrows():
        winners = list(scores.index[scores == scores.max()])
        beaten = []
        for rival in order:
            if all((dataset, winner, rival) in wins for winner in winners):
                beaten.append(rival)
        rows.append([view.evidence.shown(dataset), joined(winners, 4), joined(beaten, 20) or "none"])
    caption = (
        f"{capitalised(view.plain_title)} within each dataset, by the corrected resampled t-test. "
        "The CSV file has every pair."
    )
    header = ["dataset", "best mean", "significantly better than"]
    data = tested[["dataset", "a", "b", "mean_difference", "low", "high", "p_value", "p_adjusted"]]
    return Table(view.file_name("within"), caption, header, rows, data=data)


def _ranks_data(view: View) -> pd.DataFrame:
    ranked = view.evidence.pipelines.loc[view.ranks.index]
    table = ranked.assign(metric=view.metric, mean_rank=view.ranks)
    return table[["metric", "preprocessing", "method", "mean_rank"]]


def _pairwise_data(view: View) -> pd.DataFrame:
    pipelines = view.evidence.pipelines
    table = view.pairs.assign(
        metric=view.metric,
        preprocessing_a=view.pairs["a"].map(pipelines["preprocessing"]),
        method_a=view.pairs["a"].map(pipelines["method"]),
        preprocessing_b=view.pairs["b"].map(pipelines["preprocessing"]),
        method_b=view.pairs["b"].map(pipelines["method"]),
    )
    return table[PAIRWISE_COLUMNS]


def data_files(analyses: dict[str, MetricAnalysis]) -> dict[str, pd.DataFrame]:
    """The tables that every report has for programs, by file name."""
    views = pipeline_views(analyses)
    return {
        "leaderboard.csv": pd.concat(map(leaderboard, views)),
        "ranks.csv": pd.concat(map(_ranks_data, views)),
        "pairwise.csv": pd.concat(map(_pairwise_data, views)),
    }
