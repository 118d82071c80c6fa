"""From sightings to the graph's indicator entities."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from threatloom.graph import Entity, Graph, Indicator, Rejected, content_id, entity_id
from threatloom.indicators.context import places_of
from threatloom.indicators.facts import ORIGIN, LayoutFacts
from threatloom.indicators.find import find_indicators
from threatloom.indicators.fold import fold
from threatloom.indicators.roles import Key, assign_roles
from threatloom.indicators.sighting import DAMAGED, Sighting
from threatloom.indicators.ties import FileRecord, file_records
from threatloom.indicators.verdicts import Verdict, Weight

_HINT_AND_CATEGORY = {
    "ipv4-addr": ("IPv4 address", "IP address"),
    "ipv6-addr": ("IPv6 address", "IP address"),
    "domain-name": ("domain name", "domain name"),
    "url": ("URL", "URL"),
    "email-addr": ("email address", "email"),
    "md5": ("MD5 file hash", "file hash"),
    "sha1": ("SHA-1 file hash", "file hash"),
    "sha256": ("SHA-256 file hash", "file hash"),
    "sha512": ("SHA-512 file hash", "file hash"),
    "file": ("file", "file"),
    "directory": ("directory", "file"),
    "windows-registry-key": ("Windows registry key", "registry key"),
    "autonomous-system": ("autonomous system", "infrastructure"),
    "cryptocurrency-wallet": ("cryptocurrency wallet", "account"),
    "cve": ("vulnerability", "vulnerability"),
    "cwe": ("software weakness", "vulnerability"),
}


def _share_roles(verdicts: dict[Key, Verdict], records: Sequence[FileRecord]) -> None:
    """A file's hashes have one role, and so has a name of which the report says nothing else."""
    named = set()
    for record in records:
        keys = [hash_.key for hash_ in record.hashes]
        firmest = max((verdicts[key] for key in keys), key=lambda verdict: verdict.weight)
        verdicts.update(dict.fromkeys(keys, firmest))
        if record.name and verdicts[record.name.key].weight <= firmest.weight < Weight.CERTAIN:
            if verdicts[record.name.key].role != "malicious" or record.name.key not in named:
                reason = f"by its hash: {firmest.reason}"
                verdicts[record.name.key] = replace(firmest, reason=reason)
            named.add(record.name.key)


def _entities(sightings: Sequence[Sighting], verdicts: Mapping[Key, Verdict]) -> dict[Key, Entity]:
    grouped = defaultdict(list)
    for sighting in sightings:
        grouped[sighting.key].append(sighting)
    entities, ids = {}, set()
    for key, group in grouped.items():
        first, verdict = group[0], verdicts[key]
        id_ = entity_id(first.value)
        id_ = content_id("entity", *key) if id_ in ids else id_  # short links differ by case alone
        ids.add(id_)
        hint, category = _HINT_AND_CATEGORY[first.type]
        entities[key] = Entity(
            id_,
            first.value,
            tuple(dict.fromkeys(sighting.span for sighting in group)),
            confidence=1.0,
            hint=hint,
            category=category,
            external_ids=(first.value,) if category == "vulnerability" else (),
            indicator=Indicator(first.type, first.value, verdict.role, verdict.reason),
            origin=ORIGIN,
        )
    return entities


def _with_rejections(graph: Graph, flawed: Sequence[Sighting]) -> Graph:
    rejected = [
        Rejected("extract", f"not taken as an indicator: {s.flaw}", s.value, evidence=(s.span,))
        for s in flawed
    ]
    damaged = list(dict.fromkeys(s.value for s in flawed if s.flaw == DAMAGED))
    shown = ", ".join(value[:80] for value in damaged[:3]) + (", ..." if damaged[3:] else "")
    count = f"{len(damaged)} indicators look" if damaged[1:] else "1 indicator looks"
    warnings = [f"{count} damaged, and left out: {shown}."] if damaged else []
    return replace(
        graph,
        rejected=tuple(dict.fromkeys((*graph.rejected, *rejected))),
        warnings=tuple(dict.fromkeys((*graph.warnings, *warnings))),
    )


def add_indicators(graph: Graph) -> Graph:
    """Add the report's indicators, each with a role, and the facts that their layout states.

    An entity already in the graph that is an indicator, or a fragment of one, is folded into it.
    """
    text = graph.report.text
    found = find_indicators(text)
    if not found:
        return graph
    places = places_of(text, found)
    sightings = [sighting for sighting in found if not sighting.flaw]
    verdicts = assign_roles(graph.report, sightings, places)
    records = list(file_records(text, sightings, places))
    _share_roles(verdicts, records)
    # The host of a cited page is of no interest of its own.
    sightings = [s for s in sightings if not s.implied or verdicts[s.key].role != "reference"]
    indicators = _entities(sightings, verdicts)
    layout = LayoutFacts(fold(graph, found, indicators), indicators)
    layout.tie_hashes(records)
    layout.tie_rows(sightings, places)
    return _with_rejections(layout.graph(), [sighting for sighting in found if sighting.flaw])
