"""Mention tags, and the best consistent reading of a row of tag scores."""

import numpy as np

from threatloom.agents.embedded.names import is_proper, listed
from threatloom.agents.embedded.words import Floats, Ints, Words

OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
LONGEST_MENTION = 16  # words; 99.9% of the labelled mentions fit


def tags_of(mentions: Ints, length: int) -> Ints:
    """The tag of each word, from rows of first and last word."""
    tags = np.full(length, OUTSIDE)
    for first, last in mentions:
        tags[first : last + 1] = INSIDE
        tags[first], tags[last] = (SINGLE, SINGLE) if first == last else (BEGIN, END)
    return tags


def edge_chances(scores: Floats, mentions: Ints) -> Floats:
    """For each mention, the chance that it is not part of a longer one."""
    chances = np.exp(scores)
    follows = np.append(chances[:, INSIDE] + chances[:, END], 0)
    leads = chances[:, BEGIN] + chances[:, INSIDE]
    first, last = mentions.T
    whole = (1 - follows[first]) * (1 - np.maximum(leads[last], follows[last + 1]))
    return np.asarray(whole.clip(0, 1), np.float32)


def best_mentions(scores: Floats, sentences: Ints, eagerness: float) -> Ints:
    """Viterbi over log-probabilities: rows of first and last word, none crossing a sentence.

    `eagerness` is added for each mention, so a larger value proposes more of them.
    """
    rows, sentence = scores.tolist(), sentences.tolist()
    totals = [0.0]
    opened: list[int | None] = []  # where the best mention that ends at each word starts
    for last, row in enumerate(rows):
        best, start = totals[last] + row[OUTSIDE], None
        if (total := totals[last] + row[SINGLE] + eagerness) > best:
            best, start = total, last
        tail = row[END] + eagerness
        for first in range(last - 1, max(last - LONGEST_MENTION, -1), -1):
            if sentence[first] != sentence[last]:
                break
            if (total := totals[first] + rows[first][BEGIN] + tail) > best:
                best, start = total, first
            tail += rows[first][INSIDE]
        totals.append(best)
        opened.append(start)
    mentions, last = [], len(rows) - 1
    while last >= 0:
        if (start := opened[last]) is not None:
            mentions.append((start, last))
            last = start
        last -= 1
    return np.array(mentions[::-1], np.int64).reshape(-1, 2)


def parted(mentions: Ints, finer: Ints, words: Words) -> Ints:
    """Split each mention that joins a name to other things, as "Norway and Poland" does.

    `finer` is another reading of the same words, which keeps "Trinidad and Tobago" whole.
    """
    kept = []
    for first, last in mentions.tolist():
        parts = [(a, b) for a, b in finer.tolist() if first <= a and b <= last]
        rest = set(range(first, last + 1)).difference(*(range(a, b + 1) for a, b in parts))
        joined = (
            len(parts) > 1 and rest and all(words.between(n, n) in listed("joining") for n in rest)
        )
        kept += parts if joined and is_proper(words.between(*parts[-1])) else [(first, last)]
    return np.array(kept, np.int64).reshape(-1, 2)
