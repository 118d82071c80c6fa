"""Threatloom's own format."""

from collections.abc import Sequence

from threatloom.graph import Graph
from threatloom.graph_json import to_json


def render(graphs: Sequence[Graph]) -> str:
    """One graph is an object; any other number is a list of them."""
    texts = [to_json(graph) for graph in graphs]
    return texts[0] if len(texts) == 1 else f"[\n{','.join(texts)}]\n"
