import json

from export.samples import graph_of, heron, says, thing

from threatloom.export import render_all


def layer_of(*graphs):
    return json.loads(render_all(graphs, "navigator"))


def using(id_, **fact):
    ends = [thing("NEWT", "Malware"), thing("It", "AttackPattern", external_ids=(id_,))]
    return graph_of(ends, [says("NEWT", f"uses {id_}", "It", "uses", **fact)], tlp="amber")


def test_a_score_counts_the_reports_that_assert_a_technique():
    layer = layer_of(heron(), using("T1059.001"), using("T1105", modality="hedged"))
    assert (layer["name"], layer["domain"]) == ("TLP:AMBER 3 reports", "enterprise-attack")
    asserted, hedged = layer["techniques"]
    assert (asserted["techniqueID"], asserted["score"]) == ("T1059.001", 2)
    assert "“Copper Heron uses PowerShell (T1059.001).”" in asserted["comment"]
    assert "score" not in hedged and hedged["color"] == layer["legendItems"][1]["color"]
    assert {"name": "modality", "value": "hedged"} in hedged["metadata"]


def test_each_matrix_gets_its_own_layer():
    layers = layer_of(using("T1105"), using("T1430"))
    assert [layer["domain"] for layer in layers] == ["enterprise-attack", "mobile-attack"]


def test_a_layer_without_techniques_still_has_a_valid_gradient():
    layer = layer_of(graph_of([]))
    assert layer["techniques"] == []
    assert layer["gradient"]["minValue"] < layer["gradient"]["maxValue"]
