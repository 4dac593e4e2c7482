"""Text for a paper: headline numbers as LaTeX macros, and the protocol as a paragraph."""

import platform
import re
import unicodedata
from collections import defaultdict
from importlib.metadata import version

from foldwise.files import digest
from foldwise.reports.analysis import MetricAnalysis, from_side_of
from foldwise.reports.findings import test_in_words
from foldwise.reports.text import counted, joined, latex, number, p_number
from foldwise.study.model import Study
from foldwise.study.pipelines import shown

_DIGITS = ["Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine"]
_HEX_LETTERS = str.maketrans("0123456789", "ghijklmnop")
_LIBRARIES = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn", "numpy": "NumPy", "scipy": "SciPy"}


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
    pipelines = _macro_names(list(evidence.pipelines.index))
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
        for best in view.ranks.index[:1]:
            values[f"{prefix}Best"] = best
        for subject in dict.fromkeys(
            [a for a, _ in view.declared] if view.declared else view.ranks.index[:1]
        ):
            for pair in from_side_of(view.pairs, subject).itertuples():
                values[f"{prefix}P{pipelines[subject]}Vs{pipelines[pair.b]}"] = p_number(pair.p_adjusted)
    study = _letters(title)
    return "".join(f"\\newcommand{{\\fw{study}{name}}}{{{latex(value)}}}\n" for name, value in values.items())


def tests_paragraph(analyses: dict[str, MetricAnalysis]) -> str:
    view = next(iter(analyses.values())).pipelines
    evidence, alpha = view.evidence, view.design.alpha
    metrics = joined([analysis.pipelines.title for analysis in analyses.values()], 99)
    how = (
        "computed on the pooled out-of-fold predictions of each repeat"
        if evidence.compare.pooled
        else "averaged over the folds of each dataset"
    )
    scope = "each against the control" if view.declared is not None else "all pairs"
    told = (
        f"We report {metrics}, {how}. Pipelines ({scope}) were compared by {test_in_words(view)}, "
        f"two-sided, at a level of {alpha:g}"
    )
    if view.single_dataset:
        return told + "."
    told += ", with datasets as the unit" + (
        ", beside a Friedman test with the Iman-Davenport statistic." if view.friedman else "."
    )
    if evidence.compare.contrasts:
        told += (
            f" The declared contrasts ({joined(c.name for c in evidence.compare.contrasts)}) were tested as "
            "a family of their own."
        )
    return told + (
        " Each test was repeated on the means of the "
        f"{counted(evidence.families.nunique(), 'family', 'families')} of datasets "
        "and with each dataset left out; intervals come from a percentile bootstrap over families."
    )


def design_paragraph(study: Study) -> str:
    splits = defaultdict(list)
    pipelines = {(g.pipeline.preprocessing, g.pipeline.method): g.pipeline for g in study.groups}
    for sample in {group.sample.dataset.name: group.sample for group in study.groups}.values():
        splits[sample.split.describe()].append(sample.dataset.name)
    how = joined(
        [split if len(splits) == 1 else f"{split} ({joined(names)})" for split, names in splits.items()], 99
    )
    told = [
        f"We evaluated {counted(len(pipelines), 'pipeline')} on "
        f"{counted(sum(map(len, splits.values())), 'dataset')} by {how}.",
        "All pipelines saw the same folds, and every step was fitted on the training rows alone.",
        f"The seed {study.samples[0].seed} decided the splits and every unset random state.",
    ]
    methods = {pipeline.method: pipeline for pipeline in pipelines.values()}
    for name, pipeline in methods.items():
        if tune := pipeline.tune:
            search = f"{tune.n_iter} random draws from" if tune.n_iter else "a grid search over"
            told.append(
                f"{name} was tuned inside each training fold for {tune.metric.title or tune.metric_name}, "
                f"by {search} {shown(tune.space)} with {tune.cv.describe()}."
            )
        if pipeline.select == "dataset":
            told.append(
                f"As an exception, {name} chose one setting per dataset from the mean training score of all "
                "folds, so a fold's test labels could affect the choice through the other folds."
            )
    if not any(pipeline.tune for pipeline in methods.values()):
        told.append("No nested hyperparameter search was used.")
    libraries = {
        _LIBRARIES.get(name, name): v
        for pipeline in pipelines.values()
        for name, v in pipeline.code.libraries.items()
    }
    software = [
        f"foldwise {version('foldwise')}",
        f"Python {platform.python_version()}",
        *(f"{name} {v}" for name, v in sorted(libraries.items())),
    ]
    return " ".join([*told, f"We used {joined(software, 99)}."])
