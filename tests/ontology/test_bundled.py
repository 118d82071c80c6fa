import json
import re

import pytest
from typer.testing import CliRunner

from threatloom.cli.ontology import commands
from threatloom.ontology import Index, load_ontology
from threatloom.ontology.words import noun_key


def test_stix_allows_every_pair_that_the_official_validator_does():
    enums = pytest.importorskip("stix2validator.v21.enums")
    ontology = load_ontology("stix")
    index = Index(ontology)
    classes = {noun_key(class_.label): iri for iri, class_ in ontology.classes.items()}

    def class_of(type_):
        return classes[noun_key(re.sub("addr$", "address", type_))]

    for source, relationships in enums.RELATIONSHIPS.items():
        for name, targets in relationships.items():
            if name == "impacts":  # the validator's own; the specification has none such
                continue
            for target in [targets] if isinstance(targets, str) else targets:
                hit = index.search_relations(name, class_of(source), class_of(target), limit=40)
                assert (name.replace("-", " "), False) in [(h.label, h.inverse) for h in hit]


def test_stix_refuses_senseless_pairs():
    hits = Index(load_ontology("stix")).navigate_relations("Location", "Vulnerability")
    assert {hit.label for hit in hits} == {"related to"}


def test_the_command_shows_and_searches(write):
    def run(*arguments):
        result = CliRunner().invoke(commands, arguments)
        assert result.exit_code == 0, result.output
        return result.stdout

    assert json.loads(run("--json"))["classes"] == 37
    assert re.search(r"\* 1\.\d\d  stix:Malware ", run("--search", "banking trojan"))
    assert "stix:Malware > stix:File" in run("--show", "drops")
    path = write(':A rdfs:subClassOf :B ; rdfs:label "a\\u001B[2J" . :B rdfs:subClassOf :A .')
    tree = run(str(path), "--tree")
    assert len(tree.splitlines()) == 3 and "\x1b" not in tree
