"""What a run prints: progress and a closing summary, in place of twelve lines for every job."""

import logging
import sys
import threading

from tqdm import tqdm

from foldwise.results.survey import last_report
from foldwise.study.model import Study

LOG_INTERVAL = 15


class Console(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self.quiet = False
        self.ending = False
        self._bar: tqdm | None = None
        self._lock = threading.RLock()

    def filter(self, record: logging.LogRecord) -> bool:
        """Snakemake's warnings and errors pass, unless we have explained why the run ends."""
        return not self.ending and (not self.quiet or record.levelno >= logging.WARNING)

    def start_progress(self, total: int) -> None:
        if total and sys.stderr.isatty():
            self._bar = tqdm(total=total, unit="cell", smoothing=0.05)
        elif total:
            line = "{n_fmt} of {total_fmt} cells [{elapsed}]\n"
            self._bar = tqdm(
                total=total,
                bar_format=line,
                mininterval=LOG_INTERVAL,
                miniters=1,
                file=_Lines(),
            )

    def advance(self) -> None:
        with self._lock:
            if self._bar is not None:
                self._bar.update()
                if self._bar.n == self._bar.total:
                    self._bar.close()

    def say(self, text: str) -> None:
        with self._lock:
            tqdm.write(text, file=sys.stderr)

    def end(self, text: str) -> None:
        """Only the first reason for ending is told."""
        with self._lock:
            if self._bar is not None:
                self._bar.close()
            if not self.ending:
                self.ending = True
                self.say(text)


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
        if record := last_report(study.name):
            lines += [
                f"{study.name}: {record['cells']:,} cells, {record['failed_cells']:,} failed. "
                f"{study.report_folder / 'index.html'}",
                f"  {record['headline']}",
            ]
            lines += [f"  Failed: {line}" for line in record["failures"][:10]]
            refused |= bool(record["failed_cells"]) and not study.allow_failures
    if refused:
        lines.append(
            "Some cells failed. Mend the cause, or run `foldwise retry`, or set `allow_failures: true`."
        )
    return lines, refused
