"""The words that a phrase may be built from: the report's own, inflected, and a few small ones."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from threatloom.agents.embedded.words import Floats, Ints, Words

FORMS = 4  # as written, base, third person, past
LONGEST_PHRASE = 8
STOP = 0  # the first of the small words
_CONTRACTED = {"ve": "have", "ll": "will"}


class Inflector:
    """Regular English verb forms. The tokenizer's vocabulary serves as the dictionary."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self.forms = lru_cache(maxsize=50_000)(self._forms)

    def _known(self, *candidates: str) -> str | None:
        """The commonest of the candidates that are words; the vocabulary is sorted by frequency."""
        ranks = {word: self._tokenizer.token_to_id(f"▁{word}") for word in candidates}
        known = [(rank, word) for word, rank in ranks.items() if rank is not None]
        return min(known)[1] if known else None

    def _base(self, word: str) -> str:
        for ending in ("ing", "ed"):
            stem = word.removesuffix(ending)
            if stem != word and len(stem) > 1:
                if stem.endswith("i"):
                    return stem[:-1] + "y"
                if stem[-1] == stem[-2] and stem[-1] not in "lsd":
                    return stem[:-1]
                if self._known(stem + stem[-1] + ending) or (
                    len(stem) == 2 and stem[1] not in "eo"
                ):
                    return stem + "e"
                return self._known(stem, stem + "e") or stem + "e" * stem.endswith(("at", "iz"))
        return word

    def _forms(self, word: str) -> tuple[str, str, str, str]:
        if not word.isalpha() or not word[1:].islower():
            return word, word, word, word
        base = self._base(word.lower())
        stem = base[:-1] + "i" if base.endswith("y") and base[-2:-1] not in "aeou" else base
        third = stem + ("es" if stem.endswith(("s", "sh", "ch", "x", "i", "o")) else "s")
        past = self._known(stem.removesuffix("e") + "ed", base + base[-1] + "ed")
        if base.endswith(("ate", "ize")):  # always regular, however rare
            return word, base, third, base + "d"
        return word, base, third if self._known(third) else word, past or word

    def choices(self, words: Words, small_words: Sequence[str]) -> list[str]:
        """Everything that one step of the phrase head can emit, in the order of its scores."""
        forms = [self.forms(words.between(n, n)) for n in range(len(words))]
        return [*small_words, *(row[form] for form in range(FORMS) for row in forms)]


def certainty(scores: Floats) -> float:
    """The probability of the best phrase, from the log-probabilities of each step's choices."""
    stops = np.flatnonzero(scores.argmax(-1) == STOP)
    return float(np.exp(scores.max(-1)[: stops[0] + 1].sum())) if len(stops) else 0.0


def spell(steps: Ints, choices: Sequence[str], words: Words, ends: Ints) -> str:
    """The phrase that a row of the phrase head's choices stands for, less the words of its ends."""
    small = len(choices) - FORMS * len(words)
    parts: list[str] = []
    for step in steps:
        if step == STOP:
            break
        part, word = choices[step], (step - small) % len(words)
        if step >= small:
            if any(first <= word <= last for first, last in ends):
                continue
            if part.istitle() and (word == 0 or words.sentences[word - 1] != words.sentences[word]):
                part = part.lower()
        part = _CONTRACTED.get(part, part)
        if part not in parts[-2:]:
            parts.append(part)
    phrase = re.sub(r" ([-'’]) ", r"\1", " ".join(parts))
    article = "an" if words.text[words.starts[ends[1][0]]] in "aeioAEIO" else "a"
    return re.sub(r"\ban?$", article, re.sub(r"\ba(?= [aeio])", "an", phrase))


@cache
def plain_wordings() -> dict[str, list[str]]:
    """For each meaning that has one, its forward and its inverse phrase."""
    text = Path(__file__).with_name("wordings.txt").read_text(encoding="utf-8")
    rows = (line.split(" = ") for line in text.splitlines() if not line.startswith("#"))
    return {meaning: phrases.split(" | ") for meaning, phrases in rows}
