"""What sort of thing an entity is, as a STIX 2.1 type, whatever ontology the graph has."""

import re

from threatloom.export.words import by_head, table, words_of
from threatloom.graph import Entity, Graph
from threatloom.ontology.model import local_name

_STIX_NAMESPACES = ("http://docs.oasis-open.org/cti/ns/stix", "urn:threatloom:stix#")
_TECHNIQUE_ID = re.compile(r"T\d{4}(\.\d{3})?")
_CVE_ID = re.compile(r"CVE-\d{4}-(0\d{3}|[1-9]\d{3,})")


def stix_name(iri: str) -> str:
    """The specification's spelling of a term: `intrusion-set`. Empty if the term is not STIX's."""
    return "-".join(words_of(local_name(iri))) if iri.startswith(_STIX_NAMESPACES) else ""


def technique_id(entity: Entity) -> str | None:
    return next((id_ for id_ in entity.external_ids if _TECHNIQUE_ID.fullmatch(id_)), None)


def cve_id(entity: Entity) -> str | None:
    value = (entity.indicator.value if entity.indicator else entity.name).upper()
    return value if _CVE_ID.fullmatch(value) else None


def kind_of(graph: Graph, entity: Entity) -> str | None:
    """One of the types in kinds.toml, or None if none is right. Observables are not covered."""
    if cve_id(entity) or (entity.indicator and entity.indicator.type in ("cve", "cwe")):
        return "vulnerability"
    if entity.indicator:
        return None
    if technique_id(entity):
        return "attack-pattern"
    if graph.ontology == "stix" or stix_name(entity.class_):
        name = stix_name(entity.class_)
        return name if name in table("kinds")["heads"] else None
    if allowed := table("kinds")["categories"].get(entity.category.lower()):
        return by_head(entity.hint, table("kinds")["heads"], allowed) or allowed[0] or None
    words = entity.hint or entity.category or local_name(entity.class_)
    return by_head(words, table("kinds")["heads"])
