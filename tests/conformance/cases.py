"""Small ontologies and graphs, written out for the conformance tests."""

from dataclasses import replace

import pyshacl
import rdflib

from threatloom.export import render_all
from threatloom.graph import (
    FALLBACK_ATTRIBUTE,
    FALLBACK_CLASS,
    FALLBACK_RELATION,
    Decision,
    Entity,
    Fact,
    Graph,
    Report,
    Span,
    entity_id,
    fact_id,
)
from threatloom.ontology import load_ontology
from threatloom.stages.conform import conform

EX = rdflib.Namespace("https://example.org/desk#")
PREFIXES = f"""
@prefix ex: <{EX}> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix sh: <http://www.w3.org/ns/shacl#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
TERMS = """
ex:Group a owl:Class ; rdfs:comment "A threat actor or hacking group." .
ex:Program a owl:Class ; rdfs:comment "Software of any kind." .
ex:Malware a owl:Class ; rdfs:subClassOf ex:Program ; rdfs:comment "Malicious software." .
ex:Tool a owl:Class ; rdfs:subClassOf ex:Program ; rdfs:comment "Legitimate software." .
ex:Place a owl:Class ; rdfs:comment "A country or region." .
ex:uses a owl:ObjectProperty ; rdfs:comment "The subject uses or deploys the object." .
ex:runs a owl:ObjectProperty ; rdfs:subPropertyOf ex:uses .
ex:basedIn a owl:ObjectProperty ; rdfs:comment "The subject is located in the object." .
ex:name a owl:DatatypeProperty ; rdfs:comment "The name of a thing." .
ex:seen a owl:DatatypeProperty ; rdfs:comment "The date on which it was seen." .
ex:kind a owl:DatatypeProperty ; rdfs:comment "Its category." .
ex:hash a owl:DatatypeProperty ; rdfs:comment "The file hash of a sample." .
"""
TEXT = (
    "Copper Heron deployed the GLASSNEWT backdoor in March 2017. "
    "GLASSNEWT was seen on 3 March 2017 in Norway and may run in Chile."
)


def write_ontology(folder, turtle="", profile=None):
    path = folder / "desk.ttl"
    path.write_text(PREFIXES + TERMS + turtle)
    if profile is not None:
        (folder / "desk.threatloom.toml").write_text(profile)
    return load_ontology(str(path))


def _iri(name, fallback):
    return fallback if name is None else name if ":" in name else str(EX[name])


def entity(name, class_=None, **fields):
    start = max(TEXT.find(name), 0)
    mentions = (Span(start, start + len(name)),)
    fields = {"confidence": 0.9, "typing": Decision("search", 0.7)} | fields
    return Entity(entity_id(name), name, mentions, class_=_iri(class_, FALLBACK_CLASS), **fields)


def fact(subject, property_, object_=None, value=None, phrase="is linked to", **fields):
    ends = entity_id(subject), object_ and entity_id(object_)
    iri = _iri(property_, FALLBACK_RELATION if object_ else FALLBACK_ATTRIBUTE)
    fields = {"confidence": 0.8, "typing": Decision("search", 0.6)} | fields
    id_ = fact_id(ends[0], phrase, ends[1], value)
    return Fact(id_, ends[0], phrase, (Span(0, 59),), ends[1], value, iri, **fields)


def graph_of(ontology, *items):
    entities = tuple(item for item in items if isinstance(item, Entity))
    facts = tuple(item for item in items if isinstance(item, Fact))
    report = Report("report-1", "note.txt", TEXT, pages=(0, 60))
    return Graph(report, entities, facts, stage="curate", ontology=ontology.name)


class ScriptedDiscoverer:
    """Answers with the first of its (local name, score) choices that is not excluded."""

    def __init__(self, ontology, classes=(), properties=(), by_meaning=None):
        self.ontology, self.asked = ontology, []
        self._classes, self._properties, self._by_meaning = classes, properties, by_meaning or {}

    def _choose(self, choices, exclude, feedback, fallback):
        self.asked.append(feedback)
        for name, score in choices:
            if str(EX[name]) not in exclude:
                return str(EX[name]), Decision("search", score)
        return fallback, Decision("fallback")

    def type_entity(self, graph, entity, exclude=frozenset(), feedback=""):
        iri, typing = self._choose(self._classes, exclude, feedback, FALLBACK_CLASS)
        return replace(entity, class_=iri, typing=typing)

    def type_fact(self, graph, fact, exclude=frozenset(), feedback=""):
        known = self._by_meaning.get(fact.meaning)
        choices = [(known, 0.9)] if known else self._properties
        fallback = FALLBACK_RELATION if fact.object else FALLBACK_ATTRIBUTE
        iri, typing = self._choose(choices, exclude, feedback, fallback)
        return replace(fact, property=iri, inverse=False, typing=typing)


def conformed(ontology, *items, **script):
    return conform(graph_of(ontology, *items), ScriptedDiscoverer(ontology, **script))


def rdf_of(*graphs):
    return rdflib.Graph().parse(data=render_all(graphs, "turtle"), format="turtle")


def plain_pyshacl(data, ontology):
    """Whether data conforms, and the report, with none of our short cuts."""
    shapes = rdflib.Graph() + ontology.rdf
    return pyshacl.validate(data, shacl_graph=shapes, advanced=True)[:2]


def named_triples(rdf, predicate):
    """The (subject, object) pairs of a predicate, with entities by name."""

    def name(node):
        return str(rdf.value(node, rdflib.SKOS.prefLabel) or node)

    return sorted((name(s), name(o)) for s, o in rdf.subject_objects(predicate))
