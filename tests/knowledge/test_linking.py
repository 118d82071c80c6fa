from dataclasses import replace

import pytest
from knowledge.graphs import entity, graph

from threatloom.knowledge import load_knowledge
from threatloom.settings import Settings


def linked(name, category, text=None, **fields):
    text = text or f"The report names {name} twice."
    unlinked = replace(graph(text), entities=(entity(text, name, category, **fields),))
    return load_knowledge(Settings()).link(unlinked).entities[0]


@pytest.mark.parametrize(
    ("name", "category", "id_", "standard_name"),
    [
        ("APT28", "threat actor", "G0007", "APT28"),
        ("apt-28", "threat actor", "G0007", "APT28"),
        ("Fancy Bear", "threat actor", "G0007", "APT28"),
        ("Sandworm", "threat actor", "G0034", "Sandworm Team"),
        ("APT34", "threat actor", "G0049", "OilRig"),
        ("G0057", "threat actor", "G0049", "OilRig"),
        ("the Emotet banking trojan", "malware", "S0367", "Emotet"),
        ("BlackEnergy v3", "malware", "S0089", "BlackEnergy"),
        ("mimikatz", "tool", "S0002", "Mimikatz"),
        ("Carbanak", "threat actor", "G0008", "Carbanak"),
        ("Carbanak", "malware", "S0030", "Carbanak"),
        ("Russian Federation", "location", "iso3166:RU", "Russia"),
        ("the U.S.", "location", "iso3166:US", "United States"),
        ("DPRK", "location", "iso3166:KP", "North Korea"),
        ("Republic of Korea", "location", "iso3166:KR", "South Korea"),
        ("Türkiye", "location", "iso3166:TR", "Turkey"),
        ("Georgia", "location", "iso3166:GE", "Georgia"),
        ("oil & gas companies", "organization", "sector:energy", "Energy"),
        ("banks", "organization", "sector:financial-services", "Financial services"),
        (
            "organizations in the health care sector",
            "organization",
            "sector:healthcare",
            "Healthcare",
        ),
    ],
)
def test_known_names(name, category, id_, standard_name):
    found = linked(name, category)
    assert (found.name, found.external_ids[0], found.standard_name) == (name, id_, standard_name)


def test_an_actor_gets_its_galaxy_tag_too():
    assert 'misp-galaxy:threat-actor="APT28"' in linked("Fancy Bear", "threat actor").external_ids


@pytest.mark.parametrize(
    ("name", "category", "text"),
    [
        ("at", "tool", "They arrived at noon."),
        ("At", "tool", "At noon they left."),
        ("net", "tool", "The net result was small."),
        ("will", "malware", "It will run."),
        ("route", "tool", "They took another route."),
        ("Ransomware", "malware", "Beware of Ransomware today."),
        ("remote utilities", "tool", None),
        ("screenshotter", "malware", None),
        ("Group #3", "threat actor", None),
        ("Carberp-like malware", "malware", None),
        ("Sofacy", "malware", None),
        ("Copper Heron", "threat actor", None),
        ("Mimikatz", "organization", None),
        ("Carbanak", "", None),
        ("us", "location", None),
        ("Korea", "location", None),
        ("Georgia", "location", "A hospital in Atlanta, Georgia, was hit."),
        ("Tarnwick Energy", "organization", None),
        ("Ukrainian banks", "organization", None),
    ],
)
def test_ordinary_words_and_doubtful_names_get_no_id(name, category, text):
    found = linked(name, category, text)
    assert (found.external_ids, found.standard_name) == ((), None)


@pytest.mark.parametrize(
    ("name", "text", "id_"),
    [
        ("at", "They ran the at command.", "S0110"),
        ("net", "They ran `net` twice.", "S0039"),
        ("net.exe", "They ran net.exe twice.", "S0039"),
        ("Empire", "They then ran Empire.", "S0363"),
    ],
)
def test_an_ordinary_word_used_as_a_name_is_linked(name, text, id_):
    assert id_ in linked(name, "tool", text).external_ids


def test_a_synonym_of_two_groups_links_to_neither():
    catalogue = load_knowledge(Settings()).catalogue
    assert len(_groups(catalogue, "uac0056")) == 2
    assert not [i for i in linked("UAC-0056", "threat actor").external_ids if i.startswith("G")]


def _groups(catalogue, key):
    return [entry for entry in catalogue.also_named(key) if entry.source == "attack"]


def test_a_subgroup_is_not_linked_to_its_parent():
    ids = linked("Andariel", "threat actor").external_ids
    assert ids[0] == "G0138"
    assert not [id_ for id_ in ids if "Lazarus" in id_]


def test_synonyms_stay_two_entities():
    names = {"Fancy Bear": "threat actor", "Sednit": "threat actor"}
    result = load_knowledge(Settings()).link(graph("Fancy Bear and Sednit.", names))
    assert [(e.name, e.external_ids[0]) for e in result.entities] == [(n, "G0007") for n in names]


def test_aliases_count_only_if_they_agree_and_the_name_is_unknown():
    assert linked("TA9901", "threat actor", aliases=("APT28",)).external_ids[0] == "G0007"
    assert linked("TA9901", "threat actor", aliases=("APT28", "APT29")).external_ids == ()
    assert linked("APT29", "threat actor", aliases=("APT28",)).external_ids[0] == "G0016"


def test_free_text_hints_are_read_by_their_last_word():
    assert linked("Carbanak", "", hint="malware gang").external_ids[0] == "G0008"
    assert linked("Carbanak", "", hint="Banking trojan").external_ids[0] == "S0030"


def test_linking_again_replaces_stale_links_and_keeps_other_ids():
    found = linked("Copper Heron", "threat actor", external_ids=("G0007", "X-1"), standard_name="A")
    assert (found.external_ids, found.standard_name) == (("X-1",), None)
