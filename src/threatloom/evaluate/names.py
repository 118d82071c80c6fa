"""Whether two names mean one thing, judged by words: "APT28" and "APT29" embed almost alike."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import product

_TOKEN = re.compile(r"cve-\d+-\d+|\w+(?:[.-]\w+)*")
_FUNCTION_WORDS = ("a", "an", "its", "of", "s", "the", "their")
_MOST_EXTRA_WORDS = 3  # "Emotet" is "the Emotet banking trojan"
_LEAST_DICE = 0.7


def same_name(one: str, other: str) -> bool:
    first, second = _content_words(one), _content_words(other)
    shared = len(first & second)
    if not shared:
        return False
    nested = shared == min(len(first), len(second)) and len(first ^ second) <= _MOST_EXTRA_WORDS
    return nested or 2 * shared / (len(first) + len(second)) >= _LEAST_DICE


def share_a_name(ones: Iterable[str], others: Iterable[str]) -> bool:
    return any(same_name(one, other) for one, other in product(ones, others))


@lru_cache(10_000)
def _content_words(name: str) -> frozenset[str]:
    tokens = _TOKEN.findall(name.lower())
    return frozenset(token.removesuffix("s") for token in tokens if token not in _FUNCTION_WORDS)
