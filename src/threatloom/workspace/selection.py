"""The graphs of an export: a part of the workspace, with its joins written into the entities."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from threatloom.graph import Entity, Graph
from threatloom.workspace import archive
from threatloom.workspace.claims import has_synonyms
from threatloom.workspace.index import grounds_under, joins_in
from threatloom.workspace.queries import View
from threatloom.workspace.words import fold

NAMED_HERE = "workspace:named"  # tells exports that a `standard_name` is no catalogue's guess
Votes = Counter[tuple[bool, bool, str]]  # absorbed by a decision, informal, the name


def select(view: View, reports: Collection[int], things: Collection[int]) -> list[Graph]:
    """The `reports`, or all, cut down to the facts about `things` if any are given.

    A thing's name is chosen among these graphs alone, so none leaks from a report left out.
    """
    keys = {key for (key,) in view.rows("SELECT key FROM reports WHERE level <= :level")}
    if reports:
        keys &= set(reports)
    if things:
        naming = "SELECT report FROM nodes WHERE thing = :k"
        keys &= {key for thing in things for (key,) in view.rows(naming, k=thing)}
    wanted, joins = {view.thing(key).id for key in things}, joins_in(view.db)
    votes: dict[str, Votes] = defaultdict(Counter)
    parts = []
    for key in sorted(keys):
        review = archive.reviewed(view.db, archive.extracted(view.db, key))
        graph, homes = review.graph, {}
        # As indexed, so that an export agrees with `show` even if the rules have changed since.
        claims = dict(view.rows("SELECT id, claim FROM nodes WHERE report = :k", k=key))
        for entity in graph.entities:
            grounds, claim = grounds_under(review, entity), claims[entity.id]
            home = homes[entity.id] = joins.find(claim)
            standard = entity.standard_name if grounds.standard else None
            votes[home][home != claim, not standard, standard or entity.bare_name] += 1
        if wanted:
            graph = _about(graph, {id_ for id_, home in homes.items() if home in wanted})
        parts.append((graph, homes, review.separate))
    names = {home: _elected(tally) for home, tally in votes.items()}
    spellings = {(homes[e.id], e.name) for graph, homes, _ in parts for e in graph.entities}
    varied = {home for home, count in Counter(home for home, _ in spellings).items() if count > 1}
    varied |= {home for home, tally in votes.items() if len(tally) > 1}

    def named(entity: Entity, graph: Graph, home: str, separate: bool) -> Entity:
        if home in varied:
            return _renamed(entity, names[home])
        if separate:  # platforms join by name, so what is kept apart must differ in it
            return _renamed(entity, f"{entity.name} (#{graph.report.id[-8:]})")
        return entity

    return [
        replace(g, entities=tuple(named(e, g, homes[e.id], e.id in separate) for e in g.entities))
        for g, homes, separate in parts
    ]


def _elected(votes: Votes) -> str:
    return min(votes, key=lambda vote: (vote[:2], -votes[vote], vote[2]))[2]


def _renamed(entity: Entity, name: str) -> Entity:
    if entity.indicator:
        return entity
    ids = (*entity.external_ids, NAMED_HERE) if has_synonyms(entity) else entity.external_ids
    return replace(entity, standard_name=name, external_ids=ids)


def _about(graph: Graph, wanted: set[str]) -> Graph:
    facts = tuple(fact for fact in graph.facts if {fact.subject, fact.object} & wanted)
    kept = wanted.union(*({fact.subject, fact.object} for fact in facts))
    entities = tuple(entity for entity in graph.entities if entity.id in kept)
    names = {fold(graph.by_id[id_].name) for id_ in wanted}
    rejected = tuple(r for r in graph.rejected if {fold(r.subject), fold(r.object or "")} & names)
    return replace(graph, entities=entities, facts=facts, rejected=rejected)
