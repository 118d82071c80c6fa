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
from threatloom.workspace.words import fold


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
                "SELECT key, added FROM reports WHERE id = ?1"
                " OR key = (SELECT report FROM files WHERE digest = ?2) ORDER BY id != ?1",
                (graph.report.id, digest),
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
                index.settle(view.db, (), [key])
                return replace(held, tlp=tlp)
            return held

    def remove(self, report: str, forget: bool = False) -> StoredReport:
        """Take out a report with its facts. Its decisions wait for its return, unless `forget`."""
        with self._view(write=True) as view:
            db, key = view.db, view.report_key(report)
            [held] = view.reports("key = :k", k=key)
            index.update(db, key, None)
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
            unclaimed = "SELECT report FROM nodes WHERE thing IN (?, ?) AND claim IS NULL"
            index.settle(view.db, ids, {key for (key,) in view.db.execute(unclaimed, keys)})
            return ruling

    def separate_name(self, entity: str, name: str, note: str = "") -> Ruling:
        """In every report, `name` is not the thing that a catalogue takes it for."""
        with self._view(write=True) as view:
            key = view.thing_key(entity)
            thing = view.thing(key)
            nodes = view.rows("SELECT name, name_claim FROM nodes WHERE thing = :k", k=key)
            claims = sorted(
                {claim for known, claim in nodes if claim and fold(known) == fold(name)}
            )
            if not claims:
                raise UsageError(
                    f"No catalogue joins {name!r} to {thing.name}. Split it within a report, "
                    "or undo the merge that joined them."
                )
            words, content = f"{name} from {thing.name}", json.dumps(claims)
            ruling = self._log(view, "separate", None, thing.id, words, note, content, [key])
            self._rejoin(view, claims)
            return ruling

    def undo(self, number: int | None = None) -> Ruling:
        """Withdraw a decision, by default the latest. The later ones stay in force."""
        with self._view(write=True) as view:
            found = [r for r in view.rulings() if number in (None, r.number)]
            if not found:
                which = "" if number is None else f" {number}"
                raise UsageError(f"{self.path}: has no decision{which} to undo.")
            db, ruling = view.db, found[-1]
            [(content,)] = db.execute(
                "DELETE FROM decisions WHERE number = ? RETURNING content", (ruling.number,)
            )
            if ruling.report is None:
                self._rejoin(view, json.loads(content), redo=ruling.action != "join")
            else:
                held = db.execute("SELECT key FROM reports WHERE id = ?", (ruling.report,))
                index.settle(db, (), [key for (key,) in held])
            return ruling

    def _rejoin(self, view: View, claims: list[str], redo: bool = True) -> None:
        """Settle claims that a decision is about; `redo` if it changes what entities claim."""
        rows = [
            row
            for claim in claims
            for column in ("claim", "name_claim")
            for row in view.rows(f"SELECT report, claim FROM nodes WHERE {column} = :c", c=claim)
        ]
        reports = {report for report, _ in rows if redo}
        index.settle(view.db, {*claims, *(claim for _, claim in rows)}, reports)

    def _decide(self, report: str, note: str, make: Callable[[Graph], Edit]) -> Ruling:
        with self._view(write=True) as view:
            key = view.report_key(report)
            graph = archive.extracted(view.db, key)
            edit = replace(make(archive.reviewed(view.db, graph).graph), note=note)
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
