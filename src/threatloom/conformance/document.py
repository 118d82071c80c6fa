"""Graphs as one rdflib graph, ready to serialise."""

import logging
import re
from collections.abc import Sequence

import rdflib

from threatloom.conformance.provenance import PREFIXES
from threatloom.conformance.rdf import to_rdflib
from threatloom.conformance.triples import Literal
from threatloom.conformance.validator import validator_for
from threatloom.graph import Graph
from threatloom.ontology import load_ontology
from threatloom.settings import Settings

log = logging.getLogger(__name__)
_PREFIX = re.compile(r"[A-Za-z]([\w-]*\w)?", re.ASCII)


def document(graphs: Sequence[Graph]) -> rdflib.Graph:
    """Each graph is validated as it is written, so an edited one gives a conforming file too."""
    rdf = rdflib.Graph(bind_namespaces="none")
    prefixes, iris = dict(PREFIXES), set[str]()
    for graph in graphs:
        ontology = load_ontology(graph.ontology or Settings.ontology)
        findings = validator_for(ontology).examine(graph)
        for note in findings.notes:
            if not any(warning.endswith(note) for warning in graph.warnings):
                log.warning("%s: warning: %s", graph.report.source, note)
        for subject, predicate, object_ in findings.triples:
            rdf.add((to_rdflib(subject), to_rdflib(predicate), to_rdflib(object_)))
            iris.update((predicate, object_.datatype if isinstance(object_, Literal) else object_))
        prefixes = {**ontology.prefixes, **prefixes}
    terms = [iri for iri in iris if not iri.startswith("urn:uuid:")]
    for prefix in sorted(prefixes, key=lambda prefix: (prefix not in PREFIXES, prefix)):
        if _PREFIX.fullmatch(prefix) and any(iri.startswith(prefixes[prefix]) for iri in terms):
            rdf.bind(prefix, prefixes[prefix], override=False)
    return rdf
