"""The tables of a comparison: for reading, and the CSV files for programs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from foldwise.reports.analysis import MetricAnalysis, View
from foldwise.reports.blocks import Table
from foldwise.reports.findings import test_in_words
from foldwise.reports.text import ABSENT, capitalised, counted, number, p_number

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
    wins = {(winner, loser) for _, winner, loser in _wins(view.pairs, "test")}
    return {name: [other for other in view.means if (name, other) in wins] for name in view.means}


def ranks_table(view: View) -> Table:
    order, beaten = list(view.ranks.index), beaten_by(view)
    place = {name: str(position) for position, name in enumerate(view.order, start=1)}
    rows = [
        [
            place[name],
            name,
            f"{view.ranks[name]:.3f}",
            number(view.block[name].mean()),
            ", ".join(sorted((place[other] for other in beaten[name]), key=int)),
        ]
        for name in order
    ]
    caption = (
        f"{capitalised(view.title)}: mean rank (1 is best) and mean over "
        f"{counted(len(view.block), 'shared dataset')}, and which rows each is significantly better than."
    )
    return Table(
        view.file_name("ranks"), caption, ["#", view.kind[:-1], "mean rank", "mean", "better than #"], rows
    )


def _difference(pair: Any) -> list[str]:
    interval = ABSENT if np.isnan(pair.low) else f"[{number(pair.low, True)}, {number(pair.high, True)}]"
    return [number(pair.mean_difference, True), interval, p_number(pair.p_adjusted)]


def _robustness(pair: Any) -> list[str]:
    survives = "" if not pair.verdict else f"no ({len(pair.needs)})" if pair.needs else "yes"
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
            " Intervals resample families. P(A), P(rope) and P(B) are Bayesian, "
            f"with a rope of ±{view.design.rope:g}."
        )
    rows, bold = [], set()
    for position, pair in enumerate(view.bayesian.itertuples()):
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
    return Table(view.file_name("pairs"), caption, header, rows, bold, _flat(view.bayesian))


def _flat(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.assign(needs=pairs["needs"].map("; ".join)) if "needs" in pairs else pairs


def datasets_table(view: View) -> Table:
    means = view.means[view.order]
    spread = view.folds.groupby(level="dataset").std().reindex(means.index)[view.order]
    with_spread = spread.notna().any().any() and not view.evidence.compare.pooled
    signed = (view.design.sign * means).round(10).to_numpy()
    rows = [
        [
            dataset,
            *(
                number(mean) + (f" ± {number(sd)}" if with_spread and not np.isnan(sd) else "")
                for mean, sd in zip(own, sds, strict=True)
            ),
        ]
        for dataset, own, sds in zip(means.index, means.to_numpy(), spread.to_numpy(), strict=True)
    ]
    best = np.argwhere(signed == np.fmax.reduce(signed, axis=1, keepdims=True))
    caption = (
        f"{capitalised(view.title)} per dataset: "
        f"mean{' ± standard deviation over folds' if with_spread else ''}. Bold is the best mean."
    )
    data = means.rename_axis(index="dataset").reset_index(allow_duplicates=True)
    return Table(
        view.file_name("datasets"),
        caption,
        ["dataset", *view.order],
        rows,
        {(i, j + 1) for i, j in best.tolist()},
        data,
    )


def within_table(view: View) -> Table | None:
    """Each dataset's best pipeline against the others. The CSV file has every tested pair."""
    tested = view.within.dropna(subset="p_value")
    if tested.empty:
        return None
    best = (
        (view.design.sign * view.means.loc[tested["dataset"].unique()])
        .fillna(-np.inf)
        .idxmax(axis=1)
        .to_dict()
    )
    beaten: dict[str, list[str]] = {dataset: [] for dataset in best}
    for dataset, winner, loser in _wins(tested, "dataset"):
        if winner == best[dataset]:
            beaten[dataset].append(loser)
    rows = [[dataset, best[dataset], ", ".join(losers) or "none"] for dataset, losers in beaten.items()]
    data = tested[["dataset", "a", "b", "mean_difference", "low", "high", "p_value", "p_adjusted"]]
    caption = (
        f"{capitalised(view.title)} within each dataset, by the corrected resampled t-test. "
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
        "ranks.csv": pd.concat(ranks)[["metric", "preprocessing", "method", "mean_rank"]],
        "pairwise.csv": pd.concat(pairwise),
    }
