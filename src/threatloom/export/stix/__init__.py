"""A STIX 2.1 bundle with no custom type or property."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from threatloom.export.naming import one_line, short_id, title_of
from threatloom.export.statements import publication
from threatloom.export.stix.bundle import Bundle
from threatloom.export.stix.entities import objects_for
from threatloom.export.stix.facts import credit, fact_note, link, note, relationship
from threatloom.export.stix.ids import StixObject, named
from threatloom.graph import Graph

_UNDATED = "1970-01-01T00:00:00.000Z"  # `published` is required, and is part of a report's id

StandIns = Mapping[str, Sequence[StixObject]]  # for each entity's id


def render(graphs: Sequence[Graph]) -> str:
    """Objects are dated now, or at SOURCE_DATE_EPOCH if that is set. Ids never depend on it."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH", "")
    now = datetime.fromtimestamp(int(fixed), UTC) if fixed.isdecimal() else datetime.now(UTC)
    bundle = Bundle(_timestamp(now))
    for graph in graphs:
        for object_ in _objects(graph, bundle.now):
            bundle.add(object_, graph.report.tlp)
    return json.dumps(bundle.as_json(), indent=1) + "\n"


def _timestamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _objects(graph: Graph, now: str) -> list[StixObject]:
    published = (moment := publication(graph.report)) and _timestamp(moment)
    stand_ins = {e.id: objects_for(graph, e, published or now) for e in graph.entities}
    report = _report(graph, published)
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


def _report(graph: Graph, published: str | None) -> StixObject:
    name = title_of(graph.report)
    if not (published and graph.report.title):  # too little to tell it from other reports
        name = f"{name} {short_id(graph.report)}"
    lines = ["Extracted by Threatloom.", credit(graph.report)]
    lines += [f"Incomplete: {gap}" for gap in graph.incomplete]
    dated = {"published": published or _UNDATED}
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
