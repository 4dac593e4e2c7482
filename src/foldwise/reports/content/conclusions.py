"""A report's conclusions as questions with answers, so that the next report can tell which have changed."""

from foldwise.reports.content.analysis import MetricAnalysis
from foldwise.reports.content.findings import contrast_claims
from foldwise.reports.content.view import PIPELINES, View
from foldwise.stats.claims import Claim, Verdict
from foldwise.words import joined

_NO_DIFFERENCE = ""


def _outcome(claim: Claim, a: str, b: str) -> str:
    outcomes = {
        Verdict.BETTER: f"{a} is better",
        Verdict.WORSE: f"{b} is better",
        Verdict.EQUIVALENT: "they are equivalent",
        Verdict.UNDECIDED: _NO_DIFFERENCE,
    }
    return outcomes[claim.verdict]


def _view_answers(view: View) -> dict[str, str]:
    topic = view.title if view.kind == PIPELINES else f"{view.title}, over {view.kind}"
    answers = {}
    if len(view.ranks):
        answers[f"{topic}: first place"] = joined(sorted(view.best))
    for claim in view.claims:
        first, second = sorted([claim.a, claim.b])
        answers[f"{topic}: {first} against {second}"] = _outcome(claim, claim.a, claim.b)
    return answers


def conclusions(analyses: dict[str, MetricAnalysis]) -> dict[str, str]:
    """The answer to each question. The analyses must be of evidence that has no display names."""
    answers: dict[str, str] = {}
    for analysis in analyses.values():
        for view in analysis.views:
            answers |= _view_answers(view)
        if contrasts := analysis.contrasts:
            for name, claim in contrast_claims(contrasts).items():
                answers[f"{contrasts.title}: {name}"] = _outcome(claim, "the first side", "the second side")
    return answers


def _answer_in_words(answers: dict[str, str], question: str) -> str:
    if question not in answers:
        return "not compared"
    if answers[question] == _NO_DIFFERENCE:
        return "no significant difference"
    return answers[question]


def changed_conclusions(before: dict[str, str], now: dict[str, str]) -> list[str]:
    """A sentence for each answer that changed. A pair that comes or goes with no difference is no change."""
    sentences = []
    for question in now | before:
        if before.get(question, _NO_DIFFERENCE) != now.get(question, _NO_DIFFERENCE):
            old = _answer_in_words(before, question)
            new = _answer_in_words(now, question)
            sentences.append(f'{question}. Was "{old}", now "{new}".')
    return sentences
