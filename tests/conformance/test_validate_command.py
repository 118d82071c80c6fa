import json

import pytest
from conformance.cases import entity, fact, graph_of, write_ontology
from typer.testing import CliRunner

from threatloom.cli.app import app
from threatloom.graph_json import to_json


@pytest.fixture
def saved(tmp_path):
    ontology = write_ontology(tmp_path, "ex:uses rdfs:range ex:Program .")

    def save(name, class_, flags=()):
        uses = fact("Copper Heron", "uses", "odd\x1b[2J", phrase="uses", flags=flags)
        ends = entity("Copper Heron", "Group"), entity("odd\x1b[2J", class_)
        (tmp_path / name).write_text(to_json(graph_of(ontology, *ends, uses)))
        return str(tmp_path / name)

    return save


def validate(*arguments):
    return CliRunner().invoke(app, ["validate", *arguments])


def test_a_graph_that_was_mended_by_hand_conforms_despite_its_old_flag(saved):
    result = validate(saved("good.json", "Malware", flags=("old",)))
    assert result.exit_code == 0
    assert "all 3 entities and facts conform" in result.stdout


def test_each_fault_is_a_harmless_line(saved):
    result = validate(saved("bad.json", "Place"))
    summary, fault = result.stdout.splitlines()
    assert result.exit_code == 1
    assert "1 of 3 entities and facts do not conform" in summary
    assert fault.startswith("- Copper Heron uses odd\ufffd[2J (fact-")
    assert fault.endswith("the range of ex:uses is ex:Program, not ex:Place")


def test_a_missing_file_fails_but_does_not_stop_the_rest(saved):
    result = validate("absent.json", saved("good.json", "Tool"), "--json")
    assert result.exit_code == 1
    assert result.stderr == "absent.json: No such file or directory.\n"
    assert [row["conforms"] for row in json.loads(result.stdout)] == [True]


def test_another_ontology_suggests_retyping(saved):
    result = validate(saved("good.json", "Tool"), "--ontology", "stix")
    assert result.exit_code == 1
    assert "rerun --from type" in result.stdout
