"""What a run prints: progress and a closing summary, in place of twelve lines for every job."""

import logging
import os
import sys
import threading
from collections.abc import Callable

from tqdm import tqdm

from foldwise.plan.model import Study
from foldwise.plan.state import REPORTED, SCORED, Reported, Scored
from foldwise.records import load

LOG_INTERVAL = 15
STOPPED = "Stopped. Finished cells are kept; run again to carry on."
# Snakemake says these of outputs that we let stand until their replacement is ready.
_NOISE = ("Cannot restore", "Warning: the following output files of rule", "Restoring")


def _is_opening(record: logging.LogRecord) -> bool:
    return str(getattr(record, "event", "")) == "workflow_started" or str(record.msg).startswith(
        "Building DAG"
    )


class Console(logging.Filter):
    def __init__(self, is_our_rule: Callable[[str], bool], verbose: bool) -> None:
        super().__init__()
        self.verbose, self.quiet = verbose, False
        self.ending = False
        self._is_our_rule = is_our_rule
        self._bar: tqdm | None = None
        self._failed = 0
        self._lock = threading.RLock()

    def filter(self, record: logging.LogRecord) -> bool:
        """Snakemake's warnings and a user's own jobs pass, unless we have explained why the run ends."""
        if self.ending or not self.quiet:
            return not self.ending and (self.verbose or not _is_opening(record))
        rule = getattr(record, "rule_name", None)
        if record.levelno >= logging.WARNING:
            return not str(record.msg).startswith(_NOISE)
        return rule not in (None, "all") and not self._is_our_rule(rule)

    def expect(self, cells: int) -> None:
        with self._lock:
            if self._bar is not None and not self._bar.disable:
                self._bar.total += cells
            elif cells and sys.stderr.isatty():
                self._bar = tqdm(total=cells, unit="cell", smoothing=0.05)
            elif cells:
                line = "{n_fmt} of {total_fmt} cells{postfix} [{elapsed}]\n"
                self._bar = tqdm(
                    total=cells, bar_format=line, mininterval=LOG_INTERVAL, miniters=1, file=_Lines()
                )

    def advance(self, failed: bool) -> None:
        with self._lock:
            if self._bar is not None:
                self._failed += failed
                self._bar.set_postfix_str(f"{self._failed:,} failed" if self._failed else "", refresh=False)
                self._bar.update()
                if self._bar.n == self._bar.total:
                    self._bar.close()
                elif failed and self._failed == 1:
                    self._bar.refresh()

    def say(self, text: str) -> None:
        with self._lock:
            if not self.ending:
                tqdm.write(text, file=sys.stderr)

    def end(self, text: str) -> None:
        """Only the first reason for ending is told. It takes no lock, so a signal handler may call it."""
        if not self.ending:
            self.ending = True
            drawing = self._bar is not None and not self._bar.disable
            if self._bar is not None:
                self._bar.disable = True
            os.write(2, ("\n" * (drawing and os.isatty(2)) + text + "\n").encode())


class _Lines:
    """Progress for a log file: whole lines, with no carriage returns."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr)

    def flush(self) -> None:
        sys.stderr.flush()


def summary(studies: list[Study]) -> tuple[list[str], bool]:
    """The closing lines, and whether a study has failures that it does not allow."""
    lines, refused = [], False
    for study in studies:
        scored, reported = (
            load(Scored, study.record_folder / SCORED),
            load(Reported, study.record_folder / REPORTED),
        )
        if scored and reported:
            page = study.report_folder / "index.html"
            lines += [
                f"{study.name}: {scored.cells:,} cells, {scored.failed_cells:,} failed. {page}",
                f"  {reported.verdict}",
            ]
            lines += [f"  Warning: {line}" for line in scored.warnings[:10]]
            lines += [f"  Failed: {line}" for line in scored.failures[:10]]
            refused |= bool(scored.failed_cells) and not study.allow_failures
    if refused:
        lines.append(
            "Some cells failed. Mend the cause, or run `foldwise retry`, or set `allow_failures: true`."
        )
    return lines, refused
