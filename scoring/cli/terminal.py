"""Terminal output: tables, warnings and progress."""

import logging
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click
lazy from rich.console import Console
lazy from rich.text import Text

from scoring import progress
from scoring.registry import precompile_tasks

PROGRESS_DELAY_SECONDS = 0.7
PROGRESS_REFRESH_SECONDS = 0.1


def format_table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Align the first `left` columns to the left, and the others, which hold numbers, to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [
            cell.ljust(widths[index]) if index < left else cell.rjust(widths[index]) for index, cell in enumerate(row)
        ]
        lines.append("   ".join(cells).rstrip())
    return "\n".join(lines)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


class _FirstRecordHandler(logging.Handler):
    """Prints the first log record to standard error, and drops the others."""

    has_emitted = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.has_emitted:
            self.has_emitted = True
            click.echo(record.getMessage(), file=sys.stderr)


@contextmanager
def announce_compilation(precompile_on_exit: bool = True) -> Iterator[None]:
    """Print a notice if the block compiles a kernel. Then, with `precompile_on_exit`, compile all the others too."""
    handler = _FirstRecordHandler()
    logger = logging.getLogger("scoring.jit")
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(handler)
    try:
        yield
    except KeyboardInterrupt, SystemExit:
        precompile_on_exit = False  # An interrupted command must exit promptly.
        raise
    finally:
        logger.removeHandler(handler)
        if handler.has_emitted and precompile_on_exit:
            precompile_tasks(plug_ins=False)  # A broken plug-in must not fail a command that does not use it.


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the library's progress on standard error, if that is a terminal and the block runs long enough."""
    if not sys.stderr.isatty():
        yield
        return
    message = "Working"
    finished = threading.Event()

    def update_message(stage: str, fraction_done: float | None) -> None:
        nonlocal message
        message = stage if fraction_done is None else f"{stage} ({fraction_done:.0%})"

    def display_messages() -> None:
        if finished.wait(PROGRESS_DELAY_SECONDS):
            return
        with Console(stderr=True).status(Text(message)) as status:
            while not finished.wait(PROGRESS_REFRESH_SECONDS):
                status.update(Text(message))

    display_thread = threading.Thread(target=display_messages)
    display_thread.start()
    try:
        with progress.listen_to_progress(update_message):
            yield
    finally:
        finished.set()
        display_thread.join()
