"""From source files to a cache entry. Only a first run imports this module, and rdflib."""

import json
from dataclasses import asdict, replace
from pathlib import Path

from rdflib import OWL, SH, Graph

from threatloom.errors import UsageError
from threatloom.ontology.annotations import Reader, iris
from threatloom.ontology.classes import read_classes, with_facets, with_kinds
from threatloom.ontology.model import Ontology
from threatloom.ontology.parsing import parse
from threatloom.ontology.properties import read_properties
from threatloom.ontology.sources import Sources

MAX_TERMS = 30_000  # eight times D3FEND; each is embedded once


def write_digest(sources: Sources, folder: Path) -> None:
    graph, prefixes = Graph(bind_namespaces="none"), dict[str, str]()
    for file in sources.files:
        part = parse(file)
        graph += part
        prefixes |= {name: str(iri) for name, iri in part.namespaces() if name not in prefixes}
    parse.cache_clear()
    ontology = _read(Reader(graph), Ontology(sources.name, {}, {}, folder, prefixes=prefixes))
    offered = {
        kind: [asdict(term) for iri, term in terms.items() if iri.startswith(sources.namespace)]
        for kind, terms in (("classes", ontology.classes), ("properties", ontology.properties))
    }
    if not offered["classes"]:
        raise UsageError(
            f"{sources.name}: declares no class. Give a file with owl:Class, rdfs:Class, "
            "sh:targetClass or skos:Concept, or a folder that also holds its imports."
        )
    if sum(map(len, offered.values())) > MAX_TERMS:
        raise UsageError(f"{sources.name}: more than {MAX_TERMS:,} terms. Give a module of it.")
    shaped = any((None, link, None) in graph for link in (SH.property, SH.targetClass, SH.path))
    summary = {
        "iris": iris(Reader(graph).typed(OWL.Ontology)),
        "prefixes": prefixes,
        "has_shapes": shaped or (None, None, SH.NodeShape) in graph,
        "facet_link": ontology.facet_link,
    }
    (folder / "terms.json").write_text(json.dumps(offered | summary))
    try:
        triples = graph.serialize(format="nt")
    except Exception as error:  # rdflib raises a bare Exception for an IRI that it read itself
        cause = str(error).partition(", I cannot")[0]
        raise UsageError(f"{sources.name}: {cause}. Correct or percent-encode it.") from error
    (folder / "source.nt").write_bytes(triples.encode(errors="replace"))


def _read(reader: Reader, ontology: Ontology) -> Ontology:
    ontology = replace(ontology, classes=read_classes(reader))
    properties = read_properties(reader, ontology)
    links = (p.iri for p in properties.values() if p.ranges and p.label.split()[-1:] == ["facet"])
    ontology = replace(ontology, properties=properties, facet_link=next(links, None))
    ontology = replace(ontology, classes=with_kinds(ontology))
    return replace(ontology, classes=with_facets(ontology))
