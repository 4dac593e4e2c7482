"""The values that a search tries. With a larger budget, the same ones come first."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sklearn.model_selection import ParameterGrid, ParameterSampler

from foldwise.config.schema import Range
from foldwise.plan.model import Search

if TYPE_CHECKING:
    from optuna import Trial

Values = dict[str, Any]  # a candidate: the value of each parameter of the space


def _listed_candidates(search: Search, seed: int) -> list[Values]:
    grid = ParameterGrid(search.space)
    if search.size == len(grid):
        return list(grid)
    return list(ParameterSampler(search.space, search.size, random_state=seed))


def _suggest(trial: "Trial", name: str, options: Range | list[Any]) -> Any:
    if isinstance(options, list):
        position = trial.suggest_categorical(name, range(len(options)))
        return options[position]
    if options.whole:
        return trial.suggest_int(name, *options.whole, log=bool(options.log))
    return trial.suggest_float(name, *options.ends, log=bool(options.log))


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
        values = {name: _suggest(trial, name, search.space[name]) for name in sorted(search.space)}
        score = attempt(values)
        if math.isnan(score):
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            study.tell(trial, round(score, 10))
