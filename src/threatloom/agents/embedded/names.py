"""Telling names from descriptions and pronouns."""

import re
from functools import cache

from threatloom.wordlists import word_table

_WORD = re.compile(r"\w+(?:[.-]\w+)*")
ACTOR, FLAW, ORGANIZATION = "threat actor", "vulnerability", "organization"
# Categories that one thing is often given in turn, under the chief of them.
SORTS = {
    ACTOR: {ACTOR},
    "malware": {"malware", "malware variant", "malware payload", "tool"},
    FLAW: {FLAW, "exploit target"},
}


def sort_of(category: str) -> str:
    return next((sort for sort, members in SORTS.items() if category in members), category)


@cache
def listed(title: str) -> frozenset[str]:
    return frozenset(word_table("agents/embedded/data/names").get(title, "").split())


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def is_pronoun(name: str) -> bool:
    return name.casefold() in listed("pronouns") and not (len(name) > 1 and name.isupper())


def is_plural(mention: str) -> bool:
    """Whether a mention can stand for several things. "The operators" are one actor."""
    words = words_of(mention) or [""]
    counted = bool(listed("several").intersection(words))
    return counted or (words[-1].endswith("s") and words[-1] not in listed(ACTOR))


def core(name: str, category: str) -> str:
    """A name without the words around it that only say what it is: "emotet" of "Emotet malware"."""
    words, generic = words_of(name), listed(sort_of(category)) | listed("determiners")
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
