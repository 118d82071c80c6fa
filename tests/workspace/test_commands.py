import csv
import io
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
import rdflib
from workspace.sketches import BANK, HERON, MOTH, NEWT, SIFT, StandIn, sketch, write_reports

from threatloom.export import SUFFIXES
from threatloom.graph_json import load_graph, to_json
from threatloom.pipeline import Pipeline

GRAPH = sketch("a.txt", (HERON, "uses", NEWT), (HERON, "uses", SIFT), date="2031-02-03")
HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "Quote\" Single' Back\\",
    "=HYPERLINK(1)",
    "[bold red]Rich[/] \x1b[2J\u202eEscape",
    "Robert'); DROP TABLE facts; --",
]


@pytest.fixture
def run(command, store):
    store.add(GRAPH)
    store.add(sketch("b.txt", (MOTH, "uses", NEWT), (MOTH, "targets", BANK), tlp="amber"))

    def succeed(*arguments):
        status, out, err = command(*arguments, "--workspace", store.path)
        assert status == 0, err
        return json.loads(out) if "--json" in arguments else out

    return succeed


def test_add_lists_failures_last_and_a_rerun_skips(command, tmp_path, monkeypatch):
    monkeypatch.setattr(Pipeline, "from_settings", StandIn)
    folder = write_reports(tmp_path / "in", 2)
    (folder / "empty.txt").touch()
    (tmp_path / "saved.json").write_text(to_json(GRAPH))
    workspace = "--workspace", folder / "team.db"
    add = "add", folder, tmp_path / "saved.json", *workspace, "--workers", 1, "--model", tmp_path
    status, out, err = command(*add)
    assert (status, out) == (1, "3 added, 1 failed.\n")
    assert "empty.txt" in err and err.count("\n") == 1
    (folder / "empty.txt").unlink()
    status, out, _ = command(*add, "--json")
    assert (status, [item["status"] for item in json.loads(out)]) == (0, ["skipped"] * 3)
    listed = json.loads(command("reports", *workspace, "--json")[1])
    assert [item["facts"] for item in listed] == [1, 1, 2]


def test_ask_open_the_sentence_reject_and_export_without_it(run):
    lines = run("show", "Copper Heron", "--relation", "uses").splitlines()
    at = lines.index("  - Copper Heron --uses--> PassSift (1 report, since 2031-02-03)")
    assert "“We saw that Copper Heron uses PassSift.”" in lines[at + 2]
    sentence = "Copper Heron uses PassSift"
    assert sentence in run("export", "--format", "stix")
    assert f"reject {sentence}" in run("review", "reject", *lines[at + 1].split()[:2])
    assert sentence not in run("export", "--format", "stix")
    run("review", "undo")
    assert sentence in run("export", "--format", "stix")


def test_each_question_in_json_and_in_words(run):
    assert run("search", "slate", "moth", "--json")["entities"][0]["name"] == MOTH[0]
    assert "TLP:AMBER" in run("search", "slate")
    assert run("show", NEWT[0], "--json")["entity"]["reports"] == 2
    assert len(run("paths", HERON[0], BANK[0], "--json")[0]["steps"]) == 3
    assert "1. Copper Heron - GlassNewt - Slate Moth" in run("paths", HERON[0], MOTH[0])
    assert "No path" in run("paths", HERON[0], BANK[0], "--hops", 2)
    assert run("remove", "b.txt", "--json")["facts"] == 2
    assert "b.txt" not in run("reports")


def test_each_decision_and_the_training_data(run, tmp_path):
    run("review", "accept", "a.txt", GRAPH.facts[0].id)
    run("review", "retype", "a.txt", SIFT[0], "malware")
    run("review", "merge", NEWT[0], SIFT[0], "--report", "a.txt")
    run("review", "split", "a.txt", NEWT[0], SIFT[0])
    run("review", "merge", HERON[0], MOTH[0])
    run("review", "split", "a.txt", NEWT[0])
    run(
        "review", "add", "a.txt", NEWT[0], "is used by", HERON[0], "--property", "uses", "--inverse"
    )
    run("review", "reject", "a.txt", SIFT[0], "--note", "not a program")
    actions = "accept retype merge split join separate add reject"
    assert [made["action"] for made in run("review", "log", "--json")] == actions.split()
    [path] = run("review", "training", "--output", tmp_path / "data", "--json")
    assert [(r.stage, r.object) for r in load_graph(path).rejected] == [
        ("review", SIFT[0]),
        ("review", None),
    ]


def test_an_export_is_capped_and_cut(run):
    assert len(run("export", "--json")) == 2
    assert run("export", "--max-tlp", "green", "--json")["report"]["source"] == "a.txt"
    assert len(run("export", "--entity", BANK[0], "--json")["facts"]) == 1
    assert run("export", "--report", "b.txt", "--json")["report"]["tlp"] == "amber"


def test_a_saved_graph_is_exported_unless_it_is_above_the_cap(command, tmp_path):
    saved = tmp_path / "graph.json"
    saved.write_text(to_json(replace(GRAPH, report=replace(GRAPH.report, tlp="red"))))
    assert command("export", saved, "--format", "csv", "--output", tmp_path / "out.csv")[0] == 0
    assert SIFT[0] in (tmp_path / "out.csv").read_text()
    assert command("export", saved, "--max-tlp", "amber")[:2] == (1, "")
    assert command("export", saved, "--format", "csv", "--output", saved)[0] == 2


def test_wrong_usage_gets_one_line_and_harms_nothing(command, store, tmp_path):
    store.add(GRAPH)
    here = "--workspace", store.path
    for arguments in (
        ["export"],
        ["export", *here, "--output", store.path],
        ["reports", "--workspace", tmp_path / "absent.db"],
        ["show", "Nobody", *here],
        ["paths", HERON[0], NEWT[0], "--hops", 9, *here],
        ["review", "undo", *here],
    ):
        status, out, err = command(*arguments)
        assert (status, out, err.count("\n")) == (2, "", 1)
    assert store.graph("a.txt") == GRAPH
    assert not (tmp_path / "absent.db").exists()


@pytest.fixture
def hostile(run, store):
    facts = [((name, "threat actor"), "uses", NEWT) for name in HOSTILE]
    store.add(sketch(HOSTILE[0] + HOSTILE[3], *facts, title=HOSTILE[2]))
    return run


def test_hostile_names_stay_text_on_the_terminal(hostile):
    for name in HOSTILE:
        assert hostile("show", name, "--json")["entity"]["name"] == name
        assert hostile("search", name, "--json")["entities"][0]["name"] == name
    shown = hostile("show", NEWT[0]) + hostile("reports") + hostile("search", "rich")
    shown += hostile(
        "review", "accept", HOSTILE[0] + HOSTILE[3], HOSTILE[3], "--note", "one\ntwo\x1b[0m"
    )
    assert "[bold red]Rich[/]" in shown and HOSTILE[1] in shown
    assert not set(shown) & set("\x1b\u202e") and "\ntwo" not in shown


def strings(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [text for part in parts for text in strings(part)]
    return [value] if isinstance(value, str) else []


@pytest.mark.parametrize("format", SUFFIXES)
def test_hostile_names_stay_text_in_every_export(hostile, format):
    out = hostile("export", "--format", format)
    if format == "html":
        tags, parser = [], HTMLParser()
        parser.handle_starttag = lambda tag, _: tags.append(tag)
        parser.feed(out)
        assert "script" in tags and "img" not in tags
    elif format == "csv":
        cells = [cell for row in csv.reader(io.StringIO(out)) for cell in row]
        assert HOSTILE[1] in cells and not any(cell.startswith("=") for cell in cells)
    elif format == "turtle":
        assert HOSTILE[1] in map(str, rdflib.Graph().parse(data=out, format="turtle").objects())
    elif format == "cypher":
        bare = re.sub(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`""", "", out)
        assert "DROP TABLE" in out and not re.search("DROP TABLE|Single|script", bare)
    else:
        texts = strings(json.loads(out))
        assert format == "navigator" or any(HOSTILE[1] in text for text in texts)
