"""Messages and progress on standard error."""

import logging
import sys
import threading

from tqdm import tqdm

LOG_INTERVAL_SECONDS = 30


class _ProgressBar(tqdm):
    # tqdm's default lock is a semaphore, which a stopped worker would leak with a warning.
    _lock = threading.RLock()


class _StderrHandler(logging.Handler):
    """Writes above any progress bar, to whichever stream is standard error at the time."""

    def emit(self, record: logging.LogRecord) -> None:
        _ProgressBar.write(self.format(record), file=sys.stderr)
        sys.stderr.flush()


class _LogStream:
    """Turns each redraw of a progress bar into a log line."""

    def write(self, text: str) -> None:
        if text.strip():
            logger.info(text.strip())


# `logger.setLevel(logging.WARNING)` silences the library.
logger = logging.getLogger("seqstudy")
logger.addHandler(_StderrHandler())
logger.setLevel(logging.INFO)
logger.propagate = False


def create_progress_bar(label: str, total: int | None, unit: str, initial: int = 0) -> tqdm:
    """Return a tqdm bar at a terminal, and elsewhere one that logs a line every 30 seconds."""
    options: dict = {"desc": label, "total": total, "unit": unit, "initial": initial}
    if not sys.stderr.isatty():
        remainder = " of {total:,}, {remaining} left" if total else ""
        options |= {
            "file": _LogStream(),
            "bar_format": "{desc}: {unit} {n:,}" + remainder + "{postfix}",
            "delay": LOG_INTERVAL_SECONDS,
            "mininterval": LOG_INTERVAL_SECONDS,
            "miniters": 1,
            "position": 0,
        }
    return _ProgressBar(leave=False, **options)
