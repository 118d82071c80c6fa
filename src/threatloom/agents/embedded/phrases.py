"""The words that a phrase may be built from: the report's own, inflected, and a few small ones."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from tokenizers import Tokenizer

from threatloom.agents.embedded.grammar import Grammar
from threatloom.agents.embedded.words import Floats, Ints, Words
from threatloom.wordlists import list_lines

FORMS = 4  # as written, base, third person, past participle
LONGEST_PHRASE = 8
STOP = 0  # the first of the small words
_AUXILIARIES = ("is", "are"), ("was", "were"), ("has", "have")
_MODALS = ("can", "will", "may", "must", "be")
_CONTRACTED = {"ve": "have", "ll": "will"}


class Inflector:
    """English verb forms. The tokenizer's vocabulary serves as the dictionary."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        rows = map(str.split, list_lines("agents/embedded/data/irregular"))
        self._irregular = {form: row for row in rows for form in row}
        self.forms = lru_cache(maxsize=50_000)(self._forms)

    def _known(self, *candidates: str) -> str | None:
        """The commonest of the candidates that are words; the vocabulary is sorted by frequency."""
        ranks = {word: self._tokenizer.token_to_id(f"▁{word}") for word in candidates}
        known = [(rank, word) for word, rank in ranks.items() if rank is not None]
        return min(known)[1] if known else None

    def _base(self, word: str) -> str:
        if word in self._irregular:
            return self._irregular[word][0]
        if word.endswith("s") and not word.endswith(("ss", "us", "is")) and len(word) > 3:
            stem = re.sub(r"(?<=ss|sh|ch|.x|.o)es$|s$", "", re.sub(r"(?<=..)ies$", "y", word))
            return self._known(stem) or self._known(word.removesuffix("es")) or stem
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
        if base in self._irregular:
            return word, base, third, self._irregular[base][2]
        if base.endswith(("ate", "ize")):  # always regular, however rare
            return word, base, third, base + "d"
        return word, base, third if self._known(third) else word, past or word

    def agreeing(self, phrase: str, subject: str) -> str:
        """The phrase with its verb in the subject's number, which a pronoun's need not share."""
        verb, *rest = phrase.split(" ")
        _, base, third, past = self.forms(verb)
        pair = next((pair for pair in _AUXILIARIES if verb in pair), None)
        if not pair and verb in (base, third) and verb != past != base and verb not in _MODALS:
            pair = third, base
        head = re.split(r" (?:of|in|on|for|from|with|to|that|at) ", subject)[0].split()[-1]
        if not pair or " and " in subject:
            return phrase
        plural = bool(re.fullmatch(r"[A-Z]?[a-z-]+[^siu]s|[A-Z]+s", head))
        if plural and head.istitle():  # "Attackers", or "Cerberus"?
            return phrase
        return " ".join([pair[plural], *rest])

    def choices(self, words: Words, small_words: Sequence[str]) -> list[str]:
        """Everything that one step of the phrase head can emit, in the order of its scores."""
        forms = [self.forms(words.between(n, n)) for n in range(len(words))]
        return [*small_words, *(row[form] for form in range(FORMS) for row in forms)]


def likeliest(phrases: Sequence[str], scores: Floats, grammar: Grammar) -> tuple[str, float]:
    """The best of a search's phrases, with its probability. Several beams may spell one phrase."""
    chances: dict[str, float] = defaultdict(float)
    for phrase, score in zip(phrases, scores, strict=True):
        chances[phrase] += float(np.exp(score)) * grammar.fluency(phrase) * bool(phrase)
    best = max(chances, key=chances.__getitem__)
    return best, min(chances[best], 1)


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
    phrase = re.sub(r" ([-'’&/]) ", r"\1", " ".join(parts))
    article = "an" if words.text[words.starts[ends[1][0]]] in "aeioAEIO" else "a"
    return re.sub(r"\ban?$", article, re.sub(r"\ba(?= [aeio])", "an", phrase))


@cache
def plain_wordings() -> dict[str, list[str]]:
    """For each meaning that has one, its forward and its inverse phrase."""
    rows = (line.split(" = ") for line in list_lines("agents/embedded/data/wordings"))
    return {meaning: phrases.split(" | ") for meaning, phrases in rows}
