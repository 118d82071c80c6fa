import itertools
import json
import random
from dataclasses import replace

import pytest
from workspace.sketches import BANK, HERON, MOTH, NEWT, SIFT, change, said, sketch, stated

from threatloom.errors import UsageError
from threatloom.graph import Fact, Indicator
from threatloom.workspace import Workspace, as_json


@pytest.fixture
def filled(store):
    store.add(
        sketch("late.txt", (HERON, "uses", NEWT), (HERON, "targets", BANK), date="2031-05-01")
    )
    store.add(sketch("undated.txt", (HERON, "uses", NEWT), (HERON, "uses", SIFT), pages=(0, 40)))
    early = sketch("early.txt", (HERON, "uses", NEWT), (MOTH, "uses", NEWT), date="2029-01-09")
    store.add(
        change(
            replace(early, report=replace(early.report, tlp="amber")), HERON[0], aliases=("TA9901",)
        )
    )
    return store


def test_show_says_who_says_so_and_since_when(filled):
    first = filled.show("copper heron").statements[0]
    assert (first.object.name, first.reports, first.since) == (NEWT[0], 3, "2029-01-09")
    assert [(s.source, s.tlp) for s in first.sources] == [
        ("early.txt", "amber"),
        ("late.txt", None),
        ("undated.txt", None),
    ]
    assert first.sources[0].evidence[0].text == "We saw that Copper Heron uses GlassNewt."


def test_show_filters_and_says_when_there_is_more(filled):
    assert len(filled.show(HERON[0], relation="uses").statements) == 2
    assert said(filled.show(HERON[0], other_kind="organization")) == [
        (HERON[0], "targets", BANK[0])
    ]
    assert filled.show(HERON[0], limit=2).more
    assert not filled.show("TA9901", limit=3).more
    assert filled.show(SIFT[0]).statements[0].sources[0].evidence[0].page == 2


def test_a_statement_is_hedged_until_a_report_asserts_it(store):
    graph = sketch("a.txt", (HERON, "uses", NEWT))
    store.add(replace(graph, facts=(replace(graph.facts[0], modality="hedged"),)))
    assert store.show(NEWT[0]).statements[0].modality == "hedged"
    store.add(sketch("b.txt", (HERON, "uses", NEWT)))
    assert store.show(NEWT[0]).statements[0].modality == "asserted"


def test_an_attribute_is_shown_and_is_no_path(store):
    for source, actor in ("a.txt", HERON), ("b.txt", MOTH):
        graph = sketch(source, (actor, "uses", (f"kit {source}", "tool")))
        dated = Fact(
            "fact-1", graph.entities[0].id, "began in", graph.facts[0].evidence, value="2029"
        )
        store.add(replace(graph, facts=(dated,)))
    [statement] = store.show(HERON[0]).statements
    assert (statement.relation, statement.object, statement.value) == ("began in", None, "2029")
    assert store.paths(HERON[0], MOTH[0]) == []


@pytest.mark.parametrize("query", ["copper heron", "HERON", "cop", "ta9901"])
def test_search_by_name_word_start_or_alias(filled, query):
    assert [thing.name for thing in filled.search(query).entities] == [HERON[0]]


def test_search_reads_the_text_and_takes_defanged_values(store):
    graph = sketch(
        "a.txt", (NEWT, "uses", ("relay[.]example", "domain name")), more="A quiet week."
    )
    indicator = Indicator("domain-name", "relay.example", "malicious")
    store.add(change(graph, "relay[.]example", indicator=indicator))
    assert "A quiet week" in store.search("quiet").passages[0].text
    assert store.show("relay(dot)example").entity == store.search("relay.example").entities[0]
    assert store.search("relay", kind="malware").entities == ()


@pytest.mark.parametrize(
    "query", ['"', "a OR", "NEAR(", "*", "name:x", "-x", "'; --", "\0x", "\udcff"]
)
def test_a_query_is_words_and_never_syntax(filled, query):
    assert filled.search(query).entities == ()


def test_paths_are_those_of_a_plain_search_with_the_shortest_first(store):
    chance, names = random.Random(3), [f"Host{number}" for number in range(12)]
    links = [chance.sample(names, 2) for _ in range(26)]
    for number, pair in enumerate(links):
        store.add(sketch(f"{number}.txt", ((pair[0], "tool"), "uses", (pair[1], "tool"))))
    linked = set(map(frozenset, links))
    for start, end in itertools.pairwise(sorted(set().union(*linked))):
        expected = [
            (start, *middle, end)
            for length in range(4)
            for middle in itertools.permutations(set(names) - {start, end}, length)
            if set(map(frozenset, itertools.pairwise((start, *middle, end)))) <= linked
        ]
        routes = store.paths(start, end, hops=4, limit=1000)
        found = [tuple(thing.name for thing in route.entities) for route in routes]
        assert sorted(found) == sorted(expected)
        assert list(map(len, found)) == sorted(map(len, found))


def test_a_capped_workspace_shows_no_trace_of_a_stricter_report(filled):
    filled.accept("early.txt", MOTH[0])
    filled.join(HERON[0], MOTH[0])
    with Workspace(filled.path, read_only=True, max_tlp="green") as capped:
        profile = capped.show(HERON[0])
        answers = [capped.reports(), capped.decisions(), capped.graphs(), profile]
        answers += [capped.search("saw"), capped.search("moth"), capped.paths(BANK[0], NEWT[0])]
        assert not any(
            w in json.dumps(as_json(answers)) for w in ("early", "Moth", "TA9901", "2029")
        )
        assert (profile.entity.reports, profile.statements[0].reports) == (2, 2)
        for ask in capped.show, capped.graph:
            for hidden in "TA9901", "early.txt":
                with pytest.raises(UsageError, match="is no"):
                    ask(hidden)


def test_no_path_runs_through_a_hidden_fact(filled):
    filled.add(sketch("more.txt", (MOTH, "uses", ("Tinwire", "tool"))))
    assert filled.paths(MOTH[0], BANK[0])
    with Workspace(filled.path, max_tlp="green") as capped:
        assert capped.paths(MOTH[0], BANK[0]) == []


def test_an_export_of_a_part(filled):
    assert [g.report.source for g in filled.graphs(max_tlp="green")] == ["late.txt", "undated.txt"]
    assert filled.graphs(["early.txt"], max_tlp="green") == []
    [graph] = filled.graphs(entities=[SIFT[0]])
    assert stated(graph) == [(HERON[0], "uses", SIFT[0])]
    assert len(graph.entities) == 2


def test_reports_are_paged_and_found_by_short_id_or_path(filled):
    [second] = filled.reports(limit=1, offset=1)
    assert (second.source, second.facts, filled.count_reports()) == ("undated.txt", 2, 3)
    assert filled.report(second.id[7:15]) == filled.report("in/undated.txt") == second
    filled.add(sketch("undated.txt", (MOTH, "uses", SIFT)))
    with pytest.raises(UsageError, match="give the id"):
        filled.remove("undated.txt")
