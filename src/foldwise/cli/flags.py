"""The flags of each command."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from importlib.metadata import version
from pathlib import Path

from foldwise.cli.actions import COMMANDS, NAME_FLAGS, READ_FLAGS, ROLE_FLAGS

OWN_RUN_FLAGS = {"--config", "--configfile", "--cores", "--forget-only", "--help", "-h"}


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)


def _add_compare_flags(flags: ArgumentParser) -> None:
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
    for role in ROLE_FLAGS:
        flags.add_argument(f"--{role}", metavar="COLUMN", help=f"the column that holds the {role}")
    flags.add_argument(
        "--columns", choices=["methods", "datasets", "metrics"], help="what a wide table has a column for"
    )
    flags.add_argument("--ignore", action="append", default=[], metavar="COLUMN")


def _add_inspect_flags(flags: ArgumentParser) -> None:
    def column(text: str) -> int | str:
        return int(text) if text.isdecimal() else text

    flags.add_argument("dataset", metavar="FILE")
    flags.add_argument("--problem", help="classification, regression or clustering")
    flags.add_argument("--target", type=column)
    flags.add_argument("--positive")
    for name in ("drop", "categorical"):
        flags.add_argument(f"--{name}", type=column, action="append", metavar="COLUMN")
    flags.add_argument("--missing", action="append", metavar="TEXT")
    flags.add_argument("--header", action=BooleanOptionalAction)
    flags.add_argument("--date-format")
    flags.add_argument("--century", metavar="YEAR", help="the earliest year that two digits may stand for")
    flags.add_argument("--letter-case", choices=["keep", "fold"])


def _add_shared_flags(flags: dict[str, ArgumentParser]) -> None:
    for name in flags.keys() - {"init", "compare", "gc"}:
        flags[name].add_argument("--config", "--configfile", type=Path, metavar="FILE")
    for name in ("run", "plan", "check", "retry", "fetch", "verify"):
        flags[name].add_argument("studies", nargs="*", metavar="STUDY")
    for name in ("fit", "debug", "pack", "report"):
        flags[name].add_argument("studies", nargs=1, metavar="STUDY")
    for name in ("run", "retry"):
        flags[name].add_argument("--cores", metavar="N", help="default: all")
    for name in ("compare", "inspect"):
        for option, told in READ_FLAGS.items():
            flags[name].add_argument(f"--{option.replace('_', '-')}", help=told)
    for name in ("fit", "debug"):
        for option in NAME_FLAGS:
            flags[name].add_argument(f"--{option}")
    for name in ("compare", "debug"):
        flags[name].add_argument("--level", action="append", default=[], metavar="AXIS=VALUE")


def parser() -> ArgumentParser:
    whole = ArgumentParser(
        prog="foldwise", description="From one YAML file to the results section of a paper."
    )
    whole.add_argument("--version", action="version", version=f"foldwise {version('foldwise')}")
    commands, flags = whole.add_subparsers(required=True, metavar="COMMAND"), {}
    for command in COMMANDS:
        name = command.__name__
        flags[name] = commands.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        flags[name].set_defaults(command=command)
    _add_shared_flags(flags)
    _add_compare_flags(flags["compare"])
    _add_inspect_flags(flags["inspect"])
    flags["init"].add_argument("dir", nargs="?", type=Path, default=Path(), metavar="DIR")
    flags["plan"].add_argument("--json", action="store_true")
    flags["ui"].add_argument("--port", type=int, default=5000)
    flags["verify"].add_argument(
        "--sample", type=_count, metavar="N", help="default: one cell of each pipeline, and ten at least"
    )
    for name in ("fold", "repeat"):
        flags["debug"].add_argument(f"--{name}", type=int, default=0)
    flags["debug"].add_argument("--pdb", action="store_true", help="enter the debugger where it fails")
    flags["retry"].add_argument("--forget-only", action="store_true", help="do not run afterwards")
    flags["fetch"].add_argument(
        "--from", dest="folder", type=Path, help="a folder of files fetched elsewhere"
    )
    flags["pack"].add_argument("--out", type=Path, required=True, metavar="FILE")
    flags["pack"].add_argument(
        "--with-data", action="store_true", help="add the datasets, and other files that fits read"
    )
    flags["merge"].add_argument("file", type=Path, metavar="FILE")
    flags["gc"].add_argument("--yes", "-y", action="store_true", help="do not ask")
    flags["gc"].add_argument(
        "--forget", action="append", default=[], metavar="CONFIG", help="drop this config's cells too"
    )
    return whole


def split_off_snakemake_flags(words: list[str]) -> tuple[list[str], list[str]]:
    """A word after one of Snakemake's flags is that flag's value, not a study."""
    ours, passing = words[:1], False
    theirs: list[str] = []
    for word in words[1:]:
        if word.startswith("-"):
            passing = word.partition("=")[0] not in OWN_RUN_FLAGS
        (theirs if passing else ours).append(word)
    return ours, theirs
