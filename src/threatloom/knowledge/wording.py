"""The word lists in `data/`."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from threatloom.wordlists import word_table


def word_lists(name: str) -> dict[str, Any]:
    return word_table(f"knowledge/data/{name}")


def any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """Match any of the patterns as whole words, in any case, across line breaks."""
    alternatives = "|".join(patterns).replace(" ", r"\s+")
    return re.compile(rf"(?<!\w)(?:{alternatives})(?!\w)", re.IGNORECASE)


@cache
def cue(name: str) -> re.Pattern[str]:
    """One list of cues.toml as a pattern."""
    return any_of(word_lists("cues")[name])
