"""The word tables in `data/`, and how plain words are looked up in them."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from threatloom.wordlists import word_table


def table(name: str) -> dict[str, Any]:
    return word_table(f"export/data/{name}")


def words_of(text: str) -> list[str]:
    """In lower case, split at punctuation and inside camel case."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower())


def by_head(text: str, heads: Mapping[str, str], among: Collection[str] = ()) -> str | None:
    """The key whose comma-separated list holds the longest ending of `text`, plural or not."""
    words = words_of(text)
    for start in range(max(0, len(words) - 3), len(words)):
        ending = " ".join(words[start:])
        forms = {ending, ending.removesuffix("s"), ending.removesuffix("es")}
        forms.add(re.sub("ies$", "y", ending))
        for key, listed in heads.items():
            if (not among or key in among) and not forms.isdisjoint(listed.split(", ")):
                return key
    return None
