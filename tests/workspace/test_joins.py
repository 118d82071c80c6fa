from dataclasses import replace

import pytest
from workspace.sketches import BANK, HERON, MOTH, NEWT, SIFT, change, said, sketch

from threatloom.errors import UsageError
from threatloom.graph import Indicator, Span


def joined(store, one, other, first=None, second=None):
    """Whether the subjects of two reports become one thing."""
    for source, end, fields in ("a.txt", one, first), ("b.txt", other, second):
        store.add(change(sketch(source, (end, "targets", BANK)), end[0], **fields or {}))
    return len(store.show(BANK[0]).statements) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (HERON, ("COPPER HERON", "threat actor")),
        (HERON, ("the Copper Heron group", "threat actor")),
        (("APT 91", "threat actor"), ("APT91", "threat actor")),
        (("APT-C-91", "threat actor"),) * 2,
        (("TA-9901", "threat actor"), ("TA9901", "threat actor")),
        (NEWT, ("GlassNewt", "tool")),
        (("njOwl", "malware"), ("NjOwl", "malware")),
        (("CVE-2031-1000", "vulnerability"), ("cve\u20112031\u20111000", "")),
        (("Bank of Arvania", "organization"),) * 2,
    ],
)
def test_a_proper_name_of_one_kind_joins(store, one, other):
    assert joined(store, one, other)


def test_a_fuller_name_joins_the_bare_one_that_its_report_gives_too(store):
    assert joined(store, (f"{NEWT[0]} ransomware", "malware"), NEWT, {"aliases": (NEWT[0],)})


@pytest.mark.parametrize(
    "end",
    [
        ("attackers", "threat actor"),
        ("Attackers", "threat actor"),
        ("Threat Actors", "threat actor"),
        ("APT group", "threat actor"),
        ("Chinese APT", "threat actor"),
        ("Arvanian hackers", "threat actor"),
        ("Group 1", "threat actor"),
        ("Campaign 2031", "event"),
        ("RATs", "malware"),
        ("Remote Access Trojan", "malware"),
        ("PowerShell backdoor", "malware"),
        ("C2 Server", "infrastructure"),
        ("Ministry of Foreign Affairs", "organization"),
        ("March 2031", "time"),
        ("Invoice.docx", "file"),
        ("Admin", "account"),
    ],
)
def test_a_description_never_joins(store, end):
    assert not joined(store, end, end)


@pytest.mark.parametrize(("name", "expected"), [("Smugglers", 2), ("Emberlock", 1)])
def test_a_capital_that_only_opens_a_sentence_is_weighed(store, name, expected):
    for source in "a.txt", "b.txt":
        graph = sketch(
            source, ((name, "threat actor"), "targets", BANK), more=f"{name} came. {source}"
        )
        at = graph.report.text.rindex(name)
        store.add(change(graph, name, mentions=(Span(at, at + len(name)),)))
    assert len(store.show(BANK[0]).statements) == expected


def test_namesakes_of_different_kinds_stay_apart(store):
    assert not joined(store, ("Marrow", "threat actor"), ("Marrow", "malware"))
    with pytest.raises(UsageError, match="several entities"):
        store.show("marrow")
    assert store.show("the Marrow group").claims[0].source == "a.txt"
    assert store.show("marrow", kind="malware").claims[0].source == "b.txt"


def test_a_shared_alias_suggests_and_does_not_join(store):
    assert not joined(store, HERON, MOTH, {"aliases": ("TA9901",)}, {"aliases": ("TA9901",)})
    assert [thing.name for thing in store.show(HERON[0]).similar] == [MOTH[0]]


def test_a_catalogue_id_found_through_a_synonym_does_not_join(store):
    linked = {"external_ids": ("G9901",), "standard_name": HERON[0]}
    assert not joined(store, HERON, MOTH, linked, linked)


def test_a_catalogue_name_joins_with_its_description_and_without_its_id(store):
    linked = {"external_ids": ("S9901",), "standard_name": NEWT[0]}
    assert joined(store, ("GlassNewt banking trojan", "malware"), NEWT, linked)
    reasons = [claim.reason for claim in store.show(NEWT[0]).claims]
    assert reasons == ["name and kind, catalogued as S9901", "name and kind"]


def test_a_country_joins_by_its_code_and_not_its_namesake(store):
    linked = {"external_ids": ("iso3166:GE",), "standard_name": "Georgia"}
    assert joined(store, ("Georgia", "location"), ("Sakartvelo", "location"), linked, linked)
    store.add(sketch("state.txt", (("Georgia", "location"), "targets", BANK)))
    assert [s.reports for s in store.show(BANK[0]).statements] == [2, 1]


@pytest.mark.parametrize(
    ("type_", "value", "role", "expected"),
    [
        ("domain-name", "relay.example", "malicious", True),
        ("ipv4-addr", "203.0.113.9", "malicious", True),
        ("ipv4-addr", "10.0.0.9", "private", False),
        ("file", "update.exe", "malicious", False),
    ],
)
def test_an_indicator_joins_if_it_is_the_same_everywhere(store, type_, value, role, expected):
    fields = {"indicator": Indicator(type_, value, role)}
    ends = (value, "infrastructure"), (value.replace(".", "[.]"), "infrastructure")
    assert joined(store, *ends, fields, fields) is expected


def exported_names(store, **options):
    return [g.entities[0].standard_name or g.entities[0].name for g in store.graphs(**options)]


def test_a_join_holds_for_later_reports_and_exports_until_it_is_undone(store):
    store.add(sketch("a.txt", (HERON, "uses", NEWT)))
    store.add(sketch("b.txt", (MOTH, "uses", SIFT)))
    ruling = store.join(HERON[0], MOTH[0])
    store.add(sketch("c.txt", (MOTH, "targets", BANK)))
    profile = store.show(HERON[0])
    assert len(profile.statements) == 3
    assert profile.claims[2].reason == "merged by a decision"
    assert exported_names(store) == [HERON[0]] * 3
    store.undo(ruling.number)
    assert said(store.show(HERON[0])) == [(HERON[0], "uses", NEWT[0])]
    assert exported_names(store) == [HERON[0], MOTH[0], MOTH[0]]


def test_undoing_the_middle_of_a_chain_of_joins(store):
    for source, actor in ("a", HERON), ("b", MOTH), ("c", ("the intruders", "threat actor")):
        store.add(sketch(source, (actor, "uses", NEWT)))
    store.join(MOTH[0], "the intruders")
    middle = store.join(HERON[0], MOTH[0])
    store.undo(middle.number)
    assert [store.entity(name).reports for name in (HERON[0], MOTH[0])] == [1, 2]


def test_a_separated_entity_leaves_its_thing_in_queries_and_exports(store):
    store.add(sketch("a.txt", (HERON, "uses", NEWT)))
    store.add(sketch("b.txt", (HERON, "uses", SIFT)))
    store.separate("b.txt", HERON[0])
    assert store.paths(NEWT[0], SIFT[0]) == []
    assert len(set(exported_names(store))) == 2
    store.undo()
    assert len(store.paths(NEWT[0], SIFT[0])) == 1


def test_a_joined_name_does_not_leak_past_a_cap(store):
    store.add(sketch("secret.txt", (HERON, "uses", NEWT), tlp="red"))
    store.add(sketch("open.txt", (MOTH, "uses", SIFT)))
    store.join(HERON[0], MOTH[0])
    assert HERON[0] not in repr(store.graphs(max_tlp="green"))


def test_a_passive_fact_is_the_same_statement(store):
    store.add(sketch("a.txt", (HERON, "uses", NEWT)))
    passive = sketch("b.txt", (NEWT, "was deployed by", HERON))
    fact = replace(passive.facts[0], meaning="uses", meaning_inverse=True)
    store.add(replace(passive, facts=(fact,)))
    [statement] = store.show(NEWT[0]).statements
    assert (statement.subject.name, statement.relation, statement.reports) == (HERON[0], "uses", 2)
    assert statement.sources[1].phrase == "was deployed by"
