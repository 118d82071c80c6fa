"""The grounds on which one report's entity may be joined with another's.

A wrong join puts one group's deeds on another, so each rule errs towards leaving entities apart.
An alias is never a ground, nor is a catalogue id found through one: vendors give one alias to
different groups, and catalogues list subgroups as synonyms.
"""

import re
from dataclasses import dataclass
from functools import cache

from threatloom.graph import Entity, Report, content_id
from threatloom.wordlists import word_list
from threatloom.workspace.words import family_of, fold, kind_of, vocabulary

ACTOR = "threat actor"
_WORDS = re.compile(r"[^\W_]+")
_SEPARATORS = re.compile(r"[\s\-\u2010-\u2015_]+")
_SERIAL = re.compile(r"(?!(?:19|20)\d\d$)\d\d+")  # not a year
_NUMBERED_FLAW = re.compile(r"cve\d{8,}|cwe\d+")
_MAY_REST_ON_A_SYNONYM = re.compile(r"[CGS]\d{4}$|misp-galaxy:")
_ENDS_LIKE_A_NOUN = re.compile(r"(?:[^su]s|ing|ion|ment|ware|ity)$")
_QUALIFIED = re.compile(r"[-\u2010-\u2015](?:[a-z]+ed|[A-Z][a-z]+ed|(?i:nexus|speaking|like))$")
_LIKE_A_NATIONALITY = re.compile(r"[A-Z][a-z]{2,}(?:ian|ese)")


@dataclass(frozen=True)
class Grounds:
    claim: str  # the id of a thing: entities with one claim are one thing
    reason: str
    standard: bool = False  # the entity's `standard_name` is surely a name of it


def alone(entity: Entity, report: Report, reason: str) -> Grounds:
    return Grounds(content_id("thing", report.id, entity.id), f"not joined: {reason}")


def has_synonyms(entity: Entity) -> bool:
    return any(map(_MAY_REST_ON_A_SYNONYM.match, entity.external_ids))


def _is_common(word: str) -> bool:
    word = word.casefold()
    forms = {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)}
    lists = "workspace/data/common-words", "read/data/function-words"
    return word == "s" or any(forms & word_list(name) for name in lists)


def _capital_is_its_own(name: str, entity: Entity, report: Report) -> bool:
    """Whether a word such as "Emotet" or "Spies" has its capital for more than opening a line."""
    for mention in entity.mentions:
        before = report.text[max(0, mention.start - 2) : mention.start]
        quoted = report.quote(mention)
        if re.fullmatch(r"[\w,] ", before) and quoted.startswith(name):
            return True
        if quoted.startswith((f"the {name}", f"The {name}")):
            return True
    return not _ENDS_LIKE_A_NOUN.search(name) and f" {name.lower()} " not in report.text


def _is_proper(name: str, entity: Entity, report: Report) -> bool:
    words, spaced = _WORDS.findall(name), name.split()
    if all(_is_common(word) or word.isdigit() for word in words):
        # "APT 29" and "Unit 42" are names; "Stage 2" and "Group 1" are a report's own labels.
        return len(words) > 1 and words[0][0].isupper() and bool(_SERIAL.fullmatch(words[-1]))
    if any(word.islower() and not re.search(r"\d", word) for word in (spaced[0], spaced[-1])):
        return False
    if name.isalpha() and name.istitle():
        return _capital_is_its_own(name, entity, report)
    return True


@cache
def _origins_and_sectors() -> frozenset[str]:
    from threatloom.knowledge.wording import word_lists

    lists = [*word_lists("countries")["spellings"].values()]
    lists += [sector["words"] for sector in word_lists("sectors").values()]
    names = {"".join(_WORDS.findall(fold(name))) for names in lists for name in names.split(", ")}
    return word_list("workspace/data/places") | names


def _describes_people(stem: str) -> bool:
    """Whether the words before "hackers" say what sort: "Dutch", "Iran-backed", "Healthcare"."""
    words = _WORDS.findall(stem)
    rare = [word for word in words if not _is_common(word)]
    known = _origins_and_sectors()
    return (
        bool(_QUALIFIED.search(stem))
        or any(fold("".join(run)) in known for run in (words, rare))
        or all(fold(word) in known or _LIKE_A_NATIONALITY.fullmatch(word) for word in rare)
    )


def _parted(name: str, family: str) -> tuple[str, list[str]]:
    """A name without its article and endings, and those endings."""
    words, dropped = name.split(), []
    if len(words) > 1 and words[0].lower() == "the":
        del words[0]
    endings = vocabulary()["endings"].get(family, ())
    while words and words[-1].lower() in endings and not all(map(_is_common, words[:-1])):
        dropped.append(words.pop())
    return " ".join(words), dropped


def bare_name(name: str, family: str) -> str:
    """Makes "Lazarus" of "the Lazarus crew", but leaves "Hacking Team" and "Dutch hackers"."""
    stem, endings = _parted(name, family)
    if family == ACTOR and endings and _describes_people(stem):
        return _parted(name, "")[0]
    return stem


def actor_key(name: str) -> str:
    """Equal for two ways of writing one actor's name."""
    return _key(bare_name(name, ACTOR))


def _is_a_sort_of_actor(name: str, report: Report) -> bool:
    """As "Dutch Hackers" is, or "Skilled attackers" where the capital only opens a sentence."""
    stem, endings = _parted(name, ACTOR)
    if not endings:
        return False
    if _describes_people(stem):
        return True
    in_doubt = stem.isalpha() and stem.istitle() and endings[0].islower()
    return in_doubt and not re.search(rf"[\w,]\s[\"“(]?{stem}\b", report.text)


def _key(name: str) -> str:
    return _SEPARATORS.sub("", fold(name))


def _by_name(entity: Entity, report: Report, family: str) -> Grounds:
    given = entity.bare_name
    name, standard = bare_name(given, family), bare_name(entity.standard_name or "", family)
    if standard and (_key(name) == _key(standard) or entity.name in entity.external_ids):
        known_as = entity.external_ids[0] if entity.external_ids else entity.standard_name
        claim = content_id("thing", family, _key(standard))
        return Grounds(claim, f"name and kind, catalogued as {known_as}", standard=True)
    if family == "software" and not has_synonyms(entity):
        name = bare_name(given, "")  # "PowerShell backdoor" is not PowerShell
    described = family == ACTOR and _is_a_sort_of_actor(given, report)
    if not described and _is_proper(name, entity, report):
        return Grounds(content_id("thing", family, _key(name)), "name and kind")
    return alone(entity, report, "not a proper name")


def grounds_for(entity: Entity, report: Report) -> Grounds:
    indicator, family = entity.indicator, family_of(kind_of(entity))
    if _NUMBERED_FLAW.fullmatch(number := _key(indicator.value if indicator else entity.name)):
        return Grounds(content_id("thing", number), "catalogue id")
    if indicator and indicator.type in vocabulary()["global_indicators"]:
        if indicator.role == "private":
            return alone(entity, report, "private, so another thing in each network")
        keeps_case = indicator.type in ("url", "cryptocurrency-wallet")
        value = indicator.value if keeps_case else indicator.value.lower()
        return Grounds(content_id("thing", indicator.type, value), f"the same {indicator.type}")
    if len(ids := set(entity.external_ids)) == 1 and not has_synonyms(entity):
        id_ = ids.pop()
        key = _key(id_) if _NUMBERED_FLAW.fullmatch(_key(id_)) else id_
        return Grounds(content_id("thing", key), f"catalogue id {id_}", standard=True)
    if family and (not indicator or has_synonyms(entity)):
        return _by_name(entity, report, family)
    return alone(entity, report, "a name of this kind may be another thing in each report")
