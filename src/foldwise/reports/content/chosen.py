"""The values that the searches chose, and whether they pile up at the edge of a range."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from foldwise.config.schema import Distribution, Options, Range
from foldwise.fitting.distributions import quantiles_of
from foldwise.plan.model import Search
from foldwise.plan.values import for_table
from foldwise.reports.content.protocol import budget_in_words
from foldwise.reports.formats.blocks import Table
from foldwise.reports.formats.text import ABSENT
from foldwise.words import joined

EDGE = 0.1  # of a range, on its own scale
PILED_SHARE = 0.4
PILED_P = 0.01
ONE_SEARCH = ["pipeline", "dataset", "repeat", "fold", "level"]
_Candidate = dict[str, str | int | float]


def _places(values: pd.Series, options: Options) -> pd.Series | None:
    """Where each value lies, from 0 at the low end to 1 at the high end.

    None if the options have no order, or nothing between their ends.
    """
    if isinstance(options, Distribution):
        return pd.Series(quantiles_of(options, values.to_numpy(float)))
    if isinstance(options, Range):
        scale = np.log if options.log else np.asarray
        low, high = scale(options.ends)
        return pd.Series((scale(values.to_numpy(float)) - low) / (high - low))
    numbers = [each for each in options if isinstance(each, int | float) and not isinstance(each, bool)]
    if len(numbers) < len(options) or len(numbers) < 3:
        return None
    return values.map(sorted(numbers).index) / (len(numbers) - 1)


def _can_go_no_lower(options: Options) -> bool:
    """Whether the options are counts from 0 or 1."""
    if not isinstance(options, Range) or not options.whole:
        return False
    low, _ = options.ends
    return low in (0, 1)


def _is_piled(at_edge: pd.Series, share_by_chance: float) -> bool:
    """Whether all choices are at the edge, or many more than chance would put there."""
    if at_edge.all() and len(at_edge) > 1:
        return True
    p_of_so_many = bdtrc(at_edge.sum() - 1, len(at_edge), share_by_chance)
    return at_edge.mean() >= PILED_SHARE and p_of_so_many < PILED_P


def _piles(chosen: pd.Series, tried: pd.Series, options: Options) -> Iterator[str]:
    """A remark for each end of the options at which the chosen values pile up."""
    if chosen.empty:
        return
    chosen_places = _places(chosen, options)
    tried_places = _places(tried, options)
    if chosen_places is None or tried_places is None:
        return
    ends = {"high": 1} if _can_go_no_lower(options) else {"low": 0, "high": 1}
    for word, end in ends.items():
        at_edge = (chosen_places - end).abs() <= EDGE
        tried_at_edge = (tried_places - end).abs() <= EDGE
        if _is_piled(at_edge, tried_at_edge.mean()):
            yield f"{at_edge.sum()} of {len(at_edge)} choices are at the {word} end"


def _chosen_in_words(chosen: pd.Series, options: Options) -> str:
    if chosen.empty:
        return ABSENT
    if not isinstance(options, list):
        lowest, median, highest = np.quantile(chosen.to_numpy(float), [0, 0.5, 1])
        return f"median {median:.3g}, from {lowest:.3g} to {highest:.3g}"
    counts = chosen.map(str).value_counts()
    return joined([f"{value} ({n})" for value, n in counts.items()], 4)


def _tried(candidates: list[_Candidate], parameter: str, options: Options) -> pd.Series:
    """A parameter's value in each trial. Where no trials were kept, each listed option counts once."""
    values = [candidate[parameter] for candidate in candidates]
    if not values and isinstance(options, list):
        values = list(map(for_table, options))
    return pd.Series(values, dtype=object)


def _is_among(value: str | int | float, options: Options) -> bool:
    if isinstance(options, list):
        return value in map(for_table, options)
    if isinstance(value, str):
        return False
    return isinstance(options, Distribution) or options.ends[0] <= value <= options.ends[1]


def _is_from(candidate: _Candidate, space: dict[str, Options]) -> bool:
    if candidate.keys() != space.keys():
        return False
    return all(_is_among(candidate[name], options) for name, options in space.items())


def _by_space(candidates: list[_Candidate], search: Search) -> list[list[_Candidate]]:
    """The candidates of each of the search's spaces. One that two spaces hold counts for the first."""
    if len(search.spaces) == 1:
        return [candidates]
    by_space: list[list[_Candidate]] = [[] for _ in search.spaces]
    for candidate in candidates:
        for space, of_space in zip(search.spaces, by_space, strict=True):
            if _is_from(candidate, space):
                of_space.append(candidate)
                break
    return by_space


def _winners(fitted: pd.DataFrame, search: Search) -> list[_Candidate]:
    """The values that each fold chose, from one pipeline's rows of the table `fitted`."""
    winners: dict[tuple[object, ...], _Candidate] = {}
    parameters = search.parameters
    for *cell, name, value in fitted[[*ONE_SEARCH, "name", "value"]].itertuples(index=False):
        winner = winners.setdefault(tuple(cell), {})
        if name in parameters:
            winner[name] = value
    return list(winners.values())


def _choices(
    search: Search, winners: list[_Candidate], tried: list[_Candidate]
) -> Iterator[tuple[str, str, list[str]]]:
    """For each parameter of each space: its name, what was chosen, and the remarks on piles."""
    by_space = zip(search.spaces, _by_space(winners, search), _by_space(tried, search), strict=True)
    for number, (space, own_winners, own_tried) in enumerate(by_space, start=1):
        suffix = f" (space {number})" if len(search.spaces) > 1 else ""
        if not space:
            yield f"none{suffix}", f"the defaults ({len(own_winners)})", []
        for parameter, options in space.items():
            chosen = pd.Series(
                [winner[parameter] for winner in own_winners if parameter in winner], dtype=object
            )
            piles = list(_piles(chosen, _tried(own_tried, parameter, options), options))
            yield parameter + suffix, _chosen_in_words(chosen, options), piles


def chosen_values(
    searches: dict[str, Search], fitted: pd.DataFrame, trials: pd.DataFrame
) -> tuple[Table, list[str]]:
    """The table of what was chosen, and a warning for each pile. `searches` are by the pipeline's label."""
    rows = []
    warnings = []
    for label, search in searches.items():
        winners = _winners(fitted[fitted["pipeline"] == label], search)
        tried = trials.loc[trials["pipeline"] == label, "values"].tolist()
        budget = budget_in_words(search)
        for parameter, chosen, piles in _choices(search, winners, tried):
            rows.append([label, parameter, budget, chosen, "; ".join(piles)])
            for pile in piles:
                warnings.append(f"{label}, {parameter}: {pile} of its range. A wider one may do better.")
    caption = "The values that the searches chose, over all datasets and folds. fitted.csv has each."
    header = ["pipeline", "parameter", "budget", "chosen", "warning"]
    return Table("chosen", caption, header, rows, keys=2), warnings
