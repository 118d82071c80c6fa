"""Standard names for countries (ISO 3166) and sectors (STIX's industry vocabulary)."""

import re
from functools import cache

from threatloom.graph import Entity, Report
from threatloom.knowledge.catalogue import Catalogue
from threatloom.knowledge.entries import name_key
from threatloom.knowledge.wording import word_lists


def country(entity: Entity, report: Report, catalogue: Catalogue) -> tuple[str, str] | None:
    """The id and name of the country that an entity's whole name stands for."""
    name = re.sub(r"^the\s+|['’]s$|[- ]based$", "", entity.name, flags=re.IGNORECASE)
    key = name_key(name.replace("&", "and"))
    if len(key) <= 3 and not name.isupper():  # "us" is not "US"
        return None
    doubt = word_lists("countries")["namesakes"].get(key)
    if doubt and re.search(doubt, f"{entity.hint}\n{report.text}"):
        return None
    spelled = catalogue.get(f"iso3166:{_country_codes().get(key)}")
    entries = [spelled] if spelled else [e for e in catalogue.named(key) if e.kind == "country"]
    if not entries:
        return None
    code = entries[0].id.removeprefix("iso3166:")
    return entries[0].id, word_lists("countries")["preferred"].get(code, entries[0].name)


@cache
def _country_codes() -> dict[str, str]:
    spellings = word_lists("countries")["spellings"]
    return {name_key(name): code for code, names in spellings.items() for name in names.split(", ")}


def sector(entity: Entity) -> tuple[str, str] | None:
    """The id and name of the sector that an entity's whole name stands for.

    "Energy companies" is the sector. "Ukrainian banks" and "Duke Energy" are only within one.
    """
    words = re.findall(r"[^\W_]+", entity.name.lower().replace("&", " and "))
    fillers = word_lists("sector-words")
    while words and words[0] in fillers["before"]:
        del words[0]
    while words:
        if code := _sector_codes().get("".join(words)):
            return f"sector:{code}", word_lists("sectors")[code]["name"]
        if words.pop() not in fillers["after"]:
            break
    return None


@cache
def _sector_codes() -> dict[str, str]:
    sectors = word_lists("sectors").items()
    return {name_key(word): code for code, row in sectors for word in row["words"].split(", ")}
