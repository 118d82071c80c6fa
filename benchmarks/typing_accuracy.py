"""Typing on labelled training passages: the ablation, route shares, and threshold sweeps.

    python benchmarks/typing_accuracy.py DATA [--ontology PATH] [--sweep]

DATA is the training data folder (see the model card). Graphs are built from its labels, so the
extractor's mistakes are not counted. The answers, labels/stix-types.jsonl, are model-labelled STIX
names for a random 300 entities and 240 facts; "-" accepts the fallback, and "^" marks an inverse.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import get_args

from threatloom.agents.embedded import typer
from threatloom.graph import Entity, Fact, Graph, Report, Span
from threatloom.ontology import Discoverer, load_ontology
from threatloom.ontology.model import local_name
from threatloom.settings import Discovery, Settings
from threatloom.training.embedded.corpus import labelled_passages, read_rows

LABELS = Path(__file__).parents[1] / "labels"
FALLBACKS = {"Thing", "seeAlso", "related-to"}


def labelled_graph(passage):
    entities = tuple(
        Entity(
            str(number),
            "".join(passage.text[start:end] for start, end in thing.names[:1]),
            tuple(Span(*span) for span in thing.names),
            hint=thing.hint,
            category=thing.category,
        )
        for number, thing in enumerate(passage.things)
    )
    facts = tuple(
        Fact(
            str(number),
            str(statement.subject),
            statement.phrase,
            (Span(*passage.sentences[statement.sentence]),),
            str(statement.object),
            meaning=statement.meaning,
            meaning_inverse=statement.inverse,
        )
        for number, statement in enumerate(passage.statements)
    )
    return Graph(Report(passage.id, passage.id, passage.text), entities, facts)


def answer(discoverer, graph, label, exclude=()):
    """The name found for a labelled entity or fact, and its route."""
    if "entity" in label:
        entity = discoverer.type_entity(graph, graph.entities[label["entity"]], exclude)
        return local_name(entity.class_), entity.typing.route
    fact = graph.facts[label["fact"]]
    ends = (discoverer.type_entity(graph, graph.by_id[end]) for end in (fact.subject, fact.object))
    fact = discoverer.type_fact(replace(graph, entities=tuple(ends)), fact, exclude)
    return "^" * fact.inverse + local_name(fact.property), fact.typing.route


def measure(discoverer, graphs, labels):
    """F1 in which a fallback is a miss and a wrong answer is a false positive too; and routes."""
    right, typed, missed, routes = 0, 0, 0, Counter()
    for label in labels:
        name, route = answer(discoverer, graphs[label["passage"]], label)
        routes[route] += 100 / len(labels)
        if name.lstrip("^") in FALLBACKS:
            missed += "-" not in label["answers"]
        else:
            typed += 1
            right += name in label["answers"]
    return 200 * right / (2 * typed + missed), routes


def forced(discoverer, graphs, labels):
    """The share that still gets a type when its right ones are withheld."""
    wrong = 0
    for label in labels:
        names = (name.lstrip("^") for name in label["answers"])
        withheld = {term.iri for name in names for term in discoverer.ontology.find(name)}
        name, _ = answer(discoverer, graphs[label["passage"]], label, withheld)
        wrong += name.lstrip("^") not in FALLBACKS
    return 100 * wrong / len(labels)


def sweep(ontology, graphs, target, labels):
    def show(what, settings):
        discoverer = Discoverer(ontology, typer.EmbeddedTyper(), settings)
        f1, share = measure(discoverer, graphs, labels)[0], forced(discoverer, graphs, labels)
        print(f"{target} {what}: F1 {f1:.1f}, forced {share:.0f}%")

    option = "entity_threshold" if target == "class" else "predicate_threshold"
    for threshold in (0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1):
        show(f"search threshold {threshold}", Settings(discovery="search", **{option: threshold}))
    default = typer.NEEDED[target]
    for needed in (0.4, 0.5, 0.6, 0.7, 0.8, 0.9):
        typer.NEEDED[target] = needed
        show(f"chooser needs {needed}", Settings())
    typer.NEEDED[target] = default


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--ontology", default="stix", help="ours, or the folder of OASIS's")
    parser.add_argument("--sweep", action="store_true", help="try other thresholds")
    args = parser.parse_args()
    graphs = {one.id: labelled_graph(one) for one in labelled_passages(args.data, LABELS)}
    key = read_rows(LABELS / "stix-types.jsonl")
    ontology = load_ontology(args.ontology)
    for target, field in (("class", "entity"), ("relation", "fact")):
        labels = [label for label in key if field in label]
        if args.sweep:
            sweep(ontology, graphs, target, labels)
            continue
        for mode in get_args(Discovery):
            discoverer = Discoverer(ontology, typer.EmbeddedTyper(), Settings(discovery=mode))
            f1, routes = measure(discoverer, graphs, labels)
            shares = ", ".join(f"{route} {share:.0f}%" for route, share in routes.most_common())
            print(f"{target} {mode}: F1 {f1:.1f} ({shares})")


if __name__ == "__main__":
    main()
