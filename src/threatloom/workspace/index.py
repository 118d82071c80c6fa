"""The tables that queries read. They follow from the reviewed graphs and hold nothing else."""

import json
from collections import Counter
from sqlite3 import Connection

from threatloom.graph import Entity, Graph
from threatloom.groups import Groups
from threatloom.workspace import archive
from threatloom.workspace.claims import Grounds, alone, grounds_for
from threatloom.workspace.edits import Reviewed
from threatloom.workspace.words import fold, kind_of, relation_of

UNDATED = "~"


def joins_in(db: Connection) -> Groups:
    """What an analyst has made one: it finds, for a claim, the id of the thing that holds it."""
    joins = Groups()
    for (pair,) in db.execute("SELECT content FROM decisions WHERE report IS NULL ORDER BY number"):
        joins.join(*json.loads(pair))
    return joins


def grounds_under(review: Reviewed, entity: Entity) -> Grounds:
    report = review.extracted.report
    if entity.id in review.separate:
        return alone(entity, report, "kept apart by a decision")
    return grounds_for(entity, report)


def update(db: Connection, report: int, graph: Graph | None = None) -> None:
    """Index a stored report afresh. `graph` is its graph as extracted, if that is at hand."""
    clear(db, report)
    _fill(db, report, archive.reviewed(db, graph or archive.extracted(db, report)))


def rejoin(db: Connection, thing: str) -> None:
    """Index again each report with an entity that a decision has moved out of this thing."""
    joins = joins_in(db)
    nodes = db.execute(
        "SELECT report, claim FROM nodes WHERE thing = (SELECT key FROM things WHERE id = ?)",
        (thing,),
    )
    for report in sorted({report for report, claim in nodes if joins.find(claim) != thing}):
        update(db, report)


def clear(db: Connection, report: int) -> None:
    """Take out a report's rows, and its share of every count."""
    nodes = list(
        db.execute("DELETE FROM nodes WHERE report = ? RETURNING thing, labels", (report,))
    )
    stated = db.execute("DELETE FROM facts WHERE report = ? RETURNING statement", (report,))
    for table, keys in ("statements", set(stated)), ("things", {row[:1] for row in nodes}):
        db.executemany(f"UPDATE {table} SET reports = reports - 1 WHERE key = ?", keys)
        db.executemany(f"DELETE FROM {table} WHERE key = ? AND reports = 0", keys)
    labels = Counter(label for row in nodes for label in json.loads(row[1]))
    db.executemany(
        "UPDATE names SET uses = uses - ? WHERE key = ?", zip(labels.values(), labels, strict=True)
    )
    unused = "DELETE FROM names WHERE key = ? AND uses = 0 RETURNING key, name"
    gone = [row for label in labels for row in db.execute(unused, (label,))]
    db.executemany(
        "INSERT INTO name_search (name_search, rowid, name) VALUES ('delete', ?, ?)", gone
    )


def _fill(db: Connection, report: int, review: Reviewed) -> None:
    graph, joins = review.graph, joins_in(db)
    level = archive.level_of(graph.report.tlp)
    counted: dict[str, int] = {}
    things: dict[str, int] = {}
    new_names: list[tuple[int, str]] = []
    nodes = []
    for entity in graph.entities:
        grounds = grounds_under(review, entity)
        home = joins.find(grounds.claim)
        if home not in counted:
            counted[home] = _count_thing(db, home)
        thing = things[entity.id] = counted[home]
        labels = _count_names(db, thing, entity, level, new_names)
        reason = grounds.reason if home == grounds.claim else "merged by a decision"
        nodes.append((report, level, entity.id, entity.name, labels, grounds.claim, reason, thing))
    db.executemany("INSERT INTO nodes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", nodes)
    _fill_facts(db, report, graph, things, review.accepted)
    counts = len(graph.entities), len(graph.facts), report
    db.execute("UPDATE reports SET entities = ?, facts = ? WHERE key = ?", counts)
    # Last, since FTS5 writes out what it has gathered whenever another statement starts.
    db.executemany("INSERT INTO name_search (rowid, name) VALUES (?, ?)", new_names)


def _count_thing(db: Connection, id_: str) -> int:
    [(key,)] = db.execute(
        "INSERT INTO things (id, reports) VALUES (?, 1)"
        " ON CONFLICT DO UPDATE SET reports = reports + 1 RETURNING key",
        (id_,),
    )
    return int(key)


def _count_names(
    db: Connection, thing: int, entity: Entity, level: int, new: list[tuple[int, str]]
) -> str:
    """Count each name that finds the entity; add those not seen before to `new`."""
    value = entity.indicator.value if entity.indicator else None
    names = entity.name, *entity.aliases, entity.standard_name, value, *entity.external_ids
    keys, kind = [], kind_of(entity)
    for name in dict.fromkeys(filter(None, names)):
        row = thing, name, kind, entity.class_, name != entity.name, level
        counted = db.execute(
            "UPDATE names SET uses = uses + 1"
            " WHERE (thing, name, kind, class, alias, level) = (?, ?, ?, ?, ?, ?) RETURNING key",
            row,
        ).fetchall()
        if not counted:
            insert = "INSERT INTO names VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 1) RETURNING key"
            counted = db.execute(insert, (*row, fold(name))).fetchall()
            new.append((counted[0][0], name))
        keys.append(counted[0][0])
    return json.dumps(keys)


def _fill_facts(
    db: Connection, report: int, graph: Graph, things: dict[str, int], accepted: set[str]
) -> None:
    level, date = archive.level_of(graph.report.tlp), graph.report.date or UNDATED
    statements: dict[tuple[int, int, str, str], int] = {}
    rows = []
    for fact in graph.facts:
        relation, inverse = relation_of(fact)
        start, end = things[fact.subject], things[fact.object] if fact.object else 0
        said = (*((end, start) if inverse else (start, end)), relation, fact.value or "")
        if said not in statements:
            [(statements[said],)] = db.execute(
                "INSERT INTO statements VALUES (NULL, ?, ?, ?, ?, 1)"
                " ON CONFLICT DO UPDATE SET reports = reports + 1 RETURNING key",
                said,
            )
        evidence = [(span.start, span.end, graph.report.page_of(span)) for span in fact.evidence]
        words = fact.id, *graph.statement(fact), fact.property, fact.modality, fact.confidence
        citation = json.dumps([*words, fact.id in accepted, evidence], separators=(",", ":"))
        rows.append((report, level, statements[said], date, fact.modality == "hedged", citation))
    db.executemany("INSERT INTO facts VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
