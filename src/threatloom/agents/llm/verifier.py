"""TACTIC-KG's verifier (4.4): one fact at a time, against the text alone."""

from collections.abc import Sequence

from threatloom.agents.llm import tasks
from threatloom.agents.llm.client import Client
from threatloom.agents.llm.faults import TooLong
from threatloom.agents.llm.grounding import find
from threatloom.agents.llm.passages import Passage, around, instructions_in, touching
from threatloom.agents.llm.prompt import Prompt
from threatloom.agents.llm.replies import Reply
from threatloom.agents.roles import Progress, Verdict, no_progress
from threatloom.errors import AgentError
from threatloom.graph import DENIED, Entity, Fact, Graph, Report, Span

CONTEXT = 1  # sentences before the evidence, so that the model can check a pronoun for itself
_REACH = 600  # characters either side, where a "sentence" is a page without full stops


def question(
    report: Report, evidence: Span, claim: Sequence[str], ends: Sequence[Entity], context: int
) -> tuple[Passage, Prompt[tasks.Judgement]]:
    """The text to judge by, and the prompt. It explains a mention only if the name is not there."""
    passage = around(report, evidence, context, _REACH if context else 0)
    notes = []
    for end in ends:
        words = [report.quote(mention) for mention in end.mentions if evidence.overlaps(mention)]
        if words and not find(end.name, passage):
            notes.append(f"{words[0]} = {end.name}")
    return passage, tasks.verdict(passage, claim, notes)


def ends_of(graph: Graph, fact: Fact) -> list[Entity]:
    return [graph.by_id[end] for end in (fact.subject, fact.object) if end]


def _verdict(
    reply: Reply[tasks.Judgement], passage: Passage, fact: Fact, ends: Sequence[Entity]
) -> Verdict:
    said = reply.value
    if said.modality == "denied":
        return Verdict("none", "denied", reason=DENIED)
    if said.supported == "no":
        return Verdict("none", reason="the report does not state it")
    stopped = len(said.evidence) == tasks.LONGEST_QUOTATION  # by the schema, maybe in a word
    words = said.evidence.rpartition(" ")[0] if stopped else said.evidence
    quotations = find(words, passage, [passage.span])
    if not quotations:
        return Verdict("none", reason="the verifier's quotation is not in the report")
    quoted = next((span for span in quotations if span.overlaps(fact.evidence[0])), quotations[0])
    held = [sentence for sentence in passage.sentences if sentence.overlaps(quoted)]
    shortest = Span(held[0].start, held[-1].end) if held else quoted
    whole = bool(held) and all(any(map(shortest.overlaps, end.mentions)) for end in ends)
    whole = whole and (fact.value is None or bool(find(fact.value, passage, [shortest])))
    if not whole and not quoted.overlaps(fact.evidence[0]):
        return Verdict("none", reason="the verifier's quotation is about something else")
    return Verdict(
        "explicit" if said.explicit else "entailed",
        said.modality,
        reply.confidence((), "supported"),
        shortest if whole else None,
    )


class LlmVerifier:
    def __init__(self, client: Client) -> None:
        self.client = client

    def verify(
        self, graph: Graph, facts: Sequence[Fact], progress: Progress = no_progress
    ) -> list[Verdict]:
        verdicts = []
        try:
            for verdict in self.client.map(lambda fact: self._judge(graph, fact), facts):
                verdicts.append(verdict)
                progress("verifying", len(verdicts), len(facts))
        finally:
            self.client.meter.report()
        return verdicts

    def _judge(self, graph: Graph, fact: Fact, context: int = CONTEXT) -> Verdict:
        report, evidence, ends = graph.report, fact.evidence[0], ends_of(graph, fact)
        if touching(instructions_in(report.text), evidence):
            return Verdict("none", reason="its evidence is addressed to a model")
        passage, prompt = question(report, evidence, graph.statement(fact), ends, context)
        if not passage.sentences:
            return Verdict("none", reason="its evidence holds no text")
        try:
            return _verdict(self.client.ask(prompt, report), passage, fact, ends)
        except AgentError as fault:
            if context and isinstance(fault, TooLong) and passage.span != evidence:
                return self._judge(graph, fact, context=0)
            return Verdict("none", reason=str(fault), failed=True)
