"""Names as words: splitting them, comparing them, and which way a predicate reads."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Literal

from threatloom.wordlists import word_table

# Before a capitalised word, but not inside "IPv4" or "DDoS".
_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Za-z0-9])(?=[A-Z][a-z]{2})|[_\s]+")
_WORD = re.compile(r"[^\W_]+")
Form = Literal["active", "passive", "has", "of"]
_OPPOSITES = ({"active", "passive"}, {"has", "of"})


@cache
def word_list(name: str) -> tuple[str, ...]:
    return tuple(read_data("words")[name])


def read_data(name: str) -> dict[str, Any]:
    return word_table(f"ontology/data/{name}")


def plain(name: str) -> str:
    """`ThreatActor`, `threat_actor` and `Threat-Actor` all give "threat actor"."""
    return " ".join(_BOUNDARY.sub(" ", re.sub(r"-(?=\D)", " ", name)).split()).lower()


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def singular(word: str) -> str:
    if len(word) <= 3 or word.endswith(("ss", "us", "is")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "ches", "shes", "xes")) else word.removesuffix("s")


def nouns(text: str) -> tuple[str, ...]:
    return tuple(map(singular, words(text)))


def noun_key(text: str) -> str:
    """Equal for "Web shells" and "webshell"."""
    return "".join(nouns(text))


def stem(word: str) -> str:
    """Equal for the forms of a regular verb. It need not be a word."""
    word = re.sub(r"(?<=\w\w)(ed|ing)$", "", singular(word))
    return re.sub(r"(\w)\1$", r"\1", re.sub(r"(?<=\w\w)[eiy]$", "", word))


@dataclass(frozen=True)
class Predicate:
    """A property's label or a report's phrase, with what it says apart from its direction.

    Embeddings hardly tell "uses" from "used by", so direction is read from the grammar.
    """

    stems: tuple[str, ...]
    form: Form

    def same_as(self, other: "Predicate") -> bool:
        """Whether they name one relation, in either direction."""
        return self.stems == other.stems and (self.form == other.form or self.opposes(other))

    def opposes(self, other: "Predicate") -> bool:
        return {self.form, other.form} in _OPPOSITES


@lru_cache(20_000)
def predicate(text: str, label: bool = False) -> Predicate:
    """In a `label`, a bare noun such as "author" means "has author"."""
    said = [word for word in words(text) if word not in word_list("articles")]
    form: Form = "active"
    if said[1:] and said[-1] in ("by", "of"):
        form = "passive" if said.pop() == "by" else "of"
    elif _is_possession(said) or (label and said and not _is_verb_phrase(said)):
        form = "has"
    while said[1:] and said[0] in word_list("auxiliaries"):
        said.pop(0)
    return Predicate(tuple(map(stem, said)), form)


@lru_cache(20_000)
def core_of(phrase: str) -> Predicate:
    """A phrase without what leads up to its verb: "drop" for "was recently seen dropping"."""
    said = predicate(phrase)
    idle = set(map(stem, (*word_list("lead_ins"), *word_list("auxiliaries"))))
    idle |= {stem(word) for word in words(phrase) if word.endswith("ly")}
    stems = said.stems
    while stems[1:] and stems[0] in idle and (stems[2:] or stems[1] not in _preposition_stems()):
        stems = stems[1:]
    return Predicate(stems, said.form)


def _preposition_stems() -> set[str]:
    return set(map(stem, word_list("prepositions")))


def _is_verb_phrase(said: list[str]) -> bool:
    return said[-1] in word_list("prepositions") or said[0].endswith(("s", "ed"))


def _is_possession(said: list[str]) -> bool:
    """As "has author" is, and "has used" is not."""
    if len(said) < 2 or said[0] not in ("has", "have", "had"):
        return False
    return not said[1].endswith("ed") and said[1] not in word_list("auxiliaries")
