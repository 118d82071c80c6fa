"""The plain words by which entities and facts of any ontology are compared."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from typing import Any

from threatloom.graph import FALLBACK_ATTRIBUTE, FALLBACK_CLASS, FALLBACK_RELATION, Entity, Fact
from threatloom.wordlists import word_table

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[-_]")


def vocabulary() -> dict[str, Any]:
    return word_table("workspace/data/vocabulary")


@cache
def _families() -> dict[str, str]:
    kinds = vocabulary()["kinds"].items()
    return {word: family for family, words in kinds for word in (family, *words)}


def fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def plain(term: str) -> str:
    """`attributed-to`, or an IRI that ends in `attributedTo`, as "attributed to"."""
    return fold(_WORD_BREAK.sub(" ", re.split(r"[/#:]", term.rstrip("/#"))[-1]))


def kind_of(entity: Entity) -> str:
    if entity.category:
        return fold(entity.category)
    if entity.indicator:
        return plain(entity.indicator.type)
    return fold(entity.hint) if entity.class_ == FALLBACK_CLASS else plain(entity.class_)


def family_of(kind: str) -> str | None:
    """The broad kind within which a proper name stands for one thing, if there is one."""
    return _families().get(kind)


def fits_kind(wanted: str, kind: str, class_: str) -> bool:
    """By the word for an entity's kind or class, or for a kind of the same family."""
    word, own = plain(wanted), (kind, plain(class_))
    return fold(wanted) == kind or word in own or (family_of(word) or word) in map(family_of, own)


def nearest(given: str, choices: Iterable[str], most: int) -> list[str]:
    """The choices that are spelled much like `given`, the closest first."""
    folded = {fold(choice): choice for choice in choices}
    return [folded[match] for match in get_close_matches(fold(given), folded, most, cutoff=0.7)]


def relation_of(fact: Fact) -> tuple[str, bool]:
    """What a fact says, and whether that runs from its object to its subject."""
    meaning = plain(fact.meaning)
    if meaning in vocabulary()["relations"]:
        return meaning, fact.meaning_inverse and fact.object is not None
    if fact.property not in (FALLBACK_RELATION, FALLBACK_ATTRIBUTE):
        return plain(fact.property), fact.inverse and fact.object is not None
    return fold(fact.phrase), False
