from dataclasses import replace
from pathlib import Path

import pytest

from threatloom.agents.embedded.typer import EmbeddedTyper
from threatloom.agents.roles import Choice, Option, Question
from threatloom.embedding import embed
from threatloom.errors import AgentError, UsageError
from threatloom.graph import FALLBACK_CLASS, Entity, Fact, Graph, Indicator, Report, Span
from threatloom.ontology import Discoverer, Index, load_ontology
from threatloom.ontology.model import local_name
from threatloom.ontology.values import datatype_of
from threatloom.settings import Settings
from threatloom.stages.typing import assign_types

DESK = str(Path(__file__).parents[2] / "examples" / "watch-desk.ttl")
TEXT = "Copper Heron used it."
ACTOR, MALWARE = ("threat actor group", "threat actor"), ("backdoor", "malware")
VICTIM, FLAW = ("bank", "organization"), ("zero-day vulnerability", "vulnerability")
APPLICATION = ("application", "infrastructure")


class Scripted:
    """Takes the options with these labels in turn, and then declines."""

    def __init__(self, *labels):
        self.labels, self.shown, self.questions = list(labels), [], []

    def choose(self, question, options):
        self.questions.append(question)
        self.shown.append([option.label for option in options])
        return Choice(self.shown[-1].index(self.labels.pop(0))) if self.labels else None


def entity(kind, id="a", name="Glassnewt"):
    return Entity(id, name, (Span(0, 12),), hint=kind[0], category=kind[1])


def graph_of(*entities, facts=()):
    return Graph(Report("r", "r.txt", TEXT), entities, tuple(facts))


def discoverer(ontology, typer=None, **settings):
    ontology = load_ontology(ontology) if isinstance(ontology, str) else ontology
    return Discoverer(ontology, typer or EmbeddedTyper(), Settings(**settings))


def class_of(ontology, kind, **fields):
    one = replace(entity(kind), **fields)
    return local_name(discoverer(ontology).type_entity(graph_of(one), one).class_)


def typed_fact(found, subject, phrase, meaning, end):
    """`meaning` has a leading ^ if it is inverse. `end` is a kind of entity, or a value."""
    value = end if isinstance(end, str) else None
    entities = [entity(subject)] + ([] if value else [entity(end, "b")])
    fact = Fact("f", "a", phrase, (Span(0, len(TEXT)),), None if value else "b", value)
    fact = replace(fact, meaning=meaning.lstrip("^"), meaning_inverse=meaning.startswith("^"))
    return assign_types(graph_of(*entities, facts=[fact]), found).facts[0]


def property_of(ontology, *statement):
    fact = typed_fact(discoverer(ontology), *statement)
    return "^" * fact.inverse + local_name(fact.property)


@pytest.mark.parametrize(
    ("kind", "stix", "desk"),
    [
        (ACTOR, "ThreatActor", "Adversary"),
        (("intelligence agency", "threat actor"), "ThreatActor", "Adversary"),
        (MALWARE, "Malware", "MaliciousCode"),
        (("ransomware", "malware"), "Malware", "Ransomware"),
        (("ransomware family", ""), "Malware", "Ransomware"),
        (("ransomware gang", ""), "ThreatActor", "Adversary"),
        (VICTIM, "Identity", "Company"),
        (FLAW, "Vulnerability", "SecurityFlaw"),
        (("operating system", "infrastructure"), "Software", "Product"),
        (("software version", "infrastructure"), "Software", "Product"),
        (("database", "infrastructure"), "Software", "Product"),
        (("C2 server", "infrastructure"), "Infrastructure", "Thing"),
        (("evasion technique", "attack behavior"), "AttackPattern", "Technique"),
        (("region", "location"), "Location", "Thing"),
        (("exported function", "malware feature"), "Thing", "Thing"),
        (("personal data", "information"), "Thing", "Thing"),
    ],
)
def test_classes_in_two_ontologies(kind, stix, desk):
    assert (class_of("stix", kind), class_of(DESK, kind)) == (stix, desk)


def test_an_indicators_type_outranks_its_hint_and_a_name_may_narrow_a_class():
    indicator = Indicator("ipv6-addr", "2001:db8::1", "malicious")
    assert class_of("stix", ("server", "infrastructure"), indicator=indicator) == "IPv6Address"
    assert class_of(DESK, ("malware", "malware"), name="Glassnewt ransomware") == "Ransomware"


def test_homonyms_narrower_classes_and_deprecated_ones_are_passed_over(load):
    ontology = load("""
        :Library rdfs:subClassOf :Organization . :MalwareAnalysis a owl:Class .
        :Tool a owl:Class ; owl:deprecated true .
    """)
    for kind in (("software library", "tool"), ("malware", "malware"), ("tool", "tool")):
        assert class_of(ontology, kind) == "Thing"


def test_a_class_in_the_wrong_branch_is_taken_only_if_nothing_else_fits(load):
    technique = ":Malware rdfs:subClassOf :AttackTechnique ."
    assert class_of(load(technique + ":Software a owl:Class ."), MALWARE) == "Software"
    assert class_of(load(technique), MALWARE) == "Malware"


def test_a_paraphrase_of_a_category_outranks_a_broader_class(load):
    ontology = load(":Software a owl:Class . :MaliciousApp rdfs:subClassOf :Software .")
    assert class_of(ontology, MALWARE) == "MaliciousApp"


def test_a_descriptive_name_outranks_a_loose_hint():
    assert class_of("stix", APPLICATION, name="unpatched mail servers") == "Infrastructure"


@pytest.mark.parametrize(
    ("statement", "stix", "desk"),
    [
        ((ACTOR, "deployed", "uses", MALWARE), "uses", "^usedBy"),
        ((MALWARE, "was deployed by", "^uses", ACTOR), "^uses", "usedBy"),
        ((MALWARE, "was used by", "", ACTOR), "^uses", "usedBy"),
        ((VICTIM, "fell victim to", "^targets", ACTOR), "^targets", "^attacks"),
        ((VICTIM, "went after", "targets", ACTOR), "seeAlso", "seeAlso"),  # never turned to fit
        ((ACTOR, "used", "exploits", FLAW), "targets", "exploits"),
        ((FLAW, "is in", "affects", APPLICATION), "^has", "^hasWeakness"),
        ((MALWARE, "was later seen dropping", "delivers", MALWARE), "drops", "^usedBy"),
        ((MALWARE, "was dropped by", "^delivers", MALWARE), "^drops", "usedBy"),
        ((MALWARE, "drops", "^delivers", MALWARE), "^drops", "usedBy"),  # the meaning decides
        ((ACTOR, "wrote", "^authored-by", MALWARE), "^authored-by", "seeAlso"),
        ((MALWARE, "is a", "is-a", MALWARE), "seeAlso", "seeAlso"),
        ((MALWARE, "removed a variant of", "other", MALWARE), "seeAlso", "seeAlso"),
        ((ACTOR, "has been active since", "dated", "2019"), "first_seen", "firstSeen"),
        ((FLAW, "was patched in", "dated", "March 2017"), "date", "label"),
        ((MALWARE, "is written in", "", "Rust"), "implementation_languages", "label"),
    ],
)
def test_properties_and_their_direction(statement, stix, desk):
    assert (property_of("stix", *statement), property_of(DESK, *statement)) == (stix, desk)


def test_a_noun_label_reads_as_has_that_noun(load):
    ontology = load(":Malware a owl:Class . :host a owl:ObjectProperty . :partOf a rdf:Property .")
    assert property_of(ontology, MALWARE, "hosts", "hosts", MALWARE) == "^host"
    assert property_of(ontology, MALWARE, "bundles", "contains", MALWARE) == "^partOf"


def test_an_attribute_must_be_able_to_hold_the_value(load):
    ontology = load("""
        :Malware a owl:Class .
        :firstSeen a owl:DatatypeProperty ; rdfs:range xsd:date .
        :firstObserved a owl:DatatypeProperty ; rdfs:range xsd:gYear .
    """)
    for value, expected in [
        ("3 May 2021", "firstSeen"),
        ("2021", "firstObserved"),
        ("May", "label"),
    ]:
        assert property_of(ontology, MALWARE, "emerged in", "dated", value) == expected


@pytest.mark.parametrize(
    ("value", "name"),
    [
        ("March 3, 2017", "date"),
        ("March 2017", "gYearMonth"),
        ("443", "integer"),
        ("1.2.3", "string"),
    ],
)
def test_datatypes(value, name):
    assert local_name(datatype_of(value)) == name


TREE = """
    :Plant rdfs:subClassOf :RootThing . :Animal rdfs:subClassOf :RootThing .
    :Bird rdfs:subClassOf :Animal, :Heron . :Heron rdfs:subClassOf :Bird .
"""


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ((), "Thing"),
        (("root thing",), "Thing"),  # it only groups
        (("root thing", "animal"), "Animal"),
        (("root thing", "animal", "animal"), "Animal"),
        (("root thing", "animal", "bird", "heron"), "Heron"),  # a cycle ends
    ],
)
def test_navigation_descends_until_the_typer_stops(load, path, expected):
    one = entity(("zzz", ""))
    typed = discoverer(load(TREE), Scripted(*path)).type_entity(graph_of(one), one)
    assert local_name(typed.class_) == expected
    assert typed.typing.route == ("fallback" if expected == "Thing" else "navigation")


def test_modes():
    one, typer = entity(MALWARE), Scripted("country")
    graph = graph_of(one)
    assert discoverer(DESK, typer).type_entity(graph, one).typing.route == "search"
    unreachable = discoverer(DESK, typer, discovery="search", entity_threshold=2)
    assert unreachable.type_entity(graph, one).class_ == FALLBACK_CLASS and not typer.shown
    listed = discoverer(DESK, typer, discovery="closed-list").type_entity(graph, one)
    assert (listed.typing.route, len(typer.shown[0])) == ("closed-list", 10)
    navigated = discoverer(DESK, discovery="navigation").type_entity(graph, one)
    assert (local_name(navigated.class_), navigated.typing.route) == ("MaliciousCode", "navigation")


def test_a_large_group_is_collapsed_and_then_searched(load):
    others = "".join(f":p{n}x a owl:DatatypeProperty ; rdfs:domain :Malware ." for n in range(20))
    ontology = load(
        others + ":Malware a owl:Class . :Worm rdfs:subClassOf :Malware ."
        ":size a owl:DatatypeProperty ; rdfs:domain :Malware ."
    )
    [group] = Index(ontology).navigate_attributes("Worm")
    assert (group.group, group.children) == (True, 21)
    assert len(Index(ontology).navigate_attributes("Worm", group.iri)) == 21
    above = Index(ontology).search_attributes("size", "Worm")[0].score + 0.05
    found = discoverer(ontology, Scripted("properties of malware"), predicate_threshold=above)
    fact = typed_fact(found, ("worm", "malware"), "size", "", "12")
    assert (local_name(fact.property), fact.typing.route) == ("size", "scoped-search")


def test_rediscovery_leaves_out_what_failed_and_passes_on_why():
    one, typer = entity(("ransomware", "malware")), Scripted()
    found, desk = discoverer(DESK, typer), "https://example.org/watch-desk#"
    again = found.type_entity(graph_of(one), one, {desk + "Ransomware"})
    assert again.class_ == desk + "MaliciousCode"
    excluded = {desk + "Ransomware", desk + "MaliciousCode", desk + "Product"}
    assert found.type_entity(graph_of(one), one, excluded, "why").class_ == FALLBACK_CLASS
    assert typer.questions[0].feedback == "why" and "malicious code" not in typer.shown[0]


def test_the_stage_keeps_old_types_and_notes_a_typer_that_fails():
    class Failing:
        concurrency = 2

        def choose(self, question, options):
            raise AgentError("no answer")

    graph = assign_types(graph_of(entity(MALWARE)), discoverer("stix"))
    kept = replace(graph.entities[0], class_="urn:edited")
    graph = replace(graph, entities=(kept, entity(("zzz", ""), "b")))
    graph = assign_types(graph, discoverer("stix", Failing()), only_new=True)
    assert [one.class_ for one in graph.entities] == ["urn:edited", FALLBACK_CLASS]
    assert (graph.ontology, graph.incomplete) == ("stix", ("type: 1 left untyped: no answer",))


def test_the_embedded_chooser_lets_the_context_settle_a_tie_or_declines():
    options = [Option("a", "river bank", score=0.75), Option("b", "financial firm", score=0.75)]

    def choice(sentence, shown=options):
        return EmbeddedTyper().choose(Question("class", "Alder", "bank", "", sentence), shown)

    assert choice("The river flooded its muddy shore.").index == 0
    assert choice("The financial company lends money to investors.").index == 1
    assert choice("Anything.", [replace(option, score=0.3) for option in options]) is None


def test_the_tools_refuse_an_unknown_class_and_a_senseless_threshold():
    with pytest.raises(UsageError, match="not a class"):
        Index(load_ontology("stix")).navigate_classes("Unicorn")
    with pytest.raises(UsageError, match="threshold"):
        Index(load_ontology("stix"), float("nan"))


def test_a_vector_does_not_depend_on_its_batch():
    assert (embed(["qzx worm", "a much longer text about banks"])[0] == embed(["qzx worm"])).all()
