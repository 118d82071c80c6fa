"""pyshacl, run on one shape at a time and kept off the network. Slow to import."""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache
from threading import Lock
from typing import Any

import pyshacl
import rdflib
from rdflib.plugins.sparql import prepareQuery
from rdflib.plugins.sparql.parserutils import CompValue

from threatloom.conformance.rdf import View, from_rdflib, to_rdflib
from threatloom.conformance.results import Result, Unchecked
from threatloom.conformance.shapes import Shapes, Target
from threatloom.conformance.triples import SH, TYPE, Node, Triples

_one_at_a_time = Lock()  # neither the SPARQL parser nor pyshacl's functions are thread-safe
logging.getLogger("pyshacl-validate").disabled = True  # it prints what it then raises


def _parts(algebra: Any) -> Iterator[CompValue]:
    if isinstance(algebra, CompValue):
        yield algebra
        # EXISTS keeps its translated pattern in an attribute.
        yield from _parts([*algebra.values(), vars(algebra).get("graph")])
    elif isinstance(algebra, list | tuple):
        for part in algebra:
            yield from _parts(part)


@lru_cache(maxsize=256)
def _prepared(text: str) -> Any:
    query = prepareQuery(text)
    if any(part.name in ("ServiceGraphPattern", "DatasetClause") for part in _parts(query.algebra)):
        raise Unchecked("its query uses SERVICE or FROM, and nothing is ever fetched")
    return query


class _Data(rdflib.Graph):
    """Every query of a shape passes through here, to be parsed once and refused if remote."""

    def query(self, query_object: Any, *arguments: Any, **options: Any) -> Any:
        return super().query(_prepared(query_object), *arguments, **options)


def _shapes_graph(shapes: Shapes, target: Target, focus: Sequence[Node]) -> rdflib.Graph:
    """One shape with all that it needs, aimed at these nodes or, given none, by its own query."""
    query = [str(target.term)] if target.kind == "target" else []
    triples = Triples()
    for node in shapes.reached_from([target.shape, *query, *shapes.declarations]):
        for predicate, objects in shapes.said(node).items():
            for object_ in objects:
                triples.add(node, predicate, object_)
    if not shapes.said(target.shape).get(SH + "path"):
        triples.add(target.shape, TYPE, SH + "NodeShape")
    for term in query or focus:
        triples.add(target.shape, SH + ("target" if query else "targetNode"), term)
    graph = rdflib.Graph(bind_namespaces="none")
    for subject, predicate, object_ in triples:
        graph.add((to_rdflib(subject), to_rdflib(predicate), to_rdflib(object_)))
    return graph


def _result(report: rdflib.Graph, node: Any, target: Target) -> Result:
    def part(name: str) -> Node | None:
        terms = sorted(report.objects(node, rdflib.URIRef(SH + name)))  # type: ignore[type-var]
        return from_rdflib(terms[0]) if terms else None

    component = str(part("sourceConstraintComponent")).removeprefix(SH)
    return Result(
        target,
        shape=str(part("sourceShape")),
        constraint=component.removesuffix("ConstraintComponent"),
        focus=part("focusNode") or "",
        path=part("resultPath"),
        value=part("value"),
        message=part("resultMessage"),
    )


def validate(
    triples: Triples, shapes: Shapes, target: Target, focus: Sequence[Node]
) -> list[Result]:
    """The results of one shape, of every severity. Raises `Unchecked` if it cannot be run."""
    data = _Data(View(triples), bind_namespaces="none")
    graph = _shapes_graph(shapes, target, focus)
    with _one_at_a_time:
        try:
            _, report, _ = pyshacl.validate(data, shacl_graph=graph, advanced=True, inplace=True)
        except Unchecked:
            raise
        except Exception as error:  # a faulty shape raises whatever its parser or regex does
            report = error
    if not isinstance(report, rdflib.Graph):
        cause = str(getattr(report, "message", report)).strip().partition("\n")[0]
        raise Unchecked(f"it is ill-formed: {cause.rstrip('.')}")
    nodes = report.objects(None, rdflib.URIRef(SH + "result"))
    return sorted((_result(report, node, target) for node in nodes), key=repr)
