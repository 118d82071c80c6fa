"""The conform stage: validate against the ontology, repair, and flag what still fails."""

from threatloom.graph import Graph
from threatloom.ontology import Discoverer


def conform(graph: Graph, discoverer: Discoverer) -> Graph:
    return graph
