"""What every format's reader gives."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

CELL_BREAK = " | "
# A defanged value, a hash or an address: text that holds one is never dropped as boilerplate.
INDICATOR_LIKE = re.compile(
    r"\[(?:\.|:|dot|at|@)\]|\bhxxp|\b[0-9a-f]{32}|(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}\b", re.I
)


@dataclass(frozen=True)
class Document:
    """A paragraph, a table row and a line of code are one line of `text` each."""

    text: str
    pages: tuple[int, ...] = ()
    margins: tuple[str, ...] = ()  # lines left out of `text` that may hold a marking or a name
    title: str | None = None
    date: str | None = None
    publisher: str | None = None
    warnings: tuple[str, ...] = ()
    incomplete: tuple[str, ...] = ()


def page_list(numbers: Iterable[int]) -> str:
    """ "page 2", or "pages 2-4, 9"."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    named = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"page {named}" if named.isdigit() else f"pages {named}"
