"""A graph as RDF in its ontology's terms: validation with SHACL, repair, and the triples."""

from dataclasses import replace

from threatloom.conformance.axioms import Violation
from threatloom.conformance.statements import items_of
from threatloom.conformance.validator import Findings, Validator, validator_for
from threatloom.graph import Graph

__all__ = ["Findings", "Validator", "Violation", "validator_for", "with_flags"]


def with_flags(graph: Graph, flags: dict[str, list[str]]) -> Graph:
    """The graph with these flags, by id, and no others."""
    if not flags and not any(item.flags for item in items_of(graph)):
        return graph
    entities = tuple(replace(e, flags=tuple(flags.get(e.id, ()))) for e in graph.entities)
    facts = tuple(replace(f, flags=tuple(flags.get(f.id, ()))) for f in graph.facts)
    return replace(graph, entities=entities, facts=facts)
