"""The `foldwise` command: `flags` parses, and `actions` prints."""

import argparse
import sys
from io import TextIOWrapper

from foldwise.cli.flags import parser, split_off_snakemake_flags
from foldwise.errors import CodeChanged, FoldwiseError


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name need not fit the terminal's encoding
    words = sys.argv[1:]
    ours, passed = split_off_snakemake_flags(words) if words[:1] in (["run"], ["retry"]) else (words, [])
    args = parser().parse_args(ours, argparse.Namespace(passed=passed))
    try:
        args.command(args)
    except (FoldwiseError, CodeChanged, OSError) as error:
        sys.exit(f"foldwise: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
