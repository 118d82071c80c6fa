"""Give entities their ids in the catalogues. When in doubt, give none."""

import re
from collections import defaultdict
from dataclasses import replace

from threatloom.graph import Entity, Graph, Report
from threatloom.knowledge.catalogue import Catalogue
from threatloom.knowledge.entries import ATTACK, Entry, name_key
from threatloom.knowledge.kinds import kind_of
from threatloom.knowledge.standard import country, sector
from threatloom.knowledge.wording import word_lists

_ATTACK_ID = re.compile(r"[GS]\d{4}")
_OURS = re.compile(r"[GS]\d{4}$|misp-galaxy:|iso3166:|sector:")
_SHORTEST_DISTINCT_NAME = 4  # "at", "Net" and "Tor" need their context, like ordinary words
_VERSION = re.compile(r"v\d+(?:\.\d+)*|\d+(?:\.\d+)+")
# A comparison, or a report's own numbering. Catalogues list some of each as synonyms.
_NO_NAME = re.compile(r"-like\b|^(?:group|team|cluster) #?\d$", re.IGNORECASE)
_CONTEXT = 24  # characters read on either side of a mention


def link(graph: Graph, catalogue: Catalogue) -> Graph:
    """Link each entity on its own, replacing the links of an earlier run."""
    text = graph.report.text.lower()
    subjects = word_lists("names")["galaxy-subjects"]
    off_topic = {galaxy for galaxy, word in subjects.items() if word not in text}
    linker = _Linker(graph.report, catalogue, off_topic)
    entities = (e if e.origin == "techniques" else linker.linked(e) for e in graph.entities)
    return replace(graph, entities=tuple(entities))


class _Linker:
    def __init__(self, report: Report, catalogue: Catalogue, off_topic: set[str]) -> None:
        self.report, self.catalogue, self.off_topic = report, catalogue, off_topic
        self.words = word_lists("names")

    def linked(self, entity: Entity) -> Entity:
        found = self._find(entity)
        kept = [id_ for id_ in entity.external_ids if not _OURS.match(id_)]
        ids = (*(id_ for id_, _ in found), *kept)
        if not found and ids == entity.external_ids:
            return entity
        return replace(entity, external_ids=ids, standard_name=found[0][1] if found else None)

    def _find(self, entity: Entity) -> list[tuple[str, str]]:
        """Ids with their standard names, ATT&CK's first."""
        kind = kind_of(entity)
        if kind in ("place", None) and (place := country(entity, self.report, self.catalogue)):
            return [place]
        if kind == "organization" and (industry := sector(entity)):
            return [industry]
        if kind not in ("actor", "software", None):
            return []
        entries = self._by_name(entity, entity.name, kind) or self._by_aliases(entity, kind)
        if len({entry.kind for entry in entries}) > 1:  # "Carbanak": the group or the malware?
            return []
        return [(e.id, e.name) for e in sorted(entries, key=lambda e: e.source != ATTACK)]

    def _by_aliases(self, entity: Entity, kind: str | None) -> list[Entry]:
        found = [entry for name in entity.aliases for entry in self._by_name(entity, name, kind)]
        agreed = _undisputed(found)
        return agreed if set(agreed) == set(found) else []

    def _by_name(self, entity: Entity, name: str, kind: str | None) -> list[Entry]:
        if _ATTACK_ID.fullmatch(name):
            entry = self.catalogue.get(self.catalogue.current(name))
            return [entry] if entry and kind in (entry.kind, None) else []
        if _NO_NAME.search(name):
            return []
        words = name.removesuffix(".exe").removesuffix(".EXE").split()
        if words and words[0].lower() == "the" and not self._look_up(name_key(name), kind):
            del words[0]
        while words:
            bare = " ".join(words)
            if entries := self._look_up(name_key(bare), kind):
                return entries if self._is_a_name(entity, name, bare, entries) else []
            last = words.pop().lower()  # "Emotet banking trojan", "LockBit 3.0"
            if last not in self.words["descriptions"] and not _VERSION.fullmatch(last):
                break
        return []

    def _look_up(self, key: str, kind: str | None) -> list[Entry]:
        """At most one entry a catalogue. A name beats a synonym; a disputed synonym is void."""
        named = self._fitting(self.catalogue.named(key), kind)
        settled = {(entry.source, entry.kind) for entry in named}
        others = self._fitting(self.catalogue.also_named(key), kind)
        others = [entry for entry in others if (entry.source, entry.kind) not in settled]
        if kind == "software" and not named and self._is_an_actor(key):
            return []  # a group's name that its tools go by too, such as "Sofacy"
        found = _undisputed(named) + _undisputed(others)
        in_attack = {entry.id for entry in found if entry.source == ATTACK}
        return [e for e in found if e in named or not self._is_wider(e, in_attack)]

    def _is_an_actor(self, key: str) -> bool:
        entries = self.catalogue.named(key) + self.catalogue.also_named(key)
        return any(entry.kind == "actor" and entry.source == ATTACK for entry in entries)

    def _is_wider(self, entry: Entry, in_attack: set[str]) -> bool:
        """Galaxies list subgroups as synonyms: Andariel under Lazarus. ATT&CK tells them apart."""
        same = self.catalogue.named(name_key(entry.name))
        ids = {e.id for e in same if e.source == ATTACK and e.kind == entry.kind}
        return bool(in_attack and ids and not ids & in_attack)

    def _fitting(self, entries: list[Entry], kind: str | None) -> list[Entry]:
        kinds = (kind,) if kind else ("actor", "software")
        return [e for e in entries if e.kind in kinds and e.source not in self.off_topic]

    def _is_a_name(self, entity: Entity, name: str, bare: str, entries: list[Entry]) -> bool:
        """An everyday word counts only where the report uses it as a name."""
        key = name_key(bare)
        if key in self.words["never-names"]:
            return False
        everyday = key in self.catalogue.ordinary or key in self.words["everyday"]
        if re.fullmatch("[a-z ]+", bare):  # "mimikatz", but not "remote utilities"
            everyday |= " " in bare or all(entry.source != ATTACK for entry in entries)
        if not everyday and len(key) >= _SHORTEST_DISTINCT_NAME:
            return True
        marked = name.lower().endswith(".exe")
        return bool(kind_of(entity)) and (marked or self._is_written_as_name(entity, bare))

    def _is_written_as_name(self, entity: Entity, name: str) -> bool:
        """Capitalised inside a sentence, set as code, or called a command or the like."""
        text, written = self.report.text, re.compile(rf"\b{re.escape(name)}\b", re.IGNORECASE)
        for mention in entity.mentions:
            if not (match := written.search(text, mention.start, mention.end)):
                continue
            before = text[max(0, match.start() - _CONTEXT) : match.start()]
            after = text[match.end() : match.end() + _CONTEXT].lower()
            following = re.match(r"[\"'”’]? (\w+)|", after)
            next_word = following[1] if following else None
            if before.endswith("`") or after.startswith(".exe"):
                return True
            if next_word in self.words["commands"]:
                return True
            inside = re.search(r"[\w,] [\"“(]?$", before)
            if not match[0].islower() and (inside or next_word in self.words["descriptions"]):
                return True
        return False


def _undisputed(entries: list[Entry]) -> list[Entry]:
    """Drop every catalogue that offers more than one entry."""
    offers: dict[tuple[str, str], set[Entry]] = defaultdict(set)
    for entry in entries:
        offers[entry.source, entry.kind].add(entry)
    return [offered.pop() for offered in offers.values() if len(offered) == 1]
