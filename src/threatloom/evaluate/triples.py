"""Statements as they are scored. A key's and a graph's have one type."""

import re
from dataclasses import dataclass

from threatloom.evaluate.names import same_name
from threatloom.graph import FALLBACK_CLASS, Entity, Graph

ALIAS_PHRASE = "is also known as"
_DATE = re.compile(r"\b(?:(?:19|20)\d\d\b|jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)", re.I)


@dataclass(frozen=True)
class Triple:
    subject: str
    relation: str
    object: str
    subject_type: str = ""
    object_type: str = ""
    subject_aliases: tuple[str, ...] = ()
    object_aliases: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.subject} {self.relation} {self.object}"


def triples_of(graph: Graph) -> list[Triple]:
    """A graph's facts and aliases. ATT&CK mappings are left out, since keys do not list them."""
    triples = []
    for fact in graph.facts:
        if fact.origin == "techniques":
            continue
        subject = graph.by_id[fact.subject]
        if fact.object:
            end = graph.by_id[fact.object]
            triples.append(_triple(subject, fact.phrase, end.name, _type(end), _other_names(end)))
        else:
            value = fact.value or ""
            triples.append(_triple(subject, fact.phrase, value, "Time" * bool(_DATE.search(value))))
    for entity in graph.entities:
        aliases = (alias for alias in entity.aliases if not same_name(alias, entity.name))
        triples += [_triple(entity, ALIAS_PHRASE, alias, _type(entity)) for alias in aliases]
    return triples


def _triple(
    subject: Entity, phrase: str, end: str, end_type: str, end_aliases: tuple[str, ...] = ()
) -> Triple:
    aliases = _other_names(subject)
    return Triple(subject.name, phrase, end, _type(subject), end_type, aliases, end_aliases)


def _other_names(entity: Entity) -> tuple[str, ...]:
    return (*entity.aliases, entity.indicator.value) if entity.indicator else entity.aliases


def _type(entity: Entity) -> str:
    return "Unknown" if entity.class_ == FALLBACK_CLASS else re.split("[#/]", entity.class_)[-1]
