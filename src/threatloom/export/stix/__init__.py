"""A STIX 2.1 bundle with no custom type or property."""

import json
from collections.abc import Iterator, Mapping, Sequence

from threatloom.export.naming import one_line, short_id, title_of
from threatloom.export.stix.bundle import Bundle
from threatloom.export.stix.entities import objects_for
from threatloom.export.stix.facts import credit, fact_note, link, note, relationship
from threatloom.export.stix.ids import StixObject, named
from threatloom.export.stix.times import UNDATED, export_time, published
from threatloom.graph import Graph

StandIns = Mapping[str, Sequence[StixObject]]  # for each entity's id


def render(graphs: Sequence[Graph]) -> str:
    bundle = Bundle(export_time())
    for graph in graphs:
        for object_ in _objects(graph, bundle.now):
            bundle.add(object_, graph.report.tlp)
    return json.dumps(bundle.as_json(), indent=1) + "\n"


def _objects(graph: Graph, now: str) -> list[StixObject]:
    valid_from = published(graph.report) or now
    stand_ins = {entity.id: objects_for(graph, entity, valid_from) for entity in graph.entities}
    report = _report(graph)
    # A harmless value becomes an object only if a fact needs it: importers tend to trust them all.
    members = [
        found[0]
        for entity in graph.entities
        if (found := stand_ins[entity.id])
        and not (entity.indicator and found[0]["type"] not in ("indicator", "vulnerability"))
    ]
    members += _facts(graph, stand_ins, report["id"])
    members += _leftovers(graph, stand_ins, report["id"])
    if not members:
        content = f"The report gave no entity or fact.\n{credit(graph.report)}"
        members.append(note("Nothing found", content, [report["id"]]))
    authors = []
    if publisher := one_line(graph.report.publisher or ""):
        class_ = {"identity_class": "organization"}
        authors.append(named("identity", publisher, **class_) | class_)
        report["created_by_ref"] = authors[0]["id"]
    return [*authors, *members, report | {"object_refs": [member["id"] for member in members]}]


def _report(graph: Graph) -> StixObject:
    name, date = title_of(graph.report), published(graph.report)
    if not (date and graph.report.title):  # too little to tell it from other reports
        name = f"{name} {short_id(graph.report)}"
    lines = ["Extracted by Threatloom.", credit(graph.report)]
    lines += [f"Incomplete: {gap}" for gap in graph.incomplete]
    dated = {"published": date or UNDATED}
    about = {"description": "\n".join(lines), "report_types": ["threat-report"]}
    return named("report", name, **dated) | dated | about


def _facts(graph: Graph, stand_ins: StandIns, report_id: str) -> Iterator[StixObject]:
    for fact in graph.facts:
        subjects, objects = stand_ins[fact.subject], stand_ins.get(fact.object or "", ())
        if found := link(graph, fact, subjects, objects):
            yield from (found[0], found[2], relationship(graph, fact, *found))
        else:
            about = [*subjects[:1], *objects[:1]]
            yield from about
            yield fact_note(graph, fact, [object_["id"] for object_ in about] or [report_id])


def _leftovers(graph: Graph, stand_ins: StandIns, report_id: str) -> Iterator[StixObject]:
    """One note for the values that became no STIX indicator, so that none goes silently."""
    lines = [
        one_line(f"{found.value} ({found.type}): {found.role}. {found.reason}")
        for entity in graph.entities
        if (found := entity.indicator)
        and not any(o["type"] in ("indicator", "vulnerability") for o in stand_ins[entity.id])
    ]
    if lines:
        content = "\n".join((*lines, credit(graph.report)))
        yield note("Values that were not exported as indicators", content, [report_id])
