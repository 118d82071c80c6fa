"""MISP events: one a report, so that each keeps its own TLP."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from threatloom.export.kinds import cve_id, technique_id
from threatloom.export.naming import one_line, title_of
from threatloom.export.statements import publication, quotation, sentence
from threatloom.export.words import table
from threatloom.graph import Entity, Graph
from threatloom.knowledge import load_catalogue

_NAMESPACE = uuid.UUID("5f0c6f0e-8a53-4c0b-9b5e-3d1b7a64c2e9")  # ours, drawn at random
_OWN_ORGANISATION, _AS_THE_EVENT = "0", "5"  # distribution levels
_UNDEFINED_THREAT, _INITIAL_ANALYSIS = "4", "0"
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&@]|:(?=//)")

Json = dict[str, Any]


def render(graphs: Sequence[Graph]) -> str:
    """One event, or for several the list that MISP itself exports and imports."""
    events = [{"Event": _event(graph)} for graph in graphs]
    return json.dumps(events[0] if len(events) == 1 else {"response": events}, indent=1) + "\n"


def _uuid(graph: Graph, *parts: str) -> str:
    return str(uuid.uuid5(_NAMESPACE, "\0".join((graph.report.id, *parts))))


def _event(graph: Graph) -> Json:
    report = graph.report
    tags = [f"tlp:{report.tlp}"] if report.tlp else []
    tags += _galaxy_tags(graph)
    attributes = {a["uuid"]: a for entity in graph.entities if (a := _attribute(graph, entity))}
    facts = {"uuid": _uuid(graph, "facts"), "name": "Facts and their evidence"}
    event = {
        "uuid": _uuid(graph),
        "info": title_of(report),
        "distribution": _OWN_ORGANISATION,
        "threat_level_id": _UNDEFINED_THREAT,
        "analysis": _INITIAL_ANALYSIS,
        "published": False,
        "Tag": [{"name": tag} for tag in dict.fromkeys(tags)],
        "Attribute": list(attributes.values()),
        "EventReport": [facts | {"content": _markdown(graph), "distribution": _AS_THE_EVENT}],
    }
    return event | ({"date": date.date().isoformat()} if (date := publication(report)) else {})


def _galaxy_tags(graph: Graph) -> Iterator[str]:
    """A tag cannot be hedged, and a name in passing is not what the event is about."""
    ends: dict[str, set[str | None]] = {"asserted": set(), "hedged": set()}
    for fact in graph.facts:
        ends[fact.modality] |= {fact.subject, fact.object}
    for entity in graph.entities:
        cited = technique_id(entity) and entity.id not in ends["hedged"]
        if cited or entity.id in ends["asserted"]:
            yield from filter(None, map(load_catalogue().galaxy_tag, entity.external_ids))


def _attribute(graph: Graph, entity: Entity) -> Json | None:
    indicator = entity.indicator
    if value := cve_id(entity):
        type_, category, comment, malicious = "vulnerability", "External analysis", "", False
    elif indicator:
        type_, category = table("misp").get(indicator.type, ("text", "Other"))
        value, malicious = indicator.value, indicator.role == "malicious"
        comment = f"{indicator.role}: {indicator.reason}" if indicator.reason else indicator.role
    else:
        return None
    return {
        "uuid": _uuid(graph, type_, value),
        "type": type_,
        "category": category,
        "value": value,
        "to_ids": malicious and type_ != "text",
        "disable_correlation": not malicious and type_ != "vulnerability",
        "comment": one_line(comment),
        "distribution": _AS_THE_EVENT,
    }


def _markdown(graph: Graph) -> str:
    lines = [f"**Incomplete:** {_escaped(gap)}\n" for gap in graph.incomplete]
    for fact in graph.facts:
        figure = "" if fact.confidence is None else f" ({fact.confidence:.2f})"
        lines.append(
            f"- **{fact.modality.capitalize()}**{figure}: {_escaped(sentence(graph, fact))}"
        )
        lines += [f"  - {_escaped(quotation(graph.report, span))}" for span in fact.evidence]
    return "\n".join(lines) or "The report gave no fact."


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
