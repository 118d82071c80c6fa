"""Finding, in the report, a value that the ontology requires of an entity."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from threatloom.conformance.literals import listed
from threatloom.conformance.statements import FALLBACK_PROPERTIES, Schema, ends_of
from threatloom.graph import FALLBACK_ATTRIBUTE, Decision, Entity, Fact, Graph, Span, fact_id
from threatloom.ontology import Discoverer

ORIGIN = "conform"  # of the facts that are added here


class Supplier:
    def __init__(self, text: str, schema: Schema, discoverer: Discoverer) -> None:
        self._text, self._schema, self._discoverer = text, schema, discoverer

    def supply(
        self, graph: Graph, entity: Entity, required: str, facts: list[Fact], feedback: str
    ) -> Fact | None:
        """A new or retyped fact that gives an entity a property. `facts` are the entity's."""
        if not (known := self._schema.ontology.properties.get(required)):
            return None
        asserted = [fact for fact in facts if fact.modality == "asserted"]
        candidates = [fact for fact in asserted if fact.property in FALLBACK_PROPERTIES]
        if known.attribute:
            if kind := self._listed_kind(entity, known.values):
                return replace(kind, property=required, typing=Decision("listed"))
            taken = {fact.id for fact in facts}
            candidates += [f for f in self._values(graph, entity, asserted) if f.id not in taken]
        for fact in candidates:
            if fact.value and not self._schema.literal(entity.class_, required, fact.value):
                continue
            # Discovery has a free choice: offered one property alone, it would take any value.
            typed = self._discoverer.type_fact(graph, fact, (), feedback)
            if typed.property == required and ends_of(typed)[0] == entity.id:
                return typed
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
        after = bisect_right(self._sentences, mention.start, key=lambda span: span.start)
        holds = after and self._sentences[after - 1].holds(mention)
        return self._sentences[after - 1] if holds else mention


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
