"""Questions about the workspace. Each reads as many rows as it returns, or near enough."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from heapq import merge
from itertools import islice
from sqlite3 import Connection
from typing import Any

from threatloom.errors import UsageError
from threatloom.graph import TLP_LEVELS
from threatloom.workspace.claims import ACTOR, actor_key, bare_name
from threatloom.workspace.database import storable
from threatloom.workspace.index import UNDATED
from threatloom.workspace.records import (
    Citation,
    Claim,
    Found,
    Passage,
    Profile,
    Quote,
    Ruling,
    Statement,
    StoredReport,
    Thing,
)
from threatloom.workspace.review import SHORTEST_ID
from threatloom.workspace.words import family_of, fits_kind, fold, nearest, plain, vocabulary

CANDIDATES = 200  # partial matches that a search ranks; more would slow it as the workspace grows
SIMILAR = 10  # namesakes that a profile lists
SOURCES = 2  # reports named with a thing, to tell it from its namesakes
CHOICES = 30  # entities, relations or kinds that a message lists
NEIGHBOURS = 1000  # names on each side in the alphabet that a misspelt one is compared with
_DEFANGED_DOT = re.compile(r"[\[({](?:\.|dot)[\])}]")


def _id_range(kind: str, given: str) -> tuple[str, str]:
    """The bounds of the ids that start with `given`; an empty range if it is no id."""
    digits = given.removeprefix(f"{kind}-")
    if not re.fullmatch(rf"[0-9a-f]{{{SHORTEST_ID},}}", digits):
        return given, given
    return f"{kind}-{digits}", f"{kind}-{digits}~"


def _as_words(query: str) -> str:
    """An FTS5 query in which nothing is syntax."""
    words = query.replace("\0", " ").split()
    return " ".join('"' + word.replace('"', '""') + '"' for word in words) or '""'


def _unknown(given: str, what: str, known: list[str]) -> UsageError:
    close = nearest(given, known, 3)
    hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
    listed = ", ".join(known[:CHOICES]) + " and more" * (len(known) > CHOICES)
    return UsageError(
        f"{given!r} is no {what} of this workspace.{hint} It has: {listed or 'none'}."
    )


class View:
    """One transaction's view of the reports marked up to `level`. Things go by their row keys."""

    def __init__(self, db: Connection, level: int) -> None:
        self.db, self.level = db, level
        self.capped = level < len(TLP_LEVELS) - 1
        self._things: dict[int, Thing] = {}
        self._texts: dict[int, str] = {}

    def rows(self, query: str, **values: object) -> Iterator[Any]:
        return self.db.execute(query, values | {"level": self.level})

    def _number(self, query: str, **values: object) -> int:
        return int(next(self.rows(query, **values))[0])

    def reports(self, where: str = "1", limit: int = -1, **values: object) -> list[StoredReport]:
        rows = self.rows(
            "SELECT id, source, title, date, publisher, tlp, added, complete, entities, facts,"
            " (SELECT count(*) FROM decisions WHERE report = reports.id) FROM reports"
            f" WHERE level <= :level AND {where} ORDER BY key LIMIT :limit OFFSET :offset",
            **{"offset": 0, "limit": limit} | values,
        )
        return [replace(StoredReport(*row), complete=bool(row[7])) for row in rows]

    def report_key(self, given: str) -> int:
        given = storable(given)
        low, high = _id_range("report", given)
        file_name = re.split(r"[/\\]", given)[-1]
        for where in ("id BETWEEN :low AND :high", "source = :given", "source = :file"):
            query = f"SELECT key, id FROM reports WHERE level <= :level AND {where} LIMIT 5"
            found = dict(self.rows(query, low=low, high=high, given=given, file=file_name))
            if len(found) == 1:
                return int(found.popitem()[0])
            if found:
                raise UsageError(f"{given!r} could be {' or '.join(found.values())}; give the id.")
        raise UsageError(
            f"{given!r} is no report of this workspace; `threatloom reports` lists them."
        )

    def rulings(self, where: str = "1", **values: object) -> list[Ruling]:
        rows = self.rows(
            "SELECT number, made, action, report, item, summary, note FROM decisions"
            " WHERE coalesce((SELECT level FROM reports WHERE id = report), level) <= :level"
            f" AND {where} ORDER BY number",
            **values,
        )
        return [Ruling(*row) for row in rows]

    def thing(self, key: int) -> Thing:
        if key not in self._things:
            id_, reports = next(self.rows("SELECT id, reports FROM things WHERE key = :k", k=key))
            if self.capped:
                count = (
                    "SELECT count(DISTINCT report) FROM nodes WHERE thing = :k AND level <= :level"
                )
                reports = self._number(count, k=key)
            names: Counter[str] = Counter()
            types: Counter[tuple[str, str]] = Counter()
            for name, kind, class_, uses in self.rows(
                "SELECT name, kind, class, uses * NOT alias FROM names"
                " WHERE thing = :k AND level <= :level ORDER BY name, kind, class",
                k=key,
            ):
                names[name] += uses
                types[kind, class_] += uses
            name, *others = (name for name, _ in names.most_common())
            kind, class_ = types.most_common(1)[0][0]
            sources = self._sources(key)
            self._things[key] = Thing(id_, name, kind, class_, tuple(others), reports, sources)
        return self._things[key]

    def _sources(self, key: int) -> tuple[str, ...]:
        rows = self.rows(
            "SELECT source, id, EXISTS (SELECT 1 FROM reports o WHERE o.source = r.source"
            " AND o.key != r.key AND o.level <= :level) FROM reports r WHERE key IN"
            " (SELECT DISTINCT report FROM nodes WHERE thing = :k AND level <= :level"
            f" ORDER BY report LIMIT {SOURCES}) ORDER BY key",
            k=key,
        )
        return tuple(f"{source} [{id_}]" if shared else source for source, id_, shared in rows)

    def is_kind(self, key: int, kind: str) -> bool:
        """By the words that any report has for it."""
        query = "SELECT DISTINCT kind, class FROM names WHERE thing = :k AND level <= :level"
        return any(fits_kind(kind, *row) for row in list(self.rows(query, k=key)))

    def _check_kind(self, kind: str) -> None:
        """This and `_check_relation` can read a whole table, so they wait for an empty answer."""
        known = []
        for row in self.rows("SELECT DISTINCT kind, class FROM names WHERE level <= :level"):
            if fits_kind(kind, *row):
                return
            known.append(row[0])
        raise _unknown(kind, "kind", sorted(set(filter(None, known))))

    def _check_relation(self, relation: str) -> None:
        known = []
        query = f"SELECT DISTINCT relation FROM statements s WHERE {self.visible('s')}"
        for (held,) in self.rows(query):
            if held in (plain(relation), fold(relation)):
                return
            known.append(held)
        usual = vocabulary()["relations"]
        raise _unknown(relation, "relation", sorted(known, key=lambda r: (r not in usual, r)))

    def _named(self, name: str, where: str = "1", limit: int = CANDIDATES) -> list[int]:
        rows = self.rows(
            f"SELECT thing FROM names WHERE folded = :name AND level <= :level AND {where}"
            f" ORDER BY uses DESC LIMIT {limit}",
            name=fold(name),
        )
        return list(dict.fromkeys(key for (key,) in rows))

    def _actors(self, name: str) -> list[int]:
        """The actors with this name, whatever "group" or "attackers" follows it there or here."""
        stem, wanted = fold(bare_name(name, ACTOR)), actor_key(name)
        rows = [
            row
            for start in (stem, f"the {stem}")
            for row in self.rows(
                "SELECT thing, name, kind, class FROM names WHERE folded >= :start"
                f" AND folded < :start || '!' AND NOT alias AND level <= :level LIMIT {CANDIDATES}",
                start=start,
            )
        ]
        actors = (row for row in rows if fits_kind(ACTOR, *row[2:]))
        return list(dict.fromkeys(key for key, held, *_ in actors if actor_key(held) == wanted))

    def _not_found(self, given: str, kind: str | None) -> UsageError:
        if kind:
            self._check_kind(kind)
        stem = bare_name(given, ACTOR)
        names: dict[str, int] = {}
        for side, order in ("<", "DESC"), (">=", "ASC"):
            names |= dict(
                self.rows(
                    f"SELECT name, thing FROM names WHERE folded {side} :name AND level <= :level"
                    f" ORDER BY folded {order} LIMIT {NEIGHBOURS}",
                    name=fold(stem),
                )
            )
        forms = {bare_name(name, ACTOR): key for name, key in names.items()} | names
        close = nearest(stem, forms, SIMILAR)
        keys = [key for name in close for key in (forms[name], *self._actors(name))]
        keys += self._matching(f"{_as_words(stem)}*")[:SIMILAR] if stem else []
        keys.sort(key=lambda key: bool(kind) and not self.is_kind(key, kind or ""))
        near = dict.fromkeys(f"{t.name} ({t.kind or 'no kind'})" for t in map(self.thing, keys))
        advice = f". Nearest: {'; '.join(islice(near, 5))}" if near else "; try `threatloom search`"
        return UsageError(f"{given!r} is no {kind or 'entity'} of this workspace{advice}.")

    def _ambiguous(self, given: str, keys: list[int]) -> UsageError:
        things = [self.thing(key) for key in keys[:CHOICES]]
        options = [f"{t.id} ({t.kind or 'no kind'}, in {t.found_in})" for t in things]
        options += ["`threatloom search --limit` lists more"] * (len(keys) > CHOICES)
        how = "a kind or one id" if len({thing.kind for thing in things}) > 1 else "one id"
        return UsageError(f"{given!r} names several entities. Give {how}: {'; '.join(options)}.")

    def thing_key(self, given: str, kind: str | None = None) -> int:
        """The one thing with this id, or else this name, or else this alias."""
        given = _DEFANGED_DOT.sub(".", storable(given))
        low, high = _id_range("thing", given)
        by_id = self.rows(
            "SELECT key FROM things WHERE id BETWEEN :low AND :high AND EXISTS"
            " (SELECT 1 FROM nodes WHERE thing = things.key AND level <= :level) LIMIT 5",
            low=low,
            high=high,
        )
        found = [key for (key,) in by_id]
        for where in ("NOT alias", "alias"):
            named = found or self._named(given, where)
            found = [key for key in named if not kind or self.is_kind(key, kind)]
        if not found:  # "the Foo group" is Foo or "Foo attackers", and no program
            found = [key for key in self._actors(given) if not kind or self.is_kind(key, kind)]
        for family in vocabulary()["endings"]:
            if not found and (name := bare_name(given, family)) != given:
                named = self._named(name, "NOT alias")
                found = [key for key in named if self.is_kind(key, kind or family)]
        if len(found) == 1:
            return int(found[0])
        raise self._ambiguous(given, found) if found else self._not_found(given, kind)

    def search(self, query: str, kind: str | None, limit: int) -> Found:
        query = _DEFANGED_DOT.sub(".", storable(query)).replace("\0", " ")
        if not query.strip():
            raise UsageError("Give some words to search for.")
        words = _as_words(query)
        keys = list(dict.fromkeys([*self._named(query), *self._actors(query)]))
        for match in (words, f"{words}*"):  # a prefix is the slower, so only if needed
            if len(keys) < limit or kind:
                keys = list(dict.fromkeys([*keys, *self._matching(match)]))
        fitting = (key for key in keys if not kind or self.is_kind(key, kind))
        passages = self.rows(
            "SELECT id, source, tlp, snippet(text_search, 0, '', '', '…', 32) FROM text_search"
            " CROSS JOIN reports ON key = text_search.rowid WHERE text_search MATCH :words"
            " AND level <= :level ORDER BY text_search.rowid DESC LIMIT :limit",
            words=words,
            limit=limit,
        )
        things = tuple(map(self.thing, islice(fitting, limit)))
        if kind and not things:
            self._check_kind(kind)
        return Found(things, tuple(Passage(*row) for row in passages))

    def _matching(self, match: str) -> list[int]:
        """The oldest matches, which the most reported names are nearly always among."""
        rows = self.rows(
            "SELECT thing, things.reports FROM name_search"
            " CROSS JOIN names ON names.key = name_search.rowid"
            " CROSS JOIN things ON things.key = thing"
            f" WHERE name_search MATCH :match AND level <= :level LIMIT {CANDIDATES}",
            match=match,
        )
        return [key for key, _ in sorted(rows, key=lambda row: -row[1])]

    def visible(self, statement: str) -> str:
        """An SQL condition: a report within the cap makes this statement."""
        facts = f"SELECT 1 FROM facts WHERE statement = {statement}.key AND level <= :level"
        return f"EXISTS ({facts})" if self.capped else "1"

    def profile(
        self, key: int, relation: str | None, other_kind: str | None, limit: int, sources: int
    ) -> Profile:
        both_ways = [
            self.rows(
                f"SELECT reports, key, {other} FROM statements s WHERE {where}"
                f" AND (:relation IS NULL OR relation IN (:relation, :phrase))"
                f" AND {self.visible('s')} ORDER BY reports DESC",
                k=key,
                relation=plain(storable(relation)) if relation else None,
                phrase=fold(storable(relation or "")),
            )
            for other, where in (
                ("object", "subject = :k"),
                ("subject", "object = :k AND object > 0 AND subject != :k"),
            )
        ]
        fitting = (
            statement
            for _, statement, other in merge(*both_ways, key=lambda row: -row[0])
            if not other_kind or self.is_kind(other, other_kind)
        )
        found = list(islice(fitting, limit + 1))
        statements = tuple(self.statement(statement, sources) for statement in found[:limit])
        claims, more = self._claims(key, limit), len(found) > limit
        profile = Profile(self.thing(key), claims, self._similar(key), statements, more)
        if found or not (relation or other_kind):
            return profile
        if relation:
            self._check_relation(relation)
        if other_kind:
            self._check_kind(other_kind)
        return self._with_choices(profile, key)

    def _with_choices(self, profile: Profile, key: int) -> Profile:
        rows = list(
            self.rows(
                "SELECT relation, iif(subject = :k, object, subject) FROM statements s"
                f" WHERE (subject = :k OR (object = :k AND object > 0)) AND {self.visible('s')}",
                k=key,
            )
        )
        relations = {relation for relation, _ in rows}
        query = "SELECT kind FROM names WHERE thing = :k AND level <= :level AND kind != ''"
        others = {other for _, other in rows}
        kinds = {kind for other in others for (kind,) in self.rows(query, k=other)}
        return replace(
            profile, relations=tuple(sorted(relations)), other_kinds=tuple(sorted(kinds))
        )

    def _similar(self, key: int) -> tuple[Thing, ...]:
        thing = self.thing(key)
        names = (thing.name, *thing.other_names)[:SIMILAR]
        namesakes = [other for name in names for other in self._named(name, limit=SIMILAR)]
        if (family := family_of(thing.kind)) == ACTOR:
            namesakes += self._named(bare_name(thing.name, ACTOR), limit=SIMILAR)
        if family in vocabulary()["endings"]:
            namesakes += self._actors(thing.name)
        others = dict.fromkeys(namesakes)
        return tuple(map(self.thing, islice((other for other in others if other != key), SIMILAR)))

    def _claims(self, key: int, limit: int) -> tuple[Claim, ...]:
        rows = self.rows(
            "SELECT r.id, source, tlp, n.id, name, reason FROM nodes n"
            " CROSS JOIN reports r ON r.key = report WHERE thing = :k AND n.level <= :level"
            " ORDER BY report LIMIT :limit",
            k=key,
            limit=limit,
        )
        return tuple(Claim(*row) for row in rows)

    def statement(self, key: int, sources: int) -> Statement:
        subject, object_, relation, value, reports = next(
            self.rows(
                "SELECT subject, object, relation, value, reports FROM statements WHERE key = :k",
                k=key,
            )
        )
        facts = "FROM facts WHERE statement = :k AND level <= :level"
        if self.capped:
            reports = self._number(f"SELECT count(DISTINCT report) {facts}", k=key)
        asserted = self._number(f"SELECT EXISTS (SELECT 1 {facts} AND NOT hedged)", k=key)
        earliest = f"SELECT date, report, citation {facts} ORDER BY date, report LIMIT :limit"
        rows = list(self.rows(earliest, k=key, limit=max(sources, 1)))
        return Statement(
            self.thing(subject),
            relation,
            self.thing(object_) if object_ else None,
            None if object_ else value,
            "asserted" if asserted else "hedged",
            reports,
            None if rows[0][0] == UNDATED else rows[0][0],
            tuple(self._citation(*row[1:]) for row in rows[:sources]),
        )

    def _citation(self, report: int, content: str) -> Citation:
        if report not in self._texts:
            query = "SELECT text FROM contents WHERE report = :k"
            self._texts[report] = next(self.rows(query, k=report))[0]
        text, (*fact, spans) = self._texts[report], json.loads(content)
        origin = next(
            self.rows("SELECT id, source, date, tlp FROM reports WHERE key = :k", k=report)
        )
        evidence = tuple(Quote(text[start:end], start, end, page) for start, end, page in spans)
        fields: list[Any] = [*origin, *fact, evidence]
        return Citation(*fields)
