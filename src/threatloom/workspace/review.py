"""From what an analyst asks for, by id or by name, to an `Edit` that is checked and replayable."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, get_args

from threatloom.errors import UsageError
from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    FALLBACK_CLASS,
    FALLBACK_RELATION,
    Entity,
    Fact,
    Graph,
    Modality,
    Role,
    Span,
    entity_id,
    fact_id,
)
from threatloom.read.chunks import sentences
from threatloom.workspace.claims import ACTOR, actor_key
from threatloom.workspace.edits import BY_REVIEW, STAGE, Action, Edit
from threatloom.workspace.words import family_of, fold, kind_of, nearest, plain

if TYPE_CHECKING:
    from threatloom.ontology.model import Term

SHORTEST_ID = 6  # hex digits; fewer could as well be a name


def is_short_for(given: str, id_: str) -> bool:
    """Whether `given` is the start of an id, with or without its `fact-` or `entity-`."""
    digits = given.rpartition("-")[2]
    return len(digits) >= SHORTEST_ID and any(
        form.startswith(given) for form in (id_, id_.partition("-")[2])
    )


def _candidates(graph: Graph, given: str) -> Sequence[Entity | Fact]:
    items: list[Entity | Fact] = [*graph.entities, *graph.facts]
    name = fold(given)
    return (
        [item for item in items if item.id == given]
        or [entity for entity in graph.entities if fold(entity.name) == name]
        or [entity for entity in graph.entities if name in map(fold, entity.aliases)]
        or [item for item in items if is_short_for(given, item.id)]
    )


def find_item(graph: Graph, given: str) -> Entity | Fact:
    actors = (entity for entity in graph.entities if family_of(kind_of(entity)) == ACTOR)
    found = _candidates(graph, given) or [
        actor for actor in actors if actor_key(actor.name) == actor_key(given)
    ]
    if len(found) == 1:
        return found[0]
    if not found and (near := nearest(given, (entity.name for entity in graph.entities), 5)):
        raise UsageError(
            f"{graph.report.source}: {given!r} is no fact or entity of it. "
            f"Nearest: {'; '.join(near)}."
        )
    cause = (
        f"could be {' or '.join(i.id for i in found)}" if found else "is no fact or entity of it"
    )
    raise UsageError(f"{graph.report.source}: {given!r} {cause}; `threatloom show` gives the ids.")


def find_entity(graph: Graph, given: str) -> Entity:
    if isinstance(item := find_item(graph, given), Fact):
        raise UsageError(f"{graph.report.source}: {given!r} is a fact, where an entity is needed.")
    return item


def _ends(graph: Graph, fact: Fact) -> tuple[Entity, ...]:
    return tuple(graph.by_id[end] for end in (fact.subject, fact.object) if end)


def about(graph: Graph, action: Action, given: str) -> Edit:
    item = find_item(graph, given)
    return (
        Edit(action, _ends(graph, item), item) if isinstance(item, Fact) else Edit(action, (item,))
    )


def describe(edit: Edit) -> tuple[str, str]:
    """The id of what a decision is about, and the decision in words."""
    names = [entity.name for entity in edit.entities]
    if fact := edit.fact:
        item, words = fact.id, f"{names[0]} {fact.phrase} {fact.value or names[-1]}"
    elif edit.action in ("merge", "split"):
        link = "into" if edit.action == "merge" else "from"
        item, words = edit.entities[0].id, f"{names[1]} {link} {names[0]}"
    else:
        item, words = edit.entities[0].id, names[0]
    changes = [edit.label, "inverse" * edit.inverse, edit.modality, edit.role]
    return item, f"{words}: {', '.join(filter(None, changes))}" if any(changes) else words


def _term(graph: Graph, name: str, target: str) -> "Term":
    """The "class", "relation" or "attribute" of the graph's ontology that has this name."""
    from threatloom.ontology.model import Term

    if name in (FALLBACK_CLASS, FALLBACK_RELATION, FALLBACK_ATTRIBUTE):
        return Term(name, "")
    found = _terms(graph, name, target)
    if len(found) == 1:
        return found[0]
    cause = f"could be {' or '.join(t.iri for t in found)}" if found else f"is no {target} there"
    raise UsageError(f"{graph.ontology}: {name!r} {cause}; give its IRI or its label.")


def _terms(graph: Graph, name: str, target: str) -> "list[Term]":
    from threatloom.ontology import load_ontology

    ontology = load_ontology(graph.ontology or "stix")
    fitting: list[Term] = [c for c in ontology.classes.values() if target == "class"]
    fitting += [p for p in ontology.properties.values() if getattr(p, target, False)]
    named = {term.iri for term in ontology.find(name)}
    exact = [term for term in fitting if term.iri in named]
    return exact or [
        term for term in fitting if plain(term.label) == plain(name) and ":" not in name
    ]


def _check_choice(value: str | None, choices: object) -> None:
    if value is not None and value not in get_args(choices):
        raise UsageError(f"{value!r} is not one of {', '.join(get_args(choices))}.")


def retyping(
    graph: Graph,
    given: str,
    term: str | None,
    inverse: bool,
    modality: Modality | None,
    role: Role | None,
) -> Edit:
    _check_choice(modality, Modality)
    _check_choice(role, Role)
    edit = about(graph, "retype", given)
    target = "class" if not edit.fact else "relation" if edit.fact.object else "attribute"
    for wrong, cause in (
        (not (term or modality or role), "give a class, a property, a modality or a role"),
        (role and (edit.fact or not edit.entities[0].indicator), "only an indicator has a role"),
        (modality and not edit.fact, "only a fact has a modality"),
        (inverse and not (term and target == "relation"), "only a new relation can be inverse"),
    ):
        if wrong:
            raise UsageError(f"{graph.report.source}: cannot retype {given!r}: {cause}.")
    if term:
        found = _term(graph, term, target)
        edit = replace(edit, iri=found.iri, label=plain(found.label), inverse=inverse)
    return replace(edit, modality=modality, role=role)


def merging(graph: Graph, keep: str, absorb: str) -> Edit:
    pair = find_entity(graph, keep), find_entity(graph, absorb)
    if pair[0] == pair[1]:
        raise UsageError(f"{graph.report.source}: {keep!r} and {absorb!r} are one entity already.")
    return Edit("merge", pair)


def _occurrences(graph: Graph, words: str) -> tuple[Span, ...]:
    """Where the report has these words, whatever their case and line breaks."""
    pattern = r"(?<!\w)" + r"\s+".join(map(re.escape, words.split())) + r"(?!\w)"
    return tuple(Span(*m.span()) for m in re.finditer(pattern, graph.report.text, re.IGNORECASE))


def _named_at(graph: Graph, entity: Entity) -> tuple[Span, ...]:
    """A missed fact may stand where the entity's mention was missed too."""
    return entity.mentions + _occurrences(graph, entity.name)


def _places(graph: Graph, words: str | Span) -> tuple[Span, ...]:
    text = graph.report.text
    if isinstance(words, Span):
        if 0 <= words.start < words.end <= len(text) and graph.report.quote(words).strip():
            return (words,)
        raise UsageError(f"{graph.report.source}: has no words at {words.start} to {words.end}.")
    found = _occurrences(graph, words)
    if not found or not words.strip():
        raise UsageError(f"{graph.report.source}: does not say {words!r}; copy its own words.")
    return found


def splitting(graph: Graph, given: str, name: str, facts: Sequence[str] | None) -> Edit:
    whole, places = find_entity(graph, given), _places(graph, name)
    taken = tuple(m for m in whole.mentions if any(m.overlaps(place) for place in places))
    if not taken and fold(name) in map(fold, whole.aliases):
        taken = places
    if not taken or entity_id(name) == whole.id or set(taken) == set(whole.mentions):
        raise UsageError(
            f"{graph.report.source}: {name!r} is not one of the other names or mentions of "
            f"{whole.name}."
        )
    name = " ".join(
        graph.report.quote(next(p for p in places if any(map(p.overlaps, taken)))).split()
    )
    part = Entity(entity_id(name), name, taken, (), whole.class_, 1.0, whole.hint, whole.category)
    part = replace(part, origin=STAGE, typing=whole.typing)
    if facts is None:
        return Edit("split", (whole, part))
    moved = []
    for item in (find_item(graph, id_) for id_ in facts):
        if not isinstance(item, Fact) or whole.id not in (item.subject, item.object):
            raise UsageError(f"{graph.report.source}: {item.id} is not a fact of {whole.name}.")
        moved.append(item)
    ends = [end for fact in moved for end in _ends(graph, fact)]
    return Edit("split", (whole, part, *ends), moved=tuple(moved))


def end_of_fact(graph: Graph, given: str | Span, class_: str | None) -> Entity:
    """An entity of the graph, or a new one made from the report's words."""
    if isinstance(given, str) and _candidates(graph, given):
        return find_entity(graph, given)
    places = _places(graph, given)
    name = " ".join(graph.report.quote(places[0]).split())
    if _candidates(graph, name):
        return find_entity(graph, name)
    entity = Entity(entity_id(name), name, places, confidence=1.0, origin=STAGE, typing=BY_REVIEW)
    if class_:
        term = _term(graph, class_, "class")
        entity = replace(
            entity, class_=term.iri, hint=plain(term.label), category=plain(term.label)
        )
    return entity


def _evidence(graph: Graph, given: str | Span | None, ends: list[tuple[Span, ...]]) -> Span:
    if isinstance(given, Span):
        return _places(graph, given)[0]
    found = sentences(graph.report.text)
    if given is not None:  # a quotation stands for the sentences that it touches
        touched = [[s for s in found if s.overlaps(place)] for place in _places(graph, given)]
        found = [Span(run[0].start, run[-1].end) for run in touched if run]
    naming = [s for s in found if all(any(map(s.overlaps, end)) for end in ends)]
    if len(choices := set(naming or (found if given else ()))) == 1:
        return choices.pop()
    raise UsageError(
        f"{graph.report.source}: {'several sentences' if choices else 'no one sentence'} "
        "could state this fact; quote the one that does as its evidence."
    )


def adding(
    graph: Graph,
    subject: Entity,
    phrase: str,
    end: Entity | str,
    evidence: str | Span | None,
    property_: str | None,
    inverse: bool,
    modality: Modality,
) -> Edit:
    """`end` is the object, or an attribute's value."""
    _check_choice(modality, Modality)
    if not (phrase := " ".join(phrase.split())) or subject == end:
        raise UsageError("A fact needs a phrase, and two different ends.")
    object_, value = (end.id, None) if isinstance(end, Entity) else (None, end)
    places = _named_at(graph, end) if isinstance(end, Entity) else _places(graph, end)
    span = _evidence(graph, evidence, [_named_at(graph, subject), places])
    target = "relation" if object_ else "attribute"
    id_ = fact_id(subject.id, phrase, object_, value)
    fact = Fact(id_, subject.id, phrase, (span,), object_, value, modality=modality, origin=STAGE)
    fact = replace(fact, property=FALLBACK_RELATION if object_ else FALLBACK_ATTRIBUTE)
    terms = [_term(graph, property_, target)] if property_ else _terms(graph, phrase, target)
    if len(terms) == 1:
        inverse, meaning = inverse and bool(object_), plain(terms[0].label).replace(" ", "-")
        fact = replace(fact, property=terms[0].iri, inverse=inverse)
        fact = replace(fact, meaning=meaning, meaning_inverse=inverse)
    ends = (subject, end) if isinstance(end, Entity) else (subject,)
    return Edit("add", ends, replace(fact, typing=BY_REVIEW))
