"""Small graphs and scripted roles for the tests of the stages."""

import re

from threatloom.agents.roles import Curation, Verdict
from threatloom.graph import Entity, Fact, Graph, Report, Span, entity_id, fact_id
from threatloom.read.chunks import sentences


def entity(text, name, category="threat actor", **fields):
    spans = tuple(Span(*m.span()) for m in re.finditer(rf"\b{re.escape(name)}\b", text))
    return Entity(entity_id(name), name, spans, category=category, **fields)


def fact(text, subject, phrase, object_, sentence=0, **fields):
    ends = entity_id(subject), entity_id(object_)
    evidence = (sentences(text)[sentence],)
    return Fact(fact_id(ends[0], phrase, ends[1]), ends[0], phrase, evidence, ends[1], **fields)


def graph(text, entities, facts=(), **fields):
    """`entities` maps name to category; a fact is (subject, phrase, object, sentence, fields)."""
    return Graph(
        Report("report-1", "a.txt", text),
        tuple(entity(text, name, category) for name, category in entities.items()),
        tuple(fact(text, *row[:4], **dict(*row[4:])) for row in facts),
        **fields,
    )


def statements(result):
    return {result.statement(item) for item in result.facts}


class Judge:
    """Gives each evidence sentence the verdict of the first keyword that it holds."""

    def __init__(self, **verdicts):
        self.verdicts = verdicts

    def verify(self, graph, facts, progress=None):
        quotes = [graph.report.quote(item.evidence[0]) for item in facts]
        plain = Verdict("explicit", confidence=0.9)
        return [next((v for k, v in self.verdicts.items() if k in q), plain) for q in quotes]


class Proposer:
    def __init__(self, *merges, bridges=()):
        self.curation = Curation(merges, bridges)

    def curate(self, graph):
        return self.curation
