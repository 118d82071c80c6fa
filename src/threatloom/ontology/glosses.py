"""Hints and meanings as ladders of plain words, from the narrowest to the broadest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

from threatloom.graph import Entity
from threatloom.ontology.words import noun_key, nouns, predicate, read_data, word_list, words

Rung = tuple[str, ...]  # synonyms
DATED = "dated"
MAX_HINT = 8  # words


@dataclass(frozen=True)
class Thing:
    """What an entity is. `general` is its category's ladder, and `specific` its hint's."""

    specific: tuple[Rung, ...]
    general: tuple[Rung, ...] = ()
    category: str = ""
    strict: bool = False  # the hint may only narrow the category
    realm: str | None = None  # "party", "act", "place", or "" for the rest; None if unknown
    heads: tuple[Rung, ...] = ()  # those of `specific` that are only the hint's last words


@dataclass(frozen=True)
class Wording:
    text: str
    inverse: bool = False  # it runs from the fact's object to its subject


@dataclass(frozen=True)
class Statement:
    """What a fact says."""

    rungs: tuple[tuple[Wording, ...], ...]
    phrase: str = ""  # the report's own words, if a property of that very name may be taken


@cache
def _things() -> dict[str, Any]:
    return read_data("things")


@cache
def _meanings() -> dict[str, Any]:
    return read_data("meanings")


def vocabulary() -> list[str]:
    """Every word on a ladder, so that all can be embedded once."""
    things, meanings = _things(), _meanings()
    entries = [*things["categories"].values(), *things["kinds"]]
    rungs = [rung for entry in entries for rung in (*entry["ladder"], entry.get("hints", ()))]
    rungs += [*things["indicators"].values(), *(date["words"] for date in meanings["dates"])]
    for meaning in meanings["relations"].values():
        rungs += [meaning["same"], *(weaker["words"] for weaker in meaning.get("follows", ()))]
    return sorted({word.removeprefix("^").lower() for rung in rungs for word in rung})


def gloss_entity(entity: Entity) -> Thing:
    if known := entity.indicator and _things()["indicators"].get(entity.indicator.type):
        return replace(gloss_thing(*known), strict=False)  # its type is surer than any category
    thing = gloss_thing(entity.hint, entity.category)
    if thing.strict or not entity.name.rpartition(" ")[2].islower():
        return thing
    return gloss_thing(_kind_in_name(entity.name, thing) or entity.hint, entity.category)


def _kind_in_name(name: str, thing: Thing) -> str:
    """What a description such as "Barracuda devices" calls a thing, if the hint disagrees."""
    said = words(name)[-MAX_HINT:]
    if not thing.category or set(said) & {*word_list("prepositions"), "of"}:
        return ""
    for ending in (" ".join(said[start:]) for start in range(len(said))):
        for kind in _kinds().get(noun_key(ending), ()):
            if thing.category in kind["in"] and kind["ladder"]:
                agreed = _rungs(kind["ladder"])[0] in thing.specific + thing.general
                return "" if agreed else ending
    return ""


@lru_cache(4096)
def gloss_thing(hint: str, category: str = "") -> Thing:
    categories = _things()["categories"]
    category = next((name for name in categories if name.lower() == category.lower()), category)
    given = categories.get(category)
    said = words(hint)[-MAX_HINT:]
    while said[1:] and noun_key(said[-1]) in word_list("empty_heads") and not _kinds_for(said[-2:]):
        said.pop()
    kind = next((kind for kind in _kinds_for(said) if not given or category in kind["in"]), {})
    if kind and not given:
        category = kind["in"][0]
    # "Banking trojan" is a trojan. "Victim group" is not any group, so there a ladder speaks.
    ladder = kind.get("ladder", [])
    heads = [] if ladder else [[" ".join(said[n:])] for n in range(1, len(said))]
    specific = [[" ".join(words(hint))], [" ".join(said)], *heads, *ladder] if said else []
    if category not in categories:
        return Thing(_rungs(specific), _rungs([[category]] * bool(category)), heads=_rungs(heads))
    realm = next((name for name, held in _things()["realms"].items() if category in held), "")
    return Thing(
        _rungs(specific),
        _rungs(categories[category]["ladder"]),
        category,
        strict=bool(given and "strict" in given),  # a guessed category never is
        realm=kind.get("realm", realm),
        heads=_rungs(heads),
    )


@cache
def category_names() -> frozenset[Rung]:
    """The first rung of each category."""
    return frozenset(_rungs([one["ladder"][0] for one in _things()["categories"].values()]))


def realms() -> dict[str, list[Thing]]:
    """The categories of each realm."""
    listed = _things()["realms"].items()
    return {name: [gloss_thing("", category) for category in held] for name, held in listed}


def _rungs(ladder: Sequence[Sequence[str]]) -> tuple[Rung, ...]:
    return tuple(dict.fromkeys(tuple(word.lower() for word in rung) for rung in ladder))


def _kinds_for(said: Sequence[str]) -> list[dict[str, Any]]:
    """The kinds that a hint ends with, from the longest ending."""
    keys = (noun_key(" ".join(said[start:])) for start in range(len(said)))
    return [kind for key in keys for kind in _kinds().get(key, ())]


@cache
def _kinds() -> dict[str, list[dict[str, Any]]]:
    things, kinds = _things(), dict[str, list[dict[str, Any]]]()
    for kind in things["kinds"]:
        for hint in (*kind.get("hints", ()), *next(iter(kind["ladder"]), ())):
            kinds.setdefault(noun_key(hint), []).append(kind)
    for name, category in things["categories"].items():
        for hint in category["ladder"][0]:
            kinds.setdefault(noun_key(hint), []).append({"in": [name], "ladder": []})
    return kinds


@lru_cache(4096)
def gloss_relation(
    phrase: str, meaning: str = "", inverse: bool = False, ends: tuple[str, str] = ("", "")
) -> Statement:
    """`ends` are the categories of the subject and object, and `inverse` is `meaning_inverse`."""
    said, inverse = (meaning, inverse) if meaning and meaning != "other" else (phrase, False)
    entry, turned = _known_meaning(said)
    if entry is None:
        return Statement(((Wording(said.replace("-", " ").lower(), inverse),),), phrase)
    inverse ^= turned
    source, target = reversed(ends) if inverse else ends
    ladder = [entry["same"]]
    for weaker in entry.get("follows", ()):
        if source in weaker.get("from", [source]) and target in weaker.get("to", [target]):
            ladder.append(weaker["words"])
    rungs = tuple(
        tuple(Wording(word.removeprefix("^"), inverse != word.startswith("^")) for word in rung)
        for rung in ladder
    )
    return Statement(rungs, phrase if "exact" not in entry and _refines(phrase, rungs) else "")


def _known_meaning(said: str) -> tuple[dict[str, Any] | None, bool]:
    """The meaning that some words are a wording of, and whether they run against it."""
    relations = _meanings()["relations"]
    if said in relations:
        return relations[said], False
    asked = predicate(said)
    for entry in relations.values():
        for word in entry["same"]:
            if asked.same_as(known := predicate(word)):
                return entry, asked.opposes(known) != word.startswith("^")
    return None, False


def _refines(phrase: str, rungs: Sequence[Sequence[Wording]]) -> bool:
    """Whether a phrase may outrank its meaning: "drops" may, unless it runs the other way."""
    if set(words(phrase)) <= {*word_list("auxiliaries"), *word_list("vague_verbs")}:
        return False
    said, meant = predicate(phrase), rungs[0][0]
    return said.opposes(predicate(meant.text)) == meant.inverse


@lru_cache(4096)
def gloss_attribute(phrase: str, meaning: str = "") -> Statement:
    if meaning != DATED:
        said = (text.replace("-", " ").lower() for text in (meaning, phrase) if text)
        return Statement(tuple((Wording(text),) for text in said if text != "other"))
    *dates, any_date = _meanings()["dates"]
    padded = f" {' '.join(nouns(phrase))} "
    cued = (date for date in dates if any(f" {cue} " in padded for cue in date["cues"]))
    ladder = [next(cued, any_date), any_date]
    return Statement(tuple(tuple(map(Wording, date["words"])) for date in ladder))
