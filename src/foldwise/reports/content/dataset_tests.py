"""The tests that take every dataset as independent. Papers ask for them, so they stand beside the claims."""

import math
from collections.abc import Iterator
from functools import partial

from foldwise.reports.content import wording
from foldwise.reports.content.diagram import diagram_by_test
from foldwise.reports.content.findings import leading_claims
from foldwise.reports.content.tables import shown_positions
from foldwise.reports.content.view import PIPELINES, View
from foldwise.reports.figures.comparison import posterior_simplexes
from foldwise.reports.formats.blocks import Block, Figure, Section, Table, Text
from foldwise.reports.formats.text import ABSENT, capitalised, number, p_is, p_number, plus_minus
from foldwise.stats.comparison import leads
from foldwise.stats.limits import FEWEST_UNITS, fewest_to_reject
from foldwise.stats.ranks import critical_difference
from foldwise.words import counted

MOST_POSTERIORS = 4
_TEST_NAMES = {
    "wilcoxon": "the Wilcoxon signed-rank test",
    "wilcoxon-ranks": "the Wilcoxon signed-rank test on ranks (zeros split)",
    "nemenyi": "the Nemenyi test",
}


def test_in_words(view: View) -> str:
    name = _TEST_NAMES[view.design.test]
    return name if view.design.test == "nemenyi" else f"{name} with {wording.correction_in_words(view)}"


def what_it_assumes(view: View) -> str:
    """A sentence for every exhibit of these tests."""
    if view.evidence.families.is_unique:
        return "It compares ranks and not means, so it can differ from the claims."
    return (
        "It counts related datasets as independent, and so finds differences far too often: it describes "
        "these datasets, and supports no claim about others."
    )


def _datasets_needed(view: View, n_tests: int) -> int:
    """The fewest datasets on which the test can reject."""
    design = view.design
    if design.test != "nemenyi":
        return fewest_to_reject(design.alpha, n_tests if design.corrected else 1)
    # The critical difference shrinks with the root of the number of datasets.
    widest_gap = len(view.ranks) - 1
    on_one_dataset = critical_difference(1, len(view.ranks), design.alpha)
    return int((on_one_dataset / widest_gap) ** 2) + 1


def _shortage(view: View) -> Iterator[Text]:
    n_tests = int(view.tests["p_value"].notna().sum())
    if not n_tests:
        return
    needed = _datasets_needed(view, n_tests)
    n_datasets = int(view.tests["n_datasets"].max())
    if n_datasets < needed:
        yield Text(
            f"Too few datasets: with {n_datasets}, {test_in_words(view)} over {counted(n_tests, 'pair')} can "
            f"never reject at {view.design.alpha:g}. It needs {needed}."
        )


def _omnibus(view: View) -> Iterator[Text]:
    friedman = view.friedman
    if not friedman:
        return
    n_datasets, n_ranked = view.block.shape
    degrees = n_ranked - 1
    error_degrees = degrees * (n_datasets - 1)
    yield Text(
        f"Friedman test on {counted(n_datasets, 'dataset')}: "
        f"chi-square({degrees}) = {friedman.chi_square:.2f}, {p_is(friedman.p_value)}. "
        f"Iman-Davenport: F({degrees}, {error_degrees}) = {friedman.f_statistic:.2f}, "
        f"{p_is(friedman.f_p_value)}. {what_it_assumes(view)}"
    )


def _survives_drop_one(verdict: int, needs: list[str]) -> str:
    if not verdict:
        return ""
    return f"no: each of {len(needs)} undoes it" if needs else "yes"


def _chance(probability: float) -> str:
    return ABSENT if math.isnan(probability) else f"{probability:.2f}"


def _bayesian_limit(view: View) -> str:
    is_thin = view.evidence.families.nunique() < FEWEST_UNITS
    return f" On fewer than {FEWEST_UNITS} families, its chances support no claim." if is_thin else ""


def _tests_table(view: View) -> Table:
    tests = view.tests.join(view.chances)
    rows = []
    for test in tests.iloc[shown_positions(view)].itertuples():
        difference = number(test.mean_difference, signed=True)
        p_values = [p_number(test.p_adjusted), p_number(test.p_by_family)]
        survives = _survives_drop_one(test.dataset_verdict, test.needs)
        chances = map(_chance, [test.p_better, test.p_equivalent, test.p_worse])
        rows.append([test.a, test.b, str(test.n_datasets), difference, *p_values, survives, *chances])
    caption = (
        f"{capitalised(view.title)}: {test_in_words(view)}, over datasets. {what_it_assumes(view)} A result "
        "survives drop-one if it stays significant without any one dataset. P(A), P(rope) and P(B) are from "
        f"the Bayesian signed-rank test over families, with a rope of {plus_minus(view.design.rope)}."
        f"{_bayesian_limit(view)}"
    )
    header = ["A", "B", "datasets", "mean A - B", "p over datasets", "p over families", "survives drop-one"]
    return Table(view.file_name("tests"), caption, [*header, "P(A)", "P(rope)", "P(B)"], rows, keys=2)


def _posteriors(view: View) -> Iterator[Figure]:
    """The Bayesian test of the control, or else of the winner."""
    tested = [claim for claim in leading_claims(view) if claim.n_compared > 1]
    pairs = [(claim.a, claim.b) for claim in tested[:MOST_POSTERIORS]]
    if not pairs:
        return
    ahead = dict(zip(pairs, leads(view.means, view.evidence.families, pairs, view.design), strict=True))
    caption = (
        f"Bayesian signed-rank test over families, of {pairs[0][0]} against its best-ranked rivals, with a "
        f"region of practical equivalence of {plus_minus(view.design.rope)}. Each point is a draw from the "
        f"posterior.{_bayesian_limit(view)}"
    )
    yield Figure(view.file_name("bayes"), caption, partial(posterior_simplexes, ahead, view.design.rope))


def other_tests(view: View) -> Iterator[Section]:
    if view.single_dataset or not view.pairs:
        return
    blocks: list[Block] = [*_omnibus(view), *_shortage(view)]
    is_asked_for = view.design.test != "wilcoxon"
    if is_asked_for and len(view.ranks) > 1 and len(view.block) > 1:
        blocks.append(diagram_by_test(view, test_in_words(view), what_it_assumes(view)))
    blocks.append(_tests_table(view))
    if view.kind == PIPELINES:
        blocks += _posteriors(view)
    yield Section("Tests on ranks, beside the claims", blocks, folded=not is_asked_for)
