"""The word lists and cue phrases in `data/`."""

import re
import tomllib
from functools import cache
from pathlib import Path

from threatloom.read.wordlists import word_list


def words(name: str) -> frozenset[str]:
    return word_list(f"indicators/data/{name}")


def file_extensions() -> frozenset[str]:
    return word_list("read/data/extensions")


def is_function_word(word: str) -> bool:
    return word.lower() in word_list("read/data/function-words")


@cache
def _phrases() -> dict[str, list[str]]:
    return tomllib.loads(Path(__file__).with_name("data").joinpath("cues.toml").read_text("utf-8"))


def _pattern(name: str) -> str:
    return re.sub(
        r"<([a-z0-9-]+)>", lambda part: _pattern(part[1]), f"(?:{'|'.join(_phrases()[name])})"
    )


@cache
def _compiled(name: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9]){_pattern(name)}(?![a-z])")


def cue(name: str, text: str) -> str | None:
    """The words in `text` that match one of the phrases that `cues.toml` has under `name`."""
    found = _compiled(name).search(" ".join(text.lower().replace("’", "'").split()))
    return found and (found[0].replace("§", "…").strip(' ,:([*"“') or name)
