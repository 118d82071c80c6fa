"""ANCHOR's extraction (IV-B): entities, then coreference, then facts between those entities."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from threatloom.agents.llm import tasks
from threatloom.agents.llm.client import Allowance, Client
from threatloom.agents.llm.grounding import (
    Roster,
    Ungrounded,
    bare,
    check_phrase,
    evidence_for,
    find,
    find_name,
    ground,
    is_proper,
    key,
)
from threatloom.agents.llm.passages import Passage, in_parts, instructions_in, passages
from threatloom.agents.llm.prompt import inert
from threatloom.agents.roles import Extraction, Progress, no_progress
from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    Entity,
    Fact,
    Rejected,
    Report,
    Span,
    entity_id,
    fact_id,
)

_RECENT_NAMES = 10  # from earlier chunks, offered as what "the group" may stand for
_FIRST_NAMES = 5  # likewise: a report opens with its main subjects


@dataclass
class _Chunk:
    """What has been learnt from one chunk. One thread at a time works on it."""

    parts: list[Passage]  # the chunk, or the pieces of it that the model could take
    allowance: Allowance = field(default_factory=Allowance)
    entities: dict[str, Entity] = field(default_factory=dict)  # by `key`; mentions in this chunk
    earlier: list[Entity] = field(default_factory=list)
    attributes: list[tuple[Passage, str, tasks.Attribute, float | None]] = field(
        default_factory=list
    )
    resolved: dict[Span, str] = field(default_factory=dict)
    facts: list[Fact] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)

    def mention(self, entity: Entity, spans: Iterable[Span]) -> None:
        held = self.entities.get(key(entity.name), replace(entity, mentions=()))
        mentions = tuple(sorted({*held.mentions, *spans}))
        self.entities[key(entity.name)] = replace(held, mentions=mentions)

    def mentioned_in(self, passage: Passage) -> list[Entity]:
        here = [e for e in self.entities.values() if any(map(passage.span.holds, e.mentions))]
        return sorted(here, key=lambda entity: entity.mentions[0])


def _unify(chunks: Sequence[_Chunk]) -> None:
    """Give each name one spelling, and tell every chunk of the names that others found."""
    known: dict[str, Entity] = {}
    names: list[Entity] = []  # proper ones, in the order met
    for chunk in chunks:
        chunk.earlier = names[:_FIRST_NAMES] + names[_FIRST_NAMES:][-_RECENT_NAMES:]
        for name, entity in chunk.entities.items():
            first = known.setdefault(name, entity)
            names += [entity] if first is entity and is_proper(entity.name) else []
            chunk.entities[name] = replace(entity, id=first.id, name=first.name)
    by_first_word = defaultdict(list)
    for name, entity in known.items():
        by_first_word[name.split()[0]].append(entity)
    for chunk in chunks:
        for part in chunk.parts:
            for word in dict.fromkeys(key(part.text).split()):
                for entity in by_first_word.get(word, ()):
                    if spans := find_name(entity.name, part, elsewhere=True):
                        chunk.mention(entity, spans)


def _attribute(
    entity: Entity, said: tasks.Attribute, passage: Passage, confidence: float | None
) -> Fact:
    fault = Ungrounded("the value is not in the report")
    for span in find(said.value, passage):
        try:
            evidence = evidence_for(passage, passage.number_of(span) or 0, entity)
            check_phrase(said.phrase, passage.report.quote(evidence))
        except Ungrounded as ungrounded:
            fault = ungrounded
            continue
        phrase, value = inert(said.phrase), passage.report.quote(span)
        return Fact(
            fact_id(entity.id, phrase, None, value),
            entity.id,
            phrase,
            (evidence,),
            value=value,
            property=FALLBACK_ATTRIBUTE,
            confidence=confidence,
            extractor_confidence=confidence,
        )
    raise fault


def _referring(said: tasks.Reference, entity: Entity, passage: Passage, roster: Roster) -> Span:
    """Where a reference is. Another entity's own name cannot stand for this one."""
    cited = passage.sentences[said.sentence - 1 : said.sentence] if said.sentence > 0 else ()
    if not (spans := find(said.words, passage, cited)):
        raise Ungrounded("the words are not in the sentence that it cites")
    words = key(passage.report.quote(spans[0]))
    others = (other for other in roster.shown.values() if other.id != entity.id)
    if any(key(other.name) == words and is_proper(other.name) for other in others):
        raise Ungrounded("the words name another entity")
    return spans[0]


class LlmExtractor:
    def __init__(self, client: Client) -> None:
        self.client = client

    def extract(self, report: Report, progress: Progress = no_progress) -> Extraction:
        chunks = [_Chunk([part]) for part in passages(report, self.client.endpoint.chunk_size)]
        try:
            for done, _ in enumerate(self.client.map(self._name_entities, chunks), 1):
                progress("finding entities", done, len(chunks))
            _unify(chunks)
            for done, _ in enumerate(self.client.map(self._relate_entities, chunks), 1):
                progress("finding facts", done, len(chunks))
        finally:
            self.client.meter.report()
        withheld = [
            Rejected("extract", "addressed to a model", report.quote(span)[:200], evidence=(span,))
            for span in instructions_in(report.text)
        ]
        return Extraction(
            [entity for chunk in chunks for entity in chunk.entities.values()],
            [fact for chunk in chunks for fact in chunk.facts],
            withheld + [item for chunk in chunks for item in dict.fromkeys(chunk.rejected)],
            [gap for chunk in chunks for gap in chunk.gaps],
        )

    def _name_entities(self, chunk: _Chunk) -> None:
        done, chunk.gaps = in_parts(chunk.parts, "finding entities", lambda p: self._name(chunk, p))
        chunk.parts = [part for part, _ in done]

    def _relate_entities(self, chunk: _Chunk) -> None:
        chunk.gaps += in_parts(chunk.parts, "coreference", lambda p: self._resolve(chunk, p))[1]
        chunk.gaps += in_parts(chunk.parts, "finding facts", lambda p: self._relate(chunk, p))[1]
        for passage, name, said, confidence in chunk.attributes:
            entity = chunk.entities[name]
            try:
                chunk.facts.append(_attribute(entity, said, passage, confidence))
            except Ungrounded as fault:
                statement = entity.name, said.phrase, said.value
                chunk.rejected.append(fault.rejected("extract", passage, *statement))

    def _name(self, chunk: _Chunk, passage: Passage) -> None:
        reply = self.client.ask(tasks.entities(passage), passage.report, chunk.allowance)
        for index, said in enumerate(reply.value.entities):
            if not (spans := find_name(bare(said.name), passage)):
                fault = Ungrounded("the name is not in the report")
                chunk.rejected.append(fault.rejected("extract", passage, said.name))
                continue
            name = " ".join(passage.report.quote(spans[0]).split())
            confidence, hint = reply.confidence(("entities", index), "name"), inert(said.hint)[:60]
            entity = Entity(entity_id(name), name, (), confidence=confidence, hint=hint)
            chunk.mention(entity, spans)
            for number, attribute in enumerate(said.attributes):
                place = "entities", index, "attributes", number
                confidence = reply.confidence(place, "phrase", "value")
                chunk.attributes.append((passage, key(name), attribute, confidence))

    def _resolve(self, chunk: _Chunk, passage: Passage) -> None:
        before = [e for e in chunk.entities.values() if e.mentions[0].start < passage.span.end]
        roster = Roster([*chunk.earlier, *sorted(before, key=lambda entity: entity.mentions[0])])
        if not roster.shown:
            return
        prompt = tasks.references(passage, list(roster.shown))
        for said in self.client.ask(prompt, passage.report, chunk.allowance).value.references:
            try:
                entity = roster[said.entity]
                span = _referring(said, entity, passage, roster)
            except Ungrounded as fault:
                statement = said.words, "stands for", said.entity
                chunk.rejected.append(fault.rejected("extract", passage, *statement))
                continue
            if span not in chunk.resolved and key(said.words) != key(entity.name):
                chunk.mention(entity, [span])
                chunk.resolved[span] = entity.name

    def _relate(self, chunk: _Chunk, passage: Passage) -> None:
        roster = Roster(chunk.mentioned_in(passage))
        if len(roster.shown) < 2:
            return
        prompt = tasks.facts(passage, list(roster.shown), chunk.resolved)
        reply = self.client.ask(prompt, passage.report, chunk.allowance)
        for index, said in enumerate(reply.value.facts):
            confidence = reply.confidence(("facts", index), "subject", "phrase", "object")
            try:
                chunk.facts.append(ground(said, passage, roster, confidence))
            except Ungrounded as fault:
                statement = said.subject, said.phrase, said.object
                chunk.rejected.append(fault.rejected("extract", passage, *statement))
