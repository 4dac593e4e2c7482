"""Headline numbers as LaTeX macros."""

import re
import unicodedata

from foldwise.files import digest
from foldwise.reports.content.analysis import MetricAnalysis, from_side_of
from foldwise.reports.formats.text import joined, latex, number, p_number

_DIGITS = ["Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine"]
_HEX_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def _letters(name: str) -> str:
    """A macro's name may hold only letters."""
    words = re.findall(r"[A-Za-z]+|[0-9]", unicodedata.normalize("NFKD", name))
    return "".join(_DIGITS[int(word)] if word.isdigit() else word.capitalize() for word in words)


def _macro_names(names: list[str]) -> dict[str, str]:
    """Names that would collide are told apart by a digest, so that a macro never changes its meaning."""
    plain = [_letters(name) for name in names]
    return {
        name: letters
        if letters and plain.count(letters) == 1
        else letters + "X" + digest(name)[:5].translate(_HEX_LETTERS)
        for name, letters in zip(names, plain, strict=True)
    }


def macros(analyses: dict[str, MetricAnalysis], title: str) -> str:
    evidence = next(iter(analyses.values())).pipelines.evidence
    # By the config's own names, so that a display name breaks no paper.
    pipelines = dict(
        zip(evidence.pipelines.index, _macro_names(list(evidence.labels(str).index)).values(), strict=True)
    )
    metrics = _macro_names(list(analyses))
    values = {
        "Datasets": str(len(evidence.families)),
        "Families": str(evidence.families.nunique()),
        "Pipelines": str(len(pipelines)),
    }
    for metric, analysis in analyses.items():
        view, prefix = analysis.pipelines, metrics[metric]
        for name, rank in view.ranks.items():
            values[f"{prefix}Mean{pipelines[name]}"] = number(view.block[name].mean())
            values[f"{prefix}Rank{pipelines[name]}"] = f"{rank:.2f}"
        if view.friedman:
            values[f"{prefix}FriedmanP"] = p_number(view.friedman.f_p_value)
        if view.best:
            values[f"{prefix}Best"] = joined(view.best)
        for subject in dict.fromkeys(
            [a for a, _ in view.declared] if view.declared else view.ranks.index[:1]
        ):
            for pair in from_side_of(view.pairs, subject).itertuples():
                values[f"{prefix}P{pipelines[subject]}Vs{pipelines[pair.b]}"] = p_number(pair.p_adjusted)
    study = _letters(title)
    return "".join(f"\\newcommand{{\\fw{study}{name}}}{{{latex(value)}}}\n" for name, value in values.items())
