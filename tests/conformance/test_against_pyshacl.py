"""The screen and the pruned shapes must give the results that plain pyshacl gives."""

import random

import pytest
import rdflib
from conformance.cases import (
    ScriptedDiscoverer,
    entity,
    fact,
    graph_of,
    plain_pyshacl,
    rdf_of,
    write_ontology,
)
from rdflib import SH

from threatloom.conformance import Validator
from threatloom.conformance.rdf import View, from_rdflib
from threatloom.conformance.statements import state
from threatloom.conformance.verdict import validate_graph
from threatloom.stages.conform import conform

CLASSES = ["Group", "Program", "Malware", "Tool", "Place"]
RELATIONS, ATTRIBUTES = ["uses", "runs", "basedIn"], ["name", "seen", "kind"]
VALUES = ["2017", "3 March 2017", "backdoor", "Norway", "7"]
ON_VALUES = [
    "sh:class ex:{class_}",
    "sh:datatype xsd:string",
    "sh:datatype xsd:date",
    "sh:datatype xsd:integer",
    "sh:nodeKind sh:IRI",
    "sh:nodeKind sh:Literal",
    "sh:nodeKind sh:BlankNodeOrLiteral",
    'sh:in ("backdoor" "Norway"^^xsd:string 7)',
    'sh:pattern "^[a-z]"',
    'sh:pattern "^n" ; sh:flags "i"',
    "sh:minLength 5",
    "sh:maxInclusive 100",
    'sh:hasValue "backdoor"',
    "sh:closed true ; sh:ignoredProperties (rdf:type ex:uses)",
    "sh:deactivated true ; sh:class ex:Place",
    "sh:severity sh:Warning ; sh:class ex:{class_}",
]
ON_PROPERTIES = [
    "sh:minCount 1",
    "sh:maxCount 1",
    "sh:maxCount 0",
    "sh:equals ex:kind",
    "sh:qualifiedValueShape [ sh:class ex:{class_} ] ; sh:qualifiedMinCount 1",
]
PATHS = [*(f"ex:{name}" for name in RELATIONS + ATTRIBUTES), "[ sh:inversePath ex:uses ]"]
PATHS.append("(ex:uses ex:basedIn)")
TARGETS = [
    "sh:targetClass ex:{class_}",
    "sh:targetClass ex:Program",
    "sh:targetSubjectsOf ex:uses",
    "sh:targetObjectsOf ex:uses",
    "sh:targetObjectsOf ex:kind",
]
QUERIES = """
ex:Lonely sh:targetClass ex:Tool ; sh:sparql [ sh:prefixes ex:names ;
    sh:select "SELECT $this WHERE { FILTER NOT EXISTS { ?group ex:uses $this } }" ] .
ex:names sh:declare [ sh:prefix "ex" ; sh:namespace "https://example.org/desk#"^^xsd:anyURI ] .
ex:Settled a sh:NodeShape ; sh:class ex:Group ; sh:target [ a sh:SPARQLTarget ;
    sh:prefixes ex:names ; sh:select "SELECT ?this WHERE { ?this ex:basedIn ?place }" ] .
ex:Longest a sh:ConstraintComponent ; sh:parameter [ sh:path ex:longest ] ;
    sh:validator [ a sh:SPARQLAskValidator ; sh:message "is too long" ;
        sh:ask "ASK { FILTER (STRLEN(STR($value)) <= $longest) }" ] .
ex:Malware a sh:NodeShape ; sh:property [ sh:path ex:kind ; ex:longest 4 ] .
"""


def constraint(chance, depth, on_property=False):
    kind = chance.choice(["plain"] * 3 + ["list", "nested", "property", "property"] * (depth < 2))
    if kind == "plain":
        choices = ON_VALUES + ON_PROPERTIES * 2 * on_property
        return chance.choice(choices).format(class_=chance.choice(CLASSES))
    if kind == "property":
        inner = constraint(chance, depth + 1, on_property=True)
        return f"sh:property [ sh:path {chance.choice(PATHS)} ; {inner} ]"
    one, other = (f"[ {constraint(chance, depth + 1)} ]" for _ in range(2))
    if kind == "nested":
        return f"sh:{chance.choice(['node', 'not'])} {one}"
    return f"sh:{chance.choice(['or', 'and', 'xone'])} ({one} {other})"


def random_case(folder, seed):
    chance = random.Random(seed)
    shapes = "ex:seen rdfs:range [ owl:unionOf (xsd:date xsd:integer) ] .\n"
    for number in range(4):
        target = chance.choice(TARGETS).format(class_=chance.choice(CLASSES))
        shapes += f"ex:Shape{number} a sh:NodeShape ; {target} ; {constraint(chance, 0)} .\n"
    ontology = write_ontology(folder, shapes + QUERIES * (seed % 4 == 0))
    names = [f"thing {number}" for number in range(6)]
    items = [entity(name, chance.choice([*CLASSES, None])) for name in names]
    for number in range(12):
        if number % 2:
            end = {"property_": chance.choice(RELATIONS), "object_": chance.choice(names)}
        else:
            end = {"property_": chance.choice(ATTRIBUTES), "value": chance.choice(VALUES)}
        modality = chance.choice(["asserted"] * 4 + ["hedged"])
        items.append(fact(chance.choice(names), phrase=f"p{number}", modality=modality, **end))
    return ontology, graph_of(ontology, *items)


@pytest.mark.parametrize("seed", range(40))
def test_the_results_are_those_of_plain_pyshacl(tmp_path, seed):
    ontology, graph = random_case(tmp_path, seed)
    validator = Validator(ontology)
    triples = state(graph, validator.schema, ())
    validator.schema.shapes.add_hierarchy(triples)

    outcomes = [validator.runner.run(triples, queries) for queries in (False, True)]
    ours = {(r.focus, r.value, r.constraint) for outcome in outcomes for r in outcome.results}
    _, report = plain_pyshacl(rdflib.Graph() + rdflib.Graph(View(triples)), ontology)

    def part(node, name):
        term = report.value(node, name)
        return None if term is None else from_rdflib(term)

    def component(node):
        return part(node, SH.sourceConstraintComponent).removeprefix(str(SH))

    theirs = {
        (part(node, SH.focusNode), part(node, SH.value), component(node))
        for node in report.objects(None, SH.result)
    }
    assert [note for outcome in outcomes for note in outcome.notes] == []
    assert ours == {(*ends, name.removesuffix("ConstraintComponent")) for *ends, name in theirs}


@pytest.mark.parametrize("seed", range(0, 48, 2))
def test_the_flags_are_those_of_a_file_that_conforms(tmp_path, seed):
    ontology, graph = random_case(tmp_path, seed)
    choices = {"classes": [("Program", 0.7), ("Tool", 0.7)], "properties": [("uses", 0.6)]}
    mended = conform(graph, ScriptedDiscoverer(ontology, **choices))
    rdf = rdf_of(mended)
    items = (*mended.entities, *mended.facts)
    noted = {
        (str(rdf.value(record, rdflib.DCTERMS.identifier)), str(note))
        for record, note in rdf.subject_objects(rdflib.SKOS.editorialNote)
    }
    assert [item.id for item in items] == [item.id for item in (*graph.entities, *graph.facts)]
    assert noted == {(item.id, flag) for item in items for flag in item.flags}
    assert noted == {
        (fault.item, fault.reason) for fault in validate_graph(mended, ontology).faults
    }
    assert plain_pyshacl(rdf, ontology)[0]
