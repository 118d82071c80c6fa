import json
import random
from dataclasses import replace

import pytest
import stix2
from export.oracles import stix_faults, stix_objects
from export.samples import HOSTILE_NAMES, SHA256, graph_of, heron, hostile, says, thing, value
from stix2validator.v21 import enums

from threatloom.export import render_all
from threatloom.export.words import table
from threatloom.graph import TLP_LEVELS
from threatloom.ontology import load_ontology
from threatloom.ontology.model import local_name

CLASSES = [local_name(iri) for iri in load_ontology("stix").classes]


def of_type(objects, type_):
    return [object_ for object_ in objects if object_["type"] == type_]


def triples(objects):
    name = {o["id"]: o.get("name") or o.get("value") for o in objects}
    return {
        (name[r["source_ref"]], r["relationship_type"], name[r["target_ref"]]): r
        for r in of_type(objects, "relationship")
    }


def awkward_values():
    values = [
        value("203.0.113.0/24", "ipv4-addr"),
        value("2001:db8::7", "ipv6-addr"),
        value("_dmarc.bad.example", "domain-name"),
        value("bad.example/no/scheme", "url"),
        value("http://bad.example/100%/é#a#b", "url"),
        value("http://bad.example:8080/a|b?c={d}", "url"),
        value("o'hara@bad.example", "email-addr"),
        value("C:\\Users\\Public\\svchost.exe", "file"),
        value("C:\\Temp", "directory"),
        value("HKCU\\Software\\Run", "windows-registry-key"),
        value("AS64500", "autonomous-system"),
        value("1BoatSLRHtKNngkdXEeobR76b53LETtpyT", "cryptocurrency-wallet"),
        value("CWE-79", "cwe", "reference"),
        value("ab" * 16, "md5"),
        value("ab" * 20, "sha1"),
        value("ab" * 64, "sha512"),
    ]
    facts = [says("NEWT", "touches", v.name, "communicates-with") for v in values]
    return graph_of([thing("NEWT", "Malware"), *values], facts)


def harmless(graph):
    entities = [
        replace(e, indicator=e.indicator and replace(e.indicator, role="victim"))
        for e in graph.entities
    ]
    return replace(graph, entities=tuple(entities))


@pytest.mark.parametrize(
    "graphs",
    [
        [],
        [graph_of([])],
        [heron(tlp="amber+strict", publisher="Example Labs"), hostile()],
        [awkward_values(), harmless(awkward_values())],
        [graph_of([thing(f"{c} 1", c, aliases=("Other",)) for c in CLASSES], date="2099")],
        [graph_of([], lead=level, tlp=level, date="2031-04") for level in TLP_LEVELS],
    ],
    ids=["nothing", "empty", "usual-and-hostile", "awkward-values", "every-class", "markings"],
)
def test_bundles_are_strictly_valid(graphs):
    text = render_all(graphs, "stix")
    assert stix_faults(text) == []
    assert stix2.parse(text, allow_custom=False, version="2.1")["type"] == "bundle"


def test_values_with_any_punctuation_are_strictly_valid():
    draw, pieces = random.Random(4), [*"ab1-_.:/?#@[]%'\"\\ |é", "xn--", "--", "%2f", "HKU"]
    shapes = {
        "url": ("http://{}", "https://a.example/{}"),
        "domain-name": ("{}.example",),
        "email-addr": ("{}@a.example", "a@{}.example"),
        "windows-registry-key": ("HKLM\\{}",),
        "file": ("{}.exe",),
    }
    values = {
        shape.format("".join(draw.choices(pieces, k=draw.randint(1, 4)))).strip().lower(): type_
        for type_ in shapes
        for shape in shapes[type_] * 10
    }
    entities = [value(*pair, role=draw.choice(["malicious", "victim"])) for pair in values.items()]
    facts = [says("NEWT", "touches", name, "communicates-with") for name in values]
    graph = graph_of([thing("NEWT", "Malware"), *entities], facts)
    assert stix_faults(render_all([graph], "stix")) == []


def test_the_tables_hold_only_what_the_validator_accepts():
    words = table("stix")
    for source, types in words["relationships"].items():
        for type_, targets in types.items():
            allowed = enums.RELATIONSHIPS[source][type_]
            assert set(targets.split()) <= ({allowed} if isinstance(allowed, str) else set(allowed))
    assert set(words["regions"]) <= set(enums.REGION_OV)
    assert set(words["malware-types"]) <= set(enums.MALWARE_TYPE_OV)
    assert set(words["infrastructure-types"]) <= set(enums.INFRASTRUCTURE_TYPE_OV)


def test_every_country_and_sector_that_can_be_linked_is_accepted():
    from threatloom.knowledge import load_catalogue
    from threatloom.knowledge.wording import word_lists

    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    codes = {a + b for a in letters for b in letters if load_catalogue().get(f"iso3166:{a}{b}")}
    assert len(codes) > 200
    assert codes - set(enums.COUNTRY_CODES) <= set(table("stix")["unofficial-codes"])
    assert set(word_lists("sectors")) <= set(enums.INDUSTRY_SECTOR_OV)


def test_relationships_run_the_right_way_and_quote_their_evidence():
    found = triples(stix_objects(heron(pages=(0,))))
    assert set(found) == {
        ("Copper Heron", "uses", "GLASSNEWT"),
        ("Copper Heron", "uses", "Mimikatz"),
        ("Copper Heron", "uses", "PowerShell"),
        ("Copper Heron", "targets", "Energy"),
        ("Copper Heron", "originates-from", "Peru"),
        ("Energy", "located-at", "Norway"),
        ("GLASSNEWT", "exploits", "CVE-2031-40001"),
        ("GLASSNEWT", "communicates-with", "relay.example"),
        (SHA256, "indicates", "GLASSNEWT"),
    }
    description = found["Copper Heron", "uses", "GLASSNEWT"]["description"]
    assert "“GLASSNEWT was deployed by Copper Heron.” (page 1)" in description


def test_a_hedge_shows_until_a_report_asserts_the_fact():
    key = "Copper Heron", "originates-from", "Peru"
    hedged = triples(stix_objects(heron()))[key]
    assert (hedged["labels"], hedged["confidence"]) == (["hedged"], 29)
    ends = [heron().entities[0], heron().entities[5]]
    plain = graph_of(ends, [says("Copper Heron", "is from", "Peru", "originates-from")])
    both = triples(stix_objects(heron(), plain))[key]
    assert "labels" not in both and both["confidence"] == 90
    assert "Hedged: " in both["description"] and "Asserted: " in both["description"]


def test_what_stix_cannot_state_is_related_to_or_a_note():
    graph = graph_of(
        [thing("NEWT", "Malware"), thing("Acme", "Identity"), thing("Lima", "Location")],
        [
            says("Acme", "analysed", "NEWT", "uses"),
            says("NEWT", "may have hit", "Lima", "targets", modality="hedged"),
        ],
    )
    objects = stix_objects(graph)
    assert "Acme analysed NEWT" in triples(objects)["Acme", "related-to", "NEWT"]["description"]
    [note] = of_type(objects, "note")
    assert (note["abstract"], note["labels"]) == ("NEWT may have hit Lima", ["hedged"])
    assert note["object_refs"] == [of_type(objects, "malware")[0]["id"]]


def test_only_malicious_values_become_indicators():
    objects = stix_objects(heron())
    assert {o["name"] for o in of_type(objects, "indicator")} == {"relay.example", SHA256}
    assert "vendor.example" not in {o.get("value") for o in objects}
    assert any("vendor.example (domain-name): reference" in o.get("content", "") for o in objects)
    assert of_type(stix_objects(harmless(awkward_values())), "indicator") == []


def test_patterns_are_escaped_and_no_wider_than_the_value():
    patterns = {o["pattern"] for o in of_type(stix_objects(awkward_values()), "indicator")}
    assert patterns >= {
        "[ipv4-addr:value ISSUBSET '203.0.113.0/24']",
        "[email-addr:value = 'o\\'hara@bad.example']",
        "[file:name = 'svchost.exe' AND file:parent_directory_ref.path = 'C:\\\\Users\\\\Public']",
        "[windows-registry-key:key = 'HKEY_CURRENT_USER\\\\Software\\\\Run']",
        "[autonomous-system:number = 64500]",
        f"[file:hashes.'SHA-1' = '{'ab' * 20}']",
    }


def test_hostile_names_stay_as_they_are():
    assert [o["name"] for o in of_type(stix_objects(hostile()), "malware")] == HOSTILE_NAMES


@pytest.mark.parametrize(
    ("hint", "category", "expected"),
    [
        ("ransomware gang", "threat actor", "intrusion-set"),
        ("person", "threat actor", "threat-actor"),
        ("government agency", "organization", "identity"),
        ("operating system", "infrastructure", "software"),
        ("C2 servers", "infrastructure", "infrastructure"),
        ("phishing campaigns", "event", "campaign"),
        ("election", "event", None),
        ("passwords", "credential", None),
        ("ransomware family", "", "malware"),
        ("security company", "", "identity"),
        ("mystery", "", None),
    ],
)
def test_another_ontologys_entities_go_by_hint_and_category(hint, category, expected):
    entity = replace(thing("Name", hint=hint, category=category), class_="http://o.example/C17")
    objects = stix_objects(graph_of([entity], ontology="other.ttl"))
    assert {o["type"] for o in objects} - {"report", "note"} == {expected} - {None}


def test_another_ontologys_facts_go_by_meaning():
    entities = [
        thing("Heron", category="threat actor"),
        thing("NEWT", category="malware"),
        thing("Gate One", category="infrastructure"),
        thing("CVE-2031-40001"),
    ]
    facts = [
        says("NEWT", "is run by", "Heron", meaning="uses", meaning_inverse=True),
        says("Heron", "exploited", "CVE-2031-40001", meaning="exploits"),
        says("CVE-2031-40001", "affects", "Gate One", meaning="affects"),
        says("NEWT", "praises", "Heron", meaning="other"),
    ]
    assert set(triples(stix_objects(graph_of(entities, facts, ontology="uco")))) == {
        ("Heron", "uses", "NEWT"),
        ("Heron", "targets", "CVE-2031-40001"),
        ("Gate One", "has", "CVE-2031-40001"),
        ("NEWT", "related-to", "Heron"),
    }


@pytest.mark.parametrize(
    ("name", "actors"),
    [("the attackers", 2), ("Threat Actors", 2), ("Russian hackers", 2), ("Lazarus Group", 1)],
)
def test_unnamed_actors_of_two_reports_stay_apart(name, actors):
    graphs = [graph_of([thing(name, "IntrusionSet")], lead=lead) for lead in ("One.", "Two.")]
    objects = stix_objects(*graphs)
    assert len(of_type(objects, "intrusion-set")) == actors
    assert len(of_type(objects, "report")) == 2


def test_a_name_leaves_without_its_common_words_if_the_report_has_it_so():
    fuller = thing("Glassnewt ransomware", "Malware", aliases=("Glassnewt",))
    assert stix_objects(graph_of([fuller]))[0]["name"] == "Glassnewt"


def test_a_catalogue_synonym_renames_an_actor_only_if_the_report_or_an_analyst_agrees():
    linked = thing("Sofacy", "IntrusionSet", external_ids=("G0007",), standard_name="APT28")
    stated = replace(linked, aliases=("APT28",))
    joined = replace(linked, external_ids=("G0007", "workspace:named"))
    described, offshoot = (replace(linked, name=name) for name in ("APT 28 crew", "APT28_West"))
    entities = linked, stated, joined, described, offshoot
    names = [stix_objects(graph_of([entity]))[0]["name"] for entity in entities]
    assert names == ["Sofacy", "APT28", "APT28", "APT28", "APT28_West"]


def test_a_shared_object_takes_the_strictest_marking():
    secret = graph_of([thing("GLASSNEWT", "Malware")], tlp="red")
    objects = stix_objects(secret, heron(tlp="clear"))
    markings = {o["id"]: o["name"] for o in of_type(objects, "marking-definition")}
    marked = {o.get("name"): o["object_marking_refs"] for o in objects if o["id"] not in markings}
    assert [markings[ref] for ref in marked["GLASSNEWT"]] == ["TLP:RED"]
    assert [markings[ref] for ref in marked["Mimikatz"]] == ["TLP:WHITE"]


def test_ids_do_not_depend_on_the_time_and_a_gap_is_stated(monkeypatch):
    graph = replace(heron(date=None), incomplete=("page 3 is a scan",))
    first = stix_objects(graph)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    second = stix_objects(graph)
    assert [o["id"] for o in first] == [o["id"] for o in second]
    assert second[0]["created"] == "1970-01-02T00:00:00.000Z"
    assert "page 3 is a scan" in of_type(first, "report")[0]["description"]


def test_ids_are_openctis():
    import pycti

    others = [
        thing("Émile “Ω” Crew", "ThreatActor"),
        thing("Operation Reed", "Campaign"),
        thing("Gate One", "Infrastructure"),
        thing("Harbour Breach", "Incident"),
        thing("Patch Now", "CourseOfAction"),
        thing("Whaling", "AttackPattern"),
        thing("the Middle East", "Location"),
    ]

    def technique(o):
        return o["external_references"][0]["external_id"] if "external_references" in o else None

    expected = {
        "attack-pattern": lambda o: pycti.AttackPattern.generate_id(o["name"], technique(o)),
        "identity": lambda o: pycti.Identity.generate_id(o["name"], o["identity_class"]),
        "incident": lambda o: pycti.Incident.generate_id(o["name"], o["created"]),
        "indicator": lambda o: pycti.Indicator.generate_id(o["pattern"]),
        "location": lambda o: pycti.Location.generate_id(
            o["name"], "Country" if "country" in o else "Region"
        ),
        "marking-definition": lambda o: pycti.MarkingDefinition.generate_id("TLP", o["name"]),
        "note": lambda o: pycti.Note.generate_id(None, o["content"], o["abstract"]),
        "relationship": lambda o: pycti.StixCoreRelationship.generate_id(
            o["relationship_type"], o["source_ref"], o["target_ref"]
        ),
        "report": lambda o: pycti.Report.generate_id(o["name"], o["published"]),
        "threat-actor": lambda o: pycti.ThreatActorGroup.generate_id(o["name"]),
        "domain-name": lambda o: stix2.DomainName(value=o["value"]).id,
    }
    objects = stix_objects(heron(tlp="green"), graph_of(others))
    for object_ in objects:
        if by_type := expected.get(object_["type"]):
            assert object_["id"] == by_type(object_)
        else:
            class_ = getattr(pycti, object_["type"].title().replace("-", ""))
            assert object_["id"] == class_.generate_id(object_["name"])
    assert len({object_["type"] for object_ in objects}) == 18


def test_misp_stix_loads_the_bundle():
    from misp_stix_converter import ExternalSTIX2toMISPParser

    parser = ExternalSTIX2toMISPParser()
    parser.load_stix_bundle(stix2.parse(render_all([heron(tlp="amber+strict")], "stix")))
    parser.parse_stix_bundle()
    assert not parser.errors
    event = json.loads(parser.misp_event.to_json())
    attributes = event["Attribute"] + [a for o in event.get("Object", []) for a in o["Attribute"]]
    blocked = {attribute["value"] for attribute in attributes if attribute["to_ids"]}
    assert event["info"] == "Copper Heron"
    assert blocked == {"relay.example", SHA256}
    assert "tlp:amber+strict" in json.dumps(event)
