"""The `foldwise` command. Imports wait until a command needs them."""

import argparse
import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.errors import FoldwiseError, raise_all
from foldwise.workflow import DEFAULT_CONFIG

if TYPE_CHECKING:
    from foldwise.study.model import Plan

OWN_RUN_FLAGS = {"--config", "--configfile", "--cores", "--forget-only", "--help", "-h"}
READ_FLAGS = {
    "member": "the file to read inside a zip",
    "sheet": "the sheet of a workbook",
    "separator": "the character between fields",
    "decimal": "the decimal mark",
    "encoding": "the text encoding",
}


def _plan(args: argparse.Namespace, check: bool = False) -> "Plan":
    from foldwise.study.plan import load_plan

    plan = load_plan([args.config], only=getattr(args, "studies", []))
    if check or plan.problems:
        from foldwise.execution.check import check as check_design

        for warning in check_design(plan.studies, plan.problems):
            print(f"Warning: {warning}.", file=sys.stderr)
    return plan


def _given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def init(args: argparse.Namespace) -> None:
    """make a working folder with an example study"""
    from foldwise.workflow import folder

    written, kept = folder.init(args.dir)
    print(*(f"wrote {path}" for path in written), *(f"kept  {path}" for path in kept), sep="\n")
    print(f"Edit {args.dir / DEFAULT_CONFIG}, or run the example there with `foldwise run`.")


def run(args: argparse.Namespace) -> None:
    """run everything that is out of date; other flags go to Snakemake"""
    from foldwise.workflow.folder import start_snakemake

    start_snakemake(args.studies, args.config, args.cores, args.passed)


def retry(args: argparse.Namespace) -> None:
    """forget failed cells, and run them again"""
    from foldwise.workflow.upkeep import forget_failures

    print(f"Forgot {forget_failures(_plan(args)):,} failed cells.", flush=True)
    if not args.forget_only:
        run(args)


def plan(args: argparse.Namespace) -> None:
    """say what would be fitted, and why"""
    from foldwise.workflow.upkeep import describe_plan

    found = describe_plan(_plan(args))
    if args.json:
        print(json.dumps(found, indent=1))
        return
    print("{cells:,} cells: {cached:,} cached, {to_run:,} to run, {failed:,} failed.".format(**found))
    for reason in found["reasons"]:
        print("{cells:>8,}  [{study}] {reason}".format(**reason))


def check(args: argparse.Namespace) -> None:
    """list every problem of the config, its data and its estimators, without fitting"""
    _plan(args, check=True)
    print("No problems found.")


def compare(args: argparse.Namespace) -> None:
    """statistics and a report from any table of scores"""
    from foldwise.datasets.spec import ReadOptions
    from foldwise.reports.compare import compare_table

    settings = _given(args, "test", "correction", "alpha", "control")
    settings["rope"] = dict(entry.rpartition("=")[::2] for entry in args.rope)
    directions = dict.fromkeys(args.higher, "higher") | dict.fromkeys(args.lower, "lower")
    options = _checked(ReadOptions, {"header": True, **_given(args, *READ_FLAGS)})
    out = args.out or Path("reports", args.scores.stem)
    for finding in compare_table(args.scores, out, settings, directions, args.test_share, options):
        print(finding.text, *(f"  {item}" for item in finding.items), sep="\n")
    print(out / "index.html")


def _checked(kind: Any, given: dict[str, Any]) -> Any:
    from foldwise.settings import parse

    problems: list[str] = []
    checked = parse(kind, given, "options", problems)
    raise_all(problems)
    return checked


def inspect(args: argparse.Namespace) -> None:
    """show how a file, or a dataset of the config or catalogue, is read, and audit it"""
    from foldwise.workflow.inspection import inspect_dataset

    options = _given(
        args,
        "target",
        "positive",
        "drop",
        "categorical",
        "missing",
        "header",
        "date_format",
        "letter_case",
        *READ_FLAGS,
    )
    print(inspect_dataset(args.dataset, args.config, options))


def fit(args: argparse.Namespace) -> None:
    """refit a study's best (or a named) pipeline on a whole dataset, as an MLflow model"""
    from foldwise.workflow.winner import fit_winner

    found = _plan(args)
    wanted = {"dataset": args.dataset, "preprocessing": args.preprocessing, "method": args.method}
    uri, told = fit_winner(found.studies[0], found.tracking, wanted)
    print(*told, f'Load it with mlflow.pyfunc.load_model("{uri}")', sep="\n")


def fetch(args: argparse.Namespace) -> None:
    """download the config's remote data, or take it from a folder"""
    from foldwise.study.plan import load_plan
    from foldwise.workflow.upkeep import fetch_data

    found = load_plan([args.config], only=args.studies)
    raise_all(found.problems)
    cached, missing = fetch_data(found, args.folder)
    print(f"{cached} of {cached + len(missing)} remote files are in data/downloads.")
    raise_all([f"{args.folder} does not hold {name}." for name in missing])


def gc(args: argparse.Namespace) -> None:
    """drop the cells that no config run in this folder names"""
    from foldwise.workflow.upkeep import collect_garbage

    def confirm(cells: int, size: int) -> bool:
        if args.yes:
            return True
        print(
            f"Drop {cells:,} unused cells and their prepared data ({size / 1e6:,.1f} MB)? [y/N] ",
            end="",
            flush=True,
        )
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    print(f"Dropped {collect_garbage(confirm):,} cells.")


def ui(args: argparse.Namespace) -> None:
    """start MLflow's UI on this machine"""
    from foldwise.settings import read_yaml
    from foldwise.study.schema import Tracking
    from foldwise.tracking.location import serve_ui

    config = read_yaml(args.config) if args.config.exists() else {}
    serve_ui(_checked(Tracking, config.get("tracking", {})), args.port)


def _add_compare_flags(flags: argparse.ArgumentParser) -> None:
    flags.add_argument("scores", type=Path, help="a long or wide table of scores")
    flags.add_argument(
        "--out", type=Path, help="the report's folder (default: reports/ and the table's name)"
    )
    flags.add_argument("--test", choices=["wilcoxon", "wilcoxon-ranks", "nemenyi"])
    flags.add_argument("--correction", choices=["holm", "none"])
    flags.add_argument("--alpha", type=float)
    flags.add_argument("--control", metavar="METHOD", help="test all against this method")
    flags.add_argument(
        "--rope",
        action="append",
        default=[],
        metavar="[METRIC=]WIDTH",
        help="the region of practical equivalence",
    )
    for direction in ("lower", "higher"):
        flags.add_argument(
            f"--{direction}", action="append", default=[], metavar="METRIC", help=f"{direction} is better"
        )
    flags.add_argument("--test-share", type=float, help="the share of rows in each test set, if not k-fold")


def _add_inspect_flags(flags: argparse.ArgumentParser) -> None:
    def column(text: str) -> int | str:
        return int(text) if text.isdecimal() else text

    flags.add_argument("dataset", metavar="FILE")
    flags.add_argument("--target", type=column)
    flags.add_argument("--positive")
    for name in ("drop", "categorical"):
        flags.add_argument(f"--{name}", type=column, action="append", metavar="COLUMN")
    flags.add_argument("--missing", action="append", metavar="TEXT")
    flags.add_argument("--header", action=argparse.BooleanOptionalAction)
    flags.add_argument("--date-format")
    flags.add_argument("--letter-case", choices=["keep", "fold"])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="foldwise", description="From one YAML file to the results section of a paper."
    )
    parser.add_argument("--version", action="version", version=f"foldwise {version('foldwise')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    flags = {}
    for command in (init, run, plan, check, compare, inspect, fit, ui, retry, fetch, gc):
        flags[command] = commands.add_parser(
            command.__name__, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        flags[command].set_defaults(command=command)
    for command in (run, plan, check, inspect, fit, ui, retry, fetch):
        flags[command].add_argument(
            "--config", "--configfile", type=Path, default=DEFAULT_CONFIG, metavar="FILE"
        )
    for command in (run, plan, check, retry, fetch):
        flags[command].add_argument("studies", nargs="*", metavar="STUDY")
    for command in (run, retry):
        flags[command].add_argument("--cores", metavar="N", help="default: all")
    for command in (compare, inspect):
        for name, told in READ_FLAGS.items():
            flags[command].add_argument(f"--{name}", help=told)
    _add_compare_flags(flags[compare])
    _add_inspect_flags(flags[inspect])
    flags[init].add_argument("dir", nargs="?", type=Path, default=Path(), metavar="DIR")
    flags[plan].add_argument("--json", action="store_true")
    flags[fit].add_argument("studies", nargs=1, metavar="STUDY")
    for name in ("dataset", "preprocessing", "method"):
        flags[fit].add_argument(f"--{name}")
    flags[ui].add_argument("--port", type=int, default=5000)
    flags[retry].add_argument("--forget-only", action="store_true", help="do not run afterwards")
    flags[fetch].add_argument("--from", dest="folder", type=Path, help="a folder of files fetched elsewhere")
    flags[gc].add_argument("--yes", "-y", action="store_true", help="do not ask")
    return parser


def _split_off_snakemake_flags(words: list[str]) -> tuple[list[str], list[str]]:
    """A word after one of Snakemake's flags is that flag's value, not a study."""
    ours, passing = words[:1], False
    theirs: list[str] = []
    for word in words[1:]:
        if word.startswith("-"):
            passing = word.partition("=")[0] not in OWN_RUN_FLAGS
        (theirs if passing else ours).append(word)
    return ours, theirs


def main() -> None:
    words = sys.argv[1:]
    ours, passed = _split_off_snakemake_flags(words) if words[:1] in (["run"], ["retry"]) else (words, [])
    args = _parser().parse_args(ours, argparse.Namespace(passed=passed))
    try:
        args.command(args)
    except (FoldwiseError, OSError) as error:
        sys.exit(f"foldwise: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
