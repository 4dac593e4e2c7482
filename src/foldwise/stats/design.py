"""The settings by which the scores of one metric are compared."""

import math
from dataclasses import dataclass

import numpy as np

from foldwise.stats.signed_rank import Significance, holm

Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Design:
    """`test` is the test over datasets. `rope` is the difference that is too small to matter.

    `bounds` are the least and the greatest possible score. `looks` is how often the same pairs are compared,
    as on several subsets.
    """

    test: str = "wilcoxon"
    correction: str = "holm"
    alpha: float = 0.05
    higher_is_better: bool = True
    rope: float = 0.0
    bounds: tuple[float, float] = (-math.inf, math.inf)
    looks: int = 1

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def corrected(self) -> bool:
        """Whether the test over datasets is corrected. Nemenyi's covers all pairs itself."""
        return self.correction == "holm" and self.test != "nemenyi"

    def adjust(self, p: np.ndarray) -> np.ndarray:
        return holm(p) if self.corrected else p

    def verdicts(self, tested: Significance) -> np.ndarray:
        """For each pair: 1 if the first is significantly better, -1 if the second is, and else 0."""
        return np.where(self.adjust(tested.p) < self.alpha, tested.lean, 0).astype(int)
