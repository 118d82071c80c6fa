import hashlib
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from threatloom.graph import Entity, Fact, Graph, Report, Span, entity_id, fact_id
from threatloom.indicators import add_indicators

MD5, SHA1, SHA256 = (hashlib.new(name, b"heron").hexdigest() for name in ("md5", "sha1", "sha256"))
MD5_2, SHA1_2 = (hashlib.new(name, b"newt").hexdigest() for name in ("md5", "sha1"))


def run(text, names=None, links=()):
    entities = [
        Entity(entity_id(name), name, (Span(at, at + len(name)),), category=category)
        for name, category in (names or {}).items()
        for at in [text.index(name)]
    ]
    facts = [
        Fact(fact_id(a, phrase, b), a, phrase, (Span(0, len(text)),), b)
        for subject, phrase, object_ in links
        for a, b in [(entity_id(subject), entity_id(object_))]
    ]
    return add_indicators(Graph(Report("r", "text", text), tuple(entities), tuple(facts)))


def statements(graph, phrase):
    return {(s, o) for s, p, o in map(graph.statement, graph.facts) if p == phrase}


def test_an_entity_that_is_an_indicator_or_a_fragment_is_folded():
    graph = run(
        "GLASSNEWT calls relay[.]heron[.]net and 203.0.113[.]7:443.",
        {"GLASSNEWT": "malware", "relay": "", "heron[.]net": "", "203.0.113[.]7:443": ""},
        [("GLASSNEWT", "calls", end) for end in ("relay", "heron[.]net", "203.0.113[.]7:443")],
    )
    assert [entity.name for entity in graph.entities] == [
        "GLASSNEWT",
        "relay.heron.net",
        "203.0.113.7",
    ]
    assert statements(graph, "calls") == {
        ("GLASSNEWT", "relay.heron.net"),
        ("GLASSNEWT", "203.0.113.7"),
    }
    assert [f.id for f in graph.facts] == [
        fact_id(f.subject, f.phrase, f.object) for f in graph.facts
    ]
    assert (graph.entities[2].hint, graph.entities[2].category) == ("IPv4 address", "IP address")


def test_a_fragment_of_a_damaged_value_is_rejected_with_its_facts():
    names = {"GLASSNEWT": "malware", "hheron[.]org": ""}
    graph = run('GLASSNEWT calls no"hheron[.]org.', names, [("GLASSNEWT", "calls", "hheron[.]org")])
    assert [entity.name for entity in graph.entities] == ["GLASSNEWT"]
    assert not graph.facts and any(item.phrase == "calls" for item in graph.rejected)


def test_links_that_differ_by_case_stay_apart():
    graph = run("hxxps://bit[.]ly/aB and hxxps://bit[.]ly/Ab")
    assert len({e.id for e in graph.entities if e.indicator.type == "url"}) == 2


def test_hashes_of_a_row_or_block_tie_to_one_file():
    rows = f"Name | MD5 | SHA1\na.exe | {MD5} | {SHA1}\nb.dll | {MD5_2} | {SHA1_2}"
    block = f"File name: a.exe\nMD5: {MD5}\nSize: 9\nSHA-1: {SHA1}\n"
    block += f"File name: b.dll\nMD5: {MD5_2}\nSHA1: {SHA1_2}"
    prose = (
        f"It drops a.exe (MD5: {MD5}, SHA1: {SHA1}) and then b.dll (MD5 {MD5_2}; SHA1 {SHA1_2})."
    )
    expected = {(MD5, "a.exe"), (SHA1, "a.exe"), (MD5_2, "b.dll"), (SHA1_2, "b.dll")}
    for text in (rows, block, prose):
        graph = run(text)
        assert statements(graph, "is a hash of") == expected
        assert {(fact.meaning, fact.support) for fact in graph.facts} == {("indicates", "explicit")}


def test_a_file_without_a_name_gets_an_entity():
    files = {file for _, file in statements(run(f"MD5: {MD5}\nSHA256: {SHA256}"), "is a hash of")}
    assert files == {f"file {MD5[:12]}"}


def test_two_files_with_one_name_stay_apart():
    graph = run(f"a.exe | {MD5} | {SHA1}\na.exe | {MD5_2} | {SHA1_2}")
    assert len({file for _, file in statements(graph, "is a hash of")}) == 2


def test_neighbours_are_not_one_file():
    assert not run(f"Hashes\n{MD5}\n{SHA1_2}").facts
    assert not run(f"{MD5} | Dropped by a.exe").facts


def test_rows_tie_to_what_the_row_or_heading_names():
    text = (
        "GLASSNEWT and MUDLARK are used by Copper Heron.\n\nGLASSNEWT indicators\n"
        f"Domains:\nheron[.]net\nnewt[.]org | MUDLARK C2\n10.0.0.1\n{MD5} | GLASSNEWT or MUDLARK\n"
        "Other family\nunknown[.]org"
    )
    graph = run(
        text, {"GLASSNEWT": "malware", "MUDLARK": "malware", "Copper Heron": "threat actor"}
    )
    assert statements(graph, "indicates") == {("heron.net", "GLASSNEWT"), ("newt.org", "MUDLARK")}
    quote = graph.report.quote(graph.facts[0].evidence[0])
    assert "GLASSNEWT" in quote and "heron[.]net" in quote


def test_a_family_column_names_malware_that_no_sentence_does():
    graph = run(f"| Hash | Malware family |\n|---|---|\n| {MD5} | MUDLARK |\n| {MD5_2} | Unknown |")
    assert statements(graph, "indicates") == {(MD5, "MUDLARK")}


pieces = [MD5, SHA1, "a.exe", "heron[.]net", "10.0.0.1", "http://newt.org/a", "IOCs", "MD5: ", "§"]
pieces += [" | ", "\n", " ", "legitimate ", "Family", "MUDLARK", ".", "1.2.3.4-9", "\u200b"]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(pieces), max_size=25).map("".join))
def test_any_text_gives_a_grounded_graph_and_a_second_run_changes_nothing(text):
    graph = run(text)
    assert len(graph.by_id) == len(graph.entities)
    for spans in [e.mentions for e in graph.entities] + [f.evidence for f in graph.facts]:
        assert spans and all(0 <= span.start < span.end <= len(text) for span in spans)
    assert all(fact.subject in graph.by_id and fact.object in graph.by_id for fact in graph.facts)
    again = add_indicators(graph)
    assert replace(again, entities=()) == replace(graph, entities=()) and again.by_id == graph.by_id


def test_only_names_own_rows():
    for word in ("criminals", "Criminals", "Threat Actors", "Bandits", "bank-robbers"):
        text = f"{word} struck. We saw {word.lower()} leave.\nIOCs\nheron[.]net | {word}"
        assert not run(text, {word: "threat actor"}).facts


def test_a_generic_alias_owns_no_row():
    text = "Copper Heron struck.\nIOCs\nheron[.]net | Used by criminals\nnewt[.]org | TA9901"
    actor = Entity("a", "Copper Heron", (Span(0, 12),), category="threat actor")
    actor = replace(actor, aliases=("criminals", "TA9901"))
    graph = add_indicators(Graph(Report("r", "text", text), (actor,)))
    assert statements(graph, "indicates") == {("newt.org", "Copper Heron")}
