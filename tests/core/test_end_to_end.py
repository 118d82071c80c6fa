"""The real models, through the command line and the Python interface."""

import json
import socket
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
from core.sketch import graph
from rich.console import Console
from typer.testing import CliRunner

import threatloom
from threatloom.cli.app import app
from threatloom.cli.extract import output_names
from threatloom.cli.summary import show_summary
from threatloom.graph_json import to_dict

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "report.md"
SHORT = "Copper Heron deployed the GLASSNEWT backdoor against banks."


@cache
def example():
    return threatloom.extract(EXAMPLE)


def claims(result):
    """Each fact as (doer, property's local name, target, modality)."""
    for fact in result.facts:
        subject, _, end = result.statement(fact)
        doer, target = (end, subject) if fact.inverse else (subject, end)
        yield doer, fact.property.rsplit("#")[-1], target, fact.modality


def run(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), **options)


def test_the_example_gives_its_main_facts():
    found = set(claims(example()))
    assert ("Copper Heron", "uses", "Mimikatz", "asserted") in found
    assert ("Copper Heron", "targets", "shipping companies", "asserted") in found
    assert {modality for *ends, modality in found if {"MUDLARK", "Copper Heron"} < set(ends)} == {
        "hedged"
    }
    assert [e.aliases for e in example().entities if e.name == "Copper Heron"] == [("TA9901",)]
    assert "2021" in {fact.value for fact in example().facts}


def test_a_denied_statement_is_rejected():
    assert not [claim for claim in claims(example()) if {"Copper Heron", "NIGHTJAR"} < set(claim)]
    assert "the report denies it" in {
        r.reason for r in example().rejected if r.object == "NIGHTJAR"
    }


def test_stopping_and_rerunning_gives_the_same_graph(tmp_path):
    assert run("extract", EXAMPLE, "--until", "type", "-o", tmp_path / "g.json").exit_code == 0
    assert threatloom.load_graph(tmp_path / "g.json").stage == "type"
    finished = run("rerun", tmp_path / "g.json", "--from", "verify")
    assert json.loads(finished.stdout) == to_dict(example())


def test_a_stage_cannot_be_skipped():
    with pytest.raises(threatloom.ThreatloomError, match="rerun it from type"):
        threatloom.rerun(threatloom.extract(SHORT, until="extract"), "curate")


def test_a_warm_run_opens_no_connection(monkeypatch):
    example()
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    assert json.loads(run("extract", "-", input=SHORT).stdout)["facts"]


def test_the_last_sentence_of_a_long_report_is_read():
    filler = "The weather was mild and the office was quiet that week. " * 60
    assert "GLASSNEWT" in {entity.name for entity in threatloom.extract(filler + SHORT).entities}


def test_bad_files_are_named_and_do_not_stop_a_folder(tmp_path):
    reports = tmp_path / "in"
    reports.mkdir()
    for name, content in {
        "a.txt": "",
        "b.pdf": "%PDF-1.7 cut",
        "c.txt": SHORT,
        "c.md": SHORT,
    }.items():
        (reports / name).write_text(content)
    command = [sys.executable, "-X", "importtime", "-m", "threatloom", "extract", reports]
    done = subprocess.run([*command, "-o", tmp_path / "out"], capture_output=True, text=True)
    errors = [line for line in done.stderr.splitlines() if line.startswith(str(reports))]
    assert done.returncode == 1 and len(errors) == 2 and "Traceback" not in done.stderr
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["c-2.json", "c.json"]
    assert " torch" not in done.stderr


def test_wrong_usage_exits_with_2_and_spares_the_report(tmp_path):
    (report := tmp_path / "a.txt").write_text(SHORT)
    command = [sys.executable, "-m", "threatloom", "extract", report, "-o", report]
    assert subprocess.run(command, capture_output=True).returncode == 2
    assert report.read_text() == SHORT


def test_equal_stems_never_overwrite_each_other():
    assert output_names(["a", "A", "a-2"], ".json") == ["a.json", "A-3.json", "a-2.json"]


def test_a_mistyped_file_name_is_not_read_as_a_report():
    with pytest.raises(threatloom.ThreatloomError, match=r"missing\.pdf"):
        threatloom.extract("missing.pdf")


def test_the_summary_shows_markup_and_escapes_as_text():
    text = "Heron used [bold]NEWT\x1b[2J."
    console = Console(record=True, width=200)
    names = {"Heron": "threat actor", "NEWT": "malware"}
    show_summary(graph(text, names, [("Heron", "used", "NEWT", 0)]), console)
    assert "Heron used [bold]NEWT\ufffd[2J." in console.export_text()


def test_only_extracting_again_fills_a_gap_that_the_verifier_left():
    partial = replace(threatloom.extract(SHORT), incomplete=("verify: timed out",))
    assert threatloom.rerun(partial, "verify").incomplete == partial.incomplete
    assert threatloom.rerun(partial, "extract").incomplete == ()


def test_curating_again_changes_nothing():
    assert threatloom.rerun(example(), "curate") == example()


@pytest.mark.parametrize("bullet", ["- ", "• ", ""])
def test_each_item_of_a_list_gives_its_fact(bullet):
    tools = ["Mimikatz", "AnyDesk", "PsExec", "Rclone"]
    text = "Copper Heron uses the following tools:\n" + "\n".join(bullet + tool for tool in tools)
    found = {claim[2] for claim in claims(threatloom.extract_text(text)) if claim[1] == "uses"}
    assert found >= set(tools)


@pytest.mark.parametrize(
    "opening",
    [
        "Copper Heron is a threat actor that targets shipping companies.",
        "This report describes an intrusion by the threat actor Copper Heron at a port.",
    ],
)
@pytest.mark.parametrize("later", ["The group", "The threat actor"])
def test_an_actor_is_one_node_from_the_first_page_to_the_last(opening, later):
    filler = "The weather was mild and the office was quiet that week. " * 50
    result = threatloom.extract_text(f"{opening}\n\n{filler}\n\n{later} used Mimikatz.")
    assert ("Copper Heron", "uses", "Mimikatz", "asserted") in set(claims(result))


def test_an_address_that_is_a_sign_of_malware_exports_as_its_indicator():
    result = threatloom.extract_text(
        "The C2 address 203.0.113.8 is an indicator of the NEWT backdoor."
    )
    links = [
        o for o in json.loads(threatloom.render(result, "stix"))["objects"] if "source_ref" in o
    ]
    ends = {(o["source_ref"].split("--")[0], o["relationship_type"]) for o in links}
    assert ends == {("indicator", "indicates")}
