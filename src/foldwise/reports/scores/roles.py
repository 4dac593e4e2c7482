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
    """What the user says.

    `spread` is what the columns of scores stand for: `methods`, `datasets` or `metrics`.
    """

    columns: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    spread: str | None = None
    levels: dict[str, str] = field(default_factory=dict)


UNSAID = Roles()


def _plain(name: str) -> str:
    return re.sub(r"[\s_.-]+", " ", name.casefold()).strip()


def is_metric_name(name: str) -> bool:
    words = re.findall(r"[a-z0-9]+", name.casefold())
    return "_".join(words) in built_in_metrics() or any(map(_METRIC_WORDS.fullmatch, words))


def is_no_score(name: str) -> bool:
    """A spread beside the scores, or a count."""
    return bool(_SPREAD.fullmatch(name) or _BOOKKEEPING.fullmatch(_plain(name)))


def _pairs_runs(table: pd.DataFrame, name: str, method: str | None) -> bool:
    """A seed that each run has to itself pairs nothing."""
    return (
        method is None
        or table[method].nunique() < 2
        or (table.groupby(name)[method].nunique() > 1).mean() > 0.5
    )


def _first_is_dataset(table: pd.DataFrame, named: dict[str, str]) -> bool:
    first = table.iloc[:, 0]
    if first.name in named.values() or first.str.fullmatch(r"[-+]?\d*[.,]\d+.*").any():
        return False  # fractions are a method's scores
    is_index = not first.name and {"method", "fold"} & named.keys() and first.str.isdigit().all()
    is_code = (
        "method" in named
        and len(first) > 1
        and first.nunique()
        == table[named["method"]].nunique()
        == len(table[[first.name, named["method"]]].drop_duplicates())
    )
    return not (is_index or is_code or _plain(str(first.name)) == "nr")


def assign(table: pd.DataFrame, given: Roles) -> dict[str, str]:
    """The column of each role. `table` holds the file's cells as text, without the ignored columns."""
    names = list(table.columns)
    named = {role: find(f"column for --{role}", name, names) for role, name in given.columns.items()}
    free = [name for name in names if name not in named.values()]
    if SPLIT in free and any(_plain(name) == "fold" for name in names):
        named[SPLIT] = free.pop(free.index(SPLIT))
    named |= {axis: axis for axis in AXIS_NAMES if axis in free}
    for role in (role for role in ROLES if role not in named):
        found = [name for name in free if re.fullmatch(ROLES[role], _plain(name))]
        found = [name for name in found if role != "repeat" or _pairs_runs(table, name, named.get("method"))]
        # Two columns that say the same, as a task's name and its id do, leave no doubt.
        if (
            len(found) > 1
            and len(table[found].drop_duplicates()) > table[found].nunique().min()
            or len(found) > 1
            and role == "value"
        ):
            raise FoldwiseError(
                f"both {found[0]!r} and {found[1]!r} could be the {role} column. Name one with --{role}."
            )
        named |= {role: min(found, key=lambda name: name.casefold().endswith("id"))} if found else {}
    if "dataset" not in named and given.spread != "datasets" and _first_is_dataset(table, named):
        named["dataset"] = names[0]
    elif "method" not in named and given.spread == "datasets":
        named["method"] = names[0]
    return named


def has_role_name(name: str) -> bool:
    return any(re.fullmatch(pattern, _plain(name)) for role, pattern in ROLES.items() if role != "value")
