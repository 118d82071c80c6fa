"""A Cypher script for Neo4j 5. Running it again changes nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from threatloom.export.kinds import kind_of
from threatloom.export.naming import one_line, shared_name, title_of
from threatloom.export.statements import relation, sentence, tlp_label
from threatloom.export.words import words_of
from threatloom.graph import FALLBACK_CLASS, Entity, Fact, Graph, content_id
from threatloom.ontology.model import local_name

_NODES = ("Report", "Entity", "Value")
_MENTION = "MENTIONED_IN"
_ADDRESSES = ("id", "tail", "head")
_ROWS_A_STATEMENT = 500
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")

Row = Mapping[str, object]


def render(graphs: Sequence[Graph]) -> str:
    """One statement a line. Report text appears only inside string literals."""
    lines = [
        f"CREATE CONSTRAINT threatloom_{label.lower()} IF NOT EXISTS "
        f"FOR (n:{label}) REQUIRE n.id IS UNIQUE;"
        for label in _NODES
    ]
    for graph in graphs:
        ids = {entity.id: _node_id(graph, entity) for entity in graph.entities}
        lines += (*_report(graph), *_entities(graph, ids), *_facts(graph, ids))
    return "\n".join(lines) + "\n"


def literal(value: object) -> str:
    match value:
        case str():
            text = _CONTROLS.sub("\ufffd", one_line(value))
            text = text.replace("\\", "\\\\").replace("'", "\\'")
            # Some parsers expand \uXXXX before they find a string's end, so none may appear.
            return "'" + re.sub(r"(?<=\\)(?=[uU])", "' + '", text) + "'"
        case float():
            return f"{value:.3f}"
        case Mapping():
            return "{" + ", ".join(f"{key}: {literal(part)}" for key, part in value.items()) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(literal, value)) + "]"
    return str(value).lower()


def _identifier(words: Sequence[str], joint: str) -> str:
    """An ontology's or a model's words, reduced to what needs no escaping."""
    return re.sub(r"[^A-Za-z0-9_]", "", joint.join(words)).strip("_")


def _node_id(graph: Graph, entity: Entity) -> str:
    if indicator := entity.indicator:  # one victim's 10.0.0.5 is not another's
        scope = graph.report.id if indicator.role == "private" else ""
        return content_id("entity", indicator.type, indicator.value, scope)
    kind = kind_of(graph, entity)
    return content_id("entity", kind or entity.class_, shared_name(graph, entity, kind).casefold())


def _unwind(rows: Sequence[Row], clauses: str) -> Iterator[str]:
    for start in range(0, len(rows), _ROWS_A_STATEMENT):
        yield f"UNWIND {literal(rows[start : start + _ROWS_A_STATEMENT])} AS row {clauses};"


def _merge(rows: Iterable[Row], clauses: str) -> Iterator[str]:
    """Rows with the same properties share a statement, so that none holds a null."""
    alike: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        given = {key: value for key, value in row.items() if value not in (None, "", (), [])}
        alike[tuple(given)].append(given)
    for keys, batch in alike.items():
        settings = ", ".join(f"x.{key} = row.{key}" for key in keys if key not in _ADDRESSES)
        yield from _unwind(batch, f"{clauses} SET {settings}" if settings else clauses)


def _nodes(label: str, rows: Iterable[Row]) -> Iterator[str]:
    return _merge(rows, f"MERGE (x:{label} {{id: row.id}})")


def _edges(type_: str, head: str, rows: Iterable[Row]) -> Iterator[str]:
    ends = f"MATCH (a:Entity {{id: row.tail}}) MATCH (b:{head} {{id: row.head}})"
    return _merge(rows, f"{ends} MERGE (a)-[x:`{type_}` {{id: row.id}}]->(b)")


def _report(graph: Graph) -> Iterator[str]:
    report = graph.report
    row = {"id": report.id, "title": title_of(report), "published": report.date}
    row |= {"publisher": report.publisher, "tlp": tlp_label(report.tlp)}
    return _nodes("Report", [row])


def _entities(graph: Graph, ids: Mapping[str, str]) -> Iterator[str]:
    """What one report says of an entity, its aliases and role, goes on the edge to that report."""
    nodes: dict[str, Row] = {}
    mentions: dict[str, Row] = {}
    labelled: dict[str, list[Row]] = defaultdict(list)
    for entity in graph.entities:
        id_, indicator = ids[entity.id], entity.indicator
        nodes[id_] = {
            "id": id_,
            "name": shared_name(graph, entity, kind_of(graph, entity)),
            "class": entity.class_,
            "indicator_type": indicator and indicator.type,
        }
        mentions[entity.id] = {
            "id": f"{graph.report.id}/{entity.id}",
            "tail": id_,
            "head": graph.report.id,
            "names": [entity.name, *entity.aliases],
            "external_ids": entity.external_ids,
            "role": indicator and indicator.role,
            "reason": indicator and indicator.reason,
            "tlp": tlp_label(graph.report.tlp),
        }
        label = _identifier([word.title() for word in words_of(local_name(entity.class_))], "")
        if label and entity.class_ != FALLBACK_CLASS:
            labelled[f"{label}Entity" if label in _NODES else label].append({"id": id_})
    yield from _nodes("Entity", nodes.values())
    for label, rows in labelled.items():
        yield from _unwind(rows, f"MATCH (x:Entity {{id: row.id}}) SET x:`{label}`")
    yield from _edges(_MENTION, "Report", mentions.values())


def _facts(graph: Graph, ids: Mapping[str, str]) -> Iterator[str]:
    values: dict[str, Row] = {}
    edges: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for fact in graph.facts:
        name, inverse = relation(fact)
        tail, head = ids[fact.subject], ids.get(fact.object or "")
        if head is None:
            head = content_id("value", fact.value)
            values[head] = {"id": head, "value": fact.value}
        elif inverse:
            tail, head = head, tail
        type_ = _identifier(words_of(name), "_").upper() or "RELATED_TO"
        row = {"id": f"{graph.report.id}/{fact.id}", "tail": tail, "head": head}
        edges[type_, "Entity" if fact.object else "Value"].append(row | _provenance(graph, fact))
    yield from _nodes("Value", values.values())
    for (type_, label), rows in edges.items():
        yield from _edges(type_, label, rows)


def _provenance(graph: Graph, fact: Fact) -> dict[str, object]:
    report = graph.report
    return {
        "statement": sentence(graph, fact),
        "phrase": fact.phrase,
        "property": fact.property,
        "modality": fact.modality,
        "confidence": fact.confidence,
        "evidence": [report.quote(span) for span in fact.evidence],
        "pages": [report.page_of(span) for span in fact.evidence] if report.pages else None,
        "report": report.id,
        "tlp": tlp_label(report.tlp),
    }
