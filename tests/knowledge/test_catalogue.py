import json

import pytest
from knowledge.graphs import graph

from threatloom.errors import UsageError
from threatloom.knowledge import load_catalogue, load_knowledge
from threatloom.knowledge.galaxies import cluster_files
from threatloom.knowledge.wording import word_lists
from threatloom.settings import Settings


def attack_object(type_, id_, name, **fields):
    references = [{"source_name": "mitre-attack", "external_id": id_}]
    known = {"type": type_, "id": f"{type_}--{id_}", "name": name}
    return known | {"external_references": references} | fields


def test_tags_tactics_and_revocations():
    catalogue = load_catalogue()
    assert catalogue.galaxy_tag("G0007") == 'misp-galaxy:mitre-intrusion-set="APT28 - G0007"'
    assert catalogue.galaxy_tag("iso3166:RU") == 'misp-galaxy:country="russia"'
    assert catalogue.galaxy_tag("sector:energy") == 'misp-galaxy:sector="Energy"'
    assert catalogue.galaxy_tag("CVE-2099-1") is None
    assert catalogue.tactics("T1566.001") == ("initial-access",)
    assert catalogue.get("T1513").domain == "mobile-attack"
    assert catalogue.current("T1073") == "T1574.001"  # by way of T1574.002


def test_malpedia_is_not_read():
    assert not [path for path in cluster_files(None) if "malpedia" in path.name]


def test_our_word_lists_name_real_entries():
    sectors = json.loads(cluster_files(None)[0].with_name("sector.json").read_bytes())
    ours = {row["galaxy"] for row in word_lists("sectors").values() if "galaxy" in row}
    assert ours <= {value["value"] for value in sectors["values"]}
    catalogue = load_catalogue()
    assert all(catalogue.get(f"iso3166:{code}") for code in word_lists("countries")["spellings"])


def test_a_newer_attack_release(tmp_path):
    phases = [{"kill_chain_name": "mitre-attack", "phase_name": "stealth"}]
    objects = [
        attack_object("intrusion-set", "G9901", "Copper Heron", aliases=["TA9901"]),
        attack_object("attack-pattern", "T1990", "Memory Theft", kill_chain_phases=phases),
        attack_object("attack-pattern", "T1003.001", "LSASS Memory", revoked=True),
        {
            "type": "relationship",
            "id": "relationship--1",
            "relationship_type": "revoked-by",
            "source_ref": "attack-pattern--T1003.001",
            "target_ref": "attack-pattern--T1990",
        },
    ]
    bundle = tmp_path / "attack.json"
    bundle.write_text(json.dumps({"type": "bundle", "objects": objects}), "utf-8-sig")
    knowledge = load_knowledge(Settings(attack=bundle))
    report = graph("TA9901 dumped credentials from LSASS memory.", {"TA9901": "threat actor"})
    result = knowledge.link(knowledge.add_techniques(report))
    ids = {entity.external_ids[0]: entity.standard_name for entity in result.entities}
    assert (ids["G9901"], ids["T1990"]) == ("Copper Heron", "Memory Theft")
    assert "T1003.001" not in ids
    assert knowledge.catalogue.tactics("T1990") == ("stealth",)


def test_a_newer_galaxy_folder_is_read_again_when_it_changes(tmp_path):
    (tmp_path / "clusters").mkdir()
    for name in ("Copper Heron", "Tin Egret"):
        cluster = {"values": [{"value": name, "meta": {"synonyms": ["TA9901"]}}]}
        (tmp_path / "clusters" / "threat-actor.json").write_text(json.dumps(cluster))
        entries = load_catalogue(galaxies=tmp_path).also_named("ta9901")
        assert [entry.id for entry in entries] == [f'misp-galaxy:threat-actor="{name}"']


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("{", "not valid JSON"),
        ("[]", "not an ATT&CK"),
        ('{"objects": []}', "not an ATT&CK"),
    ],
)
def test_a_bad_bundle_is_named(tmp_path, content, cause):
    if content:
        (tmp_path / "attack.json").write_text(content)
    with pytest.raises(UsageError, match=rf"attack\.json: {cause}"):
        load_catalogue(attack=tmp_path / "attack.json")


def test_a_folder_without_clusters_is_refused(tmp_path):
    with pytest.raises(UsageError, match="holds no galaxy cluster"):
        load_catalogue(galaxies=tmp_path)
