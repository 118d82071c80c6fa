"""The tables that queries read. They follow from the reviewed graphs and hold nothing else."""

import json
from collections import Counter
from collections.abc import Iterable
from sqlite3 import Connection

from threatloom.graph import Entity, Graph
from threatloom.workspace import archive
from threatloom.workspace.claims import Grounds, grounds_for, own_id
from threatloom.workspace.edits import Reviewed
from threatloom.workspace.joins import Joins
from threatloom.workspace.words import fold, kind_of, relation_of

UNDATED = "~"
_SEPARATE = Grounds(None, "kept apart by a decision")


def update(db: Connection, key: int, graph: Graph | None) -> None:
    """Index a report's graph as extracted, in place of what it had; None takes it out."""
    claims = _clear(db, key)
    if graph:
        claims |= _fill(db, key, archive.reviewed(db, graph))
    settle(db, claims)


def settle(db: Connection, claims: Iterable[str], reports: Iterable[int] = ()) -> None:
    """Index `reports` again, and then all whose entities the claims now lead elsewhere."""
    claims = set(claims)
    for key in reports:
        claims |= _redo(db, key)
    for key in Joins(db).misplaced(claims):
        _redo(db, key)


def _redo(db: Connection, key: int) -> set[str]:
    return _clear(db, key) | _fill(db, key, archive.reviewed(db, archive.extracted(db, key)))


def _clear(db: Connection, report: int) -> set[str]:
    """Take out a report's rows and its share of every count. Returns the claims that it made."""
    nodes = db.execute(
        "DELETE FROM nodes WHERE report = ? RETURNING thing, labels, claim, name_claim", (report,)
    ).fetchall()
    stated = db.execute("DELETE FROM facts WHERE report = ? RETURNING statement", (report,))
    for table, keys in ("statements", set(stated)), ("things", {row[:1] for row in nodes}):
        db.executemany(f"UPDATE {table} SET reports = reports - 1 WHERE key = ?", keys)
        db.executemany(f"DELETE FROM {table} WHERE key = ? AND reports = 0", keys)
    labels = Counter(label for row in nodes for label in json.loads(row[1]))
    db.executemany("UPDATE names SET uses = uses - ?2 WHERE key = ?1", labels.items())
    unused = "DELETE FROM names WHERE key = ? AND uses = 0 RETURNING key, name"
    gone = [row for label in labels for row in db.execute(unused, (label,))]
    db.executemany(
        "INSERT INTO name_search (name_search, rowid, name) VALUES ('delete', ?, ?)", gone
    )
    return {claim for row in nodes for claim in row[2:] if claim}


def _fill(db: Connection, report: int, review: Reviewed) -> set[str]:
    graph, joins = review.graph, Joins(db)
    level = archive.level_of(graph.report.tlp)
    nodes = []
    # Every claim goes in before any is followed, since a report's claims bear on each other.
    for entity in graph.entities:
        grounds = grounds_for(entity, graph.report, joins.names_apart)
        grounds = _SEPARATE if entity.id in review.separate else grounds
        own = own_id(graph.report.id, entity.id)
        claim = grounds.claim or (own if own in joins.joined else None)
        nodes.append((entity, claim, own, grounds))
    first = db.execute("SELECT coalesce(max(key), 0) + 1 FROM nodes").fetchone()[0]
    db.executemany(
        "INSERT INTO nodes VALUES (?, ?, ?, ?, ?, '', ?, ?, ?, 0)",
        [
            (key, report, level, entity.id, entity.name, claim, grounds.name_claim, grounds.reason)
            for key, (entity, claim, _, grounds) in enumerate(nodes, first)
        ],
    )
    homes = {entity.id: joins.home(claim) if claim else own for entity, claim, own, _ in nodes}
    keys = {id_: _count_thing(db, id_) for id_ in dict.fromkeys(homes.values())}
    things = {entity: keys[id_] for entity, id_ in homes.items()}
    new_names: list[tuple[int, str]] = []
    placed = [
        (things[entity.id], _count_names(db, things[entity.id], entity, level, new_names), key)
        for key, entity in enumerate(graph.entities, first)
    ]
    db.executemany("UPDATE nodes SET thing = ?, labels = ? WHERE key = ?", placed)
    _fill_facts(db, report, graph, things, review.accepted)
    db.executemany("INSERT INTO name_search (rowid, name) VALUES (?, ?)", new_names)
    counts = len(graph.entities), len(graph.facts), report
    db.execute("UPDATE reports SET entities = ?, facts = ? WHERE key = ?", counts)
    return {id_ for _, claim, _, grounds in nodes for id_ in (claim, grounds.name_claim) if id_}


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
