"""The tables of a comparison: for reading, and the CSV files for programs."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from foldwise.reports.content.analysis import MetricAnalysis, View
from foldwise.reports.content.findings import can_reject, test_in_words
from foldwise.reports.content.leaderboard import leaderboard
from foldwise.reports.formats.blocks import Table
from foldwise.reports.formats.text import ABSENT, capitalised, joined, number, p_number
from foldwise.words import counted

MOST_SHOWN_PAIRS = 500
PAIRWISE_COLUMNS = [
    *("metric", "test", "preprocessing_a", "method_a", "preprocessing_b", "method_b", "n_datasets"),
    *("wins", "ties", "losses", "mean_difference", "p_value", "p_adjusted", "p_by_family"),
]


def _wins(pairs: pd.DataFrame, key: str) -> Iterator[tuple[str, str, str]]:
    """Each significant pair's `key`, winner and loser."""
    significant = pairs.loc[pairs["verdict"] != 0, [key, "a", "b", "verdict"]]
    for value, a, b, verdict in significant.to_numpy().tolist():
        yield (value, a, b) if verdict > 0 else (value, b, a)


def beaten_by(view: View) -> dict[str, list[str]]:
    """For each competitor, those it is significantly better than."""
    return {
        name: [other for other in view.means if view.verdicts.get((name, other)) == 1] for name in view.means
    }


def _spans(places: list[int]) -> str:
    """1, 2, 3, 4, 7 as 1–4, 7."""
    runs = [
        [place for _, place in run]
        for _, run in groupby(enumerate(sorted(places)), lambda pair: pair[1] - pair[0])
    ]
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 3 else ", ".join(map(str, run)) for run in runs)


def ranks_table(view: View) -> Table:
    place = {name: position for position, name in enumerate(view.order, start=1)}
    verdicts, rows = view.verdicts if can_reject(view) else {}, []
    for name, rank in view.ranks.items():
        beaten = [place[other] for other in view.order if verdicts.get((name, other)) == 1]
        untested = [place[other] for other in view.order if other != name and (name, other) not in verdicts]
        rows.append(
            [
                str(place[name]),
                name,
                f"{rank:.3f}",
                number(view.block[name].mean()),
                _spans(beaten),
                _spans(untested),
            ]
        )
    header = ["#", view.kind[:-1], "mean rank", "mean", "better than #", "not tested against #"]
    caption = (
        f"{capitalised(view.title)}: mean rank (1 is best) and mean over "
        f"{counted(len(view.block), 'shared dataset')}, and which rows each is significantly better than."
    )
    shown = len(header) - (not any(row[-1] for row in rows))
    in_full = [
        [*row[:4], ", ".join(str(place[o]) for o in view.order if verdicts.get((row[1], o)) == 1), row[5]]
        for row in rows
    ]
    data = pd.DataFrame(in_full, columns=header)
    return Table(
        view.file_name("ranks"), caption, header[:shown], [row[:shown] for row in rows], data=data, keys=2
    )


def _difference(pair: Any) -> list[str]:
    interval = ABSENT if np.isnan(pair.low) else f"[{number(pair.low, True)}, {number(pair.high, True)}]"
    return [number(pair.mean_difference, True), interval, p_number(pair.p_adjusted)]


def _robustness(pair: Any) -> list[str]:
    survives = "" if not pair.verdict else f"no: each of {len(pair.needs)} undoes it" if pair.needs else "yes"
    return [
        p_number(pair.p_by_family),
        survives,
        *(f"{p:.2f}".replace("nan", ABSENT) for p in (pair.p_better, pair.p_equivalent, pair.p_worse)),
    ]


def pairs_table(view: View) -> Table:
    level = f"{1 - view.design.alpha:.0%} interval"
    header = ["A", "B", "A - B", level, "p"]
    caption = f"{capitalised(view.title)}: {test_in_words(view)}. Bold is significantly better."
    if not view.single_dataset:
        header = [
            *header[:2],
            "datasets",
            "win/tie/loss",
            *header[2:],
            "p by family",
            "survives drop-one",
            "P(A)",
            "P(rope)",
            "P(B)",
        ]
        caption += (
            " Intervals resample families. A result survives drop-one if it stays significant without any "
            f"one dataset. P(A), P(rope) and P(B) are Bayesian, with a rope of ±{view.design.rope:g}."
        )
    rows, bold, shown = [], set(), view.bayesian
    if len(shown) > MOST_SHOWN_PAIRS:
        leaders = view.order[: max(1, MOST_SHOWN_PAIRS // len(view.order))]
        shown = shown[shown["a"].isin(leaders) | shown["b"].isin(leaders)]
        caption += (
            f" These are the pairs of the best {len(leaders)}; the CSV file has all {len(view.pairs):,}."
        )
    for position, pair in enumerate(shown.itertuples()):
        counts = [str(pair.n_datasets), f"{pair.wins}/{pair.ties}/{pair.losses}"]
        rows.append(
            [
                pair.a,
                pair.b,
                *(
                    _difference(pair)
                    if view.single_dataset
                    else counts + _difference(pair) + _robustness(pair)
                ),
            ]
        )
        bold |= {(position, 0 if pair.verdict > 0 else 1)} if pair.verdict else set()
    return Table(view.file_name("pairs"), caption, header, rows, bold, _flat(view.bayesian), keys=2)


def _flat(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.assign(needs=pairs["needs"].map("; ".join)) if "needs" in pairs else pairs


def within_table(view: View) -> Table | None:
    """Each dataset's best pipeline against the others. The CSV file has every tested pair."""
    tested = view.within.dropna(subset="p_value")
    if tested.empty:
        return None
    signed = (view.design.sign * view.measured.loc[tested["dataset"].unique()]).round(10)
    best = {dataset: list(row.index[row == row.max()]) for dataset, row in signed.iterrows()}
    wins = set(_wins(tested, "dataset"))
    rows = [
        [
            view.evidence.shown(dataset),
            joined(winners, 4),
            joined(
                (
                    loser
                    for loser in view.order
                    if all((dataset, winner, loser) in wins for winner in winners)
                ),
                20,
            )
            or "none",
        ]
        for dataset, winners in best.items()
    ]
    data = tested[["dataset", "a", "b", "mean_difference", "low", "high", "p_value", "p_adjusted"]]
    caption = (
        f"{capitalised(view.plain_title)} within each dataset, by the corrected resampled t-test. "
        "The CSV file has every pair."
    )
    return Table(
        view.file_name("within"),
        caption,
        ["dataset", "best mean", "significantly better than"],
        rows,
        data=data,
    )


def data_files(analyses: dict[str, MetricAnalysis]) -> dict[str, pd.DataFrame]:
    ranks, pairwise = [], []
    for metric, analysis in analyses.items():
        view = analysis.pipelines
        pipelines = analysis.pipelines.evidence.pipelines
        ranks.append(pipelines.loc[view.ranks.index].assign(metric=metric, mean_rank=view.ranks))
        sides = {f"{key}_{side}": view.pairs[side].map(pipelines[key]) for side in "ab" for key in pipelines}
        pairwise.append(view.pairs.assign(metric=metric, **sides)[PAIRWISE_COLUMNS])
    return {
        "leaderboard.csv": pd.concat([leaderboard(analysis.pipelines) for analysis in analyses.values()]),
        "ranks.csv": pd.concat(ranks)[["metric", "preprocessing", "method", "mean_rank"]],
        "pairwise.csv": pd.concat(pairwise),
    }
