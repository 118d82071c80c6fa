"""Word lists that ship as data files."""

from functools import cache
from pathlib import Path


def list_lines(name: str) -> list[str]:
    """The lines of `threatloom/<name>.txt`, without blank lines and `#` comments."""
    lines = (Path(__file__).parents[1] / f"{name}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


@cache
def word_list(name: str) -> frozenset[str]:
    return frozenset(word for line in list_lines(name) for word in line.split())
