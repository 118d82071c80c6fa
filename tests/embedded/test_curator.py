from dataclasses import replace

import pytest
from core.sketch import Judge, fact, graph, statements

from threatloom.agents.embedded.curator import EmbeddedCurator
from threatloom.agents.embedded.extractor import WEAK
from threatloom.indicators import add_indicators
from threatloom.stages.curate import curate

ACTOR, PAGES = "threat actor", "Nothing much happened next. " * 200


def curated(*arguments, **fields):
    return curate(graph(*arguments, **fields), EmbeddedCurator(), Judge())


def test_the_group_many_pages_later_is_the_named_actor():
    text = f"Heron is new. {PAGES}The group used NEWT."
    names = {"Heron": ACTOR, "group": ACTOR, "NEWT": "malware"}
    result = curated(text, names, [("group", "used", "NEWT", -1)])
    assert statements(result) == {("Heron", "used", "NEWT")}
    assert result.entities[0].aliases == ()


@pytest.mark.parametrize(
    "text",
    [
        "Heron and Stoat are new. The group used NEWT.",
        "Heron is new. A group used NEWT. So is Stoat.",
        "Heron is new. In an unrelated case, the group used NEWT. So is Stoat.",
    ],
)
def test_a_description_that_could_be_someone_else_is_left_alone(text):
    names = {"Heron": ACTOR, "Stoat": ACTOR, "group": ACTOR, "NEWT": "malware"}
    assert statements(curated(text, names, [("group", "used", "NEWT", 1)])) == {
        ("group", "used", "NEWT")
    }


@pytest.mark.parametrize(
    "fields, merged",
    [({"confidence": 0.95}, True), ({"confidence": 0.4}, False), ({"modality": "hedged"}, False)],
)
def test_only_a_sure_alias_merges(fields, merged):
    alias = ("Heron", "is also known as", "Stoat", 0, fields | {"meaning": "alias-of"})
    result = curated("Heron, aka Stoat.", {"Heron": ACTOR, "Stoat": ACTOR}, [alias])
    assert (len(result.entities), len(result.facts)) == ((1, 0) if merged else (2, 1))


def test_spellings_of_one_name_merge():
    text = "APT 91 is APT91. The NEWT backdoor is NEWT."
    names = {"APT 91": ACTOR, "APT91": ACTOR, "NEWT backdoor": "malware", "NEWT": "malware"}
    assert [entity.name for entity in curated(text, names).entities] == ["APT 91", "NEWT"]


def test_a_thing_goes_by_its_usual_name_and_keeps_the_bare_one():
    text = "Newt ransomware hit. Newt ransomware spread. Newt ended."
    found = graph(text, dict.fromkeys(["Newt ransomware", "Newt"], "malware"))
    fuller, bare = found.entities
    found = replace(found, entities=(fuller, replace(bare, mentions=bare.mentions[2:])))
    [merged] = curate(found, EmbeddedCurator(), Judge()).entities
    assert (merged.name, merged.aliases, merged.bare_name) == ("Newt ransomware", ("Newt",), "Newt")


@pytest.mark.parametrize(
    "category, name", [("vulnerability", "LeakLoop"), ("malware", "CVE-2099-1000")]
)
def test_a_flaw_goes_by_its_usual_name_and_keeps_its_number(category, name):
    alias = ("LeakLoop", "is known as", "CVE-2099-1000", 0, {"meaning": "alias-of"})
    text = "LeakLoop (CVE-2099-1000) is bad. LeakLoop spreads."
    found = graph(text, {"LeakLoop": category, "CVE-2099-1000": "vulnerability"}, [alias])
    [merged] = curate(add_indicators(found), EmbeddedCurator(), Judge()).entities
    assert (merged.name, merged.indicator.value) == (name, "CVE-2099-1000")


def test_a_fact_about_an_unresolved_pronoun_is_rejected():
    result = curated(
        "They used NEWT.", {"They": ACTOR, "NEWT": "malware"}, [("They", "used", "NEWT", 0)]
    )
    assert result.facts == () and "pronoun" in result.rejected[0].reason


def test_a_doubted_fact_returns_only_to_join_separate_parts():
    text = "Heron used NEWT, which drops LARK."
    names = {"Heron": ACTOR, "NEWT": "malware", "LARK": "malware"}
    known = graph(text, names, [("Heron", "used", "NEWT", 0)])
    doubted = [
        fact(text, "NEWT", "drops", "LARK", confidence=0.4),
        fact(text, "Heron", "drops", "LARK", confidence=0.35),
    ]
    known = replace(known, rejected=tuple(known.rejection(f, "extract", WEAK) for f in doubted))
    result = curate(known, EmbeddedCurator(), Judge())
    assert statements(result) == {("Heron", "used", "NEWT"), ("NEWT", "drops", "LARK")}
    assert [r.subject for r in result.rejected] == ["Heron"]


def test_a_vendor_is_no_alias_of_the_actor_that_it_named():
    alias = ("Heron", "is known as", "Acme", 0, {"meaning": "alias-of"})
    result = curated("Heron (Acme) is new.", {"Heron": ACTOR, "Acme": "organization"}, [alias])
    assert len(result.entities) == 2


def test_a_description_is_no_alias_of_an_identifier():
    names = dict.fromkeys(["CVE-2099-1000", "critical vulnerability"], "vulnerability")
    alias = ("critical vulnerability", "is tracked as", "CVE-2099-1000", 0, {"meaning": "alias-of"})
    result = curated("The critical vulnerability is CVE-2099-1000.", names, [alias])
    assert [entity.aliases for entity in result.entities] == [(), ()]


@pytest.mark.parametrize(
    "text, names, subject",
    [
        ("Heron hit X. Later a Baltic crew came. The group stole plans.", ["Baltic crew"], "group"),
        ("Heron hit X. It was seen that hackers stole plans.", [], "hackers"),
        ("Heron hit X. The Hacking Crew stole plans.", [], "Hacking Crew"),
    ],
)
def test_another_party_s_deed_is_not_pinned_on_the_last_name(text, names, subject):
    entities = dict.fromkeys(["Heron", subject, *names], ACTOR) | {"plans": "information"}
    result = curated(text, entities, [(subject, "stole", "plans", -1)])
    assert statements(result) == {(subject, "stole", "plans")}


def test_different_kinds_of_malware_stay_apart():
    text = "NEWT Loader drops NEWT Ransomware. LARK is a loader. The wiper erases disks."
    entities = dict.fromkeys(["NEWT Loader", "NEWT Ransomware", "LARK", "wiper"], "malware")
    facts = [("NEWT Loader", "drops", "NEWT Ransomware", 0), ("wiper", "erases", "disks", 2)]
    result = curated(text, entities | {"disks": "infrastructure"}, facts)
    assert statements(result) == {fact[:3] for fact in facts}


def test_an_unresolved_pronoun_takes_no_name_with_it():
    alias = ("It", "is also known as", "Stoat", 0, {"meaning": "alias-of"})
    result = curated("It is also known as Stoat.", {"It": ACTOR, "Stoat": ACTOR}, [alias])
    assert [(entity.name, entity.aliases) for entity in result.entities] == [("Stoat", ())]


@pytest.mark.parametrize(
    "title, verbs, subject",
    [
        ("Heron robs banks", "robs watches drains", "Heron"),
        ("A suspected Heron raid", "robs watches drains", "attackers"),
        ("Banks", "robs", "attackers"),
    ],
)
def test_the_attackers_are_the_actor_dwelt_on_unless_it_is_in_doubt(title, verbs, subject):
    text = f"Heron robs, watches and drains banks. {PAGES}The attackers used NEWT."
    names = {"attackers": ACTOR, "Heron": ACTOR, "NEWT": "malware", "banks": "organization"}
    deeds = [("Heron", verb, "banks", 0) for verb in verbs.split()]
    known = graph(text, names, [("attackers", "used", "NEWT", -1), *deeds])
    known = replace(known, report=replace(known.report, title=title))
    assert (subject, "used", "NEWT") in statements(curate(known, EmbeddedCurator(), Judge()))


def test_the_title_s_actor_does_not_take_over_another_actor_s_section():
    text = f"Heron is old. {PAGES}Stoat is new. {PAGES}The attackers used NEWT."
    names = dict.fromkeys(["Heron", "Stoat", "attackers"], ACTOR) | {"NEWT": "malware"}
    known = graph(text, names, [("attackers", "used", "NEWT", -1)])
    known = replace(known, report=replace(known.report, title="Heron robs banks"))
    assert statements(curate(known, EmbeddedCurator(), Judge())) == {("attackers", "used", "NEWT")}


def test_a_full_name_stands_before_its_initials():
    alias = ("Heron Watch Team", "is known as", "HWT", 0, {"meaning": "alias-of"})
    names = dict.fromkeys(["Heron Watch Team", "HWT"], "organization")
    result = curated("Heron Watch Team (HWT) spoke. HWT wrote. HWT left.", names, [alias])
    assert [(e.name, e.aliases) for e in result.entities] == [("Heron Watch Team", ("HWT",))]


def test_a_flaw_s_nickname_joins_its_identifier_though_taken_for_malware():
    alias = ("LeakLoop", "is known as", "CVE-2099-1000", 0, {"meaning": "alias-of"})
    names = {"LeakLoop": "malware", "CVE-2099-1000": "vulnerability"}
    assert len(curated("LeakLoop (CVE-2099-1000) is bad.", names, [alias]).entities) == 1


def test_a_fact_is_less_sure_for_resting_on_a_folded_description():
    names = {"Heron": ACTOR, "group": ACTOR, "NEWT": "malware"}
    used = ("group", "used", "NEWT", -1, {"confidence": 0.99})
    (folded,) = curated(f"Heron is new. {PAGES}The group used NEWT.", names, [used]).facts
    assert 0.6 < folded.confidence < 0.9
