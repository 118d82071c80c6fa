"""The conform stage: validate against the ontology, repair, and flag what still fails."""

from dataclasses import replace

from threatloom.conformance import validator_for, with_flags
from threatloom.conformance.repair import Repairer
from threatloom.conformance.supply import ORIGIN
from threatloom.graph import Graph
from threatloom.ontology import Discoverer

_WARNING = "conformance: "


def conform(graph: Graph, discoverer: Discoverer) -> Graph:
    """Nothing is dropped but what an earlier run of this stage added."""
    facts = tuple(fact for fact in graph.facts if fact.origin != ORIGIN)
    warnings = tuple(warning for warning in graph.warnings if not warning.startswith(_WARNING))
    graph = with_flags(replace(graph, facts=facts), {})
    validator = validator_for(discoverer.ontology)
    repairer = Repairer(graph, validator.schema, discoverer)
    # Shapes that use SPARQL are slow, so they wait until the others have led to their repairs.
    for queries in (False, True) if validator.runner.has_queries else (False,):
        while True:
            findings = validator.examine(graph, queries)
            if (repaired := repairer.repair(graph, findings.violations)) is graph:
                break
            graph = repaired
    notes = findings.notes + [f"a repair failed: {why}" for why in dict.fromkeys(repairer.failures)]
    warnings += tuple(_WARNING + note for note in notes)
    return replace(with_flags(graph, findings.flags), warnings=warnings)
