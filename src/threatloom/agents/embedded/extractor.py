"""The embedded extractor: reads a report chunk by chunk, and joins what the chunks say."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, product
from pathlib import Path

import numpy as np

from threatloom.agents.embedded import names
from threatloom.agents.embedded.encoder import Encoder, prepared_folder
from threatloom.agents.embedded.labels import MODALITIES, Labels
from threatloom.agents.embedded.passages import passages
from threatloom.agents.embedded.phrases import Inflector
from threatloom.agents.embedded.published import (
    EXTRACTOR_BASE,
    EXTRACTOR_PLAN,
    TRAINED,
    base_tokenizer,
)
from threatloom.agents.embedded.reader import Link, Mention, Reader
from threatloom.agents.embedded.tuning import Tuning, tuning_for
from threatloom.agents.roles import Extraction, Progress, no_progress
from threatloom.graph import (
    DENIED,
    FALLBACK_ATTRIBUTE,
    FALLBACK_RELATION,
    Entity,
    Fact,
    Graph,
    Rejected,
    Report,
    Span,
    content_id,
    entity_id,
    fact_id,
)
from threatloom.read.chunks import chunks

CHUNK, OVERLAP = 2000, 600  # characters; the longest training passages are about this long
NEARBY = 60  # characters around a mention that may say what kind of thing it is
# Fitted to judged candidates: doubt about where a name ends counts for less than other doubts.
WHOLE_WEIGHT = 0.65
WEAK = "the extractor's confidence is too low"
TIME = "time"
_NEGATION = re.compile(r"(?i)\b(?:not(?! only| just)|never|cannot|no longer)\b|n['’]t\b")


@dataclass(frozen=True)
class _Candidate:
    subject: str
    object: str
    link: Link
    evidence: Span
    confidence: float  # that the two are linked
    wording: float  # that the phrase is right and both ends are whole
    flaw: str | None

    @property
    def modality(self) -> str:
        if _NEGATION.search(self.link.phrase):  # it reads as true, but its meaning would not be
            return "denied"
        return MODALITIES[int(self.link.modalities.argmax())]

    @property
    def claim(self) -> tuple[str, ...]:
        ends = self.subject, self.object
        vague = self.link.meaning in ("other", "can")
        return (
            self.link.phrase if vague else self.link.meaning,
            *(ends[::-1] if self.link.inverse else ends),
        )


@dataclass
class _Findings:
    """What the chunks of one report have said so far."""

    text: str
    labels: Labels
    owners: dict[Span, tuple[str, ...]] = field(default_factory=dict)  # of each mention
    naming: dict[str, list[tuple[Span, Mention]]] = field(default_factory=lambda: defaultdict(list))
    candidates: list[_Candidate] = field(default_factory=list)

    def add(self, sentences: Sequence[Span], mentions: list[Mention], links: list[Link]) -> None:
        origin = sentences[0].start
        spans = [Span(origin + m.span.start, origin + m.span.end) for m in mentions]
        ends = [self._owners(number, spans, mentions) for number in range(len(mentions))]
        stated: set[tuple[frozenset[str], int]] = set()
        for link in sorted(links, key=lambda link: -link.confidence):
            one, other = mentions[link.subject], mentions[link.object]
            first, last = sorted((one.sentence, other.sentence))
            evidence = Span(sentences[first].start, sentences[last].end)
            sure = link.confidence * min(one.reference.confidence, other.reference.confidence)
            wording = link.phrase_confidence * min(one.whole, other.whole) ** WHOLE_WEIGHT
            for both in product(ends[link.subject], ends[link.object]):
                pair, flaw = (frozenset(both), last), None
                if set(ends[link.subject]) & set(ends[link.object]):
                    flaw = "its two ends are one entity"
                elif not link.phrase:
                    flaw = "no phrase was found for it"
                elif pair in stated:
                    flaw = "the sentence has a surer fact between the same two"
                else:
                    stated.add(pair)
                self.candidates.append(_Candidate(*both, link, evidence, sure, wording, flaw))

    def _owners(self, number: int, spans: list[Span], mentions: list[Mention]) -> tuple[str, ...]:
        """A mention's entities: those of its names, unless an earlier chunk has settled it."""
        span, mention = spans[number], mentions[number]
        if span in self.owners:
            return self.owners[span]
        if mention.reference.names != (number,):
            named = (self._owners(name, spans, mentions) for name in mention.reference.names)
            self.owners[span] = tuple(dict.fromkeys(chain.from_iterable(named)))
        else:
            name = self.text[span.start : span.end]
            # "The group" on another page may be another group: that is for the curator to settle.
            vague = names.is_vague(name, self.labels.categories[int(mention.categories.argmax())])
            owner = content_id("entity", name, span.start) if vague else entity_id(name)
            self.owners[span] = (owner,)
            self.naming[owner].append((span, mention))
        return self.owners[span]

    def entities(self) -> Iterator[Entity]:
        spans: dict[str, list[Span]] = defaultdict(list)
        for span, owner in sorted((s, o) for s, owners in self.owners.items() for o in owners):
            if not spans[owner] or not spans[owner][-1].overlaps(span):
                spans[owner].append(span)
        for owner, named in self.naming.items():
            category = int(np.sum([mention.categories for _, mention in named], 0).argmax())
            hints = np.mean([mention.hints for _, mention in named], 0)
            around = (self.text[max(s.start - NEARBY, 0) : s.end + NEARBY] for s in spans[owner])
            spellings = Counter(" ".join(self.text[s.start : s.end].split()) for s, _ in named)
            yield Entity(
                owner,
                spellings.most_common(1)[0][0],
                tuple(spans[owner]),
                confidence=round(max(mention.confidence for _, mention in named), 3),
                hint=self.labels.best_hint(category, hints, " ".join(around)),
                category=self.labels.categories[category],
            )


def _fact(candidate: _Candidate, entities: dict[str, Entity], inflector: Inflector) -> Fact:
    """A date is not a thing but the value of an attribute."""
    link, end = candidate.link, entities[candidate.object]
    confidence = round((candidate.confidence * candidate.wording) ** 0.5, 3)
    phrase = inflector.agreeing(link.phrase, entities[candidate.subject].name)
    object_, value = (None, end.name) if end.category == TIME else (end.id, None)
    return Fact(
        fact_id(candidate.subject, phrase, object_, value),
        candidate.subject,
        phrase,
        (candidate.evidence,),
        object_,
        value,
        FALLBACK_RELATION if object_ else FALLBACK_ATTRIBUTE,
        modality="hedged" if candidate.modality == "hedged" else "asserted",
        confidence=confidence,
        extractor_confidence=confidence,
        meaning=link.meaning,
        meaning_inverse=link.inverse,
    )


def _misfit(candidate: _Candidate, graph: Graph) -> str | None:
    """Why things of these categories cannot be the ends of this fact."""
    sorts = [names.sort_of(graph.by_id[e].category) for e in (candidate.subject, candidate.object)]
    if sorts[0] == TIME:
        return "its subject is a date"
    # In "FIN12 (Mandiant)" the bracket holds a source.
    if (
        candidate.link.meaning == "alias-of"
        and names.ORGANIZATION in sorts
        and names.SORTS.keys() & sorts
    ):
        return "an organization is no other name for an actor, a program or a flaw"
    return None


class EmbeddedExtractor:
    def __init__(self, tuning: Tuning | None = None, trained: Path = TRAINED) -> None:
        """Without a `tuning`, each report gets the one for its length."""
        self.tuning, self._trained = tuning, trained / "extractor"

    @cached_property
    def reader(self) -> Reader:
        folder = prepared_folder(EXTRACTOR_BASE, EXTRACTOR_PLAN, self._trained)
        with ThreadPoolExecutor(1) as pool:  # the two slowest things to load, side by side
            encoder, tokenizer = pool.submit(Encoder, folder), base_tokenizer()
            return Reader(encoder.result(), self._trained, tokenizer)

    def extract(self, report: Report, progress: Progress = no_progress) -> Extraction:
        findings = _Findings(report.text, self.reader.labels)
        parts, tuning = chunks(report.text, CHUNK, OVERLAP), self.tuning or tuning_for(report.text)
        for done, chunk in enumerate(parts):
            progress("extract", done, len(parts))
            for passage in passages(report, chunk):
                read = self.reader.read(passage.words, tuning, passage.fresh)
                findings.add(passage.sentences, *read)
        return self._sift(Graph(report, tuple(findings.entities())), findings.candidates, tuning)

    def _sift(self, graph: Graph, candidates: list[_Candidate], tuning: Tuning) -> Extraction:
        denials = defaultdict(list)
        for candidate in candidates:
            sure = candidate.confidence >= tuning.weakest_fact and not candidate.flaw
            if sure and candidate.modality == "denied":
                denials[candidate.claim].append(candidate.evidence.start)
        facts: list[Fact] = []
        rejected: list[Rejected] = []
        for candidate in candidates:
            fact = _fact(candidate, graph.by_id, self.reader.inflector)
            at = candidate.evidence.start
            # A claim is often quoted in one sentence and refuted in the next.
            refuted = any(abs(at - denial) < CHUNK for denial in denials[candidate.claim])
            if candidate.flaw:
                rejected.append(graph.rejection(fact, "extract", candidate.flaw))
            elif refuted or candidate.modality == "denied":
                rejected.append(graph.rejection(fact, "extract", DENIED))
            elif misfit := _misfit(candidate, graph):
                rejected.append(graph.rejection(fact, "extract", misfit))
            elif candidate.confidence < tuning.weakest_fact:
                rejected.append(graph.rejection(fact, "extract", WEAK))
            else:
                facts.append(fact)
        return Extraction([e for e in graph.entities if e.category != TIME], facts, rejected)
