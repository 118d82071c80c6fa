"""The word lists and cue phrases in `data/`."""

import re
from functools import cache

from threatloom.wordlists import word_list, word_table


def words(name: str) -> frozenset[str]:
    return word_list(f"indicators/data/{name}")


def file_extensions() -> frozenset[str]:
    return word_list("read/data/extensions")


def is_function_word(word: str) -> bool:
    return word.lower() in word_list("read/data/function-words")


def _pattern(name: str) -> str:
    phrases = "|".join(word_table("indicators/data/cues")[name])
    return re.sub(r"<([a-z0-9-]+)>", lambda part: _pattern(part[1]), f"(?:{phrases})")


@cache
def _compiled(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9]){_pattern(name)}(?![a-z])")


def cue(name: str, text: str) -> str | None:
    """The words in `text` that match one of the phrases that `cues.toml` has under `name`."""
    found = _compiled(name).search(" ".join(text.lower().replace("’", "'").split()))
    return found and (found[0].replace("§", "…").strip(' ,:([*"“') or name)
