"""Sending violations back to discovery. A repair retypes, or takes a value from the report."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from threatloom.conformance.axioms import Violation
from threatloom.conformance.literals import listed
from threatloom.conformance.statements import Schema, ends_of, items_of
from threatloom.errors import AgentError
from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    FALLBACK_CLASS,
    FALLBACK_RELATION,
    Decision,
    Entity,
    Fact,
    Graph,
    Span,
    fact_id,
)
from threatloom.ontology import Discoverer

MAX_ATTEMPTS = 3  # for each item, as in ANCHOR
ORIGIN = "conform"  # of the facts that supply a required value
# A runner-up this close was as good a reading of the report; a distant one is another claim.
# Not tuned: it is the size of ANCHOR's own penalty for an inverse property.
NEAR_TIE = 0.05
_FALLBACKS = (FALLBACK_RELATION, FALLBACK_ATTRIBUTE)


def _as_good(old: Decision | None, new: Decision | None) -> bool:
    if old is None or new is None or old.score is None or new.score is None:
        return True  # with no scores to compare, the chooser, who saw the feedback, decides
    return old.route.endswith(new.route) and new.score >= old.score - NEAR_TIE


def _marked(typing: Decision | None) -> Decision:
    return Decision(f"repair:{typing.route}", typing.score) if typing else Decision("repair")


class Repairer:
    """Holds what has been tried on one graph."""

    def __init__(self, graph: Graph, schema: Schema, discoverer: Discoverer) -> None:
        self.failures: list[str] = []  # why the typer could not answer
        self._text, self._schema, self._discoverer = graph.report.text, schema, discoverer
        self._refused: dict[str, list[str]] = defaultdict(list)  # the IRI of each failed attempt
        self._hopeless: set[str] = set()
        self._first = {item.id: item for item in items_of(graph)}

    def repair(self, graph: Graph, violations: Sequence[Violation]) -> Graph:
        """One more attempt for each item that has one left. Unchanged, it is the same graph."""
        by_item: dict[str, list[Violation]] = defaultdict(list)
        for violation in violations:
            by_item[violation.item].append(violation)
        facts = {fact.id: fact for fact in graph.facts}
        touching = defaultdict(list)
        for fact in graph.facts:
            for end in {fact.subject, fact.object}:
                touching[end].append(fact)
        changed: list[Entity | Fact] = []
        for item, found in by_item.items():
            if item in self._hopeless:
                continue
            if item in facts and not by_item.keys().isdisjoint(ends_of(facts[item])):
                continue  # its fault may be its end's, whose class is withheld
            current = facts.get(item) or graph.by_id[item]
            if mended := self._attempt(graph, current, found, touching[item]):
                changed += mended
                continue
            self._hopeless.add(item)
            if self._first.get(item, current) != current and self._exists(self._first[item]):
                changed.append(self._first[item])  # no retyping helped, so the best reading stays
        if not changed:
            return graph
        entities = graph.by_id | {new.id: new for new in changed if isinstance(new, Entity)}
        facts |= {new.id: new for new in changed if isinstance(new, Fact)}
        return replace(graph, entities=tuple(entities.values()), facts=tuple(facts.values()))

    def _exists(self, item: Entity | Fact) -> bool:
        iri = item.class_ if isinstance(item, Entity) else item.property
        return iri in (FALLBACK_CLASS, *_FALLBACKS) or self._schema.ontology.term(iri) is not None

    def _attempt(
        self, graph: Graph, item: Entity | Fact, found: list[Violation], facts: list[Fact]
    ) -> list[Entity | Fact]:
        """The items that change or are added; none if there is nothing left to try."""
        if len(self._refused[item.id]) == MAX_ATTEMPTS:
            return []
        try:
            if isinstance(item, Fact):
                return self._fact(graph, item, found)
            return self._entity(graph, item, found, facts)
        except AgentError as error:
            self.failures.append(str(error))
            return []

    def _feedback(self, item: str, iri: str, found: list[Violation]) -> tuple[frozenset[str], str]:
        """Count an attempt, and return the IRIs to avoid and the message for the chooser."""
        self._refused[item].append(iri)
        reasons = "; ".join(f"{violation.constraint}: {violation.reason}" for violation in found)
        return frozenset(
            self._refused[item]
        ), f"{self._schema.ontology.short(iri)} fails. {reasons}"

    def _fact(self, graph: Graph, fact: Fact, found: list[Violation]) -> list[Entity | Fact]:
        # One value too many says nothing against the property, and another would misstate it.
        if fact.property in _FALLBACKS or all(v.constraint == "MaxCount" for v in found):
            return []
        new = self._discoverer.type_fact(
            graph, fact, *self._feedback(fact.id, fact.property, found)
        )
        ontology = self._schema.ontology
        fits = (
            not self._exists(fact)
            or ontology.is_a(fact.property, [new.property])
            or _as_good(fact.typing, new.typing)
        )
        if new.property not in _FALLBACKS and not fits:
            fallback = FALLBACK_RELATION if fact.object else FALLBACK_ATTRIBUTE
            new = replace(fact, property=fallback, inverse=False, typing=Decision("fallback"))
        return [replace(new, typing=_marked(new.typing))]

    def _entity(
        self, graph: Graph, entity: Entity, found: list[Violation], facts: list[Fact]
    ) -> list[Entity | Fact]:
        exclude, feedback = self._feedback(entity.id, entity.class_, found)
        required = [v.property for v in found if v.constraint == "MinCount" and v.property]
        supplied = [self._supply(graph, entity, iri, facts, feedback) for iri in required]
        if any(supplied):
            return [fact for fact in supplied if fact]
        new, ontology = (
            self._discoverer.type_entity(graph, entity, exclude, feedback),
            self._schema.ontology,
        )
        # A true class with a flag says more than the fallback, and is better than a false class.
        fits = new.class_ != FALLBACK_CLASS and (
            ontology.is_a(entity.class_, [new.class_]) or _as_good(entity.typing, new.typing)
        )
        if fits or not self._exists(entity):
            return [replace(new, typing=_marked(new.typing))]
        return []

    def _supply(
        self, graph: Graph, entity: Entity, required: str, facts: list[Fact], feedback: str
    ) -> Fact | None:
        """A fact that gives an entity a required property, if the report has one to give."""
        if not (known := self._schema.ontology.properties.get(required)):
            return None
        asserted = [fact for fact in facts if fact.modality == "asserted"]
        candidates = [fact for fact in asserted if fact.property in _FALLBACKS]
        if known.attribute:
            if kind := self._listed_kind(entity, known.values):
                return replace(kind, property=required, typing=Decision("repair:listed"))
            taken = {fact.id for fact in facts}
            candidates += [f for f in self._values(graph, entity, asserted) if f.id not in taken]
        for candidate in candidates:
            if candidate.value and not self._schema.literal(
                entity.class_, required, candidate.value
            ):
                continue
            # Discovery has a free choice: offered one property alone, it would take any value.
            typed = self._discoverer.type_fact(graph, candidate, frozenset(), feedback)
            if typed.property == required and ends_of(typed)[0] == entity.id:
                return replace(typed, typing=_marked(typed.typing))
        return None

    def _listed_kind(self, entity: Entity, values: Sequence[str]) -> Fact | None:
        """The entity's kind, if the property lists it and the report says it where it is named."""
        kinds = entity.hint, entity.indicator.type if entity.indicator else ""
        for value in filter(None, (listed(kind, values) for kind in kinds if kind)):
            letters = r"[ _-]?".join(map(re.escape, re.sub(r"[\s_-]", "", value)))
            pattern = re.compile(rf"(?<!\w){letters}(?!\w)", re.IGNORECASE)
            for sentence in map(self._sentence, entity.mentions):
                if match := pattern.search(self._text, sentence.start, sentence.end):
                    return _stated(entity, "is of type", "type", match[0], (sentence,))
        return None

    def _values(self, graph: Graph, entity: Entity, facts: list[Fact]) -> Iterator[Fact]:
        """As attributes: the entity's name, and the things to which the report links it."""
        naming = [m for m in entity.mentions if graph.report.quote(m) == entity.name]
        if entity.indicator:
            evidence = (self._sentence(entity.mentions[0]),)
            for meaning in ("value", entity.hint or entity.indicator.type):
                yield _stated(entity, f"has {meaning}", meaning, entity.indicator.value, evidence)
        if naming:
            yield _stated(entity, "has name", "name", entity.name, (self._sentence(naming[0]),))
        for fact in (fact for fact in facts if fact.object and fact.subject != fact.object):
            other = graph.by_id[fact.subject if fact.object == entity.id else str(fact.object)]
            value = other.indicator.value if other.indicator else other.name
            indicated = fact.subject if fact.meaning_inverse else fact.object
            if other.indicator and fact.meaning == "indicates" and indicated == entity.id:
                kind = other.hint or other.indicator.type
                yield _stated(entity, f"has {kind}", kind, value, fact.evidence, fact.confidence)
            elif fact.subject == entity.id:
                yield _stated(entity, fact.phrase, "", value, fact.evidence, fact.confidence)

    @cached_property
    def _sentences(self) -> list[Span]:
        from threatloom.read.chunks import sentences

        return sentences(self._text)

    def _sentence(self, mention: Span) -> Span:
        return next((sentence for sentence in self._sentences if sentence.holds(mention)), mention)


def _stated(
    entity: Entity,
    phrase: str,
    meaning: str,
    value: str,
    evidence: tuple[Span, ...],
    confidence: float | None = None,
) -> Fact:
    return Fact(
        fact_id(entity.id, phrase, None, value),
        entity.id,
        phrase,
        evidence,
        value=value,
        property=FALLBACK_ATTRIBUTE,
        confidence=entity.confidence if confidence is None else confidence,
        origin=ORIGIN,
        meaning=meaning,
        support="entailed",
    )
