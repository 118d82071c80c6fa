"""Whether a phrase reads as English, judged by which words follow which in the labelled ones."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise

COMMON = 25  # uses of a word for it to stand for itself; a rarer one is known by its ending
ODD_PAIR = 0.25  # judged candidates with an unseen pair are garbled four times as often, by odds
_ENDINGS = ("ing", "ed", "ly", "s", "ion", "")


def phrase_words(phrase: str) -> list[str]:
    return re.findall(r"\w+|\S", phrase.lower())


def _pairs(phrase: str, common: Container[str]) -> list[str]:
    shapes = (
        word if word in common else "…" + next(filter(word.endswith, _ENDINGS))
        for word in phrase_words(phrase)
    )
    return [" ".join(pair) for pair in pairwise(["<start>", *shapes, "<end>"])]


def seen_pairs(phrases: Sequence[str]) -> list[str]:
    counts = Counter(word for phrase in phrases for word in phrase_words(phrase))
    common = {word for word, count in counts.items() if count >= COMMON}
    return sorted({pair for phrase in phrases for pair in _pairs(phrase, common)})


class Grammar:
    def __init__(self, seen: Iterable[str]) -> None:
        self._seen = frozenset(seen)
        self._common = {word for pair in self._seen for word in pair.split()}

    def fluency(self, phrase: str) -> float:
        """1, less a share for each pair of neighbouring words that no labelled phrase has."""
        return ODD_PAIR ** sum(pair not in self._seen for pair in _pairs(phrase, self._common))
