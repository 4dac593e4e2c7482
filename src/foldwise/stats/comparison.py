"""Compare pipelines across datasets, and see how much each result leans on any one of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.progress import with_progress
from foldwise.stats import bayes
from foldwise.stats.folds import corrected_t_test
from foldwise.stats.ranks import nemenyi, rank_rows
from foldwise.stats.signed_rank import DECIMALS, holm, signed_rank

N_RESAMPLES = 2000
WITHIN_DATASET = "corrected-t"
Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Design:
    test: str = "wilcoxon"
    correction: str = "holm"
    alpha: float = 0.05
    higher_is_better: bool = True
    rope: float = 0.0

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def corrected(self) -> bool:
        return self.correction == "holm" and self.test != "nemenyi"  # Nemenyi's test covers all pairs itself

    def adjust(self, p: np.ndarray) -> np.ndarray:
        return holm(p) if self.corrected else p


def complete_block(means: pd.DataFrame) -> pd.DataFrame:
    """The datasets that all pipelines have. Pipelines that would leave none are dropped, sparsest first."""
    block = means.dropna(axis=1, how="all")
    while block.shape[1] and block.dropna().empty:
        coverage = block.count()
        block = (
            block.loc[:, coverage > coverage.min()]
            if coverage.nunique() > 1
            else block.drop(columns=max(block.columns))
        )
    return block.dropna()


def mean_ranks(means: pd.DataFrame, design: Design) -> pd.Series:
    """Best first."""
    block = complete_block(means)
    ranks = rank_rows(design.sign * block.to_numpy()).mean(axis=0) if block.size else []
    return pd.Series(ranks, block.columns[: len(ranks)], dtype=float).sort_values(kind="stable")


def _by_family(values: np.ndarray, families: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values).groupby(families).mean().to_numpy()


def _test(
    values: np.ndarray, first: np.ndarray, second: np.ndarray, test: str
) -> tuple[np.ndarray, np.ndarray]:
    """p and the leaning of each pair. For the rank tests, `values` has only whole columns and empty ones."""
    if not len(values):
        return np.full(len(first), np.nan), np.zeros(len(first))
    if test == "wilcoxon":
        return signed_rank((values[:, first] - values[:, second]).T)
    ranked, ranks = ~np.isnan(values[0]), np.full_like(values, np.nan)
    ranks[:, ranked] = rank_rows(values[:, ranked])
    gaps = (ranks[:, second] - ranks[:, first]).T
    if test == "wilcoxon-ranks":
        return signed_rank(gaps, split_zeros=True)
    return nemenyi(gaps.mean(axis=1), len(values), int(ranked.sum())), np.sign(
        np.nan_to_num(gaps.mean(axis=1))
    )


def family_intervals(differences: np.ndarray, families: np.ndarray, alpha: float) -> np.ndarray:
    """Percentile intervals of each column's mean, resampling whole families."""
    grouped = pd.DataFrame(differences).groupby(families)
    sums, counts = grouped.sum().to_numpy(), grouped.count().to_numpy()
    intervals = np.full((2, differences.shape[1]), np.nan)
    for pattern in np.unique(counts > 0, axis=1).T:
        columns = ((counts > 0) == pattern[:, None]).all(axis=0)
        n = pattern.sum()
        if n > 1:
            drawn = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), N_RESAMPLES)
            resampled = (drawn @ sums[pattern][:, columns]) / (drawn @ counts[pattern][:, columns])
            intervals[:, columns] = np.quantile(resampled, [alpha / 2, 1 - alpha / 2], axis=0)
    return intervals


def _outcomes(pairs: Pairs, differences: np.ndarray, design: Design) -> pd.DataFrame:
    ahead = np.round(design.sign * differences, DECIMALS)
    n = (~np.isnan(differences)).sum(axis=0)
    return pd.DataFrame(pairs, columns=["a", "b"]).assign(
        n_datasets=n,
        wins=(ahead > 0).sum(axis=0),
        ties=(ahead == 0).sum(axis=0),
        losses=(ahead < 0).sum(axis=0),
        mean_difference=np.nansum(differences, axis=0) / np.where(n > 0, n, np.nan),
    )


def _positions(table: pd.DataFrame, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    return table.columns.get_indexer([a for a, _ in pairs]), table.columns.get_indexer([b for _, b in pairs])


def across_datasets(means: pd.DataFrame, family_of: pd.Series, pairs: Pairs, design: Design) -> pd.DataFrame:
    """One row per pair. `verdict` is 1 if `a` is significantly better, -1 if `b` is, else 0.

    `mean_difference` is a - b as measured; `wins` are a's, whichever direction is better.
    """
    means = means.sort_index()  # seeded resampling must not depend on the order of the config
    if design.test != "wilcoxon":
        means = complete_block(means).reindex(columns=means.columns)
    raw = means.to_numpy()
    families = family_of[means.index].to_numpy()
    first, second = _positions(means, pairs)
    values, differences = design.sign * raw, raw[:, first] - raw[:, second]
    p, lean = _test(values, first, second, design.test)
    verdict = lean * (design.adjust(p) < design.alpha)
    if design.test == "wilcoxon":
        family_p, family_lean = signed_rank(_by_family(design.sign * differences, families).T)
    else:
        family_p, family_lean = _test(_by_family(values, families), first, second, design.test)
    needed: list[list[str]] = [[] for _ in pairs]
    for dropped in range(len(values) if verdict.any() else 0):
        other_p, other_lean = _test(np.delete(values, dropped, axis=0), first, second, design.test)
        for pair in np.flatnonzero(
            (verdict != 0) & (other_lean * (design.adjust(other_p) < design.alpha) != verdict)
        ):
            needed[pair].append(means.index[dropped])
    low, high = family_intervals(differences, families, design.alpha)
    return _outcomes(pairs, differences, design).assign(
        test=design.test,
        low=low,
        high=high,
        p_value=p,
        p_adjusted=design.adjust(p),
        verdict=verdict.astype(int),
        n_families=[len(set(families[~np.isnan(column)])) for column in differences.T],
        p_by_family=design.adjust(family_p),
        family_verdict=(family_lean * (design.adjust(family_p) < design.alpha)).astype(int),
        needs=needed,
    )


def with_bayes(tested: pd.DataFrame, means: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Add the Bayesian signed-rank test's chances that `a` is better, equivalent and worse."""
    chances = np.full((len(tested), 3), np.nan)
    for row, (a, b) in enumerate(with_progress(tested[["a", "b"]].to_numpy(), "pairs")):
        if len(shared := leads(means, a, b, design)) > 1:
            chances[row] = bayes.probabilities(bayes.posterior(shared, design.rope))
    return tested.assign(p_better=chances[:, 0], p_equivalent=chances[:, 1], p_worse=chances[:, 2])


def leads(means: pd.DataFrame, a: str, b: str, design: Design) -> np.ndarray:
    """How far `a` is ahead on each dataset that both have. Sorted, so seeded draws ignore the order."""
    ahead = design.sign * (means[a].to_numpy() - means[b].to_numpy())
    return np.sort(ahead[~np.isnan(ahead)])


def within_datasets(
    folds: pd.DataFrame, ratios: dict[str, float], pairs: Pairs, design: Design
) -> pd.DataFrame:
    """The corrected resampled t-test, in the form of `across_datasets` with a row for each dataset and pair.

    `folds` is (dataset, repeat, fold) x pipelines; `ratios` are test rows over training rows.
    """
    first, second = _positions(folds, pairs)
    values, found = folds.to_numpy(), [np.empty((4, 0))]
    rows = folds.groupby(level="dataset").indices
    for dataset in ratios:
        own = values[rows[dataset]] if dataset in rows else np.full((1, values.shape[1]), np.nan)
        differences = (own[:, first] - own[:, second]).T
        p, half_width = corrected_t_test(differences, ratios[dataset], design.alpha)
        found.append(
            np.array([differences.mean(axis=1), half_width, p, holm(p) if design.correction == "holm" else p])
        )
    mean, half_width, p, adjusted = np.hstack(found)
    return _outcomes(pairs * len(ratios), mean[None], design).assign(
        dataset=np.repeat(list(ratios), len(pairs)),
        test=WITHIN_DATASET,
        low=mean - half_width,
        high=mean + half_width,
        p_value=p,
        p_adjusted=adjusted,
        verdict=(np.sign(np.nan_to_num(design.sign * mean)) * (adjusted < design.alpha)).astype(int),
        p_by_family=np.nan,
    )
