"""TACTIC-KG's curator (4.5): merge aliases, and join the graph's parts with the fewest facts."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from threatloom.agents.llm import tasks
from threatloom.agents.llm.client import Allowance, Client
from threatloom.agents.llm.grounding import Roster, Ungrounded, evidence_for, ground, is_proper, key
from threatloom.agents.llm.passages import Passage, in_parts, passages, touching
from threatloom.agents.llm.prompt import Prompt
from threatloom.agents.llm.replies import Reply
from threatloom.agents.roles import Curation, Merge, Verifier
from threatloom.graph import Entity, Fact, Graph, Rejected, fact_id
from threatloom.groups import Groups

ALIAS_PHRASE = "is also known as"
_LOOK_ALIKES = 10  # from other chunks, shown with a chunk's own entities


Answer = tuple[Passage, Roster, Reply[tasks.Repairs]]


def components(facts: Iterable[Fact]) -> Groups:
    """Which entities the facts connect."""
    groups = Groups()
    for fact in facts:
        groups.join(fact.subject, fact.object or fact.subject)
    return groups


class Survey:
    """A graph as the curator is shown it, a passage at a time."""

    def __init__(self, graph: Graph, chunk_size: int) -> None:
        self.passages = passages(graph.report, chunk_size)
        connected = components(graph.facts)
        self._roots = {entity.id: connected.find(entity.id) for entity in graph.entities}
        # Indicators and techniques are found by rule, and have no aliases to find.
        entities = [e for e in graph.entities if not e.indicator and e.origin != "techniques"]
        self._by_key = {key(entity.name): entity for entity in entities}
        self._sentences = sorted({span for passage in self.passages for span in passage.sentences})
        self._by_sentence: defaultdict[int, dict[str, Entity]] = defaultdict(dict)
        for mention, id_ in sorted((m, e.id) for e in entities for m in e.mentions):
            for index in touching(self._sentences, mention):
                self._by_sentence[index][id_] = graph.by_id[id_]

    def _look_alikes(self, entity: Entity) -> Iterable[Entity]:
        """The entities whose names are a part of this one's: TrickBot for "TrickBot malware"."""
        words = key(entity.name).split()[:8]
        parts = (words[a:b] for a in range(len(words)) for b in range(a + 1, len(words) + 1))
        found = (self._by_key.get(" ".join(part)) for part in parts)
        return (other for other in found if other and is_proper(other.name))

    def question(self, passage: Passage) -> tuple[Roster, Prompt[tasks.Repairs]] | None:
        """None if the passage has nothing to merge or join."""
        held = touching(self._sentences, passage.span)
        here = {id_: e for index in held for id_, e in self._by_sentence.get(index, {}).items()}
        far = {o.id: o for e in here.values() for o in self._look_alikes(e) if o.id not in here}
        roster = Roster([*here.values(), *list(far.values())[:_LOOK_ALIKES]])
        groups = defaultdict(list)
        for name, entity in roster.shown.items():
            groups[self._roots[entity.id]].append(name)
        if len(roster.shown) < 2:
            return None
        return roster, tasks.curation(passage, list(groups.values()))


def _sameness(said: tasks.Same, passage: Passage, roster: Roster) -> Fact:
    """A merge as a claim that can be verified. Its subject is the entity to keep."""
    keep, absorb = roster[said.keep], roster[said.absorb]
    if keep.id == absorb.id:
        raise Ungrounded("both ends are the same entity")
    if is_proper(absorb.name) and not is_proper(keep.name):
        keep, absorb = absorb, keep
    shorter, longer = sorted((keep, absorb), key=lambda entity: len(entity.name))
    contained = f" {key(shorter.name)} " in f" {key(longer.name)} "
    spans = []
    for ends in [(keep, absorb), (longer,)] if contained else [(keep, absorb)]:
        for number in range(1, len(passage.sentences) + 1):
            with suppress(Ungrounded):
                spans.append(evidence_for(passage, number, *ends))
    if not spans:
        raise Ungrounded("the report does not put the two names together")
    evidence = min(spans, key=lambda span: len(touching(passage.sentences, span)))
    id_ = fact_id(keep.id, ALIAS_PHRASE, absorb.id)
    return Fact(id_, keep.id, ALIAS_PHRASE, (evidence,), absorb.id, meaning="alias-of")


def _bridges(answers: Iterable[Answer], connected: Groups, rejected: list[Rejected]) -> list[Fact]:
    """Those that are grounded and join two parts that nothing else does."""
    bridges = []
    for passage, roster, reply in answers:
        for index, said in enumerate(reply.value.bridges):
            confidence = reply.confidence(("bridges", index), "subject", "phrase", "object")
            try:
                fact = ground(said, passage, roster, confidence)
                if not connected.join(fact.subject, fact.object or fact.subject):
                    raise Ungrounded("its ends are connected already", fact.evidence[0])
                bridges.append(replace(fact, origin="curate"))
            except Ungrounded as fault:
                statement = said.subject, said.phrase, said.object
                rejected.append(fault.rejected("curate", passage, *statement))
    return bridges


class LlmCurator:
    """A wrong merge spoils every fact of both entities, so `verifier` is asked about each."""

    def __init__(self, client: Client, verifier: Verifier) -> None:
        self.client, self.verifier = client, verifier

    def curate(self, graph: Graph) -> Curation:
        survey = Survey(graph, self.client.endpoint.chunk_size)
        try:
            results = list(self.client.map(lambda p: self._ask(survey, p), survey.passages))
        finally:
            self.client.meter.report()
        answers = [answer for answered, _ in results for answer in answered]
        gaps = [gap for _, failed in results for gap in failed]
        rejected: list[Rejected] = []
        merges = self._merges(graph, answers, rejected, gaps)
        connected = components(graph.facts)
        for merge in merges:
            connected.join(merge.keep, merge.absorb)
        bridges = _bridges(answers, connected, rejected)
        return Curation(merges, bridges, list(dict.fromkeys(rejected)), gaps)

    def _ask(self, survey: Survey, chunk: Passage) -> tuple[list[Answer], list[str]]:
        allowance, answers = Allowance(), []

        def ask(passage: Passage) -> None:
            if question := survey.question(passage):
                roster, prompt = question
                answers.append((passage, roster, self.client.ask(prompt, chunk.report, allowance)))

        return answers, in_parts([chunk], "curation", ask)[1]

    def _merges(
        self, graph: Graph, answers: Iterable[Answer], rejected: list[Rejected], gaps: list[str]
    ) -> list[Merge]:
        claims: dict[frozenset[str | None], Fact] = {}
        for passage, roster, reply in answers:
            for said in reply.value.merges:
                try:
                    claim = _sameness(said, passage, roster)
                    claims.setdefault(frozenset((claim.subject, claim.object)), claim)
                except Ungrounded as fault:
                    statement = said.keep, ALIAS_PHRASE, said.absorb
                    rejected.append(fault.rejected("curate", passage, *statement))
        merges = []
        verdicts = self.verifier.verify(graph, list(claims.values())) if claims else []
        for claim, verdict in zip(claims.values(), verdicts, strict=True):
            absorb = graph.by_id[str(claim.object)]
            if verdict.support != "none" and verdict.modality == "asserted":
                merges.append(Merge(claim.subject, absorb.id, alias=is_proper(absorb.name)))
                continue
            reason = verdict.reason or "the report does not assert it"
            rejected.append(graph.rejection(claim, "curate", f"not merged: {reason}"))
            if verdict.failed:
                gaps.append(f"{' '.join(graph.statement(claim))}: {verdict.reason}")
        return merges
