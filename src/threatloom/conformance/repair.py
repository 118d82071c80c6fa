"""Sending violations back to discovery. A repair retypes, or takes a value from the report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from threatloom.conformance.axioms import Violation
from threatloom.conformance.statements import FALLBACK_PROPERTIES, Schema, ends_of, items_of
from threatloom.conformance.supply import Supplier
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

MAX_ATTEMPTS = 3  # for each item, as in ANCHOR
# A runner-up this close was as good a reading of the report; a distant one is another claim.
# Not tuned: it is the size of ANCHOR's own penalty for an inverse property.
NEAR_TIE = 0.05
Item = Entity | Fact
_Typed = TypeVar("_Typed", Entity, Fact)


def _as_good(old: Decision | None, new: Decision | None) -> bool:
    if old is None or new is None or old.score is None or new.score is None:
        return True  # with no scores to compare, the chooser, who saw the feedback, decides
    same_scale = old.route.removeprefix("repair:") == new.route
    return same_scale and new.score >= old.score - NEAR_TIE


def _marked(item: _Typed) -> _Typed:
    typing = item.typing or Decision("fallback")
    return replace(item, typing=Decision(f"repair:{typing.route}", typing.score))


def _iri(item: Item) -> str:
    return item.class_ if isinstance(item, Entity) else item.property


class Repairer:
    """Holds what has been tried on one graph."""

    def __init__(self, graph: Graph, schema: Schema, discoverer: Discoverer) -> None:
        self.failures: list[str] = []  # why the typer could not answer
        self._ontology, self._discoverer = schema.ontology, discoverer
        self._supplier = Supplier(graph.report.text, schema, discoverer)
        self._first = {item.id: item for item in items_of(graph)}
        self._refused: dict[str, list[str]] = defaultdict(list)  # the IRI at each attempt
        self._hopeless: set[str] = set()

    def repair(self, graph: Graph, violations: Sequence[Violation]) -> Graph:
        """One more attempt on the earliest wave that can change. If none can, the same graph."""
        by_item: dict[str, list[Violation]] = defaultdict(list)
        for violation in violations:
            by_item[violation.item].append(violation)
        items = {item.id: item for item in items_of(graph)}
        for wave in sorted({found[0].wave for found in by_item.values()}):
            earlier = {id_ for id_, found in by_item.items() if found[0].wave < wave}
            due = [
                (item, found)
                for id_, found in by_item.items()
                if found[0].wave == wave and id_ not in self._hopeless
                # A fact that fails once its end's class is withheld is not itself at fault.
                if isinstance(item := items[id_], Entity) or earlier.isdisjoint(ends_of(item))
            ]
            if changed := {new.id: new for new in self._changes(graph, due)}:
                merged = (items | changed).values()
                entities = tuple(item for item in merged if isinstance(item, Entity))
                facts = tuple(item for item in merged if isinstance(item, Fact))
                return replace(graph, entities=entities, facts=facts)
        return graph

    def _changes(self, graph: Graph, due: list[tuple[Item, list[Violation]]]) -> Iterator[Item]:
        touching = defaultdict(list)
        for fact in graph.facts:
            for end in {fact.subject, fact.object}:
                touching[end].append(fact)
        for item, found in due:
            if mended := self._attempt(graph, item, found, touching[item.id]):
                yield from mended
                continue
            self._hopeless.add(item.id)
            if (first := self._first.get(item.id, item)) != item and self._exists(first):
                yield first  # no retyping helped, so the best reading stays

    def _exists(self, item: Item) -> bool:
        iri = _iri(item)
        return iri in (FALLBACK_CLASS, *FALLBACK_PROPERTIES) or bool(self._ontology.term(iri))

    def _attempt(
        self, graph: Graph, item: Item, found: list[Violation], facts: list[Fact]
    ) -> Sequence[Item]:
        """The items that change or are added; none if there is nothing left to try."""
        if len(self._refused[item.id]) == MAX_ATTEMPTS:
            return []
        self._refused[item.id].append(_iri(item))
        reasons = "; ".join(f"{violation.constraint}: {violation.reason}" for violation in found)
        feedback = f"{self._ontology.short(_iri(item))} fails. {reasons}"
        try:
            if isinstance(item, Fact):
                return self._retyped_fact(graph, item, found, feedback)
            required = [v.property for v in found if v.constraint == "MinCount" and v.property]
            values = (self._supplier.supply(graph, item, p, facts, feedback) for p in required)
            supplied: Sequence[Item] = [_marked(fact) for fact in values if fact]
            return supplied or self._retyped_entity(graph, item, feedback)
        except AgentError as error:
            self.failures.append(str(error))
            return []

    def _retyped_fact(
        self, graph: Graph, fact: Fact, found: list[Violation], feedback: str
    ) -> list[Fact]:
        # One value too many says nothing against the property, and another would misstate it.
        if fact.property in FALLBACK_PROPERTIES or all(v.constraint == "MaxCount" for v in found):
            return []
        new = self._discoverer.type_fact(graph, fact, frozenset(self._refused[fact.id]), feedback)
        if not self._fits(fact, new):
            fallback = FALLBACK_RELATION if fact.object else FALLBACK_ATTRIBUTE
            new = replace(fact, property=fallback, inverse=False, typing=None)
        return [_marked(new)]

    def _retyped_entity(self, graph: Graph, entity: Entity, feedback: str) -> list[Entity]:
        refused = frozenset(self._refused[entity.id])
        new = self._discoverer.type_entity(graph, entity, refused, feedback)
        # A true class with a flag says more than the fallback, and is better than a false class.
        if new.class_ == FALLBACK_CLASS and self._exists(entity):
            return []
        return [_marked(new)] if self._fits(entity, new) else []

    def _fits(self, old: Item, new: Item) -> bool:
        """Whether the report supports the new class or property as it did the old."""
        broader = self._ontology.is_a(_iri(old), [_iri(new)])
        return broader or not self._exists(old) or _as_good(old.typing, new.typing)
