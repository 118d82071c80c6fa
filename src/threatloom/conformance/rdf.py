"""Our triples as rdflib sees them. Importing this module imports rdflib."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import rdflib
from rdflib.store import Store

from threatloom.conformance.triples import Literal, Node, Triples


@lru_cache(maxsize=1 << 14)
def to_rdflib(node: Node) -> Any:
    if isinstance(node, Literal):
        return rdflib.Literal(node.text, node.language or None, node.datatype or None, False)
    return rdflib.BNode(node[2:]) if node.startswith("_:") else rdflib.URIRef(node)


def from_rdflib(term: Any) -> Node:
    if isinstance(term, rdflib.Literal):
        return Literal(str(term), str(term.datatype or ""), term.language or "")
    return f"_:{term}" if isinstance(term, rdflib.BNode) else str(term)


class View(Store):
    """A read-only rdflib store over `Triples`, which converts only what is asked for."""

    context_aware = graph_aware = True  # pyshacl asks for this of any store; there is one graph

    def __init__(self, source: Triples) -> None:
        super().__init__()
        self._source = source

    def triples(self, triple_pattern: Any, context: Any = None) -> Iterator[Any]:
        subject, predicate, object_ = (t if t is None else from_rdflib(t) for t in triple_pattern)
        for found in self._matching(subject, predicate, object_):
            yield tuple(map(to_rdflib, found)), iter(())

    def _matching(self, subject: Any, predicate: Any, object_: Any) -> Iterator[tuple[Node, ...]]:
        source = self._source
        if subject is not None:
            said = source.by_subject.get(subject, {})
            for link in said if predicate is None else said.keys() & {predicate}:
                ends = said[link] if object_ is None else said[link].keys() & {object_}
                yield from ((subject, link, end) for end in ends)
        elif object_ is not None:
            said = source.by_object.get(object_, {})
            for link in said if predicate is None else said.keys() & {predicate}:
                yield from ((start, link, object_) for start in said[link])
        else:
            yield from (triple for triple in source if predicate in (None, triple[1]))

    def __len__(self, context: Any = None) -> int:
        return sum(1 for _ in self._source)
