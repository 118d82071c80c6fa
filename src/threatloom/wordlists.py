"""Word lists that ship as data files."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


def list_lines(name: str) -> list[str]:
    """The lines of `threatloom/<name>.txt`, without blank lines and `#` comments."""
    lines = (Path(__file__).parent / f"{name}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


@cache
def word_list(name: str) -> frozenset[str]:
    return frozenset(word for line in list_lines(name) for word in line.split())


@cache
def word_table(name: str) -> dict[str, Any]:
    """The contents of `threatloom/<name>.toml`. It is shared, so callers must not change it."""
    return tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text("utf-8"))
