"""Messages, progress and results on the terminal, where report text must stay text."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from threatloom.agents.roles import Progress, no_progress
from threatloom.storage import write_atomically

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """One line, with escape sequences and direction overrides made harmless."""
    return _CONTROLS.sub("\ufffd", " ".join(str(text).split()))


def tell(message: object) -> None:
    """One line on standard error."""
    print(printable(message), file=sys.stderr)


def emit(content: str, output: Path | None) -> None:
    """Write a result to a file, or to standard output."""
    if output:
        write_atomically(output, content)
    elif sys.stdout.isatty():
        sys.stdout.write(_CONTROLS.sub("\ufffd", content.replace("\r\n", "\n")))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(content.encode())
        sys.stdout.buffer.flush()


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def show_log() -> None:
    """Show the library's notices, such as downloads."""
    log = logging.getLogger("threatloom")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [_Teller()], False


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar on standard error if that is a terminal. It goes when the work is done."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    elapsed, console = progress.TimeElapsedColumn(), Console(stderr=True)
    with progress.Progress(*columns, elapsed, console=console, transient=True) as bar:
        task = bar.add_task(printable(label), total=None)

        def update(activity: str, done: int, total: int) -> None:
            text = printable(f"{label}: {activity}")
            bar.update(task, description=text, completed=done, total=total)

        yield update
