"""Progress reporting for long work, on standard error."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar

lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import track as progress_bar

# Work that finishes sooner than this shows no progress bar.
PROGRESS_BAR_DELAY_SECONDS = 1.0
# The interval between progress lines where standard error is not a terminal.
LOG_INTERVAL_SECONDS = 10.0
_is_suppressed = ContextVar("is_suppressed", default=False)


@contextmanager
def suppress_progress() -> Iterator[None]:
    """Suppress progress output inside the block, for work that is one step of a tracked task."""
    with _is_suppressed.set(True):
        yield


@contextmanager
def report_stage(description: str) -> Iterator[None]:
    """Show `description` and the elapsed time while the block runs, for slow work that has no step count."""
    if _is_suppressed.get():
        yield
        return
    finished = threading.Event()
    reporter = threading.Thread(target=_report_until_finished, args=(description, finished), daemon=True)
    reporter.start()
    try:
        yield
    finally:
        finished.set()
        reporter.join()


def _report_until_finished(description: str, finished: threading.Event) -> None:
    """Print `description` at intervals until `finished` is set. A terminal gets one transient line."""
    is_terminal = sys.stderr.isatty()
    interval = PROGRESS_BAR_DELAY_SECONDS if is_terminal else LOG_INTERVAL_SECONDS
    start_time = time.monotonic()
    line = ""
    while not finished.wait(interval):
        line = f"{description}: {time.monotonic() - start_time:.0f} s"
        print(line, end="\r" if is_terminal else "\n", file=sys.stderr, flush=True)
    if is_terminal and line:
        print("".ljust(len(line)), end="\r", file=sys.stderr, flush=True)


def track_progress[T](steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `steps`. If they are slow, show a progress bar on a terminal, or else log a line at intervals."""
    if _is_suppressed.get():
        yield from steps
        return
    if total is None and isinstance(steps, Sized):
        total = len(steps)
    remaining_steps = iter(steps)
    last_report_time = time.monotonic()
    for completed_count, step in enumerate(remaining_steps, start=1):
        yield step
        elapsed_seconds = time.monotonic() - last_report_time
        if elapsed_seconds > PROGRESS_BAR_DELAY_SECONDS and sys.stderr.isatty():
            yield from progress_bar(
                remaining_steps,
                escape(description),
                total,
                completed=completed_count,
                console=Console(stderr=True),
                transient=True,
            )
        elif elapsed_seconds > LOG_INTERVAL_SECONDS:
            of_total = f" of {total}" if total else ""
            print(f"{description}: {completed_count}{of_total}", file=sys.stderr)
            last_report_time = time.monotonic()
