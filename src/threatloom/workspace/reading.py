"""The half of `Workspace` that changes nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from threatloom.errors import UsageError
from threatloom.graph import TLP_LEVELS, Graph, Tlp
from threatloom.workspace import archive
from threatloom.workspace.database import Database
from threatloom.workspace.edits import Reviewed
from threatloom.workspace.paths import find_routes
from threatloom.workspace.queries import View
from threatloom.workspace.records import Found, Profile, Route, Ruling, StoredReport, Thing
from threatloom.workspace.selection import select

_MOST_ROWS = 2**62  # SQLite's integers end soon after


def _count(number: int) -> int:
    if number < 0:
        raise UsageError(f"A limit or an offset cannot be {number}; give 0 or more.")
    return min(number, _MOST_ROWS)


def _level(cap: Tlp | None) -> int:
    if cap is not None and cap not in TLP_LEVELS:
        raise UsageError(f"{cap!r} is not a TLP level; choose from {', '.join(TLP_LEVELS)}.")
    return archive.level_of(cap or TLP_LEVELS[-1])


class Reader:
    """A report is given by its id, the start of that, or its file name; a thing by id or name."""

    def __init__(
        self,
        path: str | Path,
        *,
        read_only: bool = False,
        create: bool = False,
        max_tlp: Tlp | None = None,
    ) -> None:
        """With `max_tlp`, reports marked more strictly are hidden from every answer."""
        self.path, self._level = Path(path), _level(max_tlp)
        self._database = Database(self.path, read_only, create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _view(self, write: bool = False, max_tlp: Tlp | None = None) -> Iterator[View]:
        with self._database.transaction(write) as db:
            yield View(db, min(self._level, _level(max_tlp)))

    def reports(self, limit: int | None = None, offset: int = 0) -> list[StoredReport]:
        """In the order in which they were added."""
        with self._view() as view:
            return view.reports(limit=-1 if limit is None else _count(limit), offset=_count(offset))

    def report(self, report: str) -> StoredReport:
        with self._view() as view:
            return view.reports("key = :k", k=view.report_key(report))[0]

    def count_reports(self) -> int:
        with self._view() as view:
            return int(next(view.rows("SELECT count(*) FROM reports WHERE level <= :level"))[0])

    def held(self, id_or_digest: str) -> StoredReport | None:
        """The report with this id, or from a file with this SHA-256, if there is one."""
        where = "(id = :given OR key = (SELECT report FROM files WHERE digest = :given))"
        with self._view() as view:
            return next(iter(view.reports(where, given=id_or_digest)), None)

    def _reviewed(self, view: View, report: str) -> Reviewed:
        return archive.reviewed(view.db, archive.extracted(view.db, view.report_key(report)))

    def graph(self, report: str) -> Graph:
        """One report's graph with the decisions about it applied."""
        with self._view() as view:
            return self._reviewed(view, report).graph

    def accepted(self, report: str) -> set[str]:
        """The ids of the facts and entities of `graph(report)` that an analyst vouches for."""
        with self._view() as view:
            return self._reviewed(view, report).accepted

    def graphs(
        self, reports: Sequence[str] = (), entities: Sequence[str] = (), max_tlp: Tlp | None = None
    ) -> list[Graph]:
        """Reviewed graphs for an export: of `reports`, or all; about `entities`, or whole.

        Entities that the workspace joins have the same `standard_name or name`.
        """
        with self._view(max_tlp=max_tlp) as view:
            whole = View(view.db, self._level)  # a report above the cap is left out, not unknown
            keys = [whole.report_key(report) for report in reports]
            return select(view, keys, {view.thing_key(entity) for entity in entities})

    def training_graphs(self) -> Iterator[Graph]:
        """The graph of each report that has decisions. Rejections are at stage "review"."""
        for report in self.reports():
            if report.decisions:
                yield self.graph(report.id)

    def decisions(self, report: str | None = None) -> list[Ruling]:
        """All decisions in force, or those about one report, the oldest first."""
        with self._view() as view:
            if report is None:
                return view.rulings()
            key = view.report_key(report)
            return view.rulings("report = (SELECT id FROM reports WHERE key = :k)", k=key)

    def entity(self, entity: str, kind: str | None = None) -> Thing:
        with self._view() as view:
            return view.thing(view.thing_key(entity, kind))

    def search(self, query: str, *, kind: str | None = None, limit: int = 20) -> Found:
        """Things with all of these words in a name, and reports with them in the text."""
        with self._view() as view:
            return view.search(query, kind, _count(limit))

    def show(
        self,
        entity: str,
        *,
        kind: str | None = None,
        relation: str | None = None,
        other_kind: str | None = None,
        limit: int = 50,
        sources: int = 3,
    ) -> Profile:
        """A thing with what is said of it. `kind` picks among namesakes.

        `relation` and `other_kind` keep only such statements: "uses", "tool".
        """
        with self._view() as view:
            key = view.thing_key(entity, kind)
            return view.profile(key, relation, other_kind, _count(limit), _count(sources))

    def paths(
        self, start: str, end: str, *, hops: int = 3, limit: int = 10, sources: int = 1
    ) -> list[Route]:
        """Chains of facts between two things, the shortest first."""
        with self._view() as view:
            ends = view.thing_key(start), view.thing_key(end)
            return find_routes(view, *ends, hops, _count(limit), _count(sources))
