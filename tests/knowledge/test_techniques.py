from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from knowledge.graphs import graph

from threatloom.graph import Fact, Span, entity_id
from threatloom.graph_json import from_json, to_json
from threatloom.knowledge import load_knowledge
from threatloom.settings import Settings

NAMES = {
    "Copper Heron": "threat actor",
    "Tin Egret": "threat actor",
    "GLASSNEWT": "malware",
    "Mimikatz": "tool",
    "Tarnwick": "organization",
}
LSASS, TASK = "T1003.001", "T1053.005"


def mapped(text, names=NAMES):
    return load_knowledge(Settings()).add_techniques(graph(text, names))


def listed(result):
    return {e.external_ids[0]: e for e in result.entities if e.origin == "techniques"}


def doers(result, id_):
    facts = (fact for fact in result.facts if result.by_id[fact.object].external_ids == (id_,))
    return [result.by_id[fact.subject].name for fact in facts]


def test_a_described_technique_has_its_sentence_and_its_doer():
    sentence = "GLASSNEWT creates a scheduled task that runs it every hour."
    result = mapped(f"The weather was fine. {sentence}")
    technique, (fact,) = listed(result)[TASK], result.facts
    assert list(listed(result)) == [TASK]
    assert (technique.name, technique.standard_name) == (
        f"Scheduled Task ({TASK})",
        "Scheduled Task",
    )
    assert (technique.hint, technique.category) == ("attack technique", "attack behavior")
    assert [result.report.quote(span) for span in technique.mentions] == [sentence]
    assert 0.5 < technique.confidence <= 1
    assert result.statement(fact) == ("GLASSNEWT", "uses", technique.name)
    assert (fact.origin, fact.meaning, fact.support) == ("techniques", "uses", "entailed")
    assert (fact.modality, fact.evidence) == ("asserted", technique.mentions)


@pytest.mark.parametrize(
    ("text", "id_"),
    [
        ("It deletes volume shadow copies with vssadmin to hinder recovery.", "T1490"),
        ("The implant copies whatever is on the clipboard.", "T1115"),
        ("They ran a Kerberoasting attack to crack service tickets.", "T1558"),
        ("A web shell was then placed on the mail server.", "T1505.003"),
    ],
)
def test_techniques_beyond_the_commonest_fifty(text, id_):
    assert id_ in listed(mapped(text))


def test_text_about_nothing_gives_nothing():
    text = "Tarnwick opened an office in May. Its staff thank the authors of this report.\nPhishing"
    assert listed(mapped(text)) == {}


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("See T1566.001.", ["T1566.001"]),
        ("See https://attack.mitre.org/techniques/T1027/002/ too.", ["T1027.002"]),
        ("See T1086 and T1059.001.", ["T1059.001"]),
        ("See T1059 and T1059.001.", ["T1059", "T1059.001"]),
        ("ATT&CK lists T0831.", ["T0831"]),
        ("Order part T0831.", []),
        ("See XT1059, T10590 and T1059.exe.", []),
    ],
)
def test_cited_ids(text, ids):
    found = listed(mapped(text))
    assert list(found) == ids
    assert all(technique.confidence == 1 for technique in found.values())


@pytest.mark.parametrize(
    "text",
    [
        "Copper Heron did not dump credentials from LSASS memory.",
        "Copper Heron didn’t clear logs, move laterally, or dump credentials from LSASS memory.",
        "We found no evidence that Copper Heron dumped credentials from LSASS memory.",
        "Dumping of credentials from LSASS memory by Copper Heron was not observed.",
        "Copper Heron bought access instead of dumping credentials from LSASS memory.",
        "Copper Heron never used T1003.001.",
    ],
)
def test_a_denial_is_rejected(text):
    result = mapped(text)
    assert LSASS not in listed(result) and not result.facts
    reasons = {rejected.subject: rejected.reason for rejected in result.rejected}
    assert reasons[f"LSASS Memory ({LSASS})"] == "the report denies it"


@pytest.mark.parametrize(
    "text",
    [
        "Organizations should watch for tools that dump credentials from LSASS memory.",
        "Enable Credential Guard, as Copper Heron dumps credentials from LSASS memory.",
        "We recommend the following:\n- Alerts on dumping credentials from LSASS memory",
        "Mitigations\nCredential Guard stops the dumping of credentials from LSASS memory.",
    ],
)
def test_advice_is_rejected(text):
    result = mapped(text)
    assert not listed(result) and not result.facts
    assert {rejected.reason for rejected in result.rejected} == {
        "it occurs only in advice to defenders"
    }


@pytest.mark.parametrize(
    ("text", "id_"),
    [
        ("If the file does not exist, GLASSNEWT creates a scheduled task.", TASK),
        ("GLASSNEWT does not spread, but it creates a scheduled task.", TASK),
        ("GLASSNEWT not only spreads, it also creates a scheduled task.", TASK),
        ("Mitigations\nPatch early.\nAppendix\nGLASSNEWT creates a scheduled task.", TASK),
        (
            "The backdoor has these capabilities:\n- Disable Windows Defender protection",
            "T1562.001",
        ),
    ],
)
def test_nearby_denials_and_advice_hide_nothing(text, id_):
    assert id_ in listed(mapped(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Copper Heron then used Mimikatz to dump credentials from LSASS.", ["Copper Heron"]),
        ("Unlike Tin Egret, Copper Heron operators dump credentials from LSASS.", ["Copper Heron"]),
        ("Credentials in LSASS memory were dumped by Copper Heron.", ["Copper Heron"]),
        ("Tin Egret deployed GLASSNEWT, which dumps credentials from LSASS.", ["GLASSNEWT"]),
        ("To dump credentials from LSASS, Copper Heron ran a small tool.", ["Copper Heron"]),
        ("Tarnwick observed Copper Heron dumping credentials from LSASS.", ["Copper Heron"]),
        ("T1003.001 | Copper Heron has used a small tool.", ["Copper Heron"]),
        ("Credentials were dumped from LSASS memory at Tarnwick.", []),
        ("Tarnwick dumped credentials from LSASS in an exercise.", []),
        ("A rival of Copper Heron dumped credentials from LSASS.", []),
        ("Copper Heron's customer dumped credentials from LSASS.", []),
        ("Copper Heron used a proxy, while someone else dumped credentials from LSASS.", []),
        ("Copper Heron used a proxy and Zinc Stork dumped credentials from LSASS.", []),
        ("GLASSNEWT was installed after credentials were dumped from LSASS.", []),
        ("The dumping of credentials from LSASS was detected by Mimikatz.", []),
    ],
)
def test_a_fact_only_where_the_sentence_says_who(text, expected):
    result = mapped(text)
    assert LSASS in listed(result)
    assert doers(result, LSASS) == expected


@pytest.mark.parametrize(
    ("text", "modality"),
    [
        ("Copper Heron may have dumped credentials from LSASS.", "hedged"),
        ("Credentials in LSASS memory were likely dumped by Copper Heron.", "hedged"),
        ("In May, Copper Heron dumped credentials from LSASS, likely to spread.", "asserted"),
    ],
)
def test_hedges(text, modality):
    assert {fact.modality for fact in mapped(text).facts} == {modality}


def test_a_repeated_statement_is_one_fact():
    text = "GLASSNEWT creates a scheduled task. Later, GLASSNEWT adds another scheduled task."
    assert [len(fact.evidence) for fact in mapped(text).facts] == [2]


def test_an_extracted_id_becomes_its_technique():
    given_ = graph("Tarnwick reported T1086.", {"Tarnwick": "organization", "T1086": "tool"})
    fact = Fact("f", entity_id("Tarnwick"), "reported", (Span(0, 24),), entity_id("T1086"))
    result = load_knowledge(Settings()).add_techniques(replace(given_, facts=(fact,)))
    assert [entity.name for entity in result.entities] == ["Tarnwick", "PowerShell (T1059.001)"]
    assert result.statement(result.facts[0]) == ("Tarnwick", "reported", "PowerShell (T1059.001)")


PIECES = [
    "GLASSNEWT",
    "not",
    "by",
    "dumps LSASS",
    "T1086",
    "uses",
    ",",
    ".",
    "\n",
    "|",
    ":",
    "İ",
    "(",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=25))
def test_any_text_gives_a_grounded_graph(pieces):
    result = mapped(" ".join(["GLASSNEWT", *pieces]), {"GLASSNEWT": "malware"})
    assert from_json(to_json(result)) == result
