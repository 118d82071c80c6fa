"""What the report says about an entity or a fact, as a question for the typer."""

from collections import defaultdict
from functools import cached_property

from threatloom.agents.roles import Question
from threatloom.graph import Entity, Fact, Graph, Span

MAX_FACTS = 4
REACH = 200  # characters of a sentence on each side of a name


class Questions:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def about_entity(self, entity: Entity, feedback: str = "") -> Question:
        facts = self._facts[entity.id][:MAX_FACTS]
        return Question(
            "class",
            entity.name,
            entity.hint,
            entity.category,
            self._sentence(entity, [span for fact in facts for span in fact.evidence]),
            tuple(" ".join(self.graph.statement(fact)) for fact in facts),
            self.graph.report,
            feedback=feedback,
        )

    def about_fact(self, fact: Fact, feedback: str = "") -> Question:
        return Question(
            "relation" if fact.object else "attribute",
            " ".join(self.graph.statement(fact)),
            fact.phrase,
            fact.meaning,
            "".join(map(self.graph.report.quote, fact.evidence[:1])),
            report=self.graph.report,
            feedback=feedback,
            inverse=fact.meaning_inverse,
        )

    def _sentence(self, entity: Entity, evidence: list[Span]) -> str:
        if not entity.mentions:
            return ""
        held = ((span, m) for span in evidence for m in entity.mentions if span.holds(m))
        span, mention = next(held, (Span(0, len(self.graph.report.text)), entity.mentions[0]))
        near = Span(max(span.start, mention.start - REACH), min(span.end, mention.end + REACH))
        return self.graph.report.quote(near)

    @cached_property
    def _facts(self) -> dict[str | None, list[Fact]]:
        facts: dict[str | None, list[Fact]] = defaultdict(list)
        for fact in self.graph.facts:
            facts[fact.subject].append(fact)
            facts[fact.object].append(fact)
        return facts
