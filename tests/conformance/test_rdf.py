"""The `turtle` and `jsonld` formats, and the data file that shapes them."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import rdflib
from conformance.cases import (
    EX,
    TEXT,
    conformed,
    entity,
    fact,
    graph_of,
    named_triples,
    plain_pyshacl,
    rdf_of,
    write_ontology,
)
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rdflib import OWL, RDF, RDFS, SKOS

from threatloom.conformance import Validator
from threatloom.errors import UsageError
from threatloom.export import render_all
from threatloom.graph import Indicator
from threatloom.graph_json import to_json
from threatloom.ontology import load_ontology

HERON, NEWT = entity("Copper Heron", "Group", aliases=("TA9901",)), entity("GLASSNEWT", "Malware")
DEPLOYED = fact(
    "GLASSNEWT",
    "uses",
    "Copper Heron",
    phrase="was deployed by",
    inverse=True,
    meaning="uses",
    meaning_inverse=True,
)
MAYBE = fact("GLASSNEWT", "basedIn", "Chile", phrase="may run in", modality="hedged")
ITEMS = HERON, NEWT, entity("Chile", "Place"), DEPLOYED, MAYBE
LINKS = """
ex:Link a owl:Class . ex:from a owl:ObjectProperty . ex:to a owl:ObjectProperty .
[] sh:targetClass ex:Link ; sh:property [ sh:path ex:to ; sh:class ex:Program ; sh:minCount 1 ] .
"""
PROFILE = """
name = "ex:name"
[relationship]
class = "ex:Link"
source = "ex:from"
target = "ex:to"
kind = "ex:kind"
"""


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return write_ontology(tmp_path_factory.mktemp("plain"))


def test_only_asserted_facts_are_triples_and_they_run_as_their_property_does(plain):
    rdf = rdf_of(graph_of(plain, *ITEMS))
    assert named_triples(rdf, EX.uses) == [("Copper Heron", "GLASSNEWT")]
    assert named_triples(rdf, EX.basedIn) == []
    assert named_triples(rdf, SKOS.altLabel) == [("Copper Heron", "TA9901")]


def test_the_query_in_the_docs_gives_each_fact_with_its_evidence(plain):
    page = (Path(__file__).parents[2] / "docs" / "conformance.md").read_text()
    query = re.search(r"```sparql\n(.*?)```", page, re.DOTALL)[1]
    rows = rdf_of(graph_of(plain, *ITEMS)).query(query)
    assert sorted(tuple(part.toPython() for part in row) for row in rows) == [
        ("Copper Heron", str(EX.uses), "GLASSNEWT", "asserted", 0.8, TEXT[:59], 1),
        ("GLASSNEWT", str(EX.basedIn), "Chile", "hedged", 0.8, TEXT[:59], 1),
    ]


def test_a_flagged_item_is_a_record_with_its_reason(plain):
    items = replace(HERON, flags=("doubtful",)), NEWT, replace(DEPLOYED, flags=("wrong",))
    rdf = rdf_of(graph_of(plain, *items))
    notes = {str(note): rdf.value(s, RDF.predicate) for s, note in rdf[: SKOS.editorialNote]}
    assert notes == {"doubtful": RDF.type, "wrong": EX.uses}
    assert (None, EX.uses, None) not in rdf and (None, RDF.type, EX.Group) not in rdf
    assert ("Copper Heron", str(OWL.Thing)) in named_triples(rdf, RDF.type)


def test_an_iri_that_does_not_exist_is_not_written(plain):
    text = render_all([graph_of(plain, entity("Chile", "https://a b>"))], "turtle")
    notes = rdflib.Graph().parse(data=text).objects(None, SKOS.editorialNote)
    assert list(map(str, notes)) == ["https://a b> is not a class of the ontology"]


def test_a_closed_shape_costs_the_labels_and_no_flag(tmp_path):
    shape = "[] sh:targetClass ex:Malware ; sh:closed true ; sh:ignoredProperties (rdf:type) ."
    ontology = write_ontology(tmp_path, shape)
    graph = conformed(ontology, HERON, NEWT, DEPLOYED)
    rdf = rdf_of(graph)
    assert not any(item.flags for item in (*graph.entities, *graph.facts))
    assert (None, RDF.type, EX.Malware) in rdf and (None, None, rdflib.Literal("GLASSNEWT")) in rdf
    assert plain_pyshacl(rdf, ontology)[0]


def test_a_class_that_a_shape_demands_of_all_instances_is_written_too(tmp_path):
    shapes = """[] sh:targetClass ex:Malware ; sh:class ex:Tool .
        [] sh:targetClass ex:Group ; sh:class ex:Place . ex:Place owl:disjointWith ex:Group ."""
    graph = conformed(write_ontology(tmp_path, shapes), NEWT, HERON)
    assert [entity.flags for entity in graph.entities] == [(), ("a ex:Group must be a ex:Place",)]
    assert ("GLASSNEWT", str(EX.Tool)) in named_triples(rdf_of(graph), RDF.type)


def test_iris_outlive_retyping_and_differ_between_reports(plain):
    graph = graph_of(plain, HERON)
    retyped = graph_of(load_ontology("stix"), entity("Copper Heron"))
    other = replace(graph, report=replace(graph.report, id="report-2"))
    assert len(set(rdf_of(graph, retyped).subjects(SKOS.prefLabel))) == 1
    assert len(set(rdf_of(graph, other).subjects(SKOS.prefLabel))) == 2


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.text(st.sampled_from("\"'\\\n\r\t\0\x1b <>@.;#é😀\u2028"), min_size=1, max_size=8))
@example('a\n"')
@example('\n\\"')
@example('\n"""" .\\')
def test_both_formats_hold_the_same_triples_and_any_name(plain, name):
    graph = graph_of(plain, *ITEMS, replace(entity("Norway"), name=name))
    text = render_all([graph], "jsonld")
    assert all(isinstance(namespace, str) for namespace in json.loads(text)["@context"].values())
    turtle = rdf_of(graph)
    assert set(turtle) == set(rdflib.Graph().parse(data=text, format="json-ld"))
    assert (None, SKOS.prefLabel, rdflib.Literal(name)) in turtle


def test_a_file_name_that_is_not_text_is_still_written(plain):
    graph = graph_of(plain, HERON)
    graph = replace(graph, report=replace(graph.report, source="caf\udce9.txt"))
    for format in ("turtle", "jsonld"):
        assert b"caf" in render_all([graph], format).encode()


def test_no_graphs_make_an_empty_file():
    assert len(rdf_of()) == 0
    assert json.loads(render_all([], "jsonld")).get("@graph", []) == []


def test_the_text_is_the_same_in_every_process(plain, tmp_path):
    graph = graph_of(plain, *ITEMS)
    (tmp_path / "graph.json").write_text(to_json(graph))
    script = """import sys, threatloom.export as e, threatloom.graph_json as j
for name in "turtle", "jsonld": print(e.render_all([j.load_graph(sys.argv[1])], name), end="")"""
    command = [sys.executable, "-c", script, tmp_path / "graph.json"]
    text = subprocess.check_output(command, text=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert text == render_all([graph], "turtle") + render_all([graph], "jsonld")


def test_a_data_file_makes_relations_into_nodes_that_are_validated(tmp_path):
    ontology = write_ontology(tmp_path, LINKS, PROFILE)
    graph = conformed(ontology, *ITEMS, fact("Copper Heron", None, "Chile"))
    rdf = rdf_of(graph)
    [link] = rdf.subjects(RDF.type, EX.Link)
    said = [rdf.value(link, EX["from"] / EX.name), rdf.value(link, EX.kind)]
    said.append(rdf.value(link, EX.to / EX.name))
    assert list(map(str, said)) == ["Copper Heron", "uses", "GLASSNEWT"]
    assert graph.facts[-1].flags == ("ex:to must be a ex:Program",)
    assert plain_pyshacl(rdf, ontology)[0]


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("name = ", "not TOML"),
        ('nmae = "ex:name"', "unknown key `nmae`"),
        ('name = "ex:title"', "ex:title is not in the ontology"),
        ('name = "ex:Group"', "ex:Group is not a property"),
        ("relationship = 1", "`relationship` must be a table"),
        ('[relationship]\nclass = "ex:Link"', "lacks `source`"),
        ('[indicators.md5]\nproperty = "ex:hash"\nnode-class = "ex:Link"', "lacks `node-property`"),
        (PROFILE + 'constants = { "ex:kind" = [] }', "must be a string, integer or boolean"),
    ],
)
def test_a_faulty_data_file_is_named_with_its_fault(tmp_path, profile, message):
    with pytest.raises(UsageError, match=f"desk.threatloom.toml: .*{message}"):
        Validator(write_ontology(tmp_path, LINKS, profile))


def test_under_uco_relations_are_nodes_and_values_are_in_facets():
    pytest.importorskip("case_utils")
    uco = load_ontology("uco")
    core, observable, types = (
        rdflib.Namespace(f"https://ontology.unifiedcyberontology.org/uco/{name}/")
        for name in ("core", "observable", "types")
    )
    domain = Indicator("domain-name", "relay.example", "malicious")
    graph = conformed(
        uco,
        entity("Copper Heron"),
        entity("relay[.]example", str(observable.DomainName), indicator=domain),
        entity("abab", str(types.Hash), indicator=Indicator("md5", "ab" * 16, "malicious")),
        entity("setup.exe", str(observable.File)),
        fact("setup.exe", str(observable.sizeInBytes), value="1,024"),
        fact(
            "abab", None, "Copper Heron", phrase="is used by", meaning="uses", meaning_inverse=True
        ),
        fact("Copper Heron", None, "relay[.]example", modality="hedged"),
    )
    assert not any(item.flags for item in (*graph.entities, *graph.facts))
    rdf = rdf_of(graph)
    [node] = rdf.subjects(RDF.type, core.Relationship)
    assert str(rdf.value(node, core.source / core.name)) == "Copper Heron"
    hash_ = rdf.value(node, core.target / core.hasFacet / observable.hash)
    assert str(rdf.value(hash_, types.hashValue)) == "ab" * 16
    in_facets = [
        named_triples(rdf, core.hasFacet / observable[p]) for p in ("value", "sizeInBytes")
    ]
    assert in_facets == [[("relay[.]example", "relay.example")], [("setup.exe", "1024")]]
    assert (None, RDFS.subClassOf, core.UcoObject) in rdf
    assert plain_pyshacl(rdf, uco)[0]
