"""Run on Ladybug, which needs its tables declared and has no constraints or added labels."""

import re

import ladybug
import pytest
from export.samples import HOSTILE_NAMES, graph_of, heron, hostile, says, thing, value

from threatloom.export import render_all
from threatloom.export.cypher import literal

CONSTRAINT = r"CREATE CONSTRAINT \w+ IF NOT EXISTS FOR \(n:\w+\) REQUIRE n\.id IS UNIQUE;"
NODES = {
    "Report": "title STRING, published STRING, publisher STRING, tlp STRING",
    "Entity": "name STRING, class STRING, indicator_type STRING",
    "Value": "value STRING",
}
EDGE = """id STRING, statement STRING, phrase STRING, property STRING, modality STRING,
    confidence DOUBLE, evidence STRING[], pages INT64[], report STRING, tlp STRING,
    names STRING[], external_ids STRING[], role STRING, reason STRING"""


class Engine:
    def __init__(self):
        self.database = ladybug.Database(":memory:", buffer_pool_size=2**28, max_num_threads=1)
        self.connection = ladybug.Connection(self.database)
        for label, columns in NODES.items():
            self.ask(f"CREATE NODE TABLE {label}(id STRING PRIMARY KEY, {columns})")

    def ask(self, query):
        return [tuple(row) for row in self.connection.execute(query).get_all()]

    def load(self, *graphs):
        for line in render_all(graphs, "cypher").splitlines():
            if edge := re.search(r"MERGE \(a\)-\[x:(`\w+`)", line):
                ends = ", ".join(f"FROM Entity TO {label}" for label in NODES)
                self.ask(f"CREATE REL TABLE IF NOT EXISTS {edge[1]}({ends}, {EDGE})")
            if not re.fullmatch(CONSTRAINT, line):
                self.ask(re.sub(r"SET x:`\w+`;$", "RETURN x.id;", line))

    def size(self):
        return self.ask("MATCH (n) RETURN count(*)") + self.ask("MATCH ()-[r]->() RETURN count(*)")


@pytest.fixture
def engine():
    return Engine()


def test_loading_twice_changes_nothing_and_edges_hold_their_evidence(engine):
    graph = heron(tlp="amber", pages=(0,))
    engine.load(graph)
    once = engine.size()
    engine.load(graph)
    entities, facts = len(graph.entities), len(graph.facts)
    assert engine.size() == once == [(entities + 2,), (entities + facts,)]
    query = "MATCH (a)-[r:USES]->({name: 'GLASSNEWT'}) RETURN a.name, r.evidence, r.pages, r.tlp"
    evidence = ["GLASSNEWT was deployed by Copper Heron."]
    assert engine.ask(query) == [("Copper Heron", evidence, [1], "TLP:AMBER")]
    assert engine.ask("MATCH ()-[r]->(b) WHERE r.modality = 'hedged' RETURN b.name") == [("Peru",)]
    assert engine.ask("MATCH ()-[:DATED]->(v:Value) RETURN v.value") == [("March 2031",)]


def test_reports_share_named_things_only(engine):
    entities = [thing("NEWT", "Malware"), thing("attackers", "IntrusionSet")]
    entities.append(value("10.0.0.5", "ipv4-addr", "private"))
    facts = [says("attackers", "ran", "NEWT", "uses", confidence=None)]
    engine.load(*(graph_of(entities, facts, lead) for lead in ("One. ", "Two. ")))
    assert engine.ask("MATCH (n:Entity) RETURN count(*)") == [(5,)]
    query = "MATCH (a)-[:USES]->(b) RETURN count(DISTINCT a.id), count(*)"
    assert engine.ask(query) == [(2, 2)]


def test_hostile_names_stay_text(engine):
    engine.load(hostile())
    names = engine.ask("MATCH (n:Entity) WHERE n.indicator_type IS NULL RETURN n.name")
    assert sorted(name for (name,) in names) == sorted(HOSTILE_NAMES)


def test_no_literal_holds_a_unicode_escape():
    assert literal("C:\\users\\u0027") == r"'C:\\' + 'users\\' + 'u0027'"


def test_constraints_come_first_and_types_are_plain_words():
    ends = [thing("A1", "IntrusionSet"), thing("B1", "Report")]
    text = render_all([graph_of(ends, [says("A1", "x", "B1", meaning="`]->() DELETE")])], "cypher")
    assert all(re.fullmatch(CONSTRAINT, line) for line in text.splitlines()[:3])
    assert set(re.findall(r"x:`(.*?)`", text)) == {
        "IntrusionSet",
        "ReportEntity",
        "MENTIONED_IN",
        "DELETE",
    }
