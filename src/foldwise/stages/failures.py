"""What went wrong in a study, in a line each."""

import shlex

from foldwise.errors import listing
from foldwise.fitting.search import ALIKE
from foldwise.stages.results import CELL, Results


def debug_command(results: Results, row: dict[str, object]) -> str:
    study = results.about.plan.study
    flags = {"dataset": row["dataset"], "method": row["method"]}
    flags |= (
        {"preprocessing": row["preprocessing"]} if len({p.preprocessing for p in study.pipelines}) > 1 else {}
    )
    flags |= {"fold": row["fold"]} | ({"repeat": row["repeat"]} if row["repeat"] else {})
    level = study.levels[int(str(row["level"]))].on(study.axes)
    pairs = [
        *flags.items(),
        *(("level", f"{axis}={'null' if value is None else value}") for axis, value in level.items()),
    ]
    words = [
        word
        for flag, value in pairs
        for word in ([f"--{flag}={value}"] if str(value).startswith("-") else [f"--{flag}", str(value)])
    ]
    return shlex.join(["foldwise", "debug", study.name, *words])


def failure_lines(results: Results) -> list[str]:
    """One for each pipeline and kind of failure, with its first message and the command that repeats it."""
    lines = []
    for (preprocessing, method, _), rows in results.tables["failures"].groupby(
        ["preprocessing", "method", "kind"], sort=False
    ):
        n, first, datasets = (
            len(rows.drop_duplicates([*CELL, "level"])),
            rows.iloc[0].to_dict(),
            rows["dataset"].unique(),
        )
        where = ", ".join(datasets[:3]) + (f" and {len(datasets) - 3} more" if len(datasets) > 3 else "")
        message = first["message"].partition("\n")[0][:400]
        lines.append(
            f"{preprocessing} / {method}: {n:,} cell{'s' * (n != 1)} on {where}. {message}\n"
            f"    To see why: {debug_command(results, first)}"
        )
    return lines


def search_warnings(results: Results) -> list[str]:
    """One fold may be alike by chance, so this takes all those of a dataset."""
    warned, keys = results.tables["warnings"], ["dataset", "preprocessing", "method", "level"]
    cells = (
        results.tables["scores"]
        .drop_duplicates([*CELL, "level"])
        .groupby(keys)
        .size()
        .rename("all")
        .reset_index()
    )
    alike = warned[warned["message"] == ALIKE].merge(cells, on=keys)
    alike = (
        alike[(alike["cells"] == alike["all"]) & ~alike["method"].str.endswith("[ensemble]")]
        if len(alike)
        else alike
    )
    return [
        f"{method}, on {listing(rows['dataset'].unique())}: {ALIKE}"
        for method, rows in alike.groupby("method")
    ]
