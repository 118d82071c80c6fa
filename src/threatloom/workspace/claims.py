"""The grounds on which one report's entity may be joined with another's.

A wrong join puts one group's deeds on another, so each rule errs towards leaving entities apart.
An alias is never a ground: vendors give one alias to different groups.
"""

import re
from collections.abc import Container
from dataclasses import dataclass

from threatloom.graph import Entity, Report, content_id
from threatloom.read.wordlists import word_list
from threatloom.workspace.words import family_of, fold, kind_of, vocabulary

_WORDS = re.compile(r"[^\W_]+")
_SEPARATORS = re.compile(r"[\s\-\u2010-\u2015_]+")
_ATTACK_ID = re.compile(r"(?:[CGMS]|T|TA)\d{4}(?:\.\d{3})?")
_ENDS_LIKE_A_NOUN = re.compile(r"(?:[^su]s|ing|ion|ment|ware|ity)$")


@dataclass(frozen=True)
class Grounds:
    claim: str | None  # entities with one claim are one thing
    reason: str
    name_claim: str | None = None  # what its name alone would claim, where a catalogue id wins


def own_id(report: str, entity: str) -> str:
    """The id of a thing that is one report's entity and no more."""
    return content_id("thing", report, entity)


def _is_common(word: str) -> bool:
    word = word.casefold()
    forms = {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)}
    lists = "workspace/data/common-words", "read/data/function-words"
    return word == "s" or any(forms & word_list(name) for name in lists)


def _capital_is_its_own(entity: Entity, report: Report) -> bool:
    """Whether a word such as "Emotet" or "Spies" has its capital for more than opening a line."""
    for mention in entity.mentions:
        before = report.text[max(0, mention.start - 2) : mention.start]
        if re.fullmatch(r"[\w,] ", before) and report.quote(mention) == entity.name:
            return True
    lower = entity.name.lower()
    return not _ENDS_LIKE_A_NOUN.search(lower) and f" {lower} " not in report.text


def is_proper_name(entity: Entity, report: Report) -> bool:
    words = _WORDS.findall(entity.name)
    if all(_is_common(word) or word.isdigit() for word in words):
        # "APT 29" and "Unit 42" are names; "Stage 2" and "Group 1" are a report's own labels.
        return len(words) == 2 and words[0][0].isupper() and bool(re.fullmatch(r"\d\d+", words[1]))
    spaced = entity.name.split()
    if any(word.islower() and not re.search(r"\d", word) for word in (spaced[0], spaced[-1])):
        return False
    if len(words) == 1 and entity.name.isalpha() and entity.name.istitle():
        return _capital_is_its_own(entity, report)
    return True


def _name_claim(kind: str, name: str) -> str | None:
    family = family_of(kind)
    return content_id("thing", family, _SEPARATORS.sub("", fold(name))) if family else None


def name_claim(entity: Entity, report: Report) -> str | None:
    """What an entity's name and kind claim, if it is a name."""
    if entity.indicator or not (entity.external_ids or is_proper_name(entity, report)):
        return None
    return _name_claim(kind_of(entity), entity.name)


def _catalogue_id(entity: Entity) -> str | None:
    """One id that says what the entity is. Two from one catalogue are a doubt, not an identity."""
    ids = set(entity.external_ids)
    ids = {id_ for id_ in ids if _ATTACK_ID.fullmatch(id_)} or ids
    return ids.pop() if len(ids) == 1 else None


def grounds_for(entity: Entity, report: Report, names_apart: Container[str] = ()) -> Grounds:
    """`names_apart` holds the name claims that an analyst has cut loose from the catalogues."""
    named, indicator = name_claim(entity, report), entity.indicator
    if named and named in names_apart:
        return Grounds(named, "name, kept apart from its catalogue entry by a decision")
    if catalogue_id := _catalogue_id(entity):
        return Grounds(content_id("thing", catalogue_id), f"catalogue id {catalogue_id}", named)
    if indicator:
        if indicator.role == "private" or indicator.type not in vocabulary()["global_indicators"]:
            return Grounds(None, "not joined: it may be something else in another report")
        value = indicator.value if indicator.type != "domain-name" else indicator.value.lower()
        return Grounds(content_id("thing", indicator.type, value), f"{indicator.type} {value}")
    if entity.standard_name and (claim := _name_claim(kind_of(entity), entity.standard_name)):
        reason = f"catalogue name {entity.standard_name}"
        return Grounds(claim, reason, named if named != claim else None)
    if named:
        return Grounds(named, "name and kind")
    return Grounds(None, "not joined: not a proper name of a known kind")
