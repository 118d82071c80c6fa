"""Entities as STIX objects (STIX 2.1, section 4)."""

import re

from threatloom.export.kinds import cve_id, kind_of, technique_id
from threatloom.export.naming import one_line, shared_name, title_of
from threatloom.export.statements import quotation
from threatloom.export.stix.ids import StixObject, keyed, named, stix_id
from threatloom.export.stix.observables import observable, pattern
from threatloom.export.stix.times import UNDATED, published
from threatloom.export.words import by_head, table, words_of
from threatloom.graph import Entity, Graph, Indicator
from threatloom.knowledge import load_catalogue

_HAVE_ALIASES = {"attack-pattern", "campaign", "infrastructure", "intrusion-set"}
_HAVE_ALIASES |= {"malware", "threat-actor", "tool"}
_ATTACK_ID = re.compile(r"[TGSC]\d{4}(\.\d{3})?")
_KILL_CHAINS = {"mobile-attack": "mitre-mobile-attack", "ics-attack": "mitre-ics-attack"}
_FILE_NAME = re.compile(r"\S+\.[A-Za-z0-9]{1,5}")


def objects_for(graph: Graph, entity: Entity, valid_from: str) -> list[StixObject]:
    """What can stand for an entity in a relationship: nothing, if STIX has no fitting type.

    A malicious value is an indicator first, and an observable where a relationship needs one.
    """
    kind = kind_of(graph, entity)
    if kind:
        found = [_domain_object(graph, entity, kind)]
    elif entity.indicator:
        indicator = _indicator(graph, entity, entity.indicator, valid_from)
        found = [indicator, observable(entity.indicator)]
    else:
        found = []
    return [object_ for object_ in found if object_]


def _indicator(
    graph: Graph, entity: Entity, indicator: Indicator, valid_from: str
) -> StixObject | None:
    if indicator.role != "malicious" or not (expression := pattern(indicator)):
        return None
    reason = f": {indicator.reason}" if indicator.reason else ""
    return keyed("indicator", pattern=expression) | {
        "name": indicator.value,
        "description": f"Malicious{reason}. {_first_mention(graph, entity)}",
        "indicator_types": ["malicious-activity"],
        "pattern_type": "stix",
        "valid_from": valid_from,
    }


def _first_mention(graph: Graph, entity: Entity) -> str:
    return f"{title_of(graph.report)}: {quotation(graph.report, min(entity.mentions))}"


def _domain_object(graph: Graph, entity: Entity, kind: str) -> StixObject | None:
    name = cve_id(entity) or shared_name(graph, entity, kind)
    match kind:
        case "file":
            return keyed(kind, name=name) if _FILE_NAME.fullmatch(name) else None
        case "software":
            return keyed(kind, name=name)
        case "location":
            return _location(entity, name)
        case "identity":
            return _identity(entity, name)
    object_ = _named_object(graph, entity, kind, name)
    if references := _references(entity):
        object_["external_references"] = references
    # A description's bare name is no alias: platforms would join reports on it.
    others = (entity.name, *entity.aliases) if entity.standard_name else entity.aliases
    aliases = [alias for alias in map(one_line, others) if alias.casefold() != name.casefold()]
    if aliases and kind in _HAVE_ALIASES and not technique_id(entity):
        object_["aliases"] = list(dict.fromkeys(aliases))
    return object_


def _named_object(graph: Graph, entity: Entity, kind: str, name: str) -> StixObject:
    object_ = named(kind, name)
    if kind == "threat-actor":
        object_ = named(kind, name, opencti_type="Threat-Actor-Group")
    if kind == "incident":
        created = published(graph.report) or UNDATED
        object_ = named(kind, name, created=created) | {"created": created}
    if kind == "malware":
        object_["is_family"] = True
    if subtype := by_head(entity.hint, table("stix").get(f"{kind}-types", {})):
        object_[f"{kind}_types"] = [subtype]
    if kind == "attack-pattern" and (id_ := technique_id(entity)):
        object_["id"] = stix_id(kind, x_mitre_id=id_.lower())
        if (entry := load_catalogue().get(id_)) and entry.tactics:
            chain = _KILL_CHAINS.get(entry.domain, "mitre-attack")
            phases = [{"kill_chain_name": chain, "phase_name": name} for name in entry.tactics]
            object_["kill_chain_phases"] = phases
    return object_


def _references(entity: Entity) -> list[dict[str, str]]:
    """None has a URL, for which strict validation would ask for a hash of the page."""
    ids = filter(_ATTACK_ID.fullmatch, entity.external_ids)
    references = [{"source_name": "mitre-attack", "external_id": id_} for id_ in ids]
    if cve := cve_id(entity):
        references.append({"source_name": "cve", "external_id": cve})
    return references


def _code(entity: Entity, scheme: str) -> str | None:
    codes = (id_.partition(":") for id_ in entity.external_ids)
    return next((code for prefix, _, code in codes if prefix == scheme), None)


def _location(entity: Entity, name: str) -> StixObject | None:
    """STIX needs a country or a region, so a city on its own cannot be a location."""
    if (country := _code(entity, "iso3166")) and country not in table("stix")["unofficial-codes"]:
        return named("location", name, x_opencti_location_type="Country") | {"country": country}
    plain = " ".join(words_of(name)).removeprefix("the ")
    for region, names in table("stix")["regions"].items():
        if plain in names.split(", "):
            return named("location", name, x_opencti_location_type="Region") | {"region": region}
    return None


def _identity(entity: Entity, name: str) -> StixObject:
    sector = _code(entity, "sector")
    by_hint = by_head(entity.hint, table("stix")["identity-classes"])
    class_ = "class" if sector else by_hint or "organization"
    identity = named("identity", name, identity_class=class_) | {"identity_class": class_}
    return identity | ({"sectors": [sector]} if sector else {})
