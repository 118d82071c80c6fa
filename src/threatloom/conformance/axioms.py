"""What SHACL does not check: that each IRI exists, and domains, ranges and disjointness."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from threatloom.conformance.literals import listed
from threatloom.conformance.statements import Schema, ends_of, most_certain_first
from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    FALLBACK_CLASS,
    FALLBACK_RELATION,
    Entity,
    Fact,
    Graph,
)
from threatloom.ontology import Ontology
from threatloom.ontology.model import Property


@dataclass(frozen=True)
class Violation:
    """One way in which an entity or a fact breaks the ontology."""

    item: str  # its id
    constraint: str  # "Exists", "Domain", "Range", "Disjoint", or SHACL's, such as "MinCount"
    reason: str  # what was expected
    property: str | None = None  # the one constrained
    wave: int = 0  # a later wave is found once the earlier ones' items are withheld


def _either(ontology: Ontology, classes: Sequence[str]) -> str:
    return " or ".join(map(ontology.short, classes))


def _entity_fault(entity: Entity, ontology: Ontology) -> tuple[str, str] | None:
    if entity.class_ != FALLBACK_CLASS and entity.class_ not in ontology.classes:
        return "Exists", f"{entity.class_} is not a class of the ontology"
    if ontology.are_disjoint(entity.class_, entity.class_):
        return "Disjoint", f"{ontology.short(entity.class_)} lies under two disjoint classes"
    return None


class _FactChecker:
    """Facts are checked in turn, since each tells something of the classes of its ends."""

    def __init__(self, graph: Graph, schema: Schema) -> None:
        self._graph, self._schema, self._ontology = graph, schema, schema.ontology
        self._implied: dict[str, set[tuple[str, ...]]] = defaultdict(set)  # alternatives, by id

    def fault(self, fact: Fact) -> tuple[str, str] | None:
        if fact.property == (FALLBACK_RELATION if fact.object else FALLBACK_ATTRIBUTE):
            return None
        if fact.value is not None and fact.property == FALLBACK_RELATION:  # not typed yet
            return None
        if not (known := self._ontology.properties.get(fact.property)):
            return "Exists", f"{fact.property} is not a property of the ontology"
        start, end = ends_of(fact)
        class_ = self._schema.class_of(self._graph.by_id[start])
        in_facet = self._ontology.facet_for(class_, known.iri)
        owners = (*known.domains, *known.holders) if known.domains and not in_facet else ()
        fault = self._end_fault("Domain", known, start, owners) or (
            self._object_fault(known, end) if end else self._value_fault(known, class_, fact)
        )
        if not fault and fact.modality == "asserted":
            self._implied[start].add(owners)
            self._implied[end or ""].add(known.ranges)
        return fault

    def _object_fault(self, known: Property, end: str) -> tuple[str, str] | None:
        if not known.relation:
            return "Range", f"{self._ontology.short(known.iri)} takes a value, not an entity"
        return self._end_fault("Range", known, end, known.ranges)

    def _value_fault(self, known: Property, class_: str, fact: Fact) -> tuple[str, str] | None:
        name, text = self._ontology.short(known.iri), fact.value or ""
        if not known.attribute:
            return "Range", f"{name} takes an entity, not a value"
        if self._schema.literal(class_, known.iri, text) is None:
            expected = _either(self._ontology, known.datatypes) or "value"
            return "Range", f"{name} must be a valid {expected}"
        if known.values and not self._ontology.has_shapes and not listed(text, known.values):
            return "Range", f"{name} must be one of {', '.join(known.values)}"
        return None

    def _end_fault(
        self, constraint: str, known: Property, end: str, allowed: tuple[str, ...]
    ) -> tuple[str, str] | None:
        """An end may be of an allowed class, or of a broader one that nothing rules out."""
        ontology, class_ = self._ontology, self._schema.class_of(self._graph.by_id[end])
        if not allowed or FALLBACK_CLASS in allowed or ontology.is_a(class_, allowed):
            return None
        place = f"the {constraint.lower()} of {ontology.short(known.iri)}"
        expected = f"{place} is {_either(ontology, tuple(dict.fromkeys(allowed)))}"
        narrower = [c for c in allowed if class_ == FALLBACK_CLASS or ontology.is_a(c, [class_])]
        if not narrower:
            return constraint, f"{expected}, not {ontology.short(class_)}"
        for implied in sorted(self._implied[end] - {()}):
            if all(ontology.are_disjoint(one, other) for one in narrower for other in implied):
                other = _either(ontology, implied)
                return "Disjoint", f"{expected}, but another fact makes it a disjoint {other}"
        return None


def check_axioms(graph: Graph, schema: Schema) -> Iterator[Violation]:
    for entity in graph.entities:
        if fault := _entity_fault(entity, schema.ontology):
            yield Violation(entity.id, *fault)
    checker = _FactChecker(graph, schema)
    for fact in most_certain_first(graph.facts):
        if fault := checker.fault(fact):
            yield Violation(fact.id, *fault, fact.property)
