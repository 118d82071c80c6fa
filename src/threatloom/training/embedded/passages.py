"""Labelled passages, as every source of training data is converted to."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from threatloom.agents.embedded.labels import GUIDE, Style

Offsets = tuple[int, int]


@dataclass(frozen=True)
class Thing:
    category: str
    hint: str
    names: tuple[Offsets, ...]
    anaphors: tuple[Offsets, ...] = ()


@dataclass(frozen=True)
class Statement:
    subject: int
    phrase: str
    object: int
    meaning: str
    inverse: bool
    modality: str
    sentence: int


@dataclass(frozen=True)
class Passage:
    id: str
    source: str
    report: str
    text: str
    sentences: tuple[Offsets, ...]
    things: tuple[Thing, ...]
    statements: tuple[Statement, ...]
    partial: bool = False  # only some names are labelled, and no facts
    style: Style = GUIDE


def swap_names(
    passage: Passage, pool: Mapping[str, Sequence[str]], share: float, rng: random.Random
) -> Passage:
    """Rename a share of the named things whose category is in `pool`, moving every offset."""
    spans = [span for thing in passage.things for span in thing.names + thing.anaphors]
    edits: dict[Offsets, str] = {}
    for thing in passage.things:
        name = passage.text[slice(*thing.names[0])]
        proper = len(name.split()) <= 2 and all(word[0].isupper() for word in name.split())
        if thing.category in pool and proper and rng.random() < share:
            new = rng.choice(pool[thing.category])
            for start, end in thing.names:
                if not any(start < a < end or start < b < end for a, b in spans):
                    edits[start, end] = new
    text = passage.text
    for (start, end), new in sorted(edits.items(), reverse=True):
        text = text[:start] + new + text[end:]

    def moved(offsets: tuple[Offsets, ...]) -> tuple[Offsets, ...]:
        def move(at: int) -> int:
            return at + sum(len(new) - (b - a) for (a, b), new in edits.items() if b <= at)

        return tuple((move(start), move(end)) for start, end in offsets)

    things = (replace(t, names=moved(t.names), anaphors=moved(t.anaphors)) for t in passage.things)
    return replace(passage, text=text, sentences=moved(passage.sentences), things=tuple(things))
