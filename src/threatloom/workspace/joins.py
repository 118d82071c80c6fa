"""Which thing each claim leads to, given the other reports and the analyst's decisions.

The answer depends on what is stored and never on the order in which it came, so removing a report
or undoing a decision leaves the workspace as if that had never been.
"""

import json
from collections.abc import Iterable
from functools import cached_property
from sqlite3 import Connection


class Joins:
    """Valid until the stored claims or the decisions change."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        rows = db.execute(
            "SELECT action, content FROM decisions WHERE report IS NULL ORDER BY 1, rowid"
        )
        decided = [(action, json.loads(content)) for action, content in rows]
        self._pairs: list[list[str]] = [ids for action, ids in decided if action == "join"]
        self.names_apart = {id_ for action, ids in decided if action != "join" for id_ in ids}
        self.joined = {id_ for pair in self._pairs for id_ in pair}

    def home(self, claim: str) -> str:
        """The id of the thing that holds the entities with this claim."""
        return self._root(self._parents, self._catalogued(claim))

    def misplaced(self, claims: Iterable[str]) -> set[int]:
        """The reports to index again, now that these claims have been made or withdrawn."""
        watched = {*claims, *self.joined}
        watched |= {entry for claim in self.joined for entry in self._entries(claim) if entry}
        disturbed = {
            thing
            for claim in watched
            for thing, id_ in self._things_holding(claim)
            if id_ != self.home(claim)
        }
        rows = "SELECT n.report, n.claim, t.id FROM nodes n JOIN things t ON t.key = n.thing"
        return {
            report
            for thing in disturbed
            for report, claim, id_ in self._db.execute(f"{rows} WHERE n.thing = ?", (thing,))
            if claim and id_ != self.home(claim)
        }

    def _things_holding(self, claim: str) -> list[tuple[int, str]]:
        return self._db.execute(
            "SELECT key, id FROM things WHERE key IN ("
            " (SELECT min(thing) FROM nodes WHERE claim = ?1),"
            " (SELECT max(thing) FROM nodes WHERE claim = ?1))",
            (claim,),
        ).fetchall()

    def _entries(self, claim: str) -> tuple[str | None, str | None]:
        """The first and last of the catalogue entries that reports give for a name."""
        first, last = self._db.execute(
            "SELECT (SELECT min(claim) FROM nodes WHERE name_claim = ?1),"
            " (SELECT max(claim) FROM nodes WHERE name_claim = ?1)",
            (claim,),
        ).fetchone()
        return first, last

    def _catalogued(self, claim: str) -> str:
        """A bare name goes with a catalogue entry only while all who link it agree."""
        first, last = self._entries(claim)
        return first if first and first == last else claim

    @cached_property
    def _parents(self) -> dict[str, str]:
        parents: dict[str, str] = {}
        for pair in self._pairs:
            keep, absorb = (self._root(parents, self._catalogued(id_)) for id_ in pair)
            if keep != absorb:
                parents[absorb] = keep
        return parents

    @staticmethod
    def _root(parents: dict[str, str], claim: str) -> str:
        while claim in parents:
            claim = parents[claim]
        return claim
