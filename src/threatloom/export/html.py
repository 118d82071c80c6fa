"""One self-contained page: the graph beside the report's text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any

from threatloom.errors import ThreatloomError
from threatloom.export.kinds import kind_of, technique_id
from threatloom.export.naming import source_of, title_of
from threatloom.export.words import words_of
from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    FALLBACK_CLASS,
    FALLBACK_RELATION,
    Entity,
    Fact,
    Graph,
    Span,
)
from threatloom.knowledge import load_catalogue
from threatloom.ontology import load_ontology
from threatloom.ontology.model import local_name
from threatloom.viewer import saved_page

Json = dict[str, Any]


def render(graphs: Sequence[Graph]) -> str:
    return saved_page([view_of(graph) for graph in graphs])


def view_of(graph: Graph) -> Json:
    """What the page's scripts need of a graph. Facts come in the report's order."""
    report, label = graph.report, _labeller(graph)
    facts = sorted(graph.facts, key=lambda fact: min(fact.evidence))
    return asdict(report) | {
        "title": title_of(report),
        "source": source_of(report),
        "entities": [_entity(graph, e) | {"class": label(e.class_)} for e in graph.entities],
        "facts": [_fact(fact) | {"property": label(fact.property)} for fact in facts],
        "rejected": [vars(item) | {"evidence": _pairs(item.evidence)} for item in graph.rejected],
        "warnings": graph.warnings,
        "incomplete": graph.incomplete,
    }


def _labeller(graph: Graph) -> Callable[[str], str]:
    """A term's label; or the words of its IRI, if the graph's ontology is on another machine."""
    try:
        ontology = load_ontology(graph.ontology) if graph.ontology else None
    except ThreatloomError:
        ontology = None

    def label(iri: str) -> str:
        if iri in (FALLBACK_CLASS, FALLBACK_RELATION, FALLBACK_ATTRIBUTE):
            return "untyped"
        term = ontology.term(iri) if ontology else None
        return term.label if term else " ".join(words_of(local_name(iri)))

    return label


def _pairs(spans: Iterable[Span]) -> list[tuple[int, int]]:
    return [(span.start, span.end) for span in sorted(spans)]


def _entity(graph: Graph, entity: Entity) -> Json:
    copied = ("id", "name", "aliases", "hint", "confidence", "external_ids", "origin", "flags")
    technique = None
    if id_ := technique_id(entity):
        name = entity.standard_name or entity.name
        technique = {"id": id_, "name": name, "tactics": load_catalogue().tactics(id_)}
    return {field: getattr(entity, field) for field in copied} | {
        "kind": kind_of(graph, entity),
        "typed": entity.class_ != FALLBACK_CLASS,
        "mentions": _pairs(entity.mentions),
        "indicator": entity.indicator and asdict(entity.indicator),
        "technique": technique,
    }


def _fact(fact: Fact) -> Json:
    return vars(fact) | {"evidence": _pairs(fact.evidence), "typing": None}
