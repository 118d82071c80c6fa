"""Small graphs written in one line a fact, and a stand-in for the pipeline."""

import os
import re
import time
from dataclasses import dataclass, replace
from pathlib import Path

from threatloom.errors import ThreatloomError, UsageError
from threatloom.graph import Entity, Fact, Graph, Report, Span, content_id, entity_id, fact_id

HERON, NEWT = ("Copper Heron", "threat actor"), ("GlassNewt", "malware")
MOTH, SIFT = ("Slate Moth", "threat actor"), ("PassSift", "tool")
BANK = "Harbor Bank", "organization"


def annotate(report, facts):
    """Each fact is (subject, phrase, object), an end (name, category), on a line of its own."""
    entities, made, start = {}, {}, 0
    for line, (subject, phrase, end) in zip(report.text.split("\n"), facts, strict=False):
        ids = []
        for name, category in subject, end:
            at = report.text.index(name, start)
            known = entities.get(entity_id(name)) or Entity(
                entity_id(name), name, (), category=category
            )
            mentions = (*known.mentions, Span(at, at + len(name)))
            entities[known.id] = replace(known, mentions=mentions, confidence=0.9)
            ids.append(known.id)
        id_, evidence = fact_id(ids[0], phrase, ids[1]), (Span(start, start + len(line)),)
        evidence = made[id_].evidence + evidence if id_ in made else evidence
        meaning = phrase.replace(" ", "-")
        made[id_] = Fact(id_, ids[0], phrase, evidence, ids[1], confidence=0.8, meaning=meaning)
        start += len(line) + 1
    found = tuple(entities.values()), tuple(made.values())
    return Graph(report, *found, stage="conform", ontology="stix")


def sketch(source, *facts, more="", **about):
    lines = [f"We saw that {subject[0]} {phrase} {end[0]}." for subject, phrase, end in facts]
    text = "\n".join([*lines, more or f"That ends {source}."])
    return annotate(Report(content_id("report", text), source, text, **about), facts)


def change(graph, name, /, **fields):
    entities = (replace(e, **fields) if e.name == name else e for e in graph.entities)
    return replace(graph, entities=tuple(entities))


def said(profile):
    return [(s.subject.name, s.relation, s.object.name) for s in profile.statements]


def stated(graph):
    return sorted(graph.statement(fact) for fact in graph.facts)


def write_reports(folder, count, **special):
    """Reports that `StandIn` understands; `special` adds a word to some, by file stem."""
    folder.mkdir(exist_ok=True)
    for stem in (f"r{number}" for number in range(count)):
        (folder / f"{stem}.txt").write_text(
            f"Copper Heron uses Tool{stem}. {special.get(stem, '')}"
        )
    return folder


@dataclass
class StandIn:
    """Reads "A uses B." and obeys a few words. It notes its doings in the `model` folder."""

    settings: object

    def __post_init__(self):
        if self.settings.ontology == "missing":
            raise UsageError("missing: no such ontology.")
        self.note("load")

    def note(self, event):
        if self.settings.model:
            with Path(self.settings.model, event).open("a") as file:
                file.write(f"{os.getpid()}\n")

    def run(self, graph):
        text = graph.report.text
        self.note("run")
        if "CRASH" in text:
            os._exit(9)
        if "REFUSE" in text:
            raise ThreatloomError(f"{graph.report.source}: refused.")
        if "BUG" in text:
            raise KeyError("oops")
        if "STALL" in text and not Path(self.settings.model, "stall").exists():
            self.note("stall")
            time.sleep(600)  # until the test kills this process
        subject, end = re.match(r"(.+?) uses (\w+)", text).groups()
        made = annotate(graph.report, [((subject, "threat actor"), "uses", (end, "tool"))])
        partial = "GAP" in text and self.settings.llm
        return replace(made, incomplete=("extract: no answer",) if partial else graph.incomplete)


def noted(folder, event):
    path = folder / event
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
