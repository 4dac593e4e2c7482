"""What a reader must know before trusting a study's numbers: failures, exceptions and the data."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from foldwise.data.facts import Audit
from foldwise.problems import problem_named
from foldwise.reports.formats.blocks import Block, Section, Table, Text, Verbatim
from foldwise.reports.formats.text import ABSENT, joined
from foldwise.stages.failures import failure_lines, search_warnings
from foldwise.stages.outcomes import table_use
from foldwise.stages.results import About, Results
from foldwise.words import counted

MOST_TRACEBACKS = 10
MOST_UNFOLDED_DATASETS = 12
SERIOUS_DUPLICATES = 0.3
MOST_SERIOUS = 5


def _serious_data(name: str, audit: Audit) -> Iterator[tuple[float, str]]:
    """With how serious each is."""
    if audit.target and audit.target.leaks:
        yield 2, f"{name}: {audit.warnings[0]}."
    if (share := audit.duplicate_rows / audit.rows) >= SERIOUS_DUPLICATES:
        yield (
            share,
            f"{name}: {audit.duplicate_rows:,} of {audit.rows:,} rows repeat another row's features, so a "
            "score may reward memory.",
        )


def serious_caveats(results: Results) -> list[str]:
    about, study = results.about, results.about.plan.study
    found = [
        "These results are from stored cells that this folder would not reproduce as it is: "
        f"{'; '.join(about.drift)}."
    ] * bool(about.drift)
    if about.failed_cells:
        found.append(f"{counted(about.failed_cells, 'cell')} failed, so some comparisons leave datasets out.")
    if peeking := list(dict.fromkeys(p.method for p in study.used_pipelines if p.select == "dataset")):
        found.append(
            f"{joined(peeking)} chooses one setting per dataset with the help of every fold's labels, so its "
            "scores are optimistic."
        )
    data = sorted(
        (entry for name, facts in about.datasets.items() for entry in _serious_data(name, facts.audit)),
        reverse=True,
    )
    more = [f"{counted(len(data) - MOST_SERIOUS, 'more such remark')}: see Failures and caveats."] * (
        len(data) > MOST_SERIOUS
    )
    return [*found, *search_warnings(results)[:3], *(text for _, text in data[:MOST_SERIOUS]), *more]


def failure_blocks(results: Results) -> Iterator[Block]:
    failures = results.tables["failures"]
    if failures.empty:
        yield Text("No cell failed.")
    else:
        yield Text(
            "These cells failed. They have no score; failures.csv lists each one.",
            failure_lines(results),
            lead=True,
        )
    for row in (
        failures[failures["traceback"] != ""]
        .drop_duplicates(["method", "traceback"])
        .head(MOST_TRACEBACKS)
        .itertuples()
    ):
        title = (
            f"Traceback: {row.dataset} / {row.preprocessing} / {row.method}, repeat {row.repeat}, fold "
            f"{row.fold}"
        )
        yield Section(title, [Verbatim(row.traceback)], folded=True)
    warned = (
        results.tables["warnings"]
        .groupby(["method", "message"], sort=False)["cells"]
        .sum()
        .sort_values(ascending=False)
    )
    if len(warned):
        items = [
            f"{method}, {counted(n, 'cell')}: {message}" for (method, message), n in warned.head(20).items()
        ]
        yield Section(
            f"Warnings from the estimators ({len(warned)})", [Text("Commonest first.", items)], folded=True
        )


def method_caveats(about: About) -> Iterator[Block]:
    pipelines = {pipeline.method: pipeline for pipeline in about.plan.study.used_pipelines}
    if peeking := [name for name, p in pipelines.items() if p.select == "dataset"]:
        yield Text(
            f'Exception to "nothing sees test rows": {joined(peeking)} chooses one setting per dataset from '
            "the mean training score of all folds. Each fold's test rows are training rows of the others, "
            "so their labels touch that choice."
        )
    if sharing := [name for name, p in pipelines.items() if p.select in ("dataset", "classes")]:
        yield Text(
            f"The times of {joined(sharing)} are those of the whole sweep that the setting was taken from."
        )
    if implied := [
        f"{name} ({p.implied_preprocessing})" for name, p in pipelines.items() if p.implied_preprocessing
    ]:
        yield Text(
            "The study gives no preprocessing, so these methods use their own default: "
            f"{joined(implied, 30)}."
        )
    if commands := [name for name, p in pipelines.items() if p.elsewhere and p.elsewhere.command]:
        yield Text(
            f"The fit time of {joined(commands)} is that of the whole command, with its start and its "
            "predictions."
        )
    if unobserved := list(
        dict.fromkeys(
            m for methods in about.methods.values() for m, facts in methods.items() if facts.unobserved
        )
    ):
        yield Text(
            f"Cells of {joined(unobserved)} are of cell format 1, which did not record the files that a fit "
            "read. If it reads any, check them with `foldwise verify`, or name the files in `inputs`."
        )


def dataset_properties(about: About) -> pd.DataFrame:
    found = pd.DataFrame({name: facts.audit.summary for name, facts in about.datasets.items()}).T
    sizes = {
        name: f.audit.target.classes.values()
        for name, f in about.datasets.items()
        if f.audit.target and f.audit.target.classes
    }
    return (
        found.assign(**{"imbalance ratio": pd.Series({n: max(c) / min(c) for n, c in sizes.items()})})
        if sizes
        else found
    )


def _audit_table(about: About) -> Table:
    problem, rows = problem_named(about.plan.study.problem), []
    for name, dataset in about.plan.study.datasets.items():
        audit = about.datasets[name].audit
        row = {
            "dataset": name,
            "family": dataset.family,
            "target": audit.target.name if audit.target else "none",
        }
        row |= problem.target.describe(audit.target, table_use(about.plan, name).positive)
        rows.append(row | {key: f"{value:,}" for key, value in audit.summary.items()})
    table = pd.DataFrame(rows).fillna(ABSENT)
    return Table("data_audit", "The datasets as they were read.", list(table), table.to_numpy().tolist())


def data_blocks(about: About) -> Iterator[Block]:
    datasets = about.plan.study.datasets
    caveats: list[str] = []
    minor: list[str] = []
    credits = defaultdict(list)
    for name, dataset in datasets.items():
        facts = about.datasets[name]
        caveats += [f"{name}: {caveat}" for caveat in (*dataset.caveats, *facts.audit.notes)]
        if found := facts.audit.warnings:
            prominent = len(datasets) <= MOST_UNFOLDED_DATASETS or any(_serious_data(name, facts.audit))
            (caveats if prominent else minor).append(f"{name}: {'; '.join(found)}.")
        credits[dataset.credit or (facts.pin and facts.pin.credit)].append(name)
    if caveats:
        yield Text("About the data:", caveats)
    if minor:
        yield Section(
            f"Minor remarks on {counted(len(minor), 'more dataset')}", [Text("", minor)], folded=True
        )
    sources = [Text(f"{joined(names, 3)}: {credit}") for credit, names in credits.items() if credit]
    yield Section("Datasets", [_audit_table(about), *sources], folded=len(datasets) > MOST_UNFOLDED_DATASETS)
