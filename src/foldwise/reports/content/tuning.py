"""What tuning bought, what it cost, and what it chose."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from foldwise.config.schema import Range
from foldwise.files import path_name
from foldwise.plan.model import Pipeline
from foldwise.plan.values import for_table
from foldwise.reports.content import intervals
from foldwise.reports.content.analysis import View
from foldwise.reports.content.leaderboard import leaderboard
from foldwise.reports.content.protocol import budget_in_words
from foldwise.reports.figures.curves import curve_panels
from foldwise.reports.formats.blocks import Block, Figure, Table, Text
from foldwise.reports.formats.text import ABSENT, capitalised, joined, number
from foldwise.stages.results import Results

VARIANTS = ("default", "tuned", "ensemble")
EDGE = 0.1  # of a range, on its own scale
PILED_SHARE = 0.4
PILED_P = 0.01
MOST_SERIES = 10
_SEARCH = ["pipeline", "dataset", "repeat", "fold", "level"]


def _side_by_side(view: View, tuned: dict[str, Pipeline], with_cost: bool) -> Table:
    label_of, board = (
        {tuple(names): label for label, *names in view.evidence.pipelines.itertuples()},
        leaderboard(view),
    )
    labels = {
        label: {
            v: label if v == "tuned" else label_of.get((p.preprocessing, f"{p.method}[{v}]"))
            for v in VARIANTS
        }
        for label, p in tuned.items()
    }
    variants = [v for v in VARIANTS if any(own[v] for own in labels.values())]
    columns = dict.fromkeys(variants, "mean") | {
        f"{v}, fit time (s)": "fit_time" for v in variants if with_cost
    }
    values = [
        [board[column].get(own[name.partition(",")[0]], np.nan) for name, column in columns.items()]
        for own in labels.values()
    ]
    rows = [[label, *map(number, row)] for label, row in zip(labels, values, strict=True)]
    signed = np.round(view.design.sign * np.array(values)[:, : len(variants)], 10)
    best = np.argwhere((signed == np.fmax.reduce(signed, axis=1, keepdims=True)) & (len(variants) > 1))
    cost = " A time is for one fold, as if no trial or feature had been shared." * with_cost
    caption = (
        f"Mean {view.title} of each "
        f"method{', untuned, tuned and ensembled as far as the study asks' * (len(variants) > 1)}.{cost}"
    )
    return Table(
        view.file_name("tuning"),
        caption,
        ["pipeline", *columns],
        rows,
        {(i, j + 1) for i, j in best.tolist()},
        for_paper=True,
    )


def _budget(views: dict[str, View], trials: pd.DataFrame, tuned: dict[str, Pipeline]) -> Iterator[Figure]:
    """The score of the candidate that led each search after so many trials."""
    first = next(iter(views.values()))
    objectives = {p.search.objective.name: p.search.objective for p in tuned.values() if p.search}
    for name, objective in objectives.items():
        labels = [label for label, p in tuned.items() if p.search and p.search.objective.name == name][
            :MOST_SERIES
        ]
        own, sign = (
            trials[trials["pipeline"].isin(labels)],
            1 if objective.metric.direction == "higher" else -1,
        )
        if own.empty or own["trial"].max() < 1:
            continue
        searches = [own[key] for key in _SEARCH]
        sampled = own["pipeline"].isin(
            [label for label in labels if (search := tuned[label].search) and not search.listed]
        )
        sides = {
            "inner folds": sign * (sign * own["score"]).groupby(searches).cummax().groupby(searches).ffill(),
            "test rows": own["test_score"].groupby(searches).ffill().where(sampled),
        }
        panels, how, title = (
            [],
            "",
            views[name].title
            if name in views
            else "relative " * bool(objective.metric.units) + objective.title,
        )
        for side, values in sides.items():
            means = (
                values.groupby([own["dataset"], own["pipeline"], own["trial"] + 1], sort=False)
                .mean()
                .unstack([1, 2])
            )
            scale = (
                views[name].scale
                if name in views
                else means.abs().median(axis=1)
                if objective.metric.units
                else 1
            )
            points, told = intervals.overall(first.evidence, means.div(scale, axis=0).dropna(how="all"))
            panels.append(points.assign(panel=side))
            how = how or told
        if len(points := pd.concat(panels)):
            caption = (
                f"{capitalised(title)} of the best candidate so far, against the budget. On the inner folds, "
                f"which chose it, the score is optimistic. {how}"
            )
            yield Figure(
                f"budget_{path_name(name)}",
                caption,
                partial(curve_panels, points, "trials", title),
                for_paper=True,
            )


def _places(values: pd.Series, options: Range | list[object]) -> pd.Series | None:
    """From 0 at the low end to 1 at the high end; None if the options have no order."""
    if isinstance(options, list):
        numbers = sorted(
            option for option in options if isinstance(option, int | float) and not isinstance(option, bool)
        )
        return values.map(numbers.index) / (len(numbers) - 1) if len(numbers) == len(options) > 2 else None
    scale = np.log if options.log else np.asarray
    low, high = scale(options.ends)
    return pd.Series((scale(values.to_numpy(float)) - low) / (high - low))


def _edge_warnings(chosen: pd.Series, tried: pd.Series, options: Range | list[object]) -> Iterator[str]:
    places, of_tried = _places(chosen, options), _places(tried, options)
    if places is None or of_tried is None:
        return
    is_count_from_one = (
        isinstance(options, Range) and bool(options.whole) and options.ends[0] in (0, 1)
    )  # it can go no lower
    for end, word in ((0, "low"), (1, "high"))[is_count_from_one:]:
        at_edge, by_chance = ((found - end).abs() <= EDGE for found in (places, of_tried))
        piled = (
            at_edge.mean() >= PILED_SHARE
            and bdtrc(at_edge.sum() - 1, len(at_edge), by_chance.mean()) < PILED_P
        )
        if piled or (at_edge.all() and len(at_edge) > 1):
            yield f"{at_edge.sum()} of {len(at_edge)} choices are at the {word} end"


def _chosen(
    results: Results, view: View, trials: pd.DataFrame, tuned: dict[str, Pipeline]
) -> tuple[Table, list[str]]:
    fitted, rows, warnings = view.evidence.labelled(results.main("fitted")), [], []
    for label, pipeline in tuned.items():
        assert pipeline.search
        own, tried = fitted[fitted["pipeline"] == label], trials.loc[trials["pipeline"] == label, "values"]
        for name, options in pipeline.search.space.items():
            chosen = own.loc[own["name"] == name, "value"]
            if isinstance(options, Range) and len(chosen):
                told = "median {1:.3g}, from {0:.3g} to {2:.3g}".format(
                    *np.quantile(chosen.to_numpy(float), [0, 0.5, 1])
                )
            else:
                told = (
                    joined((f"{value} ({n})" for value, n in chosen.map(str).value_counts().items()), 4)
                    or ABSENT
                )
            everything = pd.Series(
                [values[name] for values in tried]
                or list(map(for_table, options if isinstance(options, list) else [])),
                dtype=object,
            )
            edges = list(_edge_warnings(chosen, everything, options)) if len(chosen) else []
            warnings += [
                f"{label}, {name}: {edge} of its range. A wider one may do better." for edge in edges
            ]
            rows.append([label, name, budget_in_words(pipeline.search), told, "; ".join(edges)])
    header = ["pipeline", "parameter", "budget", "chosen", "warning"]
    return Table(
        "chosen",
        "The values that the searches chose, over all datasets and folds. fitted.csv has each.",
        header,
        rows,
        keys=2,
    ), warnings


def tuning_content(results: Results, views: dict[str, View]) -> tuple[list[Block], list[str]]:
    """The blocks of its section, and warnings. `views` are by metric."""
    first = next(iter(views.values()))
    by_names = {
        (p.preprocessing, p.method): p
        for p in results.about.plan.study.used_pipelines
        if p.variant == "tuned"
    }
    tuned = {
        label: by_names[names]
        for label in first.order
        if (names := tuple(first.evidence.pipelines.loc[label])) in by_names
    }
    if not tuned:
        return [], []
    trials = first.evidence.labelled(results.main("trials"))
    chosen, warnings = _chosen(results, first, trials, tuned)
    failed = trials[trials["error"] != ""].groupby("pipeline")["error"].agg(["size", "first"])
    failures = [
        f"{label}: {row['size']:,}. The first: {row['first'][:300]}" for label, row in failed.iterrows()
    ]
    return [
        *(_side_by_side(view, tuned, view is first) for view in views.values()),
        *_budget(views, trials, tuned),
        chosen,
        *[Text("Some choices pile up at the edge of a range.", warnings, warning=True)] * bool(warnings),
        *[Text("Failed trials, which the searches went on without. trials.csv has each.", failures)]
        * bool(failures),
    ], warnings
