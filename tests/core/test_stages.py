from dataclasses import replace

import pytest
from core.sketch import Judge, Proposer, fact, graph, statements

from threatloom.agents.roles import Merge, Verdict
from threatloom.graph import Indicator, entity_id
from threatloom.stages.curate import curate
from threatloom.stages.merging import without_repeats
from threatloom.stages.verify import verify

TEXT = "Heron used NEWT. Heron never used NEWT again. Heron may use LARK."
NAMES = {"Heron": "threat actor", "NEWT": "malware", "LARK": "malware"}


def merge(keep, absorb, alias=True):
    return Merge(entity_id(keep), entity_id(absorb), alias)


def test_each_piece_of_evidence_is_judged_alone():
    twice = graph(TEXT, NAMES, [("Heron", "used", "NEWT", 0), ("Heron", "used", "NEWT", 1)])
    result = verify(without_repeats(twice, "extract"), Judge(never=Verdict("none", "denied")))
    assert [result.report.quote(s) for s in result.facts[0].evidence] == ["Heron used NEWT."]
    assert [(r.stage, r.reason) for r in result.rejected] == [("verify", "the report denies it")]


def test_the_verifier_sets_modality_support_and_confidence():
    judge = Judge(may=Verdict("entailed", "hedged", 0.7))
    (kept,) = verify(graph(TEXT, NAMES, [("Heron", "use", "LARK", 2)]), judge).facts
    assert (kept.modality, kept.support, kept.confidence) == ("hedged", "entailed", 0.7)


def test_a_fact_that_could_not_be_verified_is_dropped_and_leaves_a_gap():
    judge = Judge(used=Verdict("none", reason="timed out", failed=True))
    result = verify(graph(TEXT, NAMES, [("Heron", "used", "NEWT", 0)]), judge)
    assert result.facts == ()
    assert result.incomplete == ("verify: Heron used NEWT: timed out",)


def test_facts_found_by_rule_are_not_judged():
    by_rule = graph(TEXT, NAMES, [("Heron", "used", "NEWT", 0, {"origin": "indicators"})])
    assert verify(by_rule, Judge(used=Verdict("none"))).facts == by_rule.facts


def test_a_fact_stated_three_times_has_three_pieces_of_evidence():
    text = "Heron used NEWT. TA9901 deployed NEWT. NEWT was run by Heron."
    uses = {"meaning": "uses"}
    facts = [("Heron", "used", "NEWT", 0, uses), ("TA9901", "deployed", "NEWT", 1, uses)]
    facts += [("NEWT", "was run by", "Heron", 2, uses | {"meaning_inverse": True})]
    names = {"Heron": "threat actor", "TA9901": "threat actor", "NEWT": "malware"}
    result = curate(graph(text, names, facts), Proposer(merge("Heron", "TA9901")), Judge())
    assert statements(result) == {("Heron", "used", "NEWT")}
    assert len(result.facts[0].evidence) == 3
    assert result.entities[0].aliases == ("TA9901",)


def test_facts_in_opposite_directions_stay_apart():
    text = "Heron attacked Stoat. Stoat attacked Heron."
    targets = {"meaning": "targets"}
    facts = [("Heron", "attacked", "Stoat", 0, targets), ("Stoat", "attacked", "Heron", 1, targets)]
    both = graph(text, dict.fromkeys(["Heron", "Stoat"], "threat actor"), facts)
    assert len(curate(both, Proposer(), Judge()).facts) == 2


@pytest.mark.parametrize(
    "one, other", [("APT91", "APT 92"), ("CVE-2099-1000", "CVE-2099-1001"), ("TA9901", "TA9902")]
)
def test_different_identifiers_never_merge_even_through_a_shared_name(one, other):
    text = f"{one} and {other} are both called Heron."
    three = graph(text, dict.fromkeys([one, other, "Heron"], "threat actor"))
    result = curate(three, Proposer(merge(one, "Heron"), merge("Heron", other)), Judge())
    assert [(e.name, e.aliases) for e in result.entities] == [(one, ("Heron",)), (other, ())]
    assert "identifiers differ" in result.rejected[0].reason


def test_different_indicators_never_merge():
    two = graph("a.example is b.example", dict.fromkeys(["a.example", "b.example"], "domain name"))
    marked = [
        replace(e, indicator=Indicator("domain-name", e.name, "malicious")) for e in two.entities
    ]
    proposer = Proposer(merge("a.example", "b.example"))
    assert len(curate(replace(two, entities=tuple(marked)), proposer, Judge()).entities) == 2


def test_a_bridge_enters_only_if_it_passes_the_verifier():
    bridges = [fact(TEXT, "Heron", "used", "NEWT", 0), fact(TEXT, "Heron", "use", "LARK", 2)]
    result = curate(graph(TEXT, NAMES), Proposer(bridges=bridges), Judge(may=Verdict("none")))
    assert statements(result) == {("Heron", "used", "NEWT")}
    assert result.facts[0].origin == "curate"
    assert [(r.stage, r.object) for r in result.rejected] == [("curate", "LARK")]


def test_a_common_noun_in_no_fact_is_rejected_but_a_name_stays():
    result = curate(graph("Heron likes banks.", {"Heron": "", "banks": ""}), Proposer(), Judge())
    assert [e.name for e in result.entities] == ["Heron"]
    assert [r.subject for r in result.rejected] == ["banks"]


def test_a_name_is_never_folded_into_an_address():
    two = graph("a.example is Heron", {"a.example": "domain name", "Heron": "threat actor"})
    address = replace(two.entities[0], indicator=Indicator("domain-name", "a.example", "malicious"))
    two = replace(two, entities=(address, two.entities[1]))
    assert len(curate(two, Proposer(merge("a.example", "Heron")), Judge()).entities) == 2


def test_an_address_is_no_alias_of_a_domain():
    names = {"a.example": "domain name", "192.0.2.1": "IP address"}
    alias = ("a.example", "is also known as", "192.0.2.1", 0, {"meaning": "alias-of"})
    two = graph("a.example (192.0.2.1)", names, [alias])
    marked = [replace(e, indicator=Indicator("", e.name, "malicious")) for e in two.entities]
    result = curate(replace(two, entities=tuple(marked)), Proposer(), Judge())
    assert result.facts == () and "another name" in result.rejected[0].reason
