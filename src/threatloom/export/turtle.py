"""RDF as Turtle, in the terms of each graph's ontology."""

from collections.abc import Sequence

from threatloom.conformance.document import document
from threatloom.graph import Graph


def render(graphs: Sequence[Graph]) -> str:
    return document(graphs).serialize(format="turtle")
