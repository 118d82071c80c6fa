"""A bundle that holds each object once, however many facts and reports give it."""

from collections.abc import Iterator

from threatloom.export.statements import strictest, tlp_label
from threatloom.export.stix.facts import HEDGED
from threatloom.export.stix.ids import StixObject, stix_id
from threatloom.export.stix.observables import OBSERVABLE_TYPES
from threatloom.graph import Tlp

# STIX 2.1, section 7.2.1.4. Importers know these, and they read WHITE as CLEAR.
_TLP_1 = {
    "white": "613f2e26-407d-48c7-9eca-b8e91df99dc9",
    "green": "34098fce-860f-48ae-8e50-ebd3cc5e41da",
    "amber": "f88d31f6-486f-44da-b317-01333bde0b82",
    "red": "5e57c739-391a-4eb3-b6be-7d15ca92d5ed",
}
_AMBER_STRICT: StixObject = {  # as OASIS publishes it for TLP 2.0
    "type": "marking-definition",
    "spec_version": "2.1",
    "id": "marking-definition--939a9414-2ddd-4d32-a0cd-375ea402b003",
    "created": "2022-10-01T00:00:00.000Z",
    "name": tlp_label("amber+strict"),
    "extensions": {
        "extension-definition--60a3c5c5-0d10-413e-aab3-9e08dde9e88d": {
            "extension_type": "property-extension",
            "tlp_2_0": "amber+strict",
        }
    },
}


def _markings(level: Tlp | None) -> Iterator[StixObject]:
    """AMBER+STRICT comes with AMBER, for importers that know TLP 1 alone."""
    if level:
        colour = "white" if level == "clear" else level.removesuffix("+strict")
        yield {
            "type": "marking-definition",
            "spec_version": "2.1",
            "id": f"marking-definition--{_TLP_1[colour]}",
            "created": "2017-01-20T00:00:00.000Z",
            "definition_type": "tlp",
            "name": f"TLP:{colour.upper()}",
            "definition": {"tlp": colour},
        }
    if level == "amber+strict":
        yield _AMBER_STRICT


class Bundle:
    def __init__(self, now: str) -> None:
        self.now = now
        self._versions: dict[str, list[StixObject]] = {}
        self._levels: dict[str, Tlp | None] = {}

    def add(self, object_: StixObject, level: Tlp | None) -> None:
        """An object that several reports give takes the strictest of their markings."""
        self._versions.setdefault(object_["id"], []).append(object_)
        self._levels[object_["id"]] = strictest((self._levels.get(object_["id"]), level))

    def as_json(self) -> StixObject:
        markings: dict[str, StixObject] = {}
        objects = []
        for id_, versions in self._versions.items():
            object_ = {"type": versions[0]["type"], "spec_version": "2.1", "id": id_}
            if object_["type"] not in OBSERVABLE_TYPES:
                created = versions[0].get("created", self.now)
                object_ |= {"created": created, "modified": max(created, self.now)}
            if own := {marking["id"]: marking for marking in _markings(self._levels[id_])}:
                object_["object_marking_refs"] = list(own)
                markings |= own
            objects.append(object_ | _merged(versions))
        bundle = {"type": "bundle", "id": stix_id("bundle", objects=list(self._versions))}
        return bundle | ({"objects": [*markings.values(), *objects]} if objects else {})


def _merged(versions: list[StixObject]) -> StixObject:
    """Lists and descriptions add up. One plain assertion ends a hedge."""
    merged: StixObject = {}
    for key in dict.fromkeys(key for version in versions for key in version):
        values = [version[key] for version in versions if key in version]
        if isinstance(values[0], list):
            merged[key] = list({repr(item): item for value in values for item in value}.values())
        elif key == "description":
            merged[key] = "\n\n".join(dict.fromkeys(values))
        else:
            merged[key] = min(values) if key == "valid_from" else values[0]
    asserted = [version for version in versions if HEDGED not in version.get("labels", ())]
    if asserted:
        merged.pop("labels", None)
    merged.pop("confidence", None)
    if figures := [v["confidence"] for v in asserted or versions if "confidence" in v]:
        merged["confidence"] = max(figures)
    return merged
