"""Whether tuning, ensembling and more budget helped, as claims."""

from dataclasses import replace

import pandas as pd

from foldwise.plan.model import Search
from foldwise.reports.content import wording
from foldwise.reports.content.analysis import group_means
from foldwise.reports.content.chosen import ONE_SEARCH
from foldwise.reports.content.evidence import Evidence
from foldwise.reports.content.view import View
from foldwise.stats.claims import Claim, Verdict
from foldwise.words import counted

_BUDGET = "the second half of the budget"
_EFFECTS = {
    Verdict.BETTER: "helped",
    Verdict.WORSE: "did harm",
    Verdict.EQUIVALENT: "made no difference that matters",
    Verdict.UNDECIDED: "made no significant difference",
}


def variant_label(evidence: Evidence, tuned: str, variant: str) -> str | None:
    """The label of a variant of a tuned pipeline, if the study has it."""
    if variant == "tuned":
        return tuned
    preprocessing, method = evidence.pipelines.loc[tuned]
    return evidence.label_of.get((preprocessing, f"{method}[{variant}]"))


def _variants(view: View, tuned: list[str], after: str, before: str) -> tuple[list[str], list[str]]:
    """The labels of two variants, of the tuned pipelines that have both."""
    afters, befores = [], []
    for label in tuned:
        own_after, own_before = (variant_label(view.evidence, label, variant) for variant in (after, before))
        if own_after and own_before:
            afters.append(own_after)
            befores.append(own_before)
    return afters, befores


def _by_budget(view: View, searches: dict[str, Search], trials: pd.DataFrame) -> pd.DataFrame | None:
    """Folds x (whole, half): the test scores of the leaders at the whole budget and at half of it.

    Only a sampled search for the view's own metric has them.
    """
    sizes = {
        label: search.size
        for label, search in searches.items()
        if not search.listed and search.size > 1 and search.objective.name == view.metric
    }
    trials = trials[trials["pipeline"].isin(list(sizes))]
    if trials.empty:
        return None
    leading = trials["test_score"].groupby([trials[key] for key in ONE_SEARCH]).ffill()
    budgets = trials["pipeline"].map(sizes)
    columns = {}
    for name, n_trials in {"whole": budgets, "half": budgets // 2}.items():
        at_budget = trials.assign(leading=leading)[trials["trial"] + 1 == n_trials]
        by_pipeline = at_budget.pivot_table("leading", ["dataset", "repeat", "fold"], "pipeline")
        columns[name] = by_pipeline.reindex(view.folds.index, columns=list(sizes)).mean(axis=1, skipna=False)
    return pd.DataFrame(columns)


def _gains(view: View, searches: dict[str, Search], trials: pd.DataFrame) -> dict[str, Claim]:
    """The claim about each means of improvement that the study has tried."""
    sides: dict[str, list[str]] = {}
    pairs = {}
    for what, after, before in (("tuning", "tuned", "default"), ("ensembling", "ensemble", "tuned")):
        afters, befores = _variants(view, list(searches), after, before)
        if afters:
            # A side of one pipeline keeps its label, so that the pair keeps the claim that it has elsewhere.
            pairs[what] = ("\n".join(afters), "\n".join(befores))
            sides |= dict(zip(pairs[what], (afters, befores), strict=True))
    measured = group_means(view.measured, sides).reindex(view.measured.index)
    folds = group_means(view.folds, sides).reindex(view.folds.index)
    by_budget = _by_budget(view, searches, trials)
    if by_budget is not None:
        by_budget = by_budget.add_prefix("\n")  # which no label starts with
        pairs[_BUDGET] = ("\nwhole", "\nhalf")
        measured = measured.join(by_budget.groupby(level="dataset").mean(skipna=False))
        folds = folds.join(by_budget)
    own = replace(view, measured=measured, folds=folds, declared=list(pairs.values()), settled=view.claims)
    return dict(zip(pairs, own.claims, strict=True)) if pairs else {}


def _effect(claim: Claim, view: View) -> str:
    if not claim.n_compared:
        return "has no complete result"
    if claim.has_interval:
        return f"{_EFFECTS[claim.verdict]} ({wording.figures(claim, view)})"
    if claim.estimate == 0:
        return "changed nothing"
    direction = "improved" if view.design.sign * claim.estimate > 0 else "worsened"
    return f"{direction} the score, untested ({wording.figures(claim, view)})"


def gains_sentence(view: View, searches: dict[str, Search], trials: pd.DataFrame) -> str:
    """`searches` are those of the tuned pipelines, by their labels."""
    gains = _gains(view, searches, trials)
    clauses = [f"{what} {_effect(claim, view)}" for what, claim in gains.items()]
    if "tuning" not in gains:
        clauses.insert(0, "the gain from tuning is unknown, since no untuned variant was run")
    are_whole_grids = all(
        search.listed and search.size == search.combinations for search in searches.values()
    )
    if are_whole_grids:
        clauses.append("more budget could not help, since every candidate was tried")
    elif _BUDGET not in gains:
        clauses.append("the gain from more budget was not measured")
    whose = (
        next(iter(searches))
        if len(searches) == 1
        else f"the mean of {counted(len(searches), 'tuned pipeline')}"
    )
    return f"For {whose}, on {view.title}: {'; '.join(clauses)}."
