"""Telling names from descriptions and pronouns."""

import re
from functools import cache
from pathlib import Path

_WORD = re.compile(r"\w+(?:[.-]\w+)*")


@cache
def _lists() -> dict[str, frozenset[str]]:
    text = Path(__file__).with_name("names.txt").read_text(encoding="utf-8")
    sections = re.findall(r"^\[(.+)\]\n([^\[]*)", text, re.MULTILINE)
    return {title: frozenset(words.split()) for title, words in sections}


def listed(title: str) -> frozenset[str]:
    return _lists().get(title, frozenset())


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def is_pronoun(name: str) -> bool:
    return name.casefold() in listed("pronouns") and not (len(name) > 1 and name.isupper())


def core(name: str, category: str) -> str:
    """A name without the words around it that only say what it is: "emotet" of "Emotet malware"."""
    words, generic = words_of(name), listed(category) | listed("determiners")
    while words and words[-1] in generic:
        words.pop()
    while words and words[0] in listed("determiners"):
        words.pop(0)
    return " ".join(words)


def is_vague(name: str, category: str) -> bool:
    """Whether a mention, such as "the group", could stand for anything of its category."""
    like_a_name = name.isupper() or (" " in name and name.istitle())  # "Hacking Team"
    return is_pronoun(name) or not (core(name, category) or like_a_name)


def kinds(text: str) -> set[str]:
    """The specific kinds of malware that a name or a hint speaks of."""
    return set(words_of(text)) & listed("kinds")


def is_proper(name: str) -> bool:
    """Whether a name is capitalised or numbered all through, but for its linking words."""
    words = [word for word in name.split() if word not in ("of", "and", "for", "the", "&")]
    return (
        bool(words)
        and not is_pronoun(name)
        and not any(w.islower() and not re.search(r"[\d._]", w) for w in words)
    )
