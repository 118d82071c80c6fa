"""Validation, repair and flags."""

import subprocess
import sys
from dataclasses import replace

import pytest
from conformance.cases import (
    EX,
    TEXT,
    ScriptedDiscoverer,
    conformed,
    entity,
    fact,
    graph_of,
    named_triples,
    plain_pyshacl,
    rdf_of,
    write_ontology,
)

from threatloom.agents.embedded.typer import EmbeddedTyper
from threatloom.conformance.verdict import validate_graph
from threatloom.errors import AgentError
from threatloom.graph import FALLBACK_ATTRIBUTE, FALLBACK_CLASS, FALLBACK_RELATION, Indicator
from threatloom.graph_json import to_json
from threatloom.ontology import Discoverer, load_ontology
from threatloom.settings import Settings
from threatloom.stages.conform import conform

HERON, NEWT = entity("Copper Heron", "Group"), entity("GLASSNEWT", "Malware", hint="backdoor")
NORWAY, CHILE = entity("Norway", "Place"), entity("Chile", "Place")
USES_PROGRAMS = "[] sh:targetClass ex:Group ; sh:property [ sh:path ex:uses; sh:class ex:Program ]."


def requires(property_, class_="Malware", more=""):
    part = f"[ sh:path ex:{property_} ; sh:minCount 1 ; {more} ]"
    return f"[] sh:targetClass ex:{class_} ; sh:property {part} .\n"


def faults(ontology, *items):
    found = validate_graph(graph_of(ontology, *items), ontology).faults
    return [(fault.name, fault.constraint) for fault in found]


def test_a_conforming_graph_is_unchanged(tmp_path):
    ontology = write_ontology(tmp_path, USES_PROGRAMS)
    graph = graph_of(ontology, HERON, NEWT, fact("Copper Heron", "uses", "GLASSNEWT"))
    discoverer = ScriptedDiscoverer(ontology)
    assert conform(graph, discoverer) == graph
    assert discoverer.asked == []


def test_a_violation_goes_back_to_discovery_with_its_reason(tmp_path):
    ontology = write_ontology(tmp_path, USES_PROGRAMS)
    discoverer = ScriptedDiscoverer(ontology, properties=[("uses", 0.6), ("basedIn", 0.58)])
    graph = graph_of(ontology, HERON, NORWAY, fact("Copper Heron", "uses", "Norway"))
    [mended] = conform(graph, discoverer).facts
    assert (mended.property, mended.flags) == (str(EX.basedIn), ())
    assert mended.typing.route == "repair:search"
    assert discoverer.asked == ["ex:uses fails. Class: ex:uses must be a ex:Program"]


def test_a_distant_second_choice_is_no_repair(tmp_path):
    ontology = write_ontology(tmp_path, USES_PROGRAMS)
    wrong = fact("Copper Heron", "uses", "Norway", phrase="attacked")
    [mended] = conformed(ontology, HERON, NORWAY, wrong, properties=[("basedIn", 0.3)]).facts
    assert (mended.property, mended.phrase) == (FALLBACK_RELATION, "attacked")


def test_three_attempts_and_then_a_flag(tmp_path):
    classes = ["Group", "Tool", "Program", "Place", "Malware"]
    ontology = write_ontology(tmp_path, "".join(requires("hash", name) for name in classes))
    discoverer = ScriptedDiscoverer(ontology, classes=[(name, 0.7) for name in classes])
    [kept] = conform(graph_of(ontology, entity("unnamed", "Malware")), discoverer).entities
    assert len(discoverer.asked) == 3
    assert (kept.class_, kept.flags) == (str(EX.Malware), ("ex:hash needs at least 1 value(s)",))


def test_a_missing_value_is_never_invented(tmp_path):
    ontology = write_ontology(tmp_path, requires("hash"))
    graph = conformed(ontology, NEWT, classes=[("Tool", 0.4)], by_meaning={"name": "name"})
    assert graph.entities == (replace(NEWT, flags=("ex:hash needs at least 1 value(s)",)),)
    assert graph.facts == ()


def test_an_entity_may_become_its_superclass(tmp_path):
    ontology = write_ontology(tmp_path, requires("hash"))
    [mended] = conformed(ontology, NEWT, classes=[("Program", 0.4)]).entities
    assert (mended.class_, mended.flags) == (str(EX.Program), ())


def test_a_listed_kind_is_taken_only_where_the_report_says_it(tmp_path):
    ontology = write_ontology(tmp_path, requires("kind", more='sh:in ("Backdoor" "Worm")'))
    graph = conformed(ontology, NEWT)
    [taken] = graph.facts
    assert (taken.value, taken.origin) == ("backdoor", "conform")
    assert graph.report.quote(taken.evidence[0]) == TEXT[:59]
    assert named_triples(rdf_of(graph), EX.kind) == [("GLASSNEWT", "Backdoor")]
    assert conformed(ontology, replace(NEWT, hint="worm")).entities[0].flags


@pytest.mark.parametrize(("meaning", "supplied"), [("indicates", True), ("delivers", False)])
def test_a_hash_is_taken_only_from_a_fact_that_says_whose_it_is(tmp_path, meaning, supplied):
    ontology = write_ontology(tmp_path, requires("hash"))
    md5 = Indicator("md5", "ab" * 16, "malicious")
    sample = entity("abab", hint="file hash", indicator=md5)
    link = fact("abab", None, "GLASSNEWT", meaning=meaning)
    graph = conformed(ontology, NEWT, sample, link, by_meaning={"file hash": "hash"})
    assert [f.value for f in graph.facts if f.origin == "conform"] == [md5.value] * supplied
    assert bool(graph.entities[0].flags) != supplied


def test_the_embedded_team_supplies_a_name_but_does_not_take_it_for_a_hash(tmp_path):
    ontology = write_ontology(tmp_path, requires("name", "Group") + requires("hash", "Program"))
    discoverer = Discoverer(ontology, EmbeddedTyper(), Settings(ontology.name))
    group = replace(HERON, hint="threat actor")
    graph = conform(graph_of(ontology, group, NEWT), discoverer)
    assert [(f.property, f.value) for f in graph.facts] == [(str(EX.name), "Copper Heron")]
    assert [bool(e.flags) for e in graph.entities] == [False, True]
    assert conform(graph, discoverer) == graph


def test_the_least_certain_value_is_the_one_too_many(tmp_path):
    shape = "[] sh:targetClass ex:Group ; sh:property [ sh:path ex:basedIn ; sh:maxCount 1 ] ."
    ontology = write_ontology(tmp_path, shape)
    weak = fact("Copper Heron", "basedIn", "Norway", confidence=0.6)
    strong = fact("Copper Heron", "basedIn", "Chile", confidence=0.9)
    graph = conformed(ontology, HERON, NORWAY, CHILE, weak, strong, properties=[("uses", 0.6)])
    assert graph.facts == (replace(weak, flags=("ex:basedIn allows at most 1 value(s)",)), strong)
    assert named_triples(rdf_of(graph), EX.basedIn) == [("Copper Heron", "Chile")]


def test_hedged_facts_are_checked_but_not_counted(tmp_path):
    ontology = write_ontology(
        tmp_path, USES_PROGRAMS + requires("basedIn", "Malware", "sh:maxCount 1")
    )
    maybe = [fact("GLASSNEWT", "basedIn", p, modality="hedged") for p in ("Norway", "Chile")]
    wrong = fact("Copper Heron", "uses", "Chile", modality="hedged")
    assert faults(ontology, HERON, NEWT, NORWAY, CHILE, *maybe, wrong) == [
        ("GLASSNEWT", "MinCount"),
        ("Copper Heron is linked to Chile", "Class"),
    ]


def test_what_depends_on_a_withheld_class_is_flagged_and_not_retyped(tmp_path):
    ontology = write_ontology(tmp_path, USES_PROGRAMS + requires("hash"))
    graph = conformed(ontology, HERON, NEWT, fact("Copper Heron", "uses", "GLASSNEWT"))
    assert graph.facts[0].property == str(EX.uses)
    assert graph.facts[0].flags == ("ex:uses must be a ex:Program",)
    assert plain_pyshacl(rdf_of(graph), ontology)[0]


def test_a_cause_is_repaired_before_its_effect(tmp_path):
    ontology = write_ontology(
        tmp_path, "ex:uses rdfs:range ex:Program ." + requires("basedIn", "Group")
    )
    script = {"properties": [("basedIn", 0.6)], "classes": [("Tool", 0.7)]}
    graph = conformed(ontology, HERON, NORWAY, fact("Copper Heron", "uses", "Norway"), **script)
    assert (graph.entities[0], graph.facts[0].property) == (HERON, str(EX.basedIn))


def test_a_month_is_not_given_a_day(tmp_path):
    ontology = write_ontology(tmp_path, "ex:seen rdfs:range xsd:date .")
    dates = [fact("GLASSNEWT", "seen", value=text) for text in ("March 2017", "3 March 2017")]
    graph = conformed(ontology, NEWT, *dates)
    assert [(f.property, f.value) for f in graph.facts] == [
        (FALLBACK_ATTRIBUTE, "March 2017"),
        (str(EX.seen), "3 March 2017"),
    ]
    assert named_triples(rdf_of(graph), EX.seen) == [("GLASSNEWT", "2017-03-03")]


def test_each_iri_must_exist(tmp_path):
    ontology = write_ontology(tmp_path)
    items = HERON, entity("GLASSNEWT", "Implant"), fact("Copper Heron", "wields", "GLASSNEWT")
    assert [constraint for _, constraint in faults(ontology, *items)] == ["Exists", "Exists"]
    graph = conformed(ontology, *items, properties=[("uses", 0.3)])
    assert (graph.entities[1].class_, graph.facts[0].property) == (FALLBACK_CLASS, str(EX.uses))


def test_without_shapes_domain_range_and_disjointness_are_checked(tmp_path):
    axioms = """ex:uses rdfs:domain ex:Group ; rdfs:range ex:Program .
        ex:basedIn rdfs:range ex:Place . ex:Place owl:disjointWith ex:Program ."""
    ontology = write_ontology(tmp_path, axioms)
    facts = [
        fact("Copper Heron", "runs", "GLASSNEWT"),
        fact("GLASSNEWT", "uses", "Copper Heron", phrase="is used by", inverse=True),
        fact("Norway", "uses", "GLASSNEWT"),
        fact("Copper Heron", "uses", "Norway"),
        fact("Copper Heron", "uses", "Chile", phrase="uses"),
        fact("Copper Heron", "basedIn", "Chile", confidence=0.5),
    ]
    assert faults(ontology, HERON, NEWT, NORWAY, entity("Chile"), *facts) == [
        ("Norway is linked to GLASSNEWT", "Domain"),
        ("Copper Heron is linked to Norway", "Range"),
        ("Copper Heron is linked to Chile", "Disjoint"),
    ]


def test_a_failing_typer_leaves_a_flag_and_a_warning(tmp_path):
    class Failing(ScriptedDiscoverer):
        def type_fact(self, *arguments):
            raise AgentError("the server is down")

    ontology = write_ontology(tmp_path, USES_PROGRAMS)
    graph = graph_of(ontology, HERON, NORWAY, fact("Copper Heron", "uses", "Norway"))
    failed = conform(graph, Failing(ontology))
    assert failed.facts[0].flags
    assert failed.warnings == ("conformance: a repair failed: the server is down",)
    again = conform(failed, ScriptedDiscoverer(ontology))
    assert (again.facts[0].flags, again.warnings) == ((), ())


def test_a_sparql_violation_is_repaired_too(tmp_path):
    shape = f"""[] sh:targetClass ex:Group ; sh:property [ sh:path ex:uses ; sh:sparql [
        sh:message "a place is not used" ; sh:select
        "SELECT $this ?value WHERE {{ $this $PATH ?value . ?value a <{EX.Place}> }}" ] ]."""
    ontology = write_ontology(tmp_path, shape)
    discoverer = ScriptedDiscoverer(ontology, properties=[("basedIn", 0.6)])
    graph = graph_of(ontology, HERON, NORWAY, fact("Copper Heron", "uses", "Norway"))
    assert conform(graph, discoverer).facts[0].property == str(EX.basedIn)
    assert "a place is not used" in discoverer.asked[0]


def test_a_conforming_graph_needs_no_rdf_library(tmp_path):
    ontology = load_ontology("stix")
    actor, malware = (ontology.find(name)[0].iri for name in ("threat actor", "malware"))
    uses = fact("Copper Heron", ontology.find("uses")[0].iri, "GLASSNEWT")
    graph = graph_of(ontology, entity("Copper Heron", actor), entity("GLASSNEWT", malware), uses)
    assert validate_graph(graph, ontology).conforms
    (tmp_path / "graph.json").write_text(to_json(graph))
    script = """if True:
        import sys, threatloom.graph_json, threatloom.ontology, threatloom.conformance.verdict as v
        graph = threatloom.graph_json.load_graph(sys.argv[1])
        result = v.validate_graph(graph, threatloom.ontology.load_ontology("stix"))
        print(result.conforms, "rdflib" in sys.modules)"""
    command = [sys.executable, "-c", script, tmp_path / "graph.json"]
    assert subprocess.check_output(command, text=True) == "True False\n"
