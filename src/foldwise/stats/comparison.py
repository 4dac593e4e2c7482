"""Compare pipelines across datasets, and see how much each result leans on any one of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.progress import with_progress
from foldwise.stats import bayes
from foldwise.stats.folds import corrected_t_test
from foldwise.stats.ranks import nemenyi, rank_rows
from foldwise.stats.signed_rank import DECIMALS, Significance, holm, signed_rank

N_RESAMPLES = 2000
WITHIN_DATASET = "corrected-t"
Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Design:
    """How pipelines are compared on one metric. `rope` is the difference that is too small to matter."""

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

    def verdicts(self, tested: Significance) -> np.ndarray:
        """For each pair: 1 if the first is significantly better, -1 if the second is, and else 0."""
        return np.where(self.adjust(tested.p) < self.alpha, tested.lean, 0).astype(int)


def complete_block(means: pd.DataFrame) -> pd.DataFrame:
    """The datasets that all pipelines have. Pipelines that would leave none are dropped, sparsest first."""
    block = means.dropna(axis=1, how="all")
    while len(block.columns) and block.dropna().empty:
        coverage = block.count()
        if coverage.nunique() > 1:
            block = block.loc[:, coverage > coverage.min()]
        else:
            block = block.drop(columns=max(block.columns))
    return block.dropna()


def mean_ranks(means: pd.DataFrame, design: Design) -> pd.Series:
    """Each pipeline's mean rank over the complete block of `means`, best first."""
    block = complete_block(means)
    if block.empty:
        return pd.Series([], block.columns[:0], dtype=float)
    ranks = rank_rows(design.sign * block.to_numpy()).mean(axis=0)
    return pd.Series(ranks, block.columns, dtype=float).sort_values(kind="stable")


def _family_means(values: np.ndarray, families: np.ndarray) -> np.ndarray:
    return pd.DataFrame(values).groupby(families).mean().to_numpy()


def _test_columns(values: np.ndarray, first: np.ndarray, second: np.ndarray, test: str) -> Significance:
    """Test each of the columns `first` against its partner in `second`. Higher values are better.

    For the rank tests, `values` has only whole columns and empty ones.
    """
    if not len(values):
        return Significance(np.full(len(first), np.nan), np.zeros(len(first)))
    if test == "wilcoxon":
        return signed_rank((values[:, first] - values[:, second]).T)
    is_ranked = ~np.isnan(values[0])
    ranks = np.full_like(values, np.nan)
    ranks[:, is_ranked] = rank_rows(values[:, is_ranked])
    gaps = (ranks[:, second] - ranks[:, first]).T
    if test == "wilcoxon-ranks":
        return signed_rank(gaps, split_zeros=True)
    mean_gaps = gaps.mean(axis=1)
    p = nemenyi(mean_gaps, len(values), int(is_ranked.sum()))
    return Significance(p, np.sign(np.nan_to_num(mean_gaps)))


def family_intervals(differences: np.ndarray, families: np.ndarray, alpha: float) -> np.ndarray:
    """Percentile intervals of each column's mean, resampling whole families: a row of lows, one of highs."""
    grouped = pd.DataFrame(differences).groupby(families)
    sums = grouped.sum().to_numpy()
    counts = grouped.count().to_numpy()
    has_family = counts > 0
    intervals = np.full((2, differences.shape[1]), np.nan)
    # Columns that have the same families are resampled together.
    for present in np.unique(has_family, axis=1).T:
        n = present.sum()
        if n < 2:
            continue
        columns = (has_family == present[:, None]).all(axis=0)
        times_drawn = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), N_RESAMPLES)
        resampled = (times_drawn @ sums[present][:, columns]) / (times_drawn @ counts[present][:, columns])
        intervals[:, columns] = np.quantile(resampled, [alpha / 2, 1 - alpha / 2], axis=0)
    return intervals


def _tallies(pairs: Pairs, differences: np.ndarray, design: Design) -> pd.DataFrame:
    """Each pair's wins, ties, losses and mean difference. `differences` is datasets x pairs."""
    ahead = np.round(design.sign * differences, DECIMALS)
    n = (~np.isnan(differences)).sum(axis=0)
    return pd.DataFrame(pairs, columns=["a", "b"]).assign(
        n_datasets=n,
        wins=(ahead > 0).sum(axis=0),
        ties=(ahead == 0).sum(axis=0),
        losses=(ahead < 0).sum(axis=0),
        mean_difference=np.nansum(differences, axis=0) / np.where(n > 0, n, np.nan),
    )


def _columns_of(pairs: Pairs, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The positions in the table of the pairs' first sides, and of their second sides."""
    first = table.columns.get_indexer([a for a, _ in pairs])
    second = table.columns.get_indexer([b for _, b in pairs])
    return first, second


def _needed_datasets(
    means: pd.DataFrame, pairs: Pairs, verdicts: np.ndarray, design: Design
) -> list[list[str]]:
    """For each pair with a significant verdict, the datasets without any one of which it does not hold."""
    needed: list[list[str]] = [[] for _ in pairs]
    if not verdicts.any():
        return needed
    first, second = _columns_of(pairs, means)
    values = design.sign * means.to_numpy()
    for row, dataset in enumerate(means.index):
        without = design.verdicts(_test_columns(np.delete(values, row, axis=0), first, second, design.test))
        for pair in np.flatnonzero((verdicts != 0) & (without != verdicts)):
            needed[pair].append(dataset)
    return needed


def across_datasets(means: pd.DataFrame, family_of: pd.Series, pairs: Pairs, design: Design) -> pd.DataFrame:
    """Test the pairs on `means`, which is datasets x pipelines, and give a row for each.

    `verdict` is 1 if `a` is significantly better, -1 if `b` is, and else 0. `mean_difference` is a - b as
    measured; `wins` are a's, whichever direction is better.
    """
    means = means.sort_index()  # seeded resampling must not depend on the order of the config
    if design.test != "wilcoxon":
        means = complete_block(means).reindex(columns=means.columns)
    families = family_of[means.index].to_numpy()
    first, second = _columns_of(pairs, means)
    measured = means.to_numpy()
    differences = measured[:, first] - measured[:, second]
    values = design.sign * measured

    over_datasets = _test_columns(values, first, second, design.test)
    if design.test == "wilcoxon":
        over_families = signed_rank(_family_means(design.sign * differences, families).T)
    else:
        over_families = _test_columns(_family_means(values, families), first, second, design.test)
    verdicts = design.verdicts(over_datasets)
    low, high = family_intervals(differences, families, design.alpha)
    return _tallies(pairs, differences, design).assign(
        test=design.test,
        low=low,
        high=high,
        p_value=over_datasets.p,
        p_adjusted=design.adjust(over_datasets.p),
        verdict=verdicts,
        n_families=[len(set(families[~np.isnan(column)])) for column in differences.T],
        p_by_family=design.adjust(over_families.p),
        family_verdict=design.verdicts(over_families),
        needs=_needed_datasets(means, pairs, verdicts, design),
    )


def with_bayes(tested: pd.DataFrame, means: pd.DataFrame, design: Design) -> pd.DataFrame:
    """The tested pairs, with the Bayesian test's chances that `a` is better, equivalent and worse."""
    chances = np.full((len(tested), 3), np.nan)
    for row, (a, b) in enumerate(with_progress(tested[["a", "b"]].to_numpy(), "pairs")):
        ahead = leads(means, a, b, design)
        if len(ahead) > 1:
            chances[row] = bayes.probabilities(bayes.posterior(ahead, design.rope))
    better, equivalent, worse = chances.T
    return tested.assign(p_better=better, p_equivalent=equivalent, p_worse=worse)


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
    first, second = _columns_of(pairs, folds)
    values = folds.to_numpy()
    rows_of = folds.groupby(level="dataset").indices
    mean, half_width, p, adjusted = np.full((4, len(ratios), len(pairs)), np.nan)
    for i, (dataset, ratio) in enumerate(ratios.items()):
        if dataset not in rows_of:
            continue
        scores = values[rows_of[dataset]]
        differences = (scores[:, first] - scores[:, second]).T
        mean[i] = differences.mean(axis=1)
        p[i], half_width[i] = corrected_t_test(differences, ratio, design.alpha)
        adjusted[i] = holm(p[i]) if design.correction == "holm" else p[i]
    verdicts = np.where(adjusted < design.alpha, np.sign(design.sign * mean), 0)
    return _tallies(pairs * len(ratios), mean.reshape(1, -1), design).assign(
        dataset=np.repeat(list(ratios), len(pairs)),
        test=WITHIN_DATASET,
        low=(mean - half_width).ravel(),
        high=(mean + half_width).ravel(),
        p_value=p.ravel(),
        p_adjusted=adjusted.ravel(),
        verdict=verdicts.ravel().astype(int),
        p_by_family=np.nan,
    )
