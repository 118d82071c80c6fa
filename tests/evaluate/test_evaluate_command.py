import json

import pytest
from typer.testing import CliRunner

from threatloom.cli.app import app
from threatloom.errors import ThreatloomError
from threatloom.evaluate import read_key, triples_of
from threatloom.graph import Entity, Fact, Graph, Report, Span
from threatloom.graph_json import to_json

TEXT = "Copper Heron, or TA9901, used GLASSNEWT in March 2031."
WHOLE = (Span(0, len(TEXT)),)
GRAPH = Graph(
    Report("r", "reports/heron.pdf", TEXT),
    (
        Entity("a", "Copper Heron", WHOLE, ("TA9901", "Copper Heron group")),
        Entity("b", "GLASSNEWT", WHOLE),
    ),
    (
        Fact("1", "a", "used", WHOLE, "b"),
        Fact("2", "b", "was used in", WHOLE, value="March 2031"),
        Fact("3", "a", "uses", WHOLE, "b", origin="techniques"),
    ),
)
TRIPLES = [{"subject": "Copper Heron", "relation": "used", "object": "GLASSNEWT"}]


@pytest.fixture
def evaluate(tmp_path):
    (tmp_path / "graphs").mkdir()
    (tmp_path / "graphs" / "heron.json").write_text(to_json(GRAPH))

    def run(lines, *options):
        (tmp_path / "key.jsonl").write_text("\n".join(map(json.dumps, lines)))
        paths = str(tmp_path / "key.jsonl"), str(tmp_path / "graphs")
        return CliRunner().invoke(app, ["evaluate", *paths, *options], catch_exceptions=False)

    return run


def test_a_graphs_triples_are_its_facts_and_real_aliases():
    assert list(map(str, triples_of(GRAPH))) == [
        "Copper Heron used GLASSNEWT",
        "GLASSNEWT was used in March 2031",
        "Copper Heron is also known as TA9901",
    ]


@pytest.mark.parametrize("line", [{"id": "heron"}, {"id": "heron.pdf"}, {"text": f" {TEXT}\n"}])
def test_graphs_are_found_by_text_or_name(evaluate, line):
    result = evaluate([line | {"triples": TRIPLES}], "--json")
    scores = json.loads(result.stdout)
    assert (result.exit_code, scores["mean"]["R"], scores["mean"]["strictF1"]) == (0, 100, 50)
    assert [triple["object"] for triple in scores["reports"][0]["extra"]] == [
        "March 2031",
        "TA9901",
    ]


def test_a_graph_can_be_the_key(evaluate):
    last = evaluate([json.loads(to_json(GRAPH))]).stdout.splitlines()[-1]
    assert last.split() == ["100.0"] * 9 + ["mean", "of", "1"]


def test_a_report_without_a_graph_is_named_and_scores_nothing(evaluate):
    result = evaluate([{"id": id_, "triples": TRIPLES} for id_ in ("heron", "egret")], "--json")
    assert (result.exit_code, json.loads(result.stdout)["mean"]["R"]) == (1, 50)
    assert "egret: incomplete: no graph" in result.stderr


def test_a_key_for_other_reports_is_refused(evaluate):
    with pytest.raises(ThreatloomError, match="no graph has the text"):
        evaluate([{"id": "egret", "triples": TRIPLES}])


def test_a_key_can_be_extracted_and_scored_in_one_step(tmp_path):
    (tmp_path / "key.jsonl").write_text(json.dumps({"text": TEXT, "triples": TRIPLES}))
    result = CliRunner().invoke(app, ["evaluate", str(tmp_path / "key.jsonl"), "--json"])
    assert json.loads(result.stdout)["mean"]["R"] == 100


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_keys_as_editors_save_them(tmp_path, encoding):
    rows = [{"id": id_, "triples": TRIPLES} for id_ in ("é", 2)]
    lines = "\r\n\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    for content in (lines, json.dumps(rows, indent=2)):
        (tmp_path / "key").write_bytes(content.encode(encoding))
        assert [report.name for report in read_key(tmp_path / "key")] == ["é", "2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the key is empty"),
        ('{"id": 1, "triples": []}\n{"id"', "not valid JSON.*line 2"),
        ('\n\n{"id": 1, "triples": [{"subject": "a"}]}', r"line 3: triples\.0\.relation"),
        ('{"triples": []}', "line 1: give the report's `text`"),
    ],
)
def test_a_bad_key_gets_its_line_and_cause(tmp_path, content, message):
    (tmp_path / "key.jsonl").write_text(content)
    with pytest.raises(ThreatloomError, match=message):
        read_key(tmp_path / "key.jsonl")
