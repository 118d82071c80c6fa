"""A graph's entities and facts in the ontology's own terms."""

import uuid
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from threatloom.conformance.literals import to_literal
from threatloom.conformance.profile import Constants, Profile, Slot
from threatloom.conformance.shapes import Shapes
from threatloom.conformance.triples import RDFS, SKOS, TYPE, Claim, Literal, Node, Triples
from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    FALLBACK_CLASS,
    FALLBACK_RELATION,
    Entity,
    Fact,
    Graph,
)
from threatloom.ontology import Ontology

FALLBACK_PROPERTIES = (FALLBACK_RELATION, FALLBACK_ATTRIBUTE)
_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "urn:threatloom:")
_NO_MEANING = ("", "other")


def iri_of(graph: Graph, *parts: object) -> str:
    """The same IRI in every run, and under every ontology, for the same part of a report."""
    name = "\0".join(map(str, (graph.report.id, *parts)))
    return uuid.uuid5(_NAMESPACE, ascii(name)).urn


def most_certain_first(facts: Iterable[Fact]) -> list[Fact]:
    """The order in which facts take the places that an ontology limits."""
    return sorted(facts, key=lambda fact: (fact.modality != "asserted", -(fact.confidence or 0)))


def items_of(graph: Graph) -> tuple[Entity | Fact, ...]:
    return *graph.entities, *graph.facts


def ends_of(fact: Fact) -> tuple[str, str | None]:
    """The ids of a fact's ends, in the direction of its property."""
    if fact.inverse and fact.object:
        return fact.object, fact.subject
    return fact.subject, fact.object


@dataclass(frozen=True)
class Schema:
    """All that decides how a graph is written."""

    ontology: Ontology
    shapes: Shapes
    profile: Profile

    def class_of(self, entity: Entity) -> str:
        """Its class if the ontology has it, or else the fallback."""
        return entity.class_ if entity.class_ in self.ontology.classes else FALLBACK_CLASS

    def types(self, class_: str) -> list[str]:
        """A class, and those that the shapes say each of its instances must have too."""
        ontology, implied = self.ontology, self.shapes.implied_classes(class_)
        known = (other for other in implied if other in ontology.classes)
        return [class_, *(other for other in known if not ontology.are_disjoint(class_, other))]

    def property_of(self, fact: Fact) -> str:
        """Its property if the ontology has it, or else the fallback."""
        if fact.property in self.ontology.properties:
            return fact.property
        return FALLBACK_RELATION if fact.object else FALLBACK_ATTRIBUTE

    def literal(self, class_: str, property_: str, text: str) -> Literal | None:
        """A value as a class holds it; None if the property cannot take it."""
        known = self.ontology.properties.get(property_)
        if known is None:
            return Literal(text)
        holder = self.ontology.facet_for(class_, property_) or class_
        datatypes = self.shapes.datatypes(holder, property_) or known.datatypes
        return to_literal(text, datatypes, known.values)

    def object_of(self, graph: Graph, fact: Fact) -> Node:
        if end := ends_of(fact)[1]:
            return iri_of(graph, end)
        class_, text = self.class_of(graph.by_id[fact.subject]), fact.value or ""
        return self.literal(class_, self.property_of(fact), text) or Literal(text)


class _Writer:
    def __init__(self, graph: Graph, schema: Schema, withheld: Collection[Claim]) -> None:
        self.triples = Triples()
        self._graph, self._schema, self._withheld = graph, schema, withheld
        self._classes: dict[str, str] = {}  # as written, by entity

    def entity(self, entity: Entity) -> None:
        node, profile = iri_of(self._graph, entity.id), self._schema.profile
        class_, claim = self._schema.class_of(entity), Claim(entity.id, "class")
        slot = profile.indicators.get(entity.indicator.type) if entity.indicator else None
        if claim in self._withheld:
            class_, claim = FALLBACK_CLASS, Claim(entity.id, "base")
        if class_ == FALLBACK_CLASS or (slot and slot.node_class == class_):
            class_ = profile.base_class or FALLBACK_CLASS  # in the second case, a part has it
        if claim in self._withheld:
            self._classes[entity.id] = FALLBACK_CLASS
            self.triples.add(node, TYPE, FALLBACK_CLASS)
        else:
            self._classes[entity.id] = class_
            for type_ in self._schema.types(class_):
                self.triples.add(node, TYPE, type_, claim)
            if profile.name and self._may_hold(class_, profile.name):
                self._value(node, class_, profile.name, entity.name, claim)
            if slot and entity.indicator:
                self._indicator(node, class_, slot, entity.indicator.value, claim)
        if (labels := Claim(entity.id, "labels")) not in self._withheld:
            self.triples.add(node, RDFS + "label", Literal(entity.name), labels)
            self.triples.add(node, SKOS + "prefLabel", Literal(entity.name), labels)
            for alias in entity.aliases:
                self.triples.add(node, SKOS + "altLabel", Literal(alias), labels)

    def fact(self, fact: Fact) -> None:
        if (claim := Claim(fact.id, "fact")) in self._withheld:
            return
        start, property_ = ends_of(fact)[0], self._schema.property_of(fact)
        facet = self._schema.ontology.facet_for(
            self._schema.class_of(self._graph.by_id[start]), property_
        )
        holder = self._facet(iri_of(self._graph, start), facet, claim)
        self.triples.add(holder, property_, self._schema.object_of(self._graph, fact), claim)
        if fact.object:
            self._relationship(fact, fact.object, claim)

    def _may_hold(self, class_: str, property_: str) -> bool:
        ontology = self._schema.ontology
        known = ontology.properties[property_]
        owners = (*known.domains, *known.holders)
        return not owners or ontology.is_a(class_, owners)

    def _value(self, node: str, class_: str, property_: str, text: str, claim: Claim) -> None:
        literal = self._schema.literal(class_, property_, text) or Literal(text)
        self.triples.add(node, property_, literal, claim)

    def _typed(self, node: str, class_: str, constants: Constants, claim: Claim) -> None:
        self.triples.add(node, TYPE, class_, claim)
        for property_, literal in constants.items():
            self.triples.add(node, property_, literal, claim)

    def _facet(self, node: str, facet: str | None, claim: Claim) -> str:
        """The node that holds a value: one facet of each class for an entity, or itself."""
        if not facet or not (link := self._schema.ontology.facet_link):
            return node
        holder = iri_of(self._graph, node, facet)
        self.triples.add(node, link, holder, claim)
        self.triples.add(holder, TYPE, facet, claim)
        return holder

    def _indicator(self, node: str, class_: str, slot: Slot, value: str, claim: Claim) -> None:
        if not slot.facet and not self._may_hold(class_, slot.property):
            return
        holder = self._facet(node, slot.facet, claim)
        if slot.node_class and slot.node_property:
            part = iri_of(self._graph, node, slot.node_class)
            self.triples.add(holder, slot.property, part, claim)
            self._typed(part, slot.node_class, slot.constants, claim)
            self._value(part, slot.node_class, slot.node_property, value, claim)
        else:
            self._value(holder, slot.facet or class_, slot.property, value, claim)

    def _relationship(self, fact: Fact, object_: str, claim: Claim) -> None:
        ontology, form = self._schema.ontology, self._schema.profile.relationship
        if form is None:
            return
        kind, ends = fact.phrase, [fact.subject, object_]
        if fact.meaning not in _NO_MEANING:
            kind, ends = fact.meaning, ends[::-1] if fact.meaning_inverse else ends
        links = list(zip((form.source, form.target), ends, strict=True))
        for link, end in links:
            ranges = ontology.properties[link].ranges
            if ranges and not ontology.is_a(self._classes[end], ranges):
                return  # it cannot be an end of such a node, so the plain triple stands alone
        node = iri_of(self._graph, fact.id, "relationship")
        self._typed(node, form.class_, form.constants, claim)
        for link, end in links:
            self.triples.add(node, link, iri_of(self._graph, end), claim)
        words = " ".join(self._graph.statement(fact))
        for property_, text in ((form.kind, kind), (form.description, words)):
            if property_:
                self._value(node, form.class_, property_, text, claim)


def state(
    graph: Graph, schema: Schema, withheld: Collection[Claim], hedged: bool = False
) -> Triples:
    """What the graph asserts; with `hedged`, what it would assert if every hedge came true."""
    writer = _Writer(graph, schema, withheld)
    for entity in graph.entities:
        writer.entity(entity)
    for fact in most_certain_first(graph.facts):
        if hedged or fact.modality == "asserted":
            writer.fact(fact)
    return writer.triples
