"""One function for each command; its docstring is its help. Imports wait until a command needs them."""

import json
import sys
from argparse import Namespace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.errors import raise_all
from foldwise.progress import listeners, waiting
from foldwise.workflow import DEFAULT_CONFIG

if TYPE_CHECKING:
    from foldwise.plan.model import ResolvedConfig

READ_FLAGS = {
    "member": "the file to read inside an archive",
    "sheet": "the sheet of a workbook",
    "separator": "the character between fields",
    "decimal": "the decimal mark",
    "encoding": "the text encoding",
    "skip_rows": "how many rows to skip at the top",
}
ROLE_FLAGS = ("dataset", "family", "preprocessing", "method", "repeat", "fold", "metric", "value", "status")
NAME_FLAGS = ("dataset", "preprocessing", "method")


def _config(args: Namespace, online: bool = False) -> "ResolvedConfig":
    from foldwise.commands.planning import load_config

    return load_config(args.config, args.studies, online)


def _given(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def init(args: Namespace) -> None:
    """make a working folder with an example study"""
    from foldwise.commands import folder

    written, kept = folder.init(args.dir)
    print(*(f"wrote {path}" for path in written), *(f"kept  {path}" for path in kept), sep="\n")
    print(f"Edit {args.dir / DEFAULT_CONFIG}, or run the example there with `foldwise run`.")


def run(args: Namespace) -> None:
    """run everything that is out of date; other flags go to Snakemake"""
    from foldwise.commands.folder import start_snakemake

    start_snakemake(args.studies, args.config, args.cores, args.passed)


def retry(args: Namespace) -> None:
    """forget failed cells and trials, and run them again"""
    from foldwise.commands.planning import forget_failures

    print(f"Forgot {forget_failures(_config(args)):,} failed cells.", flush=True)
    if not args.forget_only:
        run(args)


def plan(args: Namespace) -> None:
    """say what would be fitted, why, and for how long"""
    from foldwise.commands.planning import describe_plan

    found = describe_plan(_config(args))
    if args.json:
        print(json.dumps(found, indent=1))
        return
    print("{cells:,} cells: {cached:,} cached, {to_run:,} to run, {failed:,} failed.".format(**found))
    for reason in found["reasons"]:
        print("{cells:>8,}  [{study}] {reason}".format(**reason))
    for level in found["levels"]:
        print("[{study}] {axis} {level}: {cells:,} cells, {to_run:,} to run".format(**level))
    if found["timed"]:
        which = (
            "them"
            if found["timed"] == found["to_run"]
            else f"the {found['timed']:,} whose method has run before"
        )
        print(
            f"Fitting {which} should take about {timedelta(seconds=max(1, round(found['seconds'])))} on "
            "one core."
        )


def check(args: Namespace) -> None:
    """list every problem of the config, its data and its estimators, and try each pipeline on a few rows"""
    from foldwise.commands.planning import check_config

    check_config(_config(args, online=True))
    print("No problems found.")


def verify(args: Namespace) -> None:
    """refit a sample of the stored cells in new processes, and name each that differs"""
    from foldwise.commands.cells import differences, sample_cells

    config, n_differing = _config(args), 0
    if not (cells := sample_cells(config, args.sample)):
        sys.exit("foldwise: There is no stored cell to verify. Run the study first.")
    for line in differences(config, cells):
        print(line, flush=True)
        n_differing += 1
    print(f"Refitted {len(cells):,} cells: {n_differing or 'none'} differ{'s' * (n_differing < 2)}.")
    sys.exit(bool(n_differing))


def debug(args: Namespace) -> None:
    """fit one cell in this process, with the whole traceback, and store nothing"""
    from foldwise.commands.cells import debug_cell

    wanted = {name: getattr(args, name) for name in NAME_FLAGS}
    sys.exit(not debug_cell(_config(args).studies[0], wanted, (args.repeat, args.fold), args.level, args.pdb))


def compare(args: Namespace) -> None:
    """statistics and a report from any table of scores"""
    from foldwise.checked import parsed
    from foldwise.data.spec import ReadOptions
    from foldwise.reports.compare import Asked, compare_table
    from foldwise.reports.scores.roles import Roles

    settings = _given(args, "test", "correction", "alpha", "control")
    settings["rope"] = dict(entry.rpartition("=")[::2] for entry in args.rope)
    directions = dict.fromkeys(args.higher, "higher") | dict.fromkeys(args.lower, "lower")
    options = parsed(ReadOptions, {"header": True, **_given(args, *READ_FLAGS)}, "options")
    roles = Roles(
        _given(args, *ROLE_FLAGS),
        args.ignore,
        args.columns,
        dict(entry.partition("=")[::2] for entry in args.level),
    )
    out = args.out or Path("reports", args.scores.stem)
    with waiting(f"Comparing {args.scores.name}", partial(print, file=sys.stderr)) as hear:
        listeners.append(hear)
        told = compare_table(args.scores, out, Asked(settings, directions, args.test_share), options, roles)
    for finding in told:
        print(finding.text, *(f"  {item}" for item in finding.items), sep="\n")
    print(out / "index.html")


def inspect(args: Namespace) -> None:
    """show how a file, or a dataset of the config or catalogue, is read, and audit it"""
    from foldwise.commands.inspection import inspect_dataset

    options = _given(
        args,
        "target",
        "drop",
        "categorical",
        "missing",
        "header",
        "date_format",
        "letter_case",
        "century",
        *READ_FLAGS,
    )
    print(inspect_dataset(args.dataset, args.config, args.problem, args.positive, options))


def fit(args: Namespace) -> None:
    """refit a study's best (or a named) pipeline on a whole dataset, as an MLflow model"""
    from foldwise.commands.winner import fit_winner

    uri, told = fit_winner(_config(args), {name: getattr(args, name) for name in NAME_FLAGS})
    print(*told, f'Load it with mlflow.pyfunc.load_model("{uri}")', sep="\n")


def fetch(args: Namespace) -> None:
    """download the config's remote data, or take it from a folder"""
    from foldwise.commands.planning import fetch_data

    cached, missing = fetch_data(_config(args, not args.folder), args.folder)
    print(f"{cached} of {cached + len(missing)} remote files are in data/downloads.")
    raise_all([f"{args.folder} does not hold {name}." for name in missing])


def pack(args: Namespace) -> None:
    """write a study's cells, config, code and versions to one file"""
    from foldwise.commands import sharing

    cells = sharing.pack(_config(args), args.out, args.with_data)
    print(f"Wrote {args.out}: {cells:,} cells, {'with' if args.with_data else 'without'} the data.")


def merge(args: Namespace) -> None:
    """add the cells of a packed study to this folder"""
    from foldwise.commands import sharing

    print(*sharing.merge(args.file, args.config), sep="\n")


def report(args: Namespace) -> None:
    """draw a report from stored or merged cells, even if other code or versions fitted them"""
    from foldwise.commands.stored_report import report_stored

    page, drift = report_stored(args.studies[0], args.config)
    print(*(f"Differs from this folder (then -> now): {change}" for change in drift), page, sep="\n")


def gc(args: Namespace) -> None:
    """drop the cells, trials and features that no config run in this folder names"""
    from foldwise.commands.garbage import collect_garbage

    def confirm(counts: dict[str, int], size: int, absent: list[str]) -> bool:
        for file in dict.fromkeys(absent):
            print(
                f"{file} is gone or was renamed, and its cells are kept. To drop them, add: --forget {file}"
            )
        if args.yes or not any(counts.values()):
            return True
        others = "".join(f", {n:,} {kind}" for kind, n in counts.items() if n and kind != "cells")
        print(
            f"Drop {counts['cells']:,} unused cells{others} ({size / 1e6:,.1f} MB)? [y/N] ",
            end="",
            flush=True,
        )
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    print(f"Dropped {collect_garbage(confirm, args.forget):,} cells.")


def ui(args: Namespace) -> None:
    """start MLflow's UI on this machine"""
    from foldwise.checked import parsed
    from foldwise.config.origin import config_origin
    from foldwise.config.schema import Tracking
    from foldwise.tracking.ui import serve_ui

    origin = config_origin([args.config] if args.config else [])
    config = origin.read() if all(Path(file).exists() for file in origin.files) else {}
    serve_ui(parsed(Tracking, config.get("tracking", {}), "tracking"), args.port)


COMMANDS = (
    init,
    run,
    plan,
    check,
    compare,
    inspect,
    fit,
    ui,
    verify,
    debug,
    retry,
    fetch,
    pack,
    merge,
    report,
    gc,
)
