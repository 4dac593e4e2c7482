"""Which test a view uses, and how much it is able to show."""

from dataclasses import dataclass
from typing import Literal

from foldwise.reports.content.pairs import Pair
from foldwise.reports.content.view import View
from foldwise.stats.comparison import WITHIN_DATASET
from foldwise.stats.ranks import critical_difference
from foldwise.stats.signed_rank import fewest_to_reject
from foldwise.words import counted

TEST_NAMES = {
    "wilcoxon": "the Wilcoxon signed-rank test",
    "wilcoxon-ranks": "the Wilcoxon signed-rank test on ranks (zeros split)",
    "nemenyi": "the Nemenyi test",
    WITHIN_DATASET: "the corrected resampled t-test of Nadeau and Bengio",
}


@dataclass(frozen=True)
class Shortage:
    """Why a test could not reject, whatever the scores. `of` is what there is too little of."""

    of: Literal["folds", "shared datasets", "datasets", "families"]
    sentence: str


def test_in_words(view: View) -> str:
    test = WITHIN_DATASET if view.single_dataset else view.design.test
    if test == "nemenyi":
        return TEST_NAMES[test]
    correction = "Holm's correction" if view.design.correction == "holm" else "no correction"
    return f"{TEST_NAMES[test]} with {correction}"


def unconfirmed(pair: Pair, view: View) -> bool:
    """Whether a pair differs significantly over datasets, but not once related datasets count as one."""
    return pair.verdict != 0 and not view.single_dataset and pair.family_verdict != pair.verdict


def _why_folds_allow_no_test(view: View) -> str:
    has_differences = view.pairs["mean_difference"].notna().any()
    if has_differences and len(view.folds) > 1 and view.evidence.ratios:
        return "the same difference on every fold"
    return "no repeated splits of known size"


def _datasets_needed(view: View, n_tests: int) -> int:
    """The fewest datasets on which the test can reject."""
    design = view.design
    if design.test != "nemenyi":
        return fewest_to_reject(design.alpha, n_tests if design.corrected else 1)
    # The critical difference shrinks with the root of the number of datasets.
    widest_gap = len(view.ranks) - 1
    on_one_dataset = critical_difference(1, len(view.ranks), design.alpha)
    return int((on_one_dataset / widest_gap) ** 2) + 1


def shortage_of(view: View) -> Shortage | None:
    """What keeps the test from ever rejecting, over datasets or over families. None if nothing does."""
    n_tests = int(view.pairs["p_value"].notna().sum())
    if view.single_dataset:
        if n_tests:
            return None
        why = _why_folds_allow_no_test(view)
        return Shortage("folds", f"With one dataset and {why}, no test is possible.")
    if not n_tests:
        return Shortage("shared datasets", "No two pipelines share a dataset, so no test is possible.")

    needed = _datasets_needed(view, n_tests)
    n_datasets = int(view.pairs["n_datasets"].max())
    n_families = int(view.pairs["n_families"].max())
    over = f" over {counted(n_tests, 'pair')}" if n_tests > 1 else ""
    if n_datasets < needed:
        return Shortage(
            "datasets",
            f"Too few datasets: with {n_datasets}, {test_in_words(view)}{over} can never reject at "
            f"{view.design.alpha:g}. It needs {needed}.",
        )
    if n_families < needed:
        return Shortage(
            "families",
            f"Too few families: on {n_families}, the test{over} can never reject. It needs {needed}.",
        )
    return None


def can_reject(view: View) -> bool:
    """Whether any scores could make the test reject. Too few families only keep it from being confirmed."""
    if view.pairs.empty:
        return False
    shortage = shortage_of(view)
    return shortage is None or shortage.of == "families"
