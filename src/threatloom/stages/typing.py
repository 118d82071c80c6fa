"""The type stage: a class for each entity, then a property for each fact."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from threatloom.agents.roles import Typer
from threatloom.errors import AgentError
from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    FALLBACK_CLASS,
    FALLBACK_RELATION,
    Decision,
    Entity,
    Fact,
    Graph,
)
from threatloom.ontology import Discoverer

Item = TypeVar("Item", Entity, Fact)
_FAILED = Decision("failed")


def assign_types(graph: Graph, discoverer: Discoverer, only_new: bool = False) -> Graph:
    """Type everything, or only what has no `typing` yet and the facts whose ends then change."""
    failures: list[str] = []

    def typed_entity(entity: Entity) -> Entity:
        if only_new and entity.typing:
            return entity
        try:
            return replace(discoverer.type_entity(graph, entity), flags=())
        except AgentError as error:
            failures.append(str(error))
            return replace(entity, class_=FALLBACK_CLASS, typing=_FAILED, flags=())

    classed = replace(graph, entities=_each(typed_entity, graph.entities, discoverer.typer))
    changed = {e.id for e in classed.entities if e.class_ != graph.by_id[e.id].class_}

    def typed_fact(fact: Fact) -> Fact:
        if only_new and fact.typing and not changed & {fact.subject, fact.object}:
            return fact
        try:
            return replace(discoverer.type_fact(classed, fact), flags=())
        except AgentError as error:
            failures.append(str(error))
            fallback = FALLBACK_RELATION if fact.object else FALLBACK_ATTRIBUTE
            return replace(fact, property=fallback, inverse=False, typing=_FAILED, flags=())

    facts = _each(typed_fact, graph.facts, discoverer.typer)
    gaps = (f"type: {n} left untyped: {cause}" for cause, n in sorted(Counter(failures).items()))
    incomplete = (*graph.incomplete, *gaps)
    return replace(classed, facts=facts, incomplete=incomplete, ontology=discoverer.ontology.name)


def _each(
    type_one: Callable[[Item], Item], items: Sequence[Item], typer: Typer
) -> tuple[Item, ...]:
    """A typer that waits on a server says how many questions it takes at once."""
    workers = getattr(typer, "concurrency", 1)
    if workers <= 1:
        return tuple(map(type_one, items))
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers)
    try:
        return tuple(pool.map(type_one, items))
    finally:
        pool.shutdown(cancel_futures=True)
