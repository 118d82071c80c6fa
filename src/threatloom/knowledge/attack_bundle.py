"""Read an ATT&CK release in the form that MITRE publishes: a STIX 2 bundle."""

from collections.abc import Iterator
from typing import Any

from threatloom.knowledge.entries import ATTACK, Entry, Kind, attack_domain, galaxy_tag

_KINDS: dict[str, Kind] = {
    "attack-pattern": "technique",
    "intrusion-set": "actor",
    "malware": "software",
    "tool": "software",
}
_SOURCES = ("mitre-attack", "mitre-mobile-attack", "mitre-ics-attack")


def bundle_entries(bundle: Any) -> Iterator[Entry]:
    """The techniques, groups and software of a parsed bundle."""
    objects = bundle["objects"]
    ids = {
        item["id"]: reference["external_id"]
        for item in objects
        if item["type"] in _KINDS
        for reference in item.get("external_references", ())
        if reference.get("source_name") in _SOURCES and "external_id" in reference
    }
    successors = {
        item["source_ref"]: ids.get(item["target_ref"], "")
        for item in objects
        if item.get("relationship_type") == "revoked-by"
    }
    for item in objects:
        if id_ := ids.get(item["id"]):
            phases = item.get("kill_chain_phases", ())
            yield Entry(
                id_,
                _KINDS[item["type"]],
                item["name"],
                ATTACK,
                galaxy_tag(f"mitre-{item['type']}", f"{item['name']} - {id_}"),
                tuple(item.get("aliases") or item.get("x_mitre_aliases") or ()),
                tuple(phase["phase_name"] for phase in phases),
                attack_domain(phases[0]["kill_chain_name"]) if phases else "",
                successors.get(item["id"], "") if item.get("revoked") else "",
            )
