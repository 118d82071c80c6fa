"""Whether a saved graph conforms, for people and for programs."""

from dataclasses import dataclass

from threatloom.conformance import validator_for, with_flags
from threatloom.graph import Graph
from threatloom.ontology import Ontology


@dataclass(frozen=True)
class Fault:
    item: str  # the id of an entity or a fact
    name: str  # the entity's name, or the fact in words
    typed_as: str  # its class or property
    constraint: str
    reason: str


@dataclass(frozen=True)
class Conformance:
    conforms: bool  # no fault, and nothing left unchecked
    ontology: str
    items: int  # entities and facts
    failing: int
    faults: tuple[Fault, ...]
    notes: tuple[str, ...]


def validate_graph(graph: Graph, ontology: Ontology) -> Conformance:
    """Validate afresh, whatever the graph's flags say. Nothing is repaired."""
    findings = validator_for(ontology).examine(with_flags(graph, {}))
    described = {entity.id: (entity.name, entity.class_) for entity in graph.entities}
    described |= {f.id: (" ".join(graph.statement(f)), f.property) for f in graph.facts}
    faults = tuple(
        Fault(violation.item, *described[violation.item], violation.constraint, violation.reason)
        for violation in findings.violations
    )
    notes = findings.notes
    if faults and graph.ontology != ontology.name:
        notes.append(
            f"the graph was typed against {graph.ontology}; `rerun --from type` retypes it"
        )
    return Conformance(
        not faults and not notes,
        ontology.name,
        len(described),
        len(findings.flags),
        faults,
        (*notes,),
    )
