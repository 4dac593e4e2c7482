"""Headline numbers as LaTeX macros."""

import re
import unicodedata
from collections import Counter

from foldwise.files import digest
from foldwise.reports.content.analysis import MetricAnalysis, pipeline_views
from foldwise.reports.content.pairs import each_pair, from_side_of
from foldwise.reports.content.view import View
from foldwise.reports.formats.text import latex, number, p_number
from foldwise.words import joined

_DIGITS = ["Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine"]
_HEX_LETTERS = str.maketrans("0123456789", "ghijklmnop")


def _letters(name: str) -> str:
    """A name in letters alone, which is all that a macro's name may hold: `f1` becomes `FOne`."""
    words = re.findall(r"[A-Za-z]+|[0-9]", unicodedata.normalize("NFKD", name))
    return "".join(_DIGITS[int(word)] if word.isdigit() else word.capitalize() for word in words)


def _macro_names(names: list[str]) -> list[str]:
    """Each name in letters. Those that would collide get a digest, so a macro never changes its meaning."""
    uses = Counter(map(_letters, names))
    macro_names = []
    for name in names:
        letters = _letters(name)
        if not letters or uses[letters] > 1:
            letters += "X" + digest(name)[:5].translate(_HEX_LETTERS)
        macro_names.append(letters)
    return macro_names


def _metric_values(view: View, pipelines: dict[str, str]) -> dict[str, str]:
    """One metric's numbers, by the end of their macros' names. `pipelines` are macro names by label."""
    values = {}
    for label, rank in view.ranks.items():
        values[f"Mean{pipelines[label]}"] = number(view.block[label].mean())
        values[f"Rank{pipelines[label]}"] = f"{rank:.2f}"
    if view.friedman:
        values["FriedmanP"] = p_number(view.friedman.f_p_value)
    if view.best:
        values["Best"] = joined(view.best)
    subjects = view.controls or list(view.ranks.head(1).index)
    for subject in subjects:
        for pair in each_pair(from_side_of(view.pairs, subject)):
            values[f"P{pipelines[subject]}Vs{pipelines[pair.b]}"] = p_number(pair.p_adjusted)
    return values


def macros(analyses: dict[str, MetricAnalysis], title: str) -> str:
    """The content of macros.tex. Each name starts with `fw` and the report's title."""
    views = pipeline_views(analyses)
    evidence = views[0].evidence
    # By the config's own names, so that a display name breaks no paper.
    own_labels = list(evidence.labels(str).index)
    pipelines = dict(zip(evidence.pipelines.index, _macro_names(own_labels), strict=True))
    values = {
        "Datasets": str(len(evidence.families)),
        "Families": str(evidence.families.nunique()),
        "Pipelines": str(len(pipelines)),
    }
    for metric, view in zip(_macro_names(list(analyses)), views, strict=True):
        for name, value in _metric_values(view, pipelines).items():
            values[metric + name] = value
    study = _letters(title)
    return "".join(f"\\newcommand{{\\fw{study}{name}}}{{{latex(value)}}}\n" for name, value in values.items())
