"""What a workspace cannot make again: graphs as extracted, and the decisions about them."""

import json
import zlib
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

from threatloom.graph import TLP_LEVELS, Graph, Tlp
from threatloom.graph_json import from_dict, to_dict
from threatloom.workspace.database import storable
from threatloom.workspace.edits import Edit, Reviewed, relocated

if TYPE_CHECKING:
    from pydantic import TypeAdapter


def level_of(tlp: Tlp | None) -> int:
    return TLP_LEVELS.index(tlp) if tlp else 0


def stricter(*markings: Tlp | None) -> Tlp | None:
    return max(filter(None, markings), key=level_of, default=None)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@cache
def _edits() -> "TypeAdapter[Edit]":
    from pydantic import TypeAdapter

    return TypeAdapter(Edit)


def edit_as_text(edit: Edit) -> str:
    return storable(json.dumps(_edits().dump_python(edit), ensure_ascii=False))


def packed(graph: Graph) -> tuple[Graph, bytes]:
    """A checked graph as it will read back, and its stored form, which lacks the text."""
    data = to_dict(graph)
    data["report"]["text"] = ""
    content = storable(json.dumps(data, ensure_ascii=False, separators=(",", ":")))
    stored = _with_text(json.loads(content), storable(graph.report.text))
    return stored, zlib.compress(content.encode(), 1)


def _with_text(data: Any, text: str) -> Graph:
    data["report"]["text"] = text
    return from_dict(data, data["report"]["source"])


def insert(db: Connection, graph: Graph, content: bytes, key: int | None, added: str) -> int:
    report = graph.report
    facts = report.id, report.source, report.title, report.date, report.publisher, report.tlp
    row = *facts, level_of(report.tlp), added, not graph.incomplete
    [(stored,)] = db.execute(
        "INSERT INTO reports (key, id, source, title, date, publisher, tlp, level, added, complete)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET"
        " (id, source, title, date, publisher, tlp, level, added, complete)"
        " = (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING key",
        (key, *row, *row),
    )
    key = int(stored)
    drop_content(db, key)
    db.execute("INSERT INTO contents VALUES (?, ?, ?)", (key, report.text, content))
    db.execute("INSERT INTO text_search (rowid, text) VALUES (?, ?)", (key, report.text))
    return key


def drop_content(db: Connection, key: int) -> None:
    for (text,) in db.execute(
        "DELETE FROM contents WHERE report = ? RETURNING text", (key,)
    ).fetchall():
        db.execute(
            "INSERT INTO text_search (text_search, rowid, text) VALUES ('delete', ?, ?)",
            (key, text),
        )


def extracted(db: Connection, key: int) -> Graph:
    text, content, tlp = db.execute(
        "SELECT text, graph, tlp FROM contents JOIN reports ON key = report WHERE key = ?", (key,)
    ).fetchone()
    graph = _with_text(json.loads(zlib.decompress(content)), text)
    return replace(graph, report=replace(graph.report, tlp=tlp))


def _decisions(db: Connection, report: str) -> list[tuple[int, Edit]]:
    rows = db.execute(
        "SELECT number, content FROM decisions WHERE report = ? ORDER BY 1", (report,)
    )
    return [(number, _edits().validate_json(content)) for number, content in rows]


def reviewed(db: Connection, graph: Graph) -> Reviewed:
    review = Reviewed(graph)
    for _, edit in _decisions(db, graph.report.id):
        review.apply(edit)
    return review


def carry_decisions(db: Connection, old: Graph, new: Graph) -> None:
    """Move a report's decisions to another reading of the same file."""
    for number, edit in _decisions(db, old.report.id):
        content = edit_as_text(relocated(edit, old.report.text, new.report.text))
        db.execute(
            "UPDATE decisions SET report = ?, content = ? WHERE number = ?",
            (new.report.id, content, number),
        )
