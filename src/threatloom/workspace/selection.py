"""The graphs of an export: a part of the workspace, with its joins written into the entities."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

from threatloom.graph import Entity, Graph
from threatloom.workspace import archive
from threatloom.workspace.claims import name_claim
from threatloom.workspace.joins import Joins
from threatloom.workspace.queries import View
from threatloom.workspace.words import fold


def select(view: View, reports: Collection[int], things: Collection[int]) -> list[Graph]:
    """The `reports`, or all, cut down to the facts about `things` if any are given."""
    keys = {key for (key,) in view.rows("SELECT key FROM reports WHERE level <= :level")}
    if reports:
        keys &= set(reports)
    if things:
        naming = "SELECT report FROM nodes WHERE thing = :k"
        keys &= {key for thing in things for (key,) in view.rows(naming, k=thing)}
    names_apart, parts = Joins(view.db).names_apart, []
    for key in sorted(keys):
        review = archive.reviewed(view.db, archive.extracted(view.db, key))
        homes = dict(view.rows("SELECT id, thing FROM nodes WHERE report = :k", k=key))
        graph = review.graph
        entities = (_set_apart(e, graph, review.separate, names_apart) for e in graph.entities)
        graph = replace(graph, entities=tuple(entities))
        if things:
            graph = _about(graph, {id_ for id_, thing in homes.items() if thing in things})
        parts.append((graph, homes))
    return _with_one_name_a_thing(parts)


def _set_apart(
    entity: Entity, graph: Graph, separate: Collection[str], names_apart: Collection[str]
) -> Entity:
    """Platforms join by name and catalogue id, so what is kept apart must differ in those."""
    if entity.id in separate:
        return replace(entity, standard_name=f"{entity.name} ({graph.report.source})")
    if names_apart and name_claim(entity, graph.report) in names_apart:
        return replace(entity, external_ids=(), standard_name=None)
    return entity


def _about(graph: Graph, wanted: set[str]) -> Graph:
    facts = tuple(fact for fact in graph.facts if {fact.subject, fact.object} & wanted)
    kept = wanted.union(*({fact.subject, fact.object} for fact in facts))
    entities = tuple(entity for entity in graph.entities if entity.id in kept)
    names = {fold(graph.by_id[id_].name) for id_ in wanted}
    rejected = tuple(r for r in graph.rejected if {fold(r.subject), fold(r.object or "")} & names)
    return replace(graph, entities=entities, facts=facts, rejected=rejected)


def _with_one_name_a_thing(parts: list[tuple[Graph, Mapping[str, int]]]) -> list[Graph]:
    """Names come from these graphs alone, so none leaks from a report that was left out."""
    votes: dict[int, Counter[tuple[bool, str]]] = defaultdict(Counter)
    for graph, homes in parts:
        for entity in graph.entities:
            votes[homes[entity.id]][
                not entity.standard_name, entity.standard_name or entity.name
            ] += 1
    names = {
        thing: min((informal, -count, name) for (informal, name), count in tally.items())[2]
        for thing, tally in votes.items()
        if len(tally) > 1
    }

    def named(entity: Entity, thing: int) -> Entity:
        name = names.get(thing)
        if name is None or entity.indicator or name == (entity.standard_name or entity.name):
            return entity
        return replace(entity, standard_name=name)

    return [
        replace(graph, entities=tuple(named(e, homes[e.id]) for e in graph.entities))
        for graph, homes in parts
    ]
