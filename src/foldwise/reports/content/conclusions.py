"""A report's conclusions as questions with answers, so that the next report can tell which have changed."""

from foldwise.reports.content.analysis import MetricAnalysis
from foldwise.reports.content.findings import contrast_findings
from foldwise.reports.content.pairs import each_pair
from foldwise.reports.content.view import PIPELINES, View
from foldwise.words import joined

_NO_DIFFERENCE = ""


def _view_answers(view: View) -> dict[str, str]:
    topic = view.title if view.kind == PIPELINES else f"{view.title}, over {view.kind}"
    answers = {}
    if len(view.ranks):
        answers[f"{topic}: first place"] = joined(sorted(view.best))
    for pair in each_pair(view.pairs):
        first, second = sorted([pair.a, pair.b])
        answer = f"{pair.winner} is better" if pair.verdict else _NO_DIFFERENCE
        answers[f"{topic}: {first} against {second}"] = answer
    return answers


def conclusions(analyses: dict[str, MetricAnalysis]) -> dict[str, str]:
    """The answer to each question. The analyses must be of evidence that has no display names."""
    answers: dict[str, str] = {}
    for analysis in analyses.values():
        for view in analysis.views:
            answers |= _view_answers(view)
        if contrasts := analysis.contrasts:
            for name, finding in contrast_findings(contrasts).items():
                answers[f"{contrasts.title}: {name}"] = finding.result if finding.verdict else _NO_DIFFERENCE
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
