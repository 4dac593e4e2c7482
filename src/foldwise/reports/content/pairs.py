"""Read the tables of tested pairs that `foldwise.stats.comparison` makes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import pandas as pd

_OPPOSITES = {"a": "b", "wins": "losses", "low": "high", "p_better": "p_worse"}
_SIGNED = ["mean_difference", "low", "high", "verdict", "family_verdict"]


@dataclass(frozen=True)
class Pair:
    """The test of `a` against `b`. A verdict is 1 if `a` is significantly better, -1 if `b` is, else 0."""

    a: str
    b: str
    n_datasets: int
    wins: int
    ties: int
    losses: int
    mean_difference: float  # a - b
    low: float
    high: float
    p_value: float
    p_adjusted: float
    p_by_family: float
    verdict: int
    # Only a test within a dataset has this.
    dataset: str = ""
    # Only a test across datasets has these.
    n_families: int = 0
    family_verdict: int = 0
    needs: Sequence[str] = ()  # the datasets without any one of which the verdict does not hold
    # Only the Bayesian test has these.
    p_better: float = math.nan
    p_equivalent: float = math.nan
    p_worse: float = math.nan

    @property
    def winner(self) -> str:
        """The better side of a pair that differs significantly."""
        return self.a if self.verdict > 0 else self.b

    @property
    def loser(self) -> str:
        """The worse side of a pair that differs significantly."""
        return self.b if self.verdict > 0 else self.a


def each_pair(pairs: pd.DataFrame) -> list[Pair]:
    columns = [field.name for field in fields(Pair) if field.name in pairs]
    return [Pair(**row) for row in pairs[columns].to_dict("records")]


def from_side_of(pairs: pd.DataFrame, name: str) -> pd.DataFrame:
    """The pairs that hold `name`, turned so that it is `a`."""
    swaps = _OPPOSITES | {second: first for first, second in _OPPOSITES.items()}
    turned = pairs[pairs["b"] == name].rename(columns=swaps)
    signed = turned.columns.intersection(_SIGNED)
    turned[signed] = -turned[signed]
    return pd.concat([pairs[pairs["a"] == name], turned])
