"""RDF as JSON-LD: the triples of the Turtle, with the context inline so that none is fetched."""

import json
from collections.abc import Sequence
from typing import Any

from threatloom.conformance.document import document
from threatloom.graph import Graph


def _ordered(item: Any) -> Any:
    """rdflib writes sets in an order that changes from run to run."""
    if isinstance(item, dict):
        return {key: _ordered(item[key]) for key in sorted(item)}
    return sorted(map(_ordered, item), key=repr) if isinstance(item, list) else item


def render(graphs: Sequence[Graph]) -> str:
    rdf = document(graphs)
    context = {prefix: str(namespace) for prefix, namespace in rdf.namespaces()}
    data = json.loads(rdf.serialize(format="json-ld", context=context))
    data = data if isinstance(data, dict) else {"@graph": data}  # with no triples
    return json.dumps(_ordered(data), indent=1) + "\n"
