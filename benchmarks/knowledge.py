"""The cost of technique mapping and linking, on saved graphs.

    python benchmarks/knowledge.py GRAPH.json...

Times are CPU seconds with a warm cache. It exits with 1 if a target is missed.
"""

import importlib
import sys
import time
from dataclasses import replace

from threatloom.graph import Graph
from threatloom.graph_json import load_graph
from threatloom.settings import Settings

MOST_START_UP = 0.06
MOST_PER_1000_CHARACTERS = 0.02
LOADED_ANYWAY = ("numpy", "safetensors.numpy", "threatloom.read.chunks", "threatloom.storage")


def without_techniques(graph: Graph) -> Graph:
    entities = tuple(entity for entity in graph.entities if entity.origin != "techniques")
    return replace(graph, entities=entities, facts=())


def main() -> int:
    if not (graphs := [without_techniques(load_graph(path)) for path in sys.argv[1:]]):
        sys.exit(__doc__)
    for module in LOADED_ANYWAY:
        importlib.import_module(module)
    start = time.process_time()
    from threatloom.knowledge import load_knowledge

    knowledge = load_knowledge(Settings())
    one_line = replace(graphs[0].report, text="It creates a scheduled task.")
    knowledge.link(knowledge.add_techniques(Graph(one_line)))
    ready = time.process_time()
    for graph in graphs:
        knowledge.link(knowledge.add_techniques(graph))
    rate = 1000 * (time.process_time() - ready) / sum(len(graph.report.text) for graph in graphs)
    print(f"start-up {ready - start:.3f} s; {rate:.4f} s per 1,000 characters")
    return ready - start > MOST_START_UP or rate > MOST_PER_1000_CHARACTERS


if __name__ == "__main__":
    sys.exit(main())
