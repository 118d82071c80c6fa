"""From a report's text to candidate entities and facts."""

from collections import defaultdict

from threatloom.agents.roles import Extractor, Progress, no_progress
from threatloom.graph import Entity, Graph
from threatloom.indicators import add_indicators
from threatloom.knowledge import Knowledge
from threatloom.read import NOT_ENGLISH
from threatloom.stages.merging import merged_entity, without_repeats


def extract(
    graph: Graph, extractor: Extractor, knowledge: Knowledge, progress: Progress = no_progress
) -> Graph:
    """Start afresh from the text: the extractor, then indicators by rule, then techniques."""
    if NOT_ENGLISH in graph.incomplete:  # the models would only guess
        return add_indicators(Graph(graph.report, (), (), (), graph.warnings, graph.incomplete))
    found = extractor.extract(graph.report, progress)
    repeats: dict[str, list[Entity]] = defaultdict(list)
    for entity in found.entities:
        repeats[entity.id].append(entity)
    candidates = Graph(
        graph.report,
        tuple(map(merged_entity, repeats.values())),
        tuple(found.facts),
        tuple(found.rejected),
        graph.warnings,
        (*graph.incomplete, *(f"extract: {gap}" for gap in found.incomplete)),
    )
    return knowledge.add_techniques(without_repeats(add_indicators(candidates), "extract"))
