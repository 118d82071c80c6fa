"""An analyst's decisions about one report, replayed in order on its graph as extracted.

A decision holds copies of the entities and facts that it is about, so it still finds them, or
puts them back, after another model has extracted the report in other words.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    FALLBACK_CLASS,
    FALLBACK_RELATION,
    Decision,
    Entity,
    Fact,
    Graph,
    Modality,
    Rejected,
    Role,
    Span,
)
from threatloom.workspace.words import family_of, fold, kind_of, relation_of

STAGE = "review"
BY_REVIEW = Decision(STAGE)
Action = Literal["accept", "reject", "retype", "merge", "split", "add", "separate"]


@dataclass(frozen=True)
class Edit:
    """With a `fact`, `entities` are its ends. Otherwise the first is the one decided on."""

    action: Action
    entities: tuple[Entity, ...]
    fact: Fact | None = None
    note: str = ""
    ontology: str | None = None  # the one that its classes and properties come from
    iri: str | None = None  # this and the next four: what a retyping changes
    label: str = ""
    inverse: bool = False
    modality: Modality | None = None
    role: Role | None = None
    moved: tuple[Fact, ...] | None = None  # the facts that a split takes; None goes by evidence


def _names(entity: Entity) -> set[str]:
    return {fold(name) for name in (entity.name, *entity.aliases)}


def _overlap(spans: Iterable[Span], others: tuple[Span, ...]) -> bool:
    return any(span.overlaps(other) for span in spans for other in others)


def _alike(one: Entity, other: Entity) -> bool:
    """Whether two runs could mean the same by them, as with "Foo" and "Foo malware"."""
    return bool(_names(one) & _names(other)) or _overlap(one.mentions, other.mentions)


def _joined(*spans: Iterable[Span]) -> tuple[Span, ...]:
    return tuple(sorted(set().union(*spans)))


def _repointed(fact: Fact, old: str, new: str) -> Fact:
    subject = new if fact.subject == old else fact.subject
    object_ = new if fact.object == old else fact.object
    return fact.between(subject, object_)


def _untyped(edit: Edit) -> Edit:
    """For a graph in another ontology, a decision keeps its plain words and loses its IRIs."""
    entities = tuple(replace(entity, class_=FALLBACK_CLASS) for entity in edit.entities)
    if not (fact := edit.fact):
        return replace(edit, entities=entities, iri=edit.iri and FALLBACK_CLASS)
    fallback = FALLBACK_RELATION if fact.object else FALLBACK_ATTRIBUTE
    meaning, inverse = relation_of(fact)
    fact = replace(fact, property=fallback, inverse=False, meaning=meaning, meaning_inverse=inverse)
    return replace(edit, entities=entities, fact=fact, iri=edit.iri and fallback)


@dataclass
class Reviewed:
    """A graph under review. `accepted` and `separate` hold ids of its facts and entities."""

    extracted: Graph
    accepted: set[str] = field(default_factory=set)
    separate: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._entities = dict(self.extracted.by_id)
        self._facts = {fact.id: fact for fact in self.extracted.facts}
        self._rejected = list(self.extracted.rejected)

    @property
    def graph(self) -> Graph:
        return replace(
            self.extracted,
            entities=tuple(self._entities.values()),
            facts=tuple(self._facts.values()),
            rejected=tuple(self._rejected),
        )

    def apply(self, edit: Edit) -> None:
        """Carry out a decision. One whose subject the graph no longer has does nothing."""
        if edit.ontology != self.extracted.ontology:
            edit = _untyped(edit)
        if edit.fact:
            self._apply_to_fact(edit, edit.fact)
            return
        entity = self._find_entity(edit.entities[0], strictly=edit.action == "reject")
        if edit.action == "accept":
            entity = entity or self._restore_entity(edit.entities[0])
        if entity is None:
            return
        match edit.action:
            case "accept":
                self._entities[entity.id] = replace(entity, confidence=1.0)
                self.accepted.add(entity.id)
            case "reject":
                self._reject_entity(entity, edit.note)
            case "retype":
                self._retype_entity(entity, edit)
            case "merge":
                if (other := self._find_entity(edit.entities[1])) and other.id != entity.id:
                    self._merge(entity, other)
            case "split":
                self._split(entity, edit)
            case "separate":
                self._entities[entity.id] = replace(entity, external_ids=(), standard_name=None)
                self.separate.add(entity.id)

    def _apply_to_fact(self, edit: Edit, copy: Fact) -> None:
        ends = {entity.id: entity for entity in edit.entities}
        found = self._find_facts(copy, ends)
        if edit.action == "reject":
            for fact in found:
                if fact.id == copy.id or fact.id not in self.accepted:
                    self._reject_fact(fact, edit.note or "rejected by the analyst")
        elif edit.action == "retype":
            for fact in found:
                self._retype_fact(fact, edit, turned=self._is_turned(fact, copy, ends))
        else:
            if edit.action == "add" or not found:
                found = self._restore_fact(copy, ends)
            for fact in found:
                self._facts[fact.id] = replace(
                    fact, confidence=1.0, modality=copy.modality, support=fact.support or "explicit"
                )
                self.accepted.add(fact.id)

    def _find_entity(self, copy: Entity, strictly: bool = False) -> Entity | None:
        """`strictly` never takes a thing that merely has the copy's name among its aliases."""
        if copy.id in self._entities:
            return self._entities[copy.id]
        alike = [entity for entity in self._entities.values() if _alike(entity, copy)]
        if strictly:
            alike = [e for e in alike if all(_overlap([m], copy.mentions) for m in e.mentions)]
        named = [entity for entity in alike if _names(entity) & _names(copy)]
        return (named or alike)[0] if len(named or alike) == 1 else None

    def _find_facts(self, copy: Fact, ends: dict[str, Entity]) -> list[Fact]:
        """The fact itself, or else those that draw the same from the same sentence."""
        if copy.id in self._facts:
            return [self._facts[copy.id]]
        relation, backwards = relation_of(copy)
        found = []
        for fact in self._facts.values():
            if _overlap(fact.evidence, copy.evidence):
                said, inverse = relation_of(fact)
                turned = said == relation and inverse != backwards
                same = said == relation or fold(fact.phrase) == fold(copy.phrase)
                if same and self._has_ends(fact, copy, ends, turned):
                    found.append(fact)
        return found

    def _has_ends(self, fact: Fact, copy: Fact, ends: dict[str, Entity], turned: bool) -> bool:
        if fact.object is None or copy.object is None:
            same_value = fold(fact.value or "") == fold(copy.value or "")
            return same_value and _alike(self._entities[fact.subject], ends[copy.subject])
        theirs = (copy.object, copy.subject) if turned else (copy.subject, copy.object)
        pairs = zip((fact.subject, fact.object), theirs, strict=True)
        return all(_alike(self._entities[ours], ends[their]) for ours, their in pairs)

    def _is_turned(self, fact: Fact, copy: Fact, ends: dict[str, Entity]) -> bool:
        return fact.id != copy.id and not self._has_ends(fact, copy, ends, turned=False)

    def _restore_entity(self, copy: Entity) -> Entity | None:
        return self._entities.setdefault(copy.id, copy) if copy.mentions else None

    def _restore_fact(self, copy: Fact, ends: dict[str, Entity]) -> list[Fact]:
        if not copy.evidence or not all(
            end.mentions or end.id in self._entities for end in ends.values()
        ):
            return []
        for end in ends.values():
            named = (e for e in self._entities.values() if fold(end.name) in _names(e))
            held = self._entities.get(end.id) or next(named, end)
            self._entities[held.id] = held
            if held.id != end.id:
                copy = _repointed(copy, end.id, held.id)
        if copy.subject == copy.object:
            return []
        statement = self.graph.statement(copy)
        self._rejected = [r for r in self._rejected if (r.subject, r.phrase, r.object) != statement]
        if known := self._facts.get(copy.id):
            copy = replace(copy, evidence=_joined(known.evidence, copy.evidence))
        self._facts[copy.id] = copy
        return [copy]

    def _reject_fact(self, fact: Fact, reason: str) -> None:
        self._rejected.append(self.graph.rejection(fact, STAGE, reason))
        del self._facts[fact.id]
        self.accepted.discard(fact.id)
        # A mapped technique is no more than its facts, and would live on in a Navigator layer.
        for id_ in {fact.subject, fact.object or fact.subject} - self.accepted:
            if self._entities[id_].origin == "techniques" and not self._facts_of(id_):
                del self._entities[id_]

    def _facts_of(self, entity: str) -> list[Fact]:
        return [fact for fact in self._facts.values() if entity in (fact.subject, fact.object)]

    def _reject_entity(self, entity: Entity, note: str) -> None:
        for fact in self._facts_of(entity.id):
            self._reject_fact(fact, f"the analyst rejected the entity {entity.name}")
        self._entities.pop(entity.id, None)
        self.accepted.discard(entity.id)
        reason = note or "rejected by the analyst"
        self._rejected.append(Rejected(STAGE, reason, entity.name, evidence=entity.mentions))

    def _retype_entity(self, entity: Entity, edit: Edit) -> None:
        if edit.iri:
            before = kind_of(entity)
            if (family_of(before) or before) != (family_of(edit.label) or edit.label):
                entity = replace(entity, external_ids=(), standard_name=None)  # another thing's
            entity = replace(entity, class_=edit.iri, hint=edit.label, category=edit.label)
            entity = replace(entity, typing=BY_REVIEW, flags=())
        if edit.role and entity.indicator:
            indicator = replace(entity.indicator, role=edit.role, reason="set by the analyst")
            entity = replace(entity, indicator=indicator)
        self._entities[entity.id] = entity

    def _retype_fact(self, fact: Fact, edit: Edit, turned: bool) -> None:
        if edit.iri:
            inverse = edit.inverse != turned
            fact = replace(fact, property=edit.iri, inverse=inverse, typing=BY_REVIEW, flags=())
            fact = replace(fact, meaning=edit.label.replace(" ", "-"), meaning_inverse=inverse)
        self._facts[fact.id] = replace(fact, modality=edit.modality or fact.modality)

    def _put(self, fact: Fact, was: Fact) -> None:
        """Store a re-pointed fact, folding it into one that says the same."""
        if fact.subject == fact.object:
            return
        if known := self._facts.get(fact.id):
            lead = known if known.modality == "asserted" or fact.modality == "hedged" else fact
            fact = replace(lead, evidence=_joined(known.evidence, fact.evidence))
        self._facts[fact.id] = fact
        if was.id in self.accepted:
            self.accepted.add(fact.id)

    def _merge(self, keep: Entity, absorb: Entity) -> None:
        is_name = not absorb.name.islower() or absorb.indicator is not None
        names = (*keep.aliases, *[absorb.name] * is_name, *absorb.aliases)
        self._entities[keep.id] = replace(
            keep,
            mentions=_joined(keep.mentions, absorb.mentions),
            aliases=tuple(dict.fromkeys(n for n in names if fold(n) != fold(keep.name))),
            external_ids=keep.external_ids or absorb.external_ids,
            indicator=keep.indicator or absorb.indicator,
        )
        for fact in self._facts_of(absorb.id):
            del self._facts[fact.id]
            self._put(_repointed(fact, absorb.id, keep.id), fact)
        del self._entities[absorb.id]

    def _split(self, whole: Entity, edit: Edit) -> None:
        part = edit.entities[1]
        left = tuple(m for m in whole.mentions if not _overlap([m], part.mentions))
        if not left or not part.mentions or whole.id == part.id:
            return
        aliases = tuple(name for name in whole.aliases if fold(name) != fold(part.name))
        self._entities[whole.id] = replace(whole, mentions=left, aliases=aliases)
        known = self._entities.get(part.id, part)
        self._entities[part.id] = replace(known, mentions=_joined(known.mentions, part.mentions))
        ends = {entity.id: entity for entity in edit.entities}
        named = {fact.id for copy in edit.moved or () for fact in self._find_facts(copy, ends)}
        for fact in self._facts_of(whole.id):
            if edit.moved is None:
                stays = [
                    span
                    for span in fact.evidence
                    if _overlap([span], left) or not _overlap([span], part.mentions)
                ]
            else:
                stays = [] if fact.id in named else list(fact.evidence)
            if goes := tuple(span for span in fact.evidence if span not in stays):
                self._put(_repointed(replace(fact, evidence=goes), whole.id, part.id), fact)
            if stays:
                self._facts[fact.id] = replace(fact, evidence=tuple(stays))
            else:
                del self._facts[fact.id]


def relocated(edit: Edit, old: str, new: str) -> Edit:
    """A decision for the same file read into another text. Spans whose words are gone are lost."""

    def moved(spans: tuple[Span, ...]) -> tuple[Span, ...]:
        found = []
        for span in spans:
            quote, near = old[span.start : span.end], span.start * len(new) // len(old)
            places = {new.find(quote, near), new.rfind(quote, 0, near + len(quote))} - {-1}
            if places:
                start = min((abs(place - near), place) for place in places)[1]
                found.append(Span(start, start + len(quote)))
        return _joined(found)

    def fact(copy: Fact) -> Fact:
        return replace(copy, evidence=moved(copy.evidence))

    return replace(
        edit,
        entities=tuple(replace(e, mentions=moved(e.mentions)) for e in edit.entities),
        fact=edit.fact and fact(edit.fact),
        moved=edit.moved and tuple(map(fact, edit.moved)),
    )
