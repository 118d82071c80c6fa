"""An ATT&CK Navigator layer, in layer format 4.5."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from threatloom.export.kinds import technique_id
from threatloom.export.naming import title_of
from threatloom.export.statements import quotation, sentence, strictest, tlp_label
from threatloom.graph import Entity, Graph, Tlp
from threatloom.knowledge import load_catalogue

_DOMAINS = ("enterprise-attack", "mobile-attack", "ics-attack")
_FEW, _MANY, _HEDGED = "#9ecae1", "#2171b5", "#fee391"


@dataclass(frozen=True)
class _Sighting:
    report: str
    tlp: Tlp | None
    hedged: bool
    comment: str


def render(graphs: Sequence[Graph]) -> str:
    """One layer; or a list of them, as the Navigator reads too, if several matrices are used."""
    domains: dict[str, dict[str, list[_Sighting]]] = defaultdict(lambda: defaultdict(list))
    titles, levels = [], set()
    for graph in graphs:
        titles.append(title_of(graph.report))
        levels.add(graph.report.tlp)
        for entity in graph.entities:
            if id_ := technique_id(entity):
                domains[_domain(id_)][id_].append(_sighting(graph, entity))
    name = titles[0] if len(titles) == 1 else f"{len(titles)} reports"
    used = [domain for domain in _DOMAINS if domain in domains] or _DOMAINS[:1]
    layers = [_layer(name, strictest(levels), domain, domains[domain]) for domain in used]
    return json.dumps(layers[0] if len(layers) == 1 else layers, indent=1) + "\n"


def _domain(id_: str) -> str:
    entry = load_catalogue().get(id_)
    return entry.domain if entry and entry.domain in _DOMAINS else _DOMAINS[0]


def _sighting(graph: Graph, technique: Entity) -> _Sighting:
    report = graph.report
    facts = [fact for fact in graph.facts if technique.id in (fact.subject, fact.object)]
    lines = [f"{title_of(report)} {tlp_label(report.tlp)}".strip()]
    lines += [f"{fact.modality.capitalize()}: {sentence(graph, fact)}" for fact in facts]
    spans = sorted({span for fact in facts for span in fact.evidence}) or technique.mentions
    lines += [quotation(report, span) for span in spans]
    hedged = bool(facts) and all(fact.modality == "hedged" for fact in facts)
    return _Sighting(report.id, report.tlp, hedged, "\n".join(lines))


def _technique(id_: str, sightings: Sequence[_Sighting]) -> dict[str, Any]:
    asserting = {sighting.report for sighting in sightings if not sighting.hedged}
    metadata = {"modality": "asserted" if asserting else "hedged"}
    if level := strictest(sighting.tlp for sighting in sightings):
        metadata["marking"] = tlp_label(level)
    return {
        "techniqueID": id_,
        "comment": "\n\n".join(sighting.comment for sighting in sightings),
        "metadata": [{"name": name, "value": value} for name, value in metadata.items()],
    } | ({"score": len(asserting)} if asserting else {"color": _HEDGED})


def _layer(
    name: str, level: Tlp | None, domain: str, sightings: dict[str, list[_Sighting]]
) -> dict[str, Any]:
    techniques = [_technique(id_, sightings[id_]) for id_ in sorted(sightings)]
    highest = max((technique.get("score", 0) for technique in techniques), default=0)
    return {
        "name": f"{tlp_label(level)} {name}".strip(),
        "versions": {"layer": "4.5", "navigator": "5.1.0"},
        "domain": domain,
        "description": "Found by Threatloom. A score counts the reports that assert a technique.",
        "layout": {"showID": True, "showName": True, "expandedSubtechniques": "annotated"},
        "techniques": techniques,
        "gradient": {"colors": [_FEW, _MANY], "minValue": 1, "maxValue": max(highest, 2)},
        "legendItems": [
            {"label": "Asserted", "color": _FEW},
            {"label": "Only hedged", "color": _HEDGED},
        ],
    }
