"""A fact as the verifier reads it: its evidence with both ends marked, then the fact in words."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from threatloom.agents.embedded.names import words_of
from threatloom.agents.embedded.words import Ints, split_words
from threatloom.graph import Fact, Graph, Span
from threatloom.read.chunks import sentences

# Words kept around the two ends. What denies or hedges a fact mostly comes before it.
WORDS_BEFORE, WORDS_AFTER, WORDS_BETWEEN = 22, 12, 56


@dataclass(frozen=True)
class Claim:
    text: str  # the evidence
    subject: str
    phrase: str
    object: str
    subject_at: Span | None  # within `text`; None if the evidence does not mention it
    object_at: Span | None

    @property
    def is_indirect(self) -> bool:
        """Whether an end rests on a pronoun, a description or another sentence.

        The verifier cannot check that such an end is the right thing.
        """
        ends = (self.subject, self.subject_at), (self.object, self.object_at)
        return len(sentences(self.text)) > 1 or any(
            not at or not set(words_of(name)) & set(words_of(self.text[at.start : at.end]))
            for name, at in ends
        )

    def marked(self) -> str:
        """The evidence, with each end's name in place of its mention."""
        ends = [(self.subject_at, f"@ {self.subject} @"), (self.object_at, f"# {self.object} #")]
        marks = sorted((span, mark) for span, mark in ends if span)
        if not marks:
            return " ".join(self.text.split()[: WORDS_BEFORE + WORDS_BETWEEN + WORDS_AFTER])
        (first, opening), (last, closing) = marks[0], marks[-1]
        parts = [*self.text[: first.start].split()[-WORDS_BEFORE:], opening]
        if len(marks) == 2:
            between = self.text[first.end : last.start].split()
            between[WORDS_BETWEEN // 2 : -WORDS_BETWEEN // 2] = []
            parts += [*between, closing]
        return " ".join([*parts, *self.text[last.end :].split()[:WORDS_AFTER]])

    def tokens(self, tokenizer: Tokenizer) -> Ints:
        statement = f"{self.subject} {self.phrase} {self.object}."
        evidence, fact = (split_words(tokenizer, t, [0]).tokens for t in (self.marked(), statement))
        return np.concatenate([evidence[:300], fact[1:100]])


def claim_of(graph: Graph, fact: Fact) -> Claim:
    """The claim of a fact's first evidence, marking the closest mentions of its two ends."""
    evidence = fact.evidence[0]
    text = graph.report.quote(evidence)

    def mentions(id_: str) -> list[Span]:
        spans = graph.by_id[id_].mentions
        first, last = (bisect_left(spans, Span(at, at)) for at in (evidence.start, evidence.end))
        return [Span(s.start - evidence.start, s.end - evidence.start) for s in spans[first:last]]

    subjects = mentions(fact.subject)
    if fact.object:
        objects = mentions(fact.object)
    else:
        at = text.find(value := fact.value or "")
        objects = [Span(at, at + len(value))] if at >= 0 else []
    pairs = [(a, b) for a in subjects for b in objects if not a.overlaps(b)]
    alone = next(iter(subjects), None), None if subjects else next(iter(objects), None)
    ends = min(pairs, key=lambda pair: abs(pair[0].start - pair[1].start)) if pairs else alone
    return Claim(text, *graph.statement(fact), *ends)
