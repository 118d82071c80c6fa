"""What a catalogue says about one thing, and how names are compared."""

import re
import unicodedata
from typing import Literal, NamedTuple

Kind = Literal["actor", "software", "technique", "country"]
ATTACK = "attack"  # the `source` of ATT&CK's entries; a galaxy's entries carry its type


class Entry(NamedTuple):
    id: str  # "G0007", "iso3166:RU", or a galaxy's tag
    kind: Kind
    name: str
    source: str
    tag: str  # its MISP galaxy tag
    synonyms: tuple[str, ...] = ()
    tactics: tuple[str, ...] = ()  # "initial-access"
    domain: str = ""  # of a technique: "enterprise-attack", "mobile-attack" or "ics-attack"
    successor: str = ""  # the id that replaced a revoked one


def name_key(name: str) -> str:
    """Case, accents, spaces and punctuation do not tell names apart: "APT-28" is "apt28"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", name).casefold())


def galaxy_tag(galaxy: str, value: str) -> str:
    return f'misp-galaxy:{galaxy}="{value}"'


def attack_domain(kill_chain: str) -> str:
    """From a kill chain's name, as ATT&CK or the MISP galaxy spells it."""
    for domain in ("mobile-attack", "ics-attack", "pre-attack"):
        if domain in kill_chain:
            return domain
    return "enterprise-attack"


def parent_of(technique: str) -> str:
    """T1566 for T1566.001, and for T1566 itself."""
    return technique.partition(".")[0]
