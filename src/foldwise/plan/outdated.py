"""Which cells and trials from before the contract of docs/estimators.md it may have changed.

Their keys stay, since nothing in a config says whether an estimator is unruly. So each is judged by what it
recorded. A reason completes the words "fitted by an earlier foldwise, which".
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from foldwise.plan.cells import Evaluation
from foldwise.plan.code import distributions
from foldwise.plan.model import Pipeline, with_values
from foldwise.plan.unruly_source import SEEDS, Sign, signs_in
from foldwise.store import environments
from foldwise.store.fits import (
    Stamp,
    Stored,
    holds_nan,
    read_failure,
    read_parameters,
    read_stamp,
    read_trial_errors,
)
from foldwise.store.losses import tells_of_a_full_disk

_BOOSTERS = {"xgboost", "lightgbm", "catboost"}


def _always_requires_torch(requirement: str) -> bool:
    return bool(re.match(r"torch\b", requirement)) and "extra ==" not in requirement


@cache
def _brings_torch(library: str) -> bool:
    needed = [requirement for installed in distributions(library) for requirement in installed.requires or []]
    return library == "torch" or any(map(_always_requires_torch, needed))


def _may_use_torch(pipeline: Pipeline) -> bool:
    if pipeline.elsewhere and pipeline.environment and not pipeline.elsewhere.command:
        return "torch" in environments.versions(pipeline.elsewhere.input_name)
    return any(map(_brings_torch, pipeline.code.libraries))


@cache
def _saw_users_packages(environment: str) -> bool:
    """Whether its Python would import from the user's own site-packages. That of a venv does not."""
    is_venv = (environments.python_of(environment).parents[1] / "pyvenv.cfg").exists()
    return not is_venv and any(Path.home().glob(".local/lib/python*/site-packages/*"))


def _settings(value: object) -> Iterator[tuple[str, object]]:
    """Every name and value in a part of a config, at any depth. `scale__copy` is named `copy`."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield str(key).rpartition("__")[2], item
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _settings(item)


def _asks_for_no_copy(settings: object) -> bool:
    for name, value in _settings(settings):
        options = value if isinstance(value, list) else [value]
        if name == "copy" and False in options:
            return True
    return False


def _kept_its_own_seed(pipeline: Pipeline, parameters: dict[str, str]) -> bool:
    """Whether a fit with these parameters had a seed that neither the study nor the config gave it."""
    candidate = dict.fromkeys(pipeline.search.parameters) if pipeline.search else {}
    steps = dict(zip(pipeline.step_names, with_values(pipeline.steps, candidate), strict=True))
    seeds_by_owner: dict[tuple[str, str], list[str]] = {}
    for key, value in parameters.items():
        step, _, parameter = key.partition(".")
        owner, _, name = parameter.rpartition("__")
        config_has_seed = any(setting in SEEDS for setting, _ in _settings(steps.get(step)))
        if name in SEEDS and not config_has_seed:
            seeds_by_owner.setdefault((step, owner), []).append(value)
    return any(str(pipeline.seed) not in seeds for seeds in seeds_by_owner.values())


def _signs(stamp: Stamp) -> set[Sign]:
    """The signs that any module of the fit has."""
    modules = [name for name in stamp.inputs if name.endswith(".py")]
    return {sign for module in modules for sign in signs_in(module)}


def _reasons_of_a_fit(pipeline: Pipeline, stamp: Stamp, parameters: dict[str, str]) -> Iterator[str]:
    signs = _signs(stamp)
    settings = json.dumps([pipeline.steps, pipeline.choosing])
    if Sign.WRITES_INTO_ARGUMENTS in signs or _asks_for_no_copy([pipeline.steps[-1], pipeline.choosing]):
        yield "let an estimator write into arrays that were used again"
    tells_parameters = any(key.endswith(SEEDS) for key in parameters)
    hides_its_seed = Sign.HAS_DEFAULT_SEED in signs and not tells_parameters
    if hides_its_seed or _kept_its_own_seed(pipeline, parameters):
        yield "left an estimator its default seed"
    if Sign.DRAWS_IN_NUMBA in signs or _may_use_torch(pipeline):
        yield "did not seed PyTorch or Numba"
    if Sign.READS_UNSEEN_FILES in signs or ".cache/" in settings:
        yield "did not see memory maps or files under .cache"
    if pipeline.environment and _saw_users_packages(pipeline.environment):
        yield "let an environment import from your own site-packages"


def _may_fail_no_more(pipeline: Pipeline) -> bool:
    """Whether it runs elsewhere or has a booster. Earlier releases failed many sound fits of those."""
    return pipeline.elsewhere is not None or not _BOOSTERS.isdisjoint(pipeline.code.libraries)


def _reasons_of_a_cell(evaluation: Evaluation, path: str, stamp: Stamp) -> Iterator[str]:
    pipeline = evaluation.pipeline
    is_weighted = evaluation.resampling.dataset.weights is not None
    failure = read_failure(path) if stamp.failed else None
    if failure:
        failed_with_a_trial = pipeline.search and not failure.message.startswith("Every trial failed")
        is_no_result = tells_of_a_full_disk(failure.message)
        if failed_with_a_trial or is_no_result or is_weighted or _may_fail_no_more(pipeline):
            yield "failed where this one may not"
        return
    yield from _reasons_of_a_fit(pipeline, stamp, _parameters_in(evaluation.folder))
    if is_weighted and Sign.MAY_SWALLOW_WEIGHTS in _signs(stamp):
        yield "did not note that weights may be ignored"
    if not pipeline.inner:
        return
    if any(not name.endswith(".py") and name not in pipeline.programs for name in stamp.inputs):
        yield "did not notice a file that changed during a search"
    errors = read_trial_errors(path)
    if any(map(tells_of_a_full_disk, errors)) or (errors and _may_fail_no_more(pipeline)):
        yield "failed a trial where this one may not"
    makes_labels = pipeline.threshold or (pipeline.search and pipeline.search.ensemble)
    if makes_labels and holds_nan(path):
        yield "took NaN for a class"


@cache
def _parameters_in(folder: str) -> dict[str, str]:
    """The parameters in a folder's first file from before the contract that has any."""
    for path in map(str, Path(folder).glob("*.cell")):
        stamp = read_stamp(path)
        if stamp and stamp.predates_contract and (parameters := read_parameters(path)):
            return parameters
    return {}


def why_outdated(evaluation: Evaluation, path: str, stamp: Stamp) -> str | None:
    """Why a stored cell must be fitted again although its inputs hold. None if it need not."""
    if not stamp.predates_contract:
        return None
    return next(_reasons_of_a_cell(evaluation, path, stamp), None)


def is_outdated_trial(pipeline: Pipeline, path: Path, stored: Stored) -> bool:
    if not stored.stamp.predates_contract:
        return False
    if failure := stored.fits[0].failure:
        return tells_of_a_full_disk(failure.message) or _may_fail_no_more(pipeline)
    # Only a fit on all training rows records its parameters. If none is left, the seeds are unknown.
    parameters = _parameters_in(str(path.parent))
    return not parameters or any(_reasons_of_a_fit(pipeline, stored.stamp, parameters))
