from dataclasses import replace

import pytest
from workspace.sketches import (
    BANK,
    HERON,
    MOTH,
    NEWT,
    SIFT,
    annotate,
    change,
    said,
    sketch,
    stated,
)

from threatloom.errors import UsageError
from threatloom.graph import FALLBACK_CLASS, FALLBACK_RELATION, Indicator, Span
from threatloom.graph_json import from_json, to_json

USES, TARGETS = (HERON, "uses", NEWT), (HERON, "targets", BANK)
GRAPH = sketch(
    "a.txt", USES, TARGETS, (MOTH, "uses", SIFT), more="Later Slate Moth ran Tinwire in 2031."
)
FIRST = GRAPH.facts[0]


@pytest.fixture(autouse=True)
def _held(store):
    store.add(GRAPH, "digest")
    yield
    for graph in store.graphs():
        assert from_json(to_json(graph)) == graph


def test_a_rejected_fact_leaves_every_answer_and_becomes_training_data(store):
    store.add(sketch("unreviewed.txt", TARGETS))
    store.reject("a.txt", FIRST.id[:13], "another group did")
    assert said(store.show(NEWT[0])) == []
    assert store.paths(NEWT[0], BANK[0]) == []
    assert FIRST not in store.graphs()[0].facts
    [graph] = store.training_graphs()
    assert graph.rejected == (GRAPH.rejection(FIRST, "review", "another group did"),)


def test_a_rejected_entity_takes_its_facts(store):
    store.reject("a.txt", HERON[0])
    assert stated(store.graph("a.txt")) == [(MOTH[0], "uses", SIFT[0])]
    assert store.search(HERON[0]).entities == ()


def test_a_technique_goes_with_its_last_fact(store):
    store.add(change(GRAPH, NEWT[0], origin="techniques"))
    store.reject("a.txt", FIRST.id)
    assert NEWT[0] not in [entity.name for entity in store.graph("a.txt").entities]


def test_a_rejection_finds_its_fact_in_other_words(store):
    store.reject("a.txt", FIRST.id)
    reworded = annotate(GRAPH.report, [(NEWT, "is used by", ("Heron", "threat actor")), TARGETS])
    turned = replace(reworded.facts[0], meaning="uses", meaning_inverse=True)
    store.add(replace(reworded, facts=(turned, reworded.facts[1])))
    assert stated(store.graph("a.txt")) == [(HERON[0], "targets", BANK[0])]


@pytest.mark.parametrize("other", [(NEWT, "uses", HERON), (HERON, "delivers", NEWT)])
def test_a_rejection_spares_another_fact_of_the_same_sentence(store, other):
    store.reject("a.txt", FIRST.id)
    store.add(annotate(GRAPH.report, [other]))
    assert len(store.graph("a.txt").facts) == 1


def test_an_accepted_fact_returns_when_extraction_misses_it(store):
    store.accept("a.txt", FIRST.id)
    store.add(replace(GRAPH, entities=(), facts=()))
    assert stated(store.graph("a.txt")) == [(HERON[0], "uses", NEWT[0])]
    assert store.accepted("a.txt") == {FIRST.id}
    assert store.show(NEWT[0]).statements[0].sources[0].accepted


def test_decisions_follow_a_file_into_a_new_reading_of_it(store):
    store.accept("a.txt", FIRST.id)
    store.reject("a.txt", GRAPH.facts[2].id)
    store.add(sketch("a.txt", (MOTH, "uses", SIFT), more=f"Heading\n{GRAPH.report.text}"), "digest")
    graph = store.graph("a.txt")
    assert (store.count_reports(), stated(graph)) == (1, [(HERON[0], "uses", NEWT[0])])
    assert graph.report.quote(graph.facts[0].evidence[0]) == GRAPH.report.quote(FIRST.evidence[0])


def test_decisions_wait_for_a_removed_report_unless_forgotten(store):
    store.reject("a.txt", FIRST.id)
    store.remove("a.txt")
    assert store.add(GRAPH).facts == 2
    store.remove("a.txt", forget=True)
    assert store.add(GRAPH).facts == 3


def test_retyping_an_entity_moves_it_to_the_right_thing(store):
    store.add(change(GRAPH, NEWT[0], external_ids=("S9901",), standard_name=NEWT[0]))
    store.add(sketch("b.txt", ((NEWT[0], "threat actor"), "targets", BANK)))
    store.retype("a.txt", NEWT[0], "intrusion-set")
    entity = store.graph("a.txt").by_id[FIRST.object]
    assert (entity.class_.endswith("IntrusionSet"), entity.external_ids) == (True, ())
    assert store.entity(NEWT[0]).reports == 2


def test_retyping_a_fact_and_an_indicator(store):
    store.add(
        change(GRAPH, BANK[0], indicator=Indicator("domain-name", "bank.example", "malicious"))
    )
    store.retype("a.txt", FIRST.id, "authored by", inverse=True, modality="hedged")
    store.retype("a.txt", BANK[0], role="victim")
    profile = store.show(NEWT[0])
    assert said(profile) == [(NEWT[0], "authored by", HERON[0])]
    assert profile.statements[0].modality == "hedged"
    assert store.graph("a.txt").entities[2].indicator.role == "victim"


def test_merge_then_split_gives_each_name_its_own_facts_back(store):
    store.merge("a.txt", HERON[0], MOTH[0])
    assert store.graph("a.txt").entities[0].aliases == (MOTH[0],)
    assert (HERON[0], "uses", SIFT[0]) in said(store.show(MOTH[0]))
    store.split("a.txt", HERON[0], MOTH[0])
    assert stated(store.graph("a.txt")) == stated(GRAPH)
    assert store.graph("a.txt").entities[0].aliases == ()


def test_a_split_takes_the_facts_that_it_is_given(store):
    store.merge("a.txt", HERON[0], MOTH[0])
    store.split("a.txt", HERON[0], MOTH[0], [FIRST.id])
    assert said(store.show(MOTH[0])) == [(MOTH[0], "uses", NEWT[0])]


def test_merging_pools_the_evidence_of_equal_facts(store):
    store.add(sketch("b.txt", USES, (MOTH, "uses", NEWT), (MOTH, "alias of", HERON)))
    store.merge("b.txt", HERON[0], MOTH[0])
    [fact] = store.graph("b.txt").facts
    assert len(fact.evidence) == 2


def test_a_later_decision_outlives_the_undoing_of_an_earlier_one(store):
    merge = store.merge("a.txt", HERON[0], MOTH[0])
    store.reject("a.txt", store.show(SIFT[0]).statements[0].sources[0].fact)
    store.undo(merge.number)
    assert said(store.show(MOTH[0])) == []
    store.undo()
    assert (store.graph("a.txt"), store.decisions()) == (GRAPH, [])


def test_an_added_fact_is_grounded_typed_and_lasting(store):
    store.add_fact(
        "a.txt",
        "Slate Moth",
        "ran",
        "tinwire",
        evidence="ran Tinwire",
        property="uses",
        object_class="tool",
    )
    store.add(GRAPH)
    [statement] = store.show("Tinwire", kind="tool").statements
    assert (statement.subject.name, statement.relation) == (MOTH[0], "uses")
    assert statement.sources[0].evidence[0].text == "Later Slate Moth ran Tinwire in 2031."


def test_an_added_fact_finds_its_own_sentence(store):
    at = GRAPH.report.text.index("Tinwire")
    store.add_fact("a.txt", Span(at, at + 7), "was run in", "2031", attribute=True)
    store.add_fact("a.txt", NEWT[0], "is a favourite of", HERON[0])
    dated, liked = store.graph("a.txt").facts[-2:]
    assert (dated.value, dated.origin, dated.evidence[0].end) == (
        "2031",
        "review",
        len(GRAPH.report.text),
    )
    assert (liked.evidence, liked.property) == (FIRST.evidence, FALLBACK_RELATION)


def test_an_added_fact_may_stand_where_a_mention_was_missed(store):
    store.add_fact("a.txt", MOTH[0], "uses", "Tinwire")
    assert (MOTH[0], "uses", "Tinwire") in said(store.show(MOTH[0]))


def test_adding_back_a_rejected_fact_takes_it_out_of_the_negatives(store):
    store.reject("a.txt", FIRST.id)
    store.add_fact("a.txt", HERON[0], "uses", NEWT[0])
    assert store.graph("a.txt").rejected == ()


@pytest.mark.parametrize(
    ("action", "arguments", "cause"),
    [
        ("reject", ["fact-0000000000"], "no fact or entity"),
        ("retype", [HERON[0], "spaceship"], "no class"),
        ("retype", [FIRST.id, "malware"], "no relation"),
        ("retype", [FIRST.id], "give a class"),
        ("merge", [HERON[0], HERON[0]], "one entity already"),
        ("merge", [HERON[0], FIRST.id], "is a fact"),
        ("split", [HERON[0], HERON[0]], "not one of the other names"),
        ("add_fact", [HERON[0], "uses", "Nowhere"], "does not say"),
        ("add_fact", [HERON[0], "uses", SIFT[0]], "no one sentence"),
        ("add_fact", [HERON[0], "uses", Span(5, 9000)], "no words at"),
    ],
)
def test_a_wrong_decision_is_explained_and_changes_nothing(store, action, arguments, cause):
    with pytest.raises(UsageError, match=cause):
        getattr(store, action)("a.txt", *arguments)
    assert (store.graph("a.txt"), store.decisions()) == (GRAPH, [])


def test_no_class_of_an_earlier_ontology_enters_a_graph_in_another(store):
    store.retype("a.txt", NEWT[0], "tool")
    store.retype("a.txt", FIRST.id, "delivers")
    store.add(replace(GRAPH, ontology="uco"))
    graph = store.graph("a.txt")
    assert graph.by_id[FIRST.object].class_ == FALLBACK_CLASS
    assert graph.facts[0].property == FALLBACK_RELATION
    assert said(store.show(NEWT[0])) == [(HERON[0], "delivers", NEWT[0])]
