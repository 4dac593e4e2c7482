"""One row for each pipeline, and the first screen of a report."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from foldwise.reports.content.analysis import View
from foldwise.reports.content.findings import about_families, verdict
from foldwise.reports.figures.ranking import leaderboard_plot, quality_against_time
from foldwise.reports.formats.blocks import Block, Figure, Table, Text
from foldwise.reports.formats.text import ABSENT, capitalised, joined, number
from foldwise.stats.folds import corrected_t_test
from foldwise.stats.leaderboard import elo, improvability, pareto_front, win_rates
from foldwise.words import counted

COLUMNS = [
    "metric",
    "preprocessing",
    "method",
    "mean",
    "mean_rank",
    "win_rate",
    "elo",
    "elo_low",
    "elo_high",
    "improvability",
    "fit_time",
]
MOST_DRAWN = 20


def _errors(view: View) -> np.ndarray | None:
    """Distances from the best possible value: the metric's own, else 1 or 0 where no score passes it."""
    best = view.evidence.metrics[view.metric].best
    best = float(view.design.higher_is_better) if best is None else best
    errors = np.round(
        view.design.sign * (best - view.measured.loc[view.block.index, view.ranks.index].to_numpy()), 12
    )
    return errors if (errors >= 0).all() else None


def _fit_times(view: View) -> pd.Series:
    if (times := view.evidence.fit_times) is None or times.empty:
        return pd.Series(np.nan, view.ranks.index)
    table = view.evidence.labelled(times).pivot_table(index="dataset", columns="pipeline", values="fit_time")
    return table.reindex(index=view.block.index, columns=view.ranks.index).mean(skipna=False)


def leaderboard(view: View) -> pd.DataFrame:
    """By label, best first, over the datasets that all ranked pipelines share."""
    if view.ranks.empty:
        return pd.DataFrame(columns=COLUMNS)
    if "leaderboard" not in view.derived:
        block, errors = view.block[view.ranks.index], _errors(view)
        signed = view.design.sign * block.to_numpy()
        ratings, low, high = elo(signed, view.evidence.families[block.index].to_numpy(), view.design.alpha)
        view.derived["leaderboard"] = view.evidence.pipelines.loc[block.columns].assign(
            metric=view.metric,
            mean=block.mean(),
            mean_rank=view.ranks,
            win_rate=win_rates(signed),
            elo=ratings,
            elo_low=low,
            elo_high=high,
            improvability=np.nan if errors is None else improvability(errors),
            fit_time=_fit_times(view),
        )[COLUMNS]
    return view.derived["leaderboard"]


def _percent(share: float) -> str:
    return ABSENT if np.isnan(share) else f"{share:.1%}"


def leaderboard_table(view: View) -> Table:
    board, digits = leaderboard(view), view.evidence.style.digits
    columns = {
        "pipeline": list(board.index),
        "mean": [number(value, digits=digits) for value in board["mean"]],
        "mean rank": [f"{rank:.2f}" for rank in board["mean_rank"]],
        "win rate": list(map(_percent, board["win_rate"])),
        "Elo": [f"{rating:.0f}" for rating in board["elo"]],
        f"{1 - view.design.alpha:.0%} interval": [
            f"[{row.elo_low:.0f}, {row.elo_high:.0f}]".replace("[nan, nan]", ABSENT)
            for row in board.itertuples()
        ],
        "improvability": list(map(_percent, board["improvability"])),
        "fit time (s)": list(map(number, board["fit_time"])),
    }
    columns = {name: cells for name, cells in columns.items() if set(cells) != {ABSENT}}
    caption = (
        f"Leaderboard on {view.title}, over {counted(len(view.block), 'dataset')}. Rank 1 is best. The win "
        "rate is against the other pipelines, a tie counting half. An Elo lead of 400 means odds of 10 to 1 "
        "to win on a dataset. Improvability is the mean share of a pipeline's error that each dataset's "
        "best removes."
    )
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Table(view.file_name("leaderboard"), caption, list(columns), rows, data=board, for_paper=True)


def _leaderboard_figure(view: View) -> Figure:
    board, level = leaderboard(view).head(MOST_DRAWN), f"{1 - view.design.alpha:.0%} interval"
    if view.single_dataset:
        ratio = next(iter(view.evidence.ratios.values()), np.nan)
        reach = corrected_t_test(view.folds[board.index].to_numpy().T, ratio, view.design.alpha)[1]
        values = pd.DataFrame(
            {"value": board["mean"], "low": board["mean"] - reach, "high": board["mean"] + reach}
        )
        label, how = (
            view.title + ("" if view.design.higher_is_better else " (lower is better)"),
            f"Mean {view.title}, with a corrected {level} over folds",
        )
    else:
        values = board[["elo", "elo_low", "elo_high"]].set_axis(["value", "low", "high"], axis=1)
        label, how = (
            "Elo (higher is better)",
            f"Elo from each dataset's wins on {view.title}, with a {level} over resampled families",
        )
    how = how.partition(", with")[0] if values["low"].isna().all() else how
    rest = f" These are the best {MOST_DRAWN} of {len(view.ranks)}." * (len(view.ranks) > MOST_DRAWN)
    draw = partial(leaderboard_plot, values.round(9), label, list(map(number, board["mean"])), "mean")
    return Figure("leaderboard", f"{how}.{rest}", draw, for_paper=True)


def first_screen(view: View, views: list[View], caveats: list[str]) -> Iterator[Block]:
    """`view` is of the first metric, and `views` are of all. `caveats` are the serious ones."""
    yield Text(verdict(view), lead=True)
    if len(view.ranks) > 1:
        yield _leaderboard_figure(view)
    if families := about_families(view):
        yield Text(families)
    for yardstick in dict.fromkeys(other.yardstick for other in views if other.yardstick):
        titles = joined(other.plain_title for other in views if other.yardstick == yardstick)
        yield Text(
            "Errors have the units of each dataset's target. So before datasets are averaged or compared, "
            f"we divide {titles} by {yardstick}, and call the result relative. The tables per dataset keep "
            "the units."
        )
    if caveats:
        yield Text("Before you rely on this:", caveats, warning=True)


def time_blocks(view: View) -> Iterator[Block]:
    board = leaderboard(view)
    if board.empty or not (board["fit_time"] > 0).all():
        return
    quality, seconds = board["mean"], board["fit_time"]
    front = list(board.index[pareto_front(view.design.sign * quality.to_numpy(), seconds.to_numpy())])
    caption = (
        f"{capitalised(view.title)} against fit time, which includes preprocessing and tuning and comes from "
        "whichever machine ran each cell. Nothing is both quicker and better than those on the Pareto "
        f"front: {joined(front)}."
    )
    yield Figure(
        "quality_against_time",
        caption,
        partial(quality_against_time, quality, seconds, front, view.title),
        for_paper=True,
    )
    rows = [
        [name, number(quality[name]), number(seconds[name]), "yes" * (name in front)] for name in board.index
    ]
    yield Table(
        "times",
        "The figure's values.",
        ["pipeline", f"mean {view.title}", "mean fit time (s)", "Pareto front"],
        rows,
    )
