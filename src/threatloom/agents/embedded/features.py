"""Positions and distances that the heads read, the same in training and at run time."""

import numpy as np

from threatloom.agents.embedded.words import Floats, Ints, Words

_STEPS = np.array([1, 2, 3, 4, 5, 7, 10, 14, 20, 30, 50])
DISTANCES = 2 * len(_STEPS) + 1
_NEAR = np.arange(-_STEPS[-1], _STEPS[-1] + 1)
_STEP_OF: Ints = np.sign(_NEAR) * np.searchsorted(_STEPS, np.abs(_NEAR), "right") + len(_STEPS)
PAIR_FEATURES, PLACE_FEATURES = 4, 3
BUCKETS, LONGEST_OFFSET = 256, 512  # of DeBERTa's relative positions


def _bucketed(distances: list[Ints]) -> Ints:
    """Each distance's bucket, side by side."""
    near: Ints = np.stack(distances, -1).clip(_NEAR[0], _NEAR[-1])
    return _STEP_OF[near - int(_NEAR[0])]


def relative_positions(length: int) -> Ints:
    """DeBERTa's logarithmic bucket of each offset from `-length` to `length`."""
    offsets, half = np.arange(-length, length + 1), BUCKETS // 2
    ratio = np.log(np.maximum(np.abs(offsets), 1) / half) / np.log((LONGEST_OFFSET - 1) / half)
    far = np.sign(offsets) * (np.ceil(ratio * (half - 1)) + half)
    buckets = np.where(np.abs(offsets) <= half, offsets, far) + BUCKETS
    return np.asarray(np.clip(buckets, 0, 2 * BUCKETS - 1), np.int64)


def coverage(mentions: Ints, length: int) -> Floats:
    """A mentions-by-words matrix that averages each mention's words."""
    word = np.arange(length)
    inside = (word >= mentions[:, :1]) & (word <= mentions[:, 1:])
    return np.asarray(inside / inside.sum(1, keepdims=True), np.float32)


def pair_features(words: Words, mentions: Ints) -> Ints:
    """For each ordered pair: distance in words, mentions and sentences, and shared wording."""
    first, last = mentions.T
    order, sentence = np.arange(len(mentions)), words.sentences[first]
    after, before = first[None] - last[:, None], last[None] - first[:, None]
    bags = [set(words.between(a, b).lower().split()) for a, b in mentions]
    shared = [
        [3 if a == b else 2 if a <= b or b <= a else int(bool(a & b)) for b in bags] for a in bags
    ]
    return _bucketed(
        [
            np.maximum(after, 0) + np.minimum(before, 0),
            order[None] - order[:, None],
            sentence[None] - sentence[:, None],
            np.array(shared),
        ]
    )


def place_features(words: Words, mentions: Ints, pairs: Ints) -> Ints:
    """For each pair and word: distance to the subject, the object and the stating sentence."""
    word = np.arange(len(words))
    ends = [mentions[pairs[:, side]] for side in (0, 1)]
    offsets = [np.maximum(word - end[:, 1:], 0) + np.minimum(word - end[:, :1], 0) for end in ends]
    stating = np.maximum(*(words.sentences[end[:, :1]] for end in ends))
    return _bucketed([*offsets, words.sentences - stating])
