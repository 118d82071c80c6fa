"""A sentence as a set of hashed words, phrases and word pairs. Training uses the same code."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from zlib import crc32

from threatloom.knowledge.wording import word_lists

_TOKEN = re.compile(
    r"(?P<cited>\bTA?\d{4}(?:[./]\d{3})?\b)"
    r"|(?P<cve>\bCVE-\d+-\d+)"
    r"|(?P<url>\bh(?:tt|xx)ps?\[?:\]?//[^\s)]*)"
    r"|(?P<address>\b\d{1,3}(?:\[?\.\]?\d{1,3}){3}\b)"
    r"|(?P<hash>\b[0-9a-fA-F]{32,128}\b)"
    r"|(?P<number>\b\d+\b)"
    r"|(?P<word>[A-Za-z0-9]+(?:&[A-Z]\b)?)"
)
_CAMEL_PART = re.compile(r"[A-Z][a-z]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ating|ated|ates?|ions?|ing|ie[sd]|e[sd]|(?<!s)s|e|y)$")
PHRASE_BIT = 1  # set in the hash of a feature of two words
_PAIR_WINDOW = 4  # content words; set by cross-validation


@lru_cache(50_000)
def stem(word: str) -> str:
    """Crude, but the same for "drop", "drops", "dropped" and "dropping"."""
    root = "use" if word in ("used", "uses", "using") else _ENDING.sub("", word)
    return root[:-1] if len(root) > 3 and root[-1] == root[-2] else root


@cache
def _vocabulary() -> tuple[frozenset[str], dict[str, str]]:
    lists = word_lists("concepts")
    concepts = {stem(w): f"<{name}>" for name, ws in lists["concepts"].items() for w in ws.split()}
    return frozenset(lists["stop-words"].split()), concepts


def located_features(sentence: str) -> Iterator[tuple[int, int]]:
    """Each feature's hash, with the offset of its last word in the sentence."""
    for feature, offset in _features(sentence):
        several_words = " " in feature or "+" in feature
        yield crc32(feature.encode()) & ~PHRASE_BIT | PHRASE_BIT * several_words, offset


def _features(sentence: str) -> Iterator[tuple[str, int]]:
    stop_words, concepts = _vocabulary()
    words, content = [], []
    for token in _TOKEN.finditer(sentence):
        if token.lastgroup == "cited":  # ids are read by rule
            continue
        lower = token[0].lower()
        word = stem(lower) if token.lastgroup == "word" else f"<{token.lastgroup}>"
        if lower not in ("a", "an", "the"):
            words.append((word, token.start()))
        if lower not in stop_words:
            content.append((concepts.get(word, word), token.start()))
        if len(parts := _CAMEL_PART.findall(token[0])) > 1:  # CreateRemoteThread
            yield from ((f"^{stem(part.lower())}", token.start()) for part in parts)
    yield from words
    yield from ((f"{one} {other}", offset) for (one, _), (other, offset) in pairwise(words))
    for index, (word, offset) in enumerate(content):
        yield word, offset
        for earlier, _ in content[max(0, index - _PAIR_WINDOW) : index]:
            yield "+".join(sorted((earlier, word))), offset
