"""`Workspace`: storing reports and deciding about them, each in one transaction."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from threatloom.errors import ThreatloomError, UsageError
from threatloom.graph import Graph, Modality, Role, Span, Tlp
from threatloom.workspace import archive, index, review
from threatloom.workspace.database import storable
from threatloom.workspace.edits import Edit
from threatloom.workspace.queries import View
from threatloom.workspace.reading import Reader
from threatloom.workspace.records import Ruling, StoredReport


class Workspace(Reader):
    """Many reports in one file. Threads may share one; processes may read while one writes.

    Within a report, a fact or an entity is given by its id or the start of that, and an entity
    also by name. Every decision returns its `Ruling`, whose number `undo` takes.
    """

    def add(self, graph: Graph, digest: str | None = None) -> StoredReport:
        """Store a graph, in place of any earlier one of its report. Decisions carry over.

        `digest` is the SHA-256 of the file that it was read from. A marking is never lowered.
        """
        graph, content = archive.packed(graph)
        with self._view(write=True) as view:
            db = view.db
            key, added = None, archive.now()
            if earlier := db.execute(
                "SELECT key, added FROM reports WHERE id = :id"
                " OR key = (SELECT report FROM files WHERE digest = :digest) ORDER BY id != :id",
                {"id": graph.report.id, "digest": digest},
            ).fetchall():
                key, added = earlier[0]
                graph = self._succeed(view, archive.extracted(db, key), graph)
            key = archive.insert(db, graph, content, key, added)
            if digest:
                db.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", (digest, key))
            index.update(db, key, graph)
            return View(db, archive.level_of("red")).reports("key = :k", k=key)[0]

    def _succeed(self, view: View, old: Graph, new: Graph) -> Graph:
        if new.incomplete and not old.incomplete:
            raise ThreatloomError(
                f"{new.report.source}: incomplete this time ({new.incomplete[0]}), "
                "so its earlier graph stays."
            )
        if old.report.id != new.report.id:
            archive.carry_decisions(view.db, old, new)
        tlp = archive.stricter(old.report.tlp, new.report.tlp)
        return replace(new, report=replace(new.report, tlp=tlp))

    def restrict(self, report: str, tlp: Tlp) -> StoredReport:
        """Mark a stored report, unless its marking is stricter already."""
        with self._view(write=True) as view:
            key = view.report_key(report)
            [held] = view.reports("key = :k", k=key)
            if held.tlp != archive.stricter(held.tlp, tlp):
                marking = tlp, archive.level_of(tlp), key
                view.db.execute("UPDATE reports SET tlp = ?, level = ? WHERE key = ?", marking)
                index.update(view.db, key)
                return replace(held, tlp=tlp)
            return held

    def remove(self, report: str, forget: bool = False) -> StoredReport:
        """Take out a report with its facts. Its decisions wait for its return, unless `forget`."""
        with self._view(write=True) as view:
            db, key = view.db, view.report_key(report)
            [held] = view.reports("key = :k", k=key)
            index.clear(db, key)
            archive.drop_content(db, key)
            db.execute("DELETE FROM reports WHERE key = ?", (key,))
            level = archive.level_of(held.tlp)
            db.execute("UPDATE decisions SET level = ? WHERE report = ?", (level, held.id))
            if forget:
                db.execute("DELETE FROM decisions WHERE report = ?", (held.id,))
            return held

    def accept(self, report: str, item: str, note: str = "") -> Ruling:
        """Vouch for a fact or an entity. It stays even if a later extraction misses it."""
        return self._decide(report, note, lambda graph: review.about(graph, "accept", item))

    def reject(self, report: str, item: str, note: str = "") -> Ruling:
        """Move a fact, or an entity with all its facts, to `rejected`."""
        return self._decide(report, note, lambda graph: review.about(graph, "reject", item))

    def retype(
        self,
        report: str,
        item: str,
        term: str | None = None,
        *,
        inverse: bool = False,
        modality: Modality | None = None,
        role: Role | None = None,
        note: str = "",
    ) -> Ruling:
        """Give an entity a class or a fact a property, by IRI or label in the graph's ontology.

        It also sets a fact's `modality` or an indicator's `role`.
        """
        return self._decide(
            report, note, lambda graph: review.retyping(graph, item, term, inverse, modality, role)
        )

    def merge(self, report: str, keep: str, absorb: str, note: str = "") -> Ruling:
        """Make two entities of a report one."""
        return self._decide(report, note, lambda graph: review.merging(graph, keep, absorb))

    def split(
        self,
        report: str,
        entity: str,
        name: str,
        facts: Sequence[str] | None = None,
        note: str = "",
    ) -> Ruling:
        """Make one of an entity's aliases or mentions an entity of its own.

        It takes `facts`, or by default those whose evidence mentions it and not the rest.
        """
        return self._decide(
            report, note, lambda graph: review.splitting(graph, entity, name, facts)
        )

    def add_fact(
        self,
        report: str,
        subject: str | Span,
        phrase: str,
        object: str | Span,
        *,
        evidence: str | Span | None = None,
        property: str | None = None,
        inverse: bool = False,
        modality: Modality = "asserted",
        subject_class: str | None = None,
        object_class: str | None = None,
        attribute: bool = False,
        note: str = "",
    ) -> Ruling:
        """Add a missed fact. An end that is no entity yet is made from the report's own words.

        With `attribute`, `object` is a value, such as a date. `evidence` is by default the one
        sentence that mentions both ends; `property`, the one that `phrase` names, if any.
        """

        def edit(graph: Graph) -> Edit:
            start = review.end_of_fact(graph, subject, subject_class)
            value = graph.report.quote(object) if isinstance(object, Span) else object
            end = value if attribute else review.end_of_fact(graph, object, object_class)
            return review.adding(graph, start, phrase, end, evidence, property, inverse, modality)

        return self._decide(report, note, edit)

    def separate(self, report: str, entity: str, note: str = "") -> Ruling:
        """This report's entity is not the thing that other reports mean by its name or id."""
        return self._decide(
            report, note, lambda graph: Edit("separate", (review.find_entity(graph, entity),))
        )

    def join(self, keep: str, absorb: str, note: str = "") -> Ruling:
        """Two things are one, in every report, those still to come included."""
        with self._view(write=True) as view:
            keys = view.thing_key(keep), view.thing_key(absorb)
            kept, absorbed = map(view.thing, keys)
            if kept == absorbed:
                raise UsageError(f"{keep!r} and {absorb!r} are one entity already.")
            ids, words = [kept.id, absorbed.id], f"{absorbed.name} into {kept.name}"
            ruling = self._log(view, "join", None, kept.id, words, note, json.dumps(ids), keys)
            index.rejoin(view.db, absorbed.id)
            return ruling

    def undo(self, number: int | None = None) -> Ruling:
        """Withdraw a decision, by default the latest. The later ones stay in force."""
        with self._view(write=True) as view:
            found = [r for r in view.rulings() if number in (None, r.number)]
            if not found:
                which = "" if number is None else f" {number}"
                raise UsageError(f"{self.path}: has no decision{which} to undo.")
            db, ruling = view.db, found[-1]
            joined = index.joins_in(db).find(ruling.item)
            db.execute("DELETE FROM decisions WHERE number = ?", (ruling.number,))
            if ruling.report is None:
                index.rejoin(db, joined)
            for (key,) in db.execute(
                "SELECT key FROM reports WHERE id = ?", (ruling.report,)
            ).fetchall():
                index.update(db, key)
            return ruling

    def _decide(self, report: str, note: str, make: Callable[[Graph], Edit]) -> Ruling:
        with self._view(write=True) as view:
            key = view.report_key(report)
            graph = archive.extracted(view.db, key)
            edit = make(archive.reviewed(view.db, graph).graph)
            edit = replace(edit, note=note, ontology=graph.ontology)
            item, words = review.describe(edit)
            content = archive.edit_as_text(edit)
            ruling = self._log(view, edit.action, graph.report.id, item, words, note, content)
            index.update(view.db, key, graph)
            return ruling

    def _log(
        self,
        view: View,
        action: str,
        report: str | None,
        item: str,
        summary: str,
        note: str,
        content: str,
        things: Sequence[int] = (),
    ) -> Ruling:
        """A decision across reports is as restricted as the reports that name its `things`."""
        strictest = "SELECT max(level) FROM names WHERE thing = :k"
        level = max((next(view.rows(strictest, k=key))[0] for key in things), default=0)
        row = archive.now(), action, report, item, storable(summary), storable(note)
        [(number,)] = view.db.execute(
            "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING number",
            (*row, level, content),
        )
        return Ruling(number, *row)
