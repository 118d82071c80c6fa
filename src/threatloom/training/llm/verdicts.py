"""The verifier's examples: a graph's facts, and about as many that its text does not state."""

import random
import re
from collections.abc import Iterator, Sequence

from threatloom.agents.llm import tasks
from threatloom.agents.llm.curator import components
from threatloom.agents.llm.grounding import key
from threatloom.agents.llm.passages import passages
from threatloom.agents.llm.prompt import inert
from threatloom.agents.llm.verifier import CONTEXT, ends_of, question
from threatloom.graph import DENIED, Entity, Fact, Graph, Span
from threatloom.groups import Groups
from threatloom.training.llm.examples import Example, alias_facts, unmerged

_UNSUPPORTED = tasks.Judgement(supported="no", explicit=False, modality="asserted", evidence="")
# Facts that stay true when reversed, so that reversing them makes no negative.
_MUTUAL_MEANINGS = ("alias-of", "linked-to", "communicates-with")
_MUTUAL_PHRASE = re.compile(r"\b(with|as|alias|aka|(linked|related|similar|tied|connected) to)\b")


def _example(
    graph: Graph, span: Span, claim: Sequence[str], ends: Sequence[Entity], reply: tasks.Judgement
) -> Example:
    return Example.of(question(graph.report, span, claim, ends, CONTEXT)[1], reply)


def _corruptions(graph: Graph, fact: Fact, same: Groups) -> list[list[tuple[Entity, Entity]]]:
    """Wrong ends for a fact's phrase, by kind: reversed, a wrong subject, a wrong object.

    A bystander comes from the same sentence, and under none of its names (`same`) does a fact
    link it to the end that stays.
    """
    subject, object_ = ends_of(graph, fact)
    linked = {frozenset(map(same.find, (f.subject, f.object or ""))) for f in graph.facts}

    def apart(one: Entity, other: Entity) -> bool:
        ends = {same.find(one.id), same.find(other.id)}
        return len(ends) == 2 and ends not in linked

    others = [e for e in graph.entities if any(map(fact.evidence[0].holds, e.mentions))]
    mutual = fact.meaning in _MUTUAL_MEANINGS or _MUTUAL_PHRASE.search(fact.phrase)
    both_ways = any((f.object, f.subject) == (subject.id, object_.id) for f in graph.facts)
    kinds = [
        [] if mutual or both_ways else [(object_, subject)],
        [(other, object_) for other in others if apart(other, object_)],
        [(subject, other) for other in others if apart(subject, other)],
    ]
    return [kind for kind in kinds if kind]


def _refused(graph: Graph) -> Iterator[Example]:
    """What a reviewer rejected, and what the report denies."""
    by_name = {key(entity.name): entity for entity in graph.entities}
    for item in graph.rejected:
        denied = item.reason == DENIED
        if item.phrase and item.object and (denied or item.stage == "review"):
            claim = item.subject, item.phrase, item.object
            ends = [by_name[name] for name in map(key, claim[::2]) if name in by_name]
            reply = _UNSUPPORTED.model_copy(update={"modality": "denied"} if denied else {})
            yield from (_example(graph, span, claim, ends, reply) for span in item.evidence)


def verifier_examples(graph: Graph, chunk_size: int, rng: random.Random) -> Iterator[Example]:
    graph, merges = unmerged(graph)
    parts = passages(graph.report, chunk_size)
    aliases = dict.fromkeys(fact for part in parts for fact in alias_facts(merges, part))
    same = components(fact for fact in graph.facts if fact.meaning in ("alias-of", "is-a"))
    for keep, alias in merges:
        same.join(keep.id, alias.id)
    for fact in (*graph.facts, *aliases):
        span, ends = fact.evidence[0], ends_of(graph, fact)
        reply = tasks.Judgement(
            supported="yes",
            explicit=fact.support != "entailed",
            modality=fact.modality,
            evidence=inert(graph.report.quote(_shortest(span, ends, fact))),
        )
        yield _example(graph, span, graph.statement(fact), ends, reply)
        if fact.object and (kinds := _corruptions(graph, fact, same)):
            wrong = rng.choice(rng.choice(kinds))
            claim = wrong[0].name, fact.phrase, wrong[1].name
            yield _example(graph, span, claim, wrong, _UNSUPPORTED)
    yield from _refused(graph)


def _shortest(evidence: Span, ends: Sequence[Entity], fact: Fact) -> Span:
    """From one end's mention to the other's, if the evidence has both."""
    if fact.object is None:
        return evidence
    ours, theirs = (list(filter(evidence.holds, end.mentions)) for end in ends)
    spans = (Span(min(a.start, b.start), max(a.end, b.end)) for a in ours for b in theirs)
    return min(spans, key=lambda span: span.end - span.start, default=evidence)
