"""What each column of a score table is."""

import re
from dataclasses import dataclass, field

import pandas as pd

from foldwise.axes import AXIS_NAMES
from foldwise.data.names import find
from foldwise.errors import FoldwiseError
from foldwise.problems.declarations import built_in_metrics

ROLES = {
    "dataset": r"data ?sets?( name| id)?|data|task( id| name)?|problem",
    "family": r"family",
    "preprocessing": r"pre ?processing",
    "method": r"(method|classifier|algorithm|model|estimator|learner|pipeline|framework)s?( name| id)?",
    "repeat": r"repeat|repetition|seed|run|resample",
    "fold": r"fold|split|iteration",
    "metric": r"metric|measure",
    "value": r"value|score|result",
    "status": r"status",
}
SPLIT = "split"
DESIGN_COLUMNS = ("yardstick", "direction", "test_train_ratio", "period")  # of a study's own scores.csv
SUMMARY = re.compile(r"(?i)(mean|average|avg\.?|median|total|std\.?|sd|stdev)( rank)?|rank|wins|w/t/l")
_SPREAD = re.compile(r"(?i)(std|sd|stdev)[ _.-].+|.+[ _.(-](std|sd|se|sem|stdev|stddev|stderr|var|ci\d*)\)?")
_BOOKKEEPING = re.compile(
    r"(?i)|unnamed: \d+|nr|iters|id|index|models count|n ?(rows|samples|features|classes|instances)"
)
_METRIC_WORDS = re.compile(
    r"acc|auc|auroc|f1|prec|recall|kappa|mcc|loss|err(or)?|r?mse|mae|mape|r2|time|sec|score|classif|regr"
)


@dataclass(frozen=True)
class Roles:
    """What the user says about a table of scores.

    `columns` has the column of each role, and `levels` the level of each axis to compare at. `spread` is
    what the columns of scores stand for: `methods`, `datasets` or `metrics`.
    """

    columns: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    spread: str | None = None
    levels: dict[str, str] = field(default_factory=dict)


UNSAID = Roles()


def _as_words(name: str) -> str:
    return re.sub(r"[\s_.-]+", " ", name.casefold()).strip()


def is_metric_name(name: str) -> bool:
    words = re.findall(r"[a-z0-9]+", name.casefold())
    return "_".join(words) in built_in_metrics() or any(map(_METRIC_WORDS.fullmatch, words))


def is_no_score(name: str) -> bool:
    """Whether a column's name is that of a spread beside the scores, or of a count."""
    return bool(_SPREAD.fullmatch(name) or _BOOKKEEPING.fullmatch(_as_words(name)))


def _pairs_runs(table: pd.DataFrame, seed: str, method: str | None) -> bool:
    """Whether methods share the values of the column `seed`. One that each run has to itself pairs none."""
    if method is None or table[method].nunique() < 2:
        return True
    is_shared = table.groupby(seed)[method].nunique() > 1
    return is_shared.mean() > 0.5


def _say_the_same(table: pd.DataFrame, names: list[str]) -> bool:
    """Whether the columns part the rows alike, as a task's name and its id do."""
    return len(table[names].drop_duplicates()) == table[names].nunique().min()


def _first_is_dataset(table: pd.DataFrame, column_of: dict[str, str]) -> bool:
    """Whether the first column names the datasets, though its heading does not say so."""
    name = table.columns[0]
    cells = table[name]
    if name in column_of.values() or _as_words(name) == "nr":
        return False
    if cells.str.fullmatch(r"[-+]?\d*[.,]\d+.*").any():
        return False  # fractions are a method's scores
    is_long = "method" in column_of or "fold" in column_of
    if is_long and not name and cells.str.isdigit().all():
        return False  # a row index
    is_method_code = (
        "method" in column_of and len(table) > 1 and _say_the_same(table, [name, column_of["method"]])
    )
    return not is_method_code


def _column_named_for(role: str, table: pd.DataFrame, free: list[str], method: str | None) -> str | None:
    """The one of the `free` columns whose heading names the role. Two that leave a doubt are refused."""
    candidates = [name for name in free if re.fullmatch(ROLES[role], _as_words(name))]
    if role == "repeat":
        candidates = [name for name in candidates if _pairs_runs(table, name, method)]
    if len(candidates) > 1 and (role == "value" or not _say_the_same(table, candidates)):
        raise FoldwiseError(
            f"both {candidates[0]!r} and {candidates[1]!r} could be the {role} column. Name one with "
            f"--{role}."
        )
    # A name reads better than an id.
    return min(candidates, key=lambda name: name.casefold().endswith("id"), default=None)


def assign_roles(table: pd.DataFrame, roles: Roles) -> dict[str, str]:
    """The column of each role. `table` holds the file's cells as text, without the ignored columns."""
    names = list(table.columns)
    column_of = {role: find(f"column for --{role}", name, names) for role, name in roles.columns.items()}
    free = [name for name in names if name not in column_of.values()]
    if SPLIT in free and any(_as_words(name) == "fold" for name in names):
        column_of[SPLIT] = SPLIT  # beside the folds' numbers, it holds their ids
        free.remove(SPLIT)
        column_of |= {name: name for name in DESIGN_COLUMNS if name in free}
    for axis in AXIS_NAMES:
        if axis in free:
            column_of[axis] = axis
    for role in ROLES:
        if role not in column_of:
            column = _column_named_for(role, table, free, column_of.get("method"))
            if column is not None:
                column_of[role] = column
    if roles.spread == "datasets":
        column_of.setdefault("method", names[0])
    elif "dataset" not in column_of and _first_is_dataset(table, column_of):
        column_of["dataset"] = names[0]
    return column_of


def has_role_name(name: str) -> bool:
    return any(re.fullmatch(pattern, _as_words(name)) for role, pattern in ROLES.items() if role != "value")
