"""Turn the model-labelled passages into graphs to train on, and a small held-out answer key.

python benchmarks/llm_graphs.py DATA OUTPUT
"""

import argparse
import json
import random
from dataclasses import replace
from pathlib import Path

from threatloom.graph import DENIED, Entity, Fact, Graph, Span, entity_id, fact_id
from threatloom.graph_json import to_json
from threatloom.pipeline import Pipeline
from threatloom.read import read_text
from threatloom.settings import Settings
from threatloom.training.embedded.corpus import is_held_out, labelled_passages
from threatloom.training.embedded.passages import Passage

KEY_LENGTH = 350  # characters: the opening sentences of a held-out passage


def graph_of(passage: Passage) -> Graph:
    """As an extractor would give it: dates are values, and denials are rejected."""
    report = replace(read_text(passage.text, passage.id).report, text=passage.text)
    entities = []
    for thing in passage.things:
        name = passage.text[slice(*thing.names[0])]
        mentions = tuple(sorted({Span(*span) for span in thing.names + thing.anaphors}))
        entities.append(
            Entity(entity_id(name), name, mentions, hint=thing.hint, category=thing.category)
        )
    by_id = {entity.id: entity for entity in entities}
    graph, facts, denied = Graph(report, tuple(by_id.values())), [], []
    for said in passage.statements:
        subject, end = entities[said.subject], entities[said.object]
        object_, value = (None, end.name) if end.category == "time" else (end.id, None)
        id_ = fact_id(subject.id, said.phrase, object_, value)
        evidence = (Span(*passage.sentences[said.sentence]),)
        fact = Fact(id_, subject.id, said.phrase, evidence, object_, value)
        if said.modality == "denied":
            denied.append(graph.rejection(fact, "extract", DENIED))
        else:
            meaning = {"meaning": said.meaning, "meaning_inverse": said.inverse}
            facts.append(replace(fact, modality=said.modality, **meaning))
    subjects = {fact.subject for fact in facts}
    things = tuple(e for e in by_id.values() if e.category != "time" or e.id in subjects)
    return Graph(report, things, tuple(facts), tuple(denied), stage="extract")


def key_line(graph: Graph, passage: Passage) -> dict:
    end = max((end for _, end in passage.sentences if end <= KEY_LENGTH), default=0)
    said = (graph.statement(fact) for fact in graph.facts if fact.evidence[0].end <= end)
    triples = [dict(zip(("subject", "relation", "object"), words, strict=True)) for words in said]
    return {"id": passage.id, "text": passage.text[:end], "triples": triples}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder of the model card")
    parser.add_argument("output", type=Path)
    parser.add_argument("--graphs", type=int, default=80)
    parser.add_argument("--held-out", type=int, default=6)
    args = parser.parse_args()
    passages = labelled_passages(args.data, args.data / "no-further-labels")
    random.Random(0).shuffle(passages)
    (args.output / "graphs").mkdir(parents=True, exist_ok=True)
    pipeline = Pipeline.from_settings(Settings(discovery="search"))
    for passage in [p for p in passages if not is_held_out(p)][: args.graphs]:
        graph = pipeline.run(graph_of(passage), "type", "type")
        (args.output / "graphs" / f"{passage.id}.json").write_text(to_json(graph))
    lines = (key_line(graph_of(passage), passage) for passage in filter(is_held_out, passages))
    full = [json.dumps(line) + "\n" for line in lines if len(line["triples"]) >= 3]
    (args.output / "key.jsonl").write_text("".join(full[: args.held_out]))


if __name__ == "__main__":
    main()
