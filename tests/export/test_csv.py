import csv
import io

import pytest
from export.samples import HOSTILE_NAMES, graph_of, heron, hostile, says, thing

from threatloom.export import render_all


def rows_of(*graphs):
    return list(csv.DictReader(io.StringIO(render_all(graphs, "csv").removeprefix("\ufeff"))))


def test_facts_and_indicators_carry_their_evidence_and_marking():
    rows = rows_of(heron(tlp="green", pages=(0,)))
    assert [row["record"] for row in rows] == ["fact"] * 11 + ["indicator"] * 5
    first = rows[0]
    assert (first["subject"], first["relation"], first["inverse"]) == ("GLASSNEWT", "uses", "true")
    assert (first["evidence"], first["pages"]) == ("GLASSNEWT was deployed by Copper Heron.", "1")
    assert [row["object"] for row in rows if row["modality"] == "hedged"] == ["Peru"]
    assert {row["indicator"]: row["role"] for row in rows}["vendor.example"] == "reference"
    assert {row["tlp"] for row in rows} == {"TLP:GREEN"}


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(1)", "\t=1", " \r\n=1", "＝1", "a;=1"])
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_is_a_formula_whichever_way_it_is_split(name, delimiter):
    text = render_all([graph_of([thing(name)], [says(name, name, name)], title=name)], "csv")
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
    assert any("1" in cell for cell in cells)
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in cells)


def test_other_names_stay_as_they_are():
    assert {row["subject"] for row in rows_of(hostile())} >= set(HOSTILE_NAMES) - {HOSTILE_NAMES[2]}
