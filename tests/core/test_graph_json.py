import json
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
from core.sketch import graph

from threatloom import ThreatloomError, load_graph
from threatloom.graph_json import from_dict, from_json, schema, to_dict, to_json

SAMPLE = graph(
    "Héron 🦩 used NEWT.\x1b[2J",
    {"Héron": "threat actor", "NEWT": "malware"},
    [("Héron", "used", "NEWT", 0)],
)


def test_a_graph_survives_the_round_trip_and_fits_the_schema():
    assert from_json(to_json(SAMPLE)) == SAMPLE
    jsonschema.validate(to_dict(SAMPLE), schema())
    assert to_json(SAMPLE).isascii() and "\x1b" not in to_json(SAMPLE)


def test_the_published_schema_is_current():
    published = Path(__file__).parents[2] / "docs" / "graph.schema.json"
    assert json.loads(published.read_text()) == schema(), "run scripts/update_docs.py"


def test_evidence_carries_its_page():
    paged = replace(SAMPLE, report=replace(SAMPLE.report, pages=(0, 0, 15)))
    assert to_dict(paged)["facts"][0]["evidence"][0]["page"] == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_graph_saved_on_windows_opens(tmp_path, encoding):
    (tmp_path / "g.json").write_text(to_json(SAMPLE), encoding, newline="\r\n")
    assert load_graph(tmp_path / "g.json") == SAMPLE


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda data: data.update(format=2), "graph format 2"),
        (lambda data: data.pop("format"), "not a Threatloom graph"),
        (lambda data: data["facts"].append(data["facts"][0]), "two facts share an id"),
        (lambda data: data["entities"][0].update(name=" "), "has no name"),
        (lambda data: data["entities"].pop(), "not in the graph"),
        (lambda data: data["facts"][0].update(evidence=[]), "has no span"),
        (lambda data: data["facts"][0]["evidence"][0].update(end=999), "outside the report"),
        (lambda data: data["facts"][0].update(modality="denied"), "facts.0.modality"),
        (lambda data: data["facts"][0].update(value="2021"), "either an object or a value"),
    ],
)
def test_a_damaged_graph_is_refused_with_the_cause(damage, message):
    data = to_dict(SAMPLE)
    damage(data)
    with pytest.raises(ThreatloomError, match=f"g.json: .*{message}"):
        from_dict(data, "g.json")


def test_a_graph_stored_in_format_1_opens_whole():
    path = Path(__file__).with_name("format-1.json")
    assert to_dict(load_graph(path)) == json.loads(path.read_text())
