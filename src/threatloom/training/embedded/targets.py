"""What the extractor's heads should say of a batch of passages, as padded arrays."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from threatloom.agents.embedded.labels import Labels
from threatloom.agents.embedded.phrases import Inflector
from threatloom.agents.embedded.tags import OUTSIDE, best_mentions, tags_of
from threatloom.agents.embedded.words import UNKNOWN_TOKEN, Floats, Ints
from threatloom.training.embedded.examples import (
    IGNORED,
    Example,
    Mention,
    hint_number,
    phrase_truth,
    stating_pairs,
)
from threatloom.training.embedded.fitting import stacked

Bools = NDArray[np.bool_]
MASKED_SHARE = 0.05
EAGERNESS = 2.5  # more than at run time, since the tagger is surer of passages that it has seen
MOVED_SHARE = 0.4  # of labelled mentions, whose edges give way to the tagger's


@dataclass(frozen=True)
class Batch:
    """The part that does not depend on what the network proposes."""

    examples: Sequence[Example]
    rows: list[Ints]
    tags: Ints
    kinds: list[Ints]  # the category and hint of each thing, then a row for no thing
    phrases: list[list[Bools]]  # of each statement


def spans_of(mentions: Sequence[Mention]) -> Ints:
    return np.array([(m.first, m.last) for m in mentions], np.int64).reshape(-1, 2)


def _masked(tokens: Ints, rng: random.Random) -> Ints:
    """Hide a few tokens, so that a passage seen again cannot simply be remembered."""
    tokens = tokens.copy()
    tokens[[n for n in range(1, len(tokens) - 1) if rng.random() < MASKED_SHARE]] = UNKNOWN_TOKEN
    return tokens


def batch_of(
    examples: Sequence[Example], labels: Labels, inflector: Inflector, rng: random.Random
) -> Batch:
    hints = {hint: number for number, hint in enumerate(labels.hints)}
    small = {word: number for number, word in enumerate(labels.small_words)}
    width = max(len(example.words) for example in examples)
    tags, kinds, phrases = [], [], []
    for example in examples:
        passage, words = example.passage, example.words
        row = tags_of(spans_of(example.mentions), len(words))
        tags.append(np.where(passage.partial & (row == OUTSIDE), IGNORED, row))
        known = [
            (labels.categories.index(thing.category), hint_number(thing.hint, hints))
            for thing in passage.things
        ]
        kinds.append(np.array([*known, (IGNORED, IGNORED)]))
        phrases.append(
            [phrase_truth(s, words, inflector, small, width) for s in passage.statements]
        )
    rows = [_masked(example.words.tokens, rng) for example in examples]
    return Batch(examples, rows, stacked(tags, fill=IGNORED), kinds, phrases)


def with_proposals(example: Example, tag_scores: Floats) -> list[Mention]:
    """Mix in the tagger's own mentions, since those are what the other heads will be given."""
    mentions, words = list(example.mentions), example.words
    if example.passage.partial:
        return mentions
    proposed = best_mentions(tag_scores[: len(words)], words.sentences, EAGERNESS)
    for first, last in proposed[: 2 * len(mentions) + 4].tolist():
        hit = [n for n, m in enumerate(mentions) if m.first <= last and first <= m.last]
        if not hit:
            mentions.append(Mention(first, last, -1, True))
        elif len(hit) == 1 and random.random() < MOVED_SHARE:
            mentions[hit[0]] = replace(mentions[hit[0]], first=first, last=last)
    return sorted(mentions, key=lambda mention: mention.first) or [Mention(0, 0, -1, True)]


def reference_truth(example: Example, mentions: Sequence[Mention]) -> Bools:
    """For each pair: is it a right antecedent, has it a shared thing, and does that count?

    A name stands for itself; an anaphor for a name of its things, or an earlier anaphor.
    """
    things = np.array([mention.thing for mention in mentions])
    shared = things[:, None] == things
    for number, mention in enumerate(mentions):
        if mention.further:
            shared[number] |= np.isin(things, mention.further)
    name, order = np.array([mention.is_name for mention in mentions]), np.arange(len(mentions))
    labelled = (things >= 0) & (not example.passage.partial)
    others = shared & (name | (order < order[:, None]))
    right = np.where(name[:, None], (order[:, None] == order) & labelled, others)
    return np.stack([right, shared, ~name[:, None] & name & labelled])


def link_truth(
    example: Example, mentions: Sequence[Mention], scores: Floats
) -> tuple[dict[tuple[int, int], int], Floats]:
    """The statement of each stating pair, and each pair's truth and weight.

    Where several pairs of mentions could state a fact, the network may pick among them.
    """
    weight = (1 - np.eye(len(mentions), dtype=np.float32)) * (not example.passage.partial)
    truth, stated = np.zeros_like(weight), dict[tuple[int, int], int]()
    for number, statement in enumerate(example.passage.statements):
        if pairs := stating_pairs(statement, mentions, example.words):
            best = max(pairs, key=lambda pair: scores[pair] - pairs.index(pair))
            stated.setdefault(best, number)
            for pair in pairs:
                weight[pair] = 0.3
    for pair in stated:
        truth[pair], weight[pair] = 1.0, 1.5
    return stated, np.stack([truth, weight])
