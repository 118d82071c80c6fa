import json
import socket
import subprocess
import sys

import pytest
import rdflib

from threatloom.errors import UsageError
from threatloom.ontology import load_ontology, sources

O = "https://example.org/o#"  # noqa: E741
SMALL = (
    ':Malware a owl:Class ; rdfs:comment "Code nuisible, très." . :Worm rdfs:subClassOf :Malware .'
)


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("looked up a host"))


def names(iris):
    return sorted(iri.removeprefix(O) for iri in iris)


@pytest.mark.parametrize(
    ("syntax", "name"),
    [("xml", "o.owl"), ("turtle", "o.owl"), ("json-ld", "o.json"), ("nt", "o.nt"), ("xml", "o")],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_syntax_and_encoding_gives_the_same_terms(write, tmp_path, syntax, name, encoding):
    original = write(SMALL)
    text = rdflib.Graph().parse(original).serialize(format=syntax)
    (tmp_path / name).write_text(text.replace("\n", "\r\n"), encoding=encoding)
    assert load_ontology(str(tmp_path / name)).classes == load_ontology(str(original)).classes


def test_a_folder_is_read_whole_except_for_what_is_not_rdf(write, tmp_path):
    write(":Malware a owl:Class .", "a.ttl")
    write(":Tool a owl:Class .", "deep/b.TTL")
    write("broken", ".hidden/c.ttl")
    (tmp_path / "package.json").write_text('{"name": "x"}')
    (tmp_path / "threatloom.toml").write_text("x = 1")
    assert names(load_ontology(str(tmp_path)).classes) == ["Malware", "Tool"]


def test_imports_come_from_neighbours_catalogs_and_paths_and_the_rest_are_named(write, tmp_path):
    main = write(
        "<https://example.org/main> a owl:Ontology ; owl:imports <https://example.org/near>,"
        "<https://example.org/far>, <lib/path.ttl>, <https://example.org/lost> . :A a owl:Class ."
    )
    write(
        "<https://example.org/near> a owl:Ontology ; owl:imports <https://example.org/main> ."
        ":Near a owl:Class .",
        "n.ttl",
    )
    write(":Far a owl:Class .", "lib/far away.ttl")
    write(":Path a owl:Class .", "lib/path.ttl")
    write(":Unasked a owl:Class .", "other.ttl")
    write("near lost broken", "broken.ttl")
    (tmp_path / "catalog-v001.xml").write_text(
        '<catalog><uri name="https://example.org/far" uri="lib/far%20away.ttl"/>'
        '<uri name="https://example.org/lost" uri="https://example.org/lost.ttl"/></catalog>'
    )
    ontology = load_ontology(str(main))
    assert names(ontology.classes) == ["A", "Far", "Near", "Path"]
    assert len(ontology.warnings) == 1
    assert "https://example.org/lost is missing" in ontology.warnings[0]


def test_the_cache_follows_content_and_imports(write, tmp_path):
    main = write("[] a owl:Ontology ; owl:imports <part.ttl> . :A a owl:Class .")
    write(":B a owl:Class .", "part.ttl")
    first = load_ontology(str(main))
    copy = write("[] a owl:Ontology ; owl:imports <part.ttl> . :A a owl:Class .", "c/ontology.ttl")
    write(":B a owl:Class .", "c/part.ttl")
    assert load_ontology(str(copy)).folder == first.folder
    write(":C a owl:Class .", "part.ttl")
    assert names(load_ontology(str(main)).classes) == ["A", "C"]


def test_a_warm_start_does_not_import_rdflib(write):
    path = str(write(SMALL))
    assert len(load_ontology(path).rdf) == 3
    code = (
        "import sys; from threatloom.ontology import load_ontology;"
        "print(len(load_ontology(sys.argv[1]).classes), 'rdflib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "2 False\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("@prefix : <x:> .\n:a :b :c ;\n:d nope:e .", "line 3"),
        ('<x:a> <x:b> "unfinished', "not valid Turtle"),
        ('<?xml version="1.0"?>\n<rdf:RDF xmlns:rdf="x:">\n<a></b>', "not valid RDF/XML"),
        ('{"@id": ', "not valid JSON-LD"),
        ('<?xml version="1.0"?><Ontology xmlns="x:"/>', "Save the ontology as Turtle"),
        ("Prefix(:=<x:>)", "Save the ontology as Turtle"),
        ("", "declares no class"),
        ("<x:a b> a <http://www.w3.org/2002/07/owl#Class> .", "x:a b"),
        (json.dumps({"@context": "https://example.org/c"}), "nothing is fetched"),
        (json.dumps({"a": {"@context": [{"@import": "c.json"}]}}), "nothing is fetched"),
    ],
)
def test_a_broken_file_is_named_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "bad.owl").write_text(content)
    with pytest.raises(UsageError, match=cause) as caught:
        load_ontology(str(path))
    assert str(caught.value).startswith(str(path)) and "\n" not in str(caught.value)


def test_what_is_absent_or_too_large_is_refused(write, tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="holds no ontology file"):
        load_ontology(str(tmp_path))
    with pytest.raises(UsageError, match="Give stix, uco"):
        load_ontology("stiks")
    monkeypatch.setattr(sources, "find_spec", lambda _: None)
    with pytest.raises(UsageError, match=r"\.\[uco\]"):
        load_ontology("uco")
    monkeypatch.setattr(sources, "MAX_BYTES", 10)
    with pytest.raises(UsageError, match="larger than"):
        load_ontology(str(write(SMALL)))


def test_labels_and_definitions_under_any_property(load):
    classes = load("""
        :C0017 a owl:Class ; skos:prefLabel "Schadsoftware"@de, "Malware"@en-GB ;
            skos:altLabel "badware" ; :definition "Harmful <b>code</b>." ; rdfs:comment "To do." .
        :RemoteAccessTrojan-RAT a owl:Class .
        :IPv4Address a owl:Class .
        :Victim a owl:Class ; rdfs:label "Opfer"@de .
        :Old a owl:Class ; owl:deprecated true .
    """).classes
    malware = classes[O + "C0017"]
    assert (malware.label, malware.synonyms) == ("malware", ("badware",))
    assert malware.description.startswith("Harmful code")
    assert classes[O + "RemoteAccessTrojan-RAT"].synonyms == ("rat",)
    assert classes[O + "IPv4Address"].label == "ipv4 address"
    assert classes[O + "Victim"].label == "victim"
    assert names(iri for iri in classes if classes[iri].deprecated) == ["Old"]


def test_hierarchies_with_several_parents_cycles_and_disjointness(load):
    ontology = load("""
        :A rdfs:subClassOf :B . :B rdfs:subClassOf :A .
        :C owl:equivalentClass [ owl:intersectionOf ( :A :D ) ] ; a owl:Class .
        :D a owl:Class . :E a owl:Class . [] a owl:AllDisjointClasses ; owl:members ( :D :E ) .
    """)
    assert names(ontology.ancestors(O + "C")) == ["A", "B", "C", "D"]
    assert ontology.are_disjoint(O + "C", O + "E") and ontology.are_disjoint(O + "E", O + "C")
    assert not ontology.are_disjoint(O + "A", O + "E")


def test_domains_from_unions_parents_inverses_restrictions_and_shapes(load):
    found = load("""
        :A a owl:Class ; rdfs:subClassOf [ owl:onProperty :only ; owl:allValuesFrom :B ] .
        :B a owl:Class . :C a owl:Class . :only a owl:ObjectProperty .
        :uses a owl:ObjectProperty ; rdfs:domain [ owl:unionOf ( :A :B ) ] ; rdfs:range :C .
        :runs a owl:ObjectProperty ; rdfs:subPropertyOf :uses .
        :usedBy a owl:ObjectProperty ; owl:inverseOf :uses .
        [] sh:targetClass :C ; sh:property [ sh:path :size ; sh:datatype xsd:integer ],
            [ sh:path :near ; sh:or ( [ sh:class :A ] [ sh:class :B ] ) ] .
    """).properties
    assert names(found[O + "runs"].domains) == names(found[O + "usedBy"].ranges) == ["A", "B"]
    assert found[O + "only"].pairs == ((O + "A", O + "B"),)
    assert found[O + "near"].pairs == ((O + "C", O + "A"), (O + "C", O + "B"))
    size = found[O + "size"]
    assert (size.attribute, size.relation, names(size.holders)) == (True, False, ["C"])


def test_schema_org_idioms(load):
    ontology = load("""
        schema:Text a rdfs:Class, schema:DataType ; rdfs:label "Text" .
        schema:Person a rdfs:Class ; rdfs:subClassOf <https://other.example/Party> .
        <https://other.example/Party> a rdfs:Class .
        schema:Enumeration a rdfs:Class . schema:Day rdfs:subClassOf schema:Enumeration .
        schema:author a rdf:Property ; schema:domainIncludes schema:Person ;
            schema:rangeIncludes schema:Person, schema:Text .
        schema:writer a rdf:Property ; schema:supersededBy schema:author .
    """)
    assert [c.label for c in ontology.classes.values() if c.kind == "entity"] == ["person"]
    author = ontology.properties["https://schema.org/author"]
    assert author.relation and author.attribute and author.ranges == author.domains
    assert ontology.properties["https://schema.org/writer"].deprecated


def test_a_skos_scheme_is_a_class_hierarchy(load):
    ontology = load(":a a skos:Concept ; skos:narrower :b . :b a skos:Concept .")
    assert names(ontology.ancestors(O + "b")) == ["a", "b"]


def test_vocabularies_facets_and_relationships_are_not_entity_classes(load):
    ontology = load("""
        :Level a owl:Class ; owl:oneOf ( :low :high ) .
        :MalwareType rdfs:subClassOf :OpenVocabulary .
        :AccountEnumeration a owl:Class . :Relationship a owl:Class .
        :hasFacet a owl:ObjectProperty ; rdfs:range :Facet .
        :FileFacet rdfs:subClassOf :Facet . :Digest rdfs:subClassOf :Facet .
        :Archive rdfs:subClassOf :File, [ owl:onProperty :hasFacet ; owl:someValuesFrom :Digest ] .
        :size a owl:DatatypeProperty ; rdfs:domain :FileFacet .
    """)
    offered = (iri for iri, class_ in ontology.classes.items() if class_.kind == "entity")
    assert names(offered) == ["AccountEnumeration", "Archive", "File"]
    assert names(ontology.facets(O + "Archive")) == ["Digest", "FileFacet"]
    assert ontology.facet_for(O + "Archive", O + "size") == O + "FileFacet"


def test_uco_loads_by_name_without_case():
    pytest.importorskip("case_utils")
    ontology = load_ontology("uco")
    assert len(ontology.classes) > 400 and ontology.has_shapes and ontology.facet_link
    assert not any("caseontology" in iri for iri in ontology.classes)
