"""The values that a search tries.

With a larger budget, the same ones come first. `plan/spaces.py` knows the exception, in one space of lists.
"""

import math
import random
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from foldwise.config.schema import Distribution, Options
from foldwise.fitting.distributions import QUANTILES, value_at
from foldwise.plan.model import Search
from foldwise.plan.pipelines import MAX_TRIALS
from foldwise.plan.spaces import FEW_DRAWS

if TYPE_CHECKING:
    from optuna import Trial

Values = dict[str, Any]  # a candidate: the value of each parameter of its space


def _listed_candidates(search: Search, seed: int) -> list[Values]:
    grid = ParameterGrid(search.spaces)
    if search.size == search.combinations:
        return list(grid)
    has_only_few_draws = search.combinations >= MAX_TRIALS / FEW_DRAWS  # whatever the budget
    if len(search.spaces) == 1 or has_only_few_draws:
        return list(ParameterSampler(search.spaces, search.size, random_state=seed))
    # scikit-learn's order for all budgets but the smallest and the largest. Here it holds for those too.
    order = np.random.RandomState(seed).permutation(search.combinations)
    return [grid[position] for position in order[: search.size]]


def _suggest(trial: "Trial", name: str, options: Options) -> Any:
    if isinstance(options, list):
        position = trial.suggest_categorical(name, range(len(options)))
        return options[position]
    if isinstance(options, Distribution):
        return value_at(options, trial.suggest_float(name, *QUANTILES))
    if options.whole:
        return trial.suggest_int(name, *options.whole, log=bool(options.log))
    return trial.suggest_float(name, *options.ends, log=bool(options.log))


def _candidate(trial: "Trial", spaces: list[dict[str, Options]]) -> Values:
    """Pick a space, and then its values. A parameter of two spaces is two to the sampler."""
    space = spaces[0]
    prefix = ""
    if len(spaces) > 1:
        position = trial.suggest_categorical("space", range(len(spaces)))
        space = spaces[position]
        prefix = f"{position}."
    return {name: _suggest(trial, prefix + name, space[name]) for name in sorted(space)}


def merit_of(score: float) -> float:
    """A score where higher is better, fit to compare: without rounding noise, and the worst if undefined."""
    if math.isnan(score):
        return -math.inf
    return float(f"{score:.10g}")  # by digits, not decimals: errors may be in any unit


def explore(search: Search, seed: int, attempt: Callable[[Values], float]) -> None:
    """Call `attempt` with each candidate. It returns a score where higher is better, or NaN."""
    if search.listed:
        for values in _listed_candidates(search, seed):
            attempt(values)
        return
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler if search.sampler == "tpe" else optuna.samplers.RandomSampler
    study = optuna.create_study(study_name="search", direction="maximize", sampler=sampler(seed=seed))
    for _ in range(search.size):
        trial = study.ask()
        score = attempt(_candidate(trial, search.spaces))
        # TPE ignores a trial that is marked as failed, and so takes its region for unexplored.
        study.tell(trial, merit_of(score))


def some_candidates(search: Search, seed: int, most: int) -> list[Values]:
    """At most so many of the candidates that a search tries while all of its trials fail."""
    if search.listed:
        candidates = _listed_candidates(search, seed)
        if len(candidates) > most:  # not the first of a grid, which share most values
            return random.Random(seed).sample(candidates, most)
        return candidates
    candidates = []

    def fail(values: Values) -> float:
        candidates.append(values)
        return math.nan

    explore(replace(search, n_iter=min(search.size, most)), seed, fail)
    return candidates
