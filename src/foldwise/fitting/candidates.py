"""The values that a search tries. With a larger budget, the same ones come first."""

import math
from collections.abc import Callable
from typing import Any

from sklearn.model_selection import ParameterGrid, ParameterSampler

from foldwise.config.schema import Range
from foldwise.plan.model import Search

Values = dict[str, Any]


def _listed(search: Search, seed: int) -> list[Values]:
    grid = ParameterGrid(search.space)
    return list(
        grid if search.size == len(grid) else ParameterSampler(search.space, search.size, random_state=seed)
    )


def _suggest(trial: Any, name: str, options: Range | list[Any]) -> Any:
    if isinstance(options, list):
        return options[trial.suggest_categorical(name, range(len(options)))]
    suggest = trial.suggest_int if options.whole else trial.suggest_float
    return suggest(name, *options.ends, log=bool(options.log))


def explore(search: Search, seed: int, attempt: Callable[[Values], float]) -> None:
    """Call `attempt` with each candidate. It returns a score where higher is better, or NaN."""
    if search.listed:
        for values in _listed(search, seed):
            attempt(values)
        return
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler if search.sampler == "tpe" else optuna.samplers.RandomSampler
    study = optuna.create_study(study_name="search", direction="maximize", sampler=sampler(seed=seed))
    for _ in range(search.size):
        trial = study.ask()
        score = attempt({name: _suggest(trial, name, search.space[name]) for name in sorted(search.space)})
        if math.isnan(score):
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            study.tell(trial, round(score, 10))
