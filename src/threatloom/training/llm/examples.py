"""Graphs as training examples: the agents' own prompts, with the replies that a graph implies."""

import json
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from threatloom.agents.llm import tasks
from threatloom.agents.llm.curator import ALIAS_PHRASE, Survey, components
from threatloom.agents.llm.grounding import Roster, find_name, key
from threatloom.agents.llm.passages import Passage, passages
from threatloom.agents.llm.prompt import Prompt, inert
from threatloom.graph import DENIED, Entity, Fact, Graph, Span, entity_id, fact_id

BY_RULE = ("indicators", "techniques")  # origins that no agent is asked for


@dataclass(frozen=True)
class Example:
    messages: list[dict[str, str]]
    target: str

    @classmethod
    def of(cls, prompt: Prompt[Any], reply: BaseModel) -> "Example":
        target = json.dumps(reply.model_dump(), ensure_ascii=False, separators=(",", ":"))
        return cls(prompt.messages(), target)


def stated(graph: Graph) -> list[Fact]:
    return [fact for fact in graph.facts if fact.origin not in BY_RULE]


def unmerged(graph: Graph) -> tuple[Graph, list[tuple[Entity, Entity]]]:
    """The graph before curation, each alias an entity again, and the merges that undo that."""
    entities, merges, facts = {}, [], stated(graph)
    for entity in graph.entities:
        own = set(entity.mentions)
        for name in entity.aliases:
            spans = {span for span in own if key(graph.report.quote(span)) == key(name)}
            if spans and spans != own and entity_id(name) not in graph.by_id:
                alias = replace(entity, id=entity_id(name), name=name, aliases=())
                entities[alias.id] = replace(alias, mentions=tuple(sorted(spans)))
                merges.append((entity.id, alias.id))
                own -= spans
        if entity.origin != "techniques":
            entities[entity.id] = replace(entity, mentions=tuple(sorted(own)), aliases=())

    def as_written(end: str, evidence: Span) -> str:
        ids = [end, *(alias for keep, alias in merges if keep == end)]
        return next((i for i in ids if any(map(evidence.holds, entities[i].mentions))), end)

    split = [
        replace(
            fact,
            subject=as_written(fact.subject, span),
            object=fact.object and as_written(fact.object, span),
            evidence=(span,),
        )
        for fact in facts
        if all(end in entities for end in (fact.subject, fact.object) if end)
        for span in fact.evidence
    ]
    pairs = [(entities[keep], entities[alias]) for keep, alias in merges if keep in entities]
    return replace(graph, entities=tuple(entities.values()), facts=tuple(split)), pairs


def alias_facts(merges: Iterable[tuple[Entity, Entity]], passage: Passage) -> Iterator[Fact]:
    """A fact for each alias, in the first sentence that has both names."""
    for keep, alias in merges:
        for sentence in passage.sentences:
            if all(any(map(sentence.holds, entity.mentions)) for entity in (keep, alias)):
                id_ = fact_id(keep.id, ALIAS_PHRASE, alias.id)
                yield Fact(id_, keep.id, ALIAS_PHRASE, (sentence,), alias.id, meaning="alias-of")
                break


def _statements(
    graph: Graph, facts: Iterable[Fact], passage: Passage, roster: Roster
) -> list[tasks.Statement]:
    said = [(graph.statement(f), f.evidence[0], f.modality) for f in facts if f.object]
    return _numbered(said, passage, roster)


def _numbered(
    said: Iterable[tuple[tuple[str, str, str], Span, tasks.Modality]],
    passage: Passage,
    roster: Roster,
) -> list[tasks.Statement]:
    found = []
    for words, evidence, modality in said:
        subject, phrase, end = map(inert, words)
        number = passage.number_of(evidence)
        if number and subject in roster.shown and end in roster.shown:
            fields = {"subject": subject, "phrase": phrase, "object": end}
            found.append(tasks.Statement(sentence=number, modality=modality, **fields))
    return found


def _named(graph: Graph, entity: Entity, passage: Passage) -> tasks.Named:
    facts = (f for f in graph.facts if f.subject == entity.id and passage.span.holds(f.evidence[0]))
    values = [
        tasks.Attribute(phrase=inert(f.phrase), value=inert(f.value)) for f in facts if f.value
    ]
    hint = inert(entity.hint or entity.category)
    return tasks.Named(name=inert(entity.name), hint=hint, attributes=values)


def _extraction(graph: Graph, passage: Passage, aliases: Iterable[Fact]) -> Iterator[Example]:
    spans = {e.id: sorted(filter(passage.span.holds, e.mentions)) for e in graph.entities}
    here = sorted((e for e in graph.entities if spans[e.id]), key=lambda e: spans[e.id][0])
    names = {entity.id: find_name(entity.name, passage) for entity in here}
    named = [_named(graph, entity, passage) for entity in here if names[entity.id]]
    yield Example.of(tasks.entities(passage), tasks.Entities(entities=named))
    roster = Roster(here)
    resolved = {
        span: entity.name
        for entity in here
        for span in spans[entity.id]
        if not any(map(span.overlaps, names[entity.id]))
    }
    references = [
        tasks.Reference(sentence=number, words=inert(graph.report.quote(span)), entity=inert(name))
        for span, name in sorted(resolved.items())
        if (number := passage.number_of(span))
    ]
    if here:
        asked = tasks.references(passage, list(roster.shown))
        yield Example.of(asked, tasks.References(references=references))
    if len(here) > 1:
        explicit = [fact for fact in graph.facts if fact.origin != "curate"]
        denials = (r for r in graph.rejected if r.reason == DENIED and r.evidence)
        said = _statements(graph, [*explicit, *aliases], passage, roster) + _numbered(
            (
                ((r.subject, r.phrase or "", r.object or ""), r.evidence[0], "denied")
                for r in denials
            ),
            passage,
            roster,
        )
        prompt = tasks.facts(passage, list(roster.shown), resolved)
        yield Example.of(prompt, tasks.Facts(facts=sorted(said, key=lambda s: s.sentence)))


def extractor_examples(graph: Graph, chunk_size: int, rng: random.Random) -> Iterator[Example]:
    """Three for each overlapping chunk: its entities, its references and its facts."""
    graph, merges = unmerged(graph)
    for passage in passages(graph.report, chunk_size):
        yield from _extraction(graph, passage, list(alias_facts(merges, passage)))


# Of the facts that alone join two parts of a graph. Graphs hold few bridges of their own, and a
# curator that saw only those would learn to answer with empty lists.
_HIDDEN_SHARE = 0.1


def curator_examples(graph: Graph, chunk_size: int, rng: random.Random) -> Iterator[Example]:
    """The graph's aliases to merge, and only such bridges as join two of its components."""
    graph, merges = unmerged(graph)
    hidden = {
        fact.id
        for fact in graph.facts
        if fact.origin == "curate" or fact.support == "entailed" or rng.random() < _HIDDEN_SHARE
    }
    shown = replace(graph, facts=tuple(fact for fact in graph.facts if fact.id not in hidden))
    survey = Survey(shown, chunk_size)
    for passage in survey.passages:
        if not (question := survey.question(passage)):
            continue
        roster, prompt = question
        connected, same = components(shown.facts), []
        for keep, alias in merges:
            connected.join(keep.id, alias.id)
            if inert(keep.name) in roster.shown and inert(alias.name) in roster.shown:
                same.append(tasks.Same(keep=inert(keep.name), absorb=inert(alias.name)))
        bridges = [
            said
            for fact in graph.facts
            for said in _statements(graph, [fact] if fact.id in hidden else [], passage, roster)
            if connected.join(fact.subject, str(fact.object))
        ]
        yield Example.of(prompt, tasks.Repairs(merges=same, bridges=bridges))
