"""Ligatures that a PDF maps to the wrong character, so that "attack" reads "a!ack"."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from threatloom.wordlists import word_list

# A character, and its width over its height. The shape tells a font's `"` from its "rt".
Glyph = tuple[str, float]
LIGATURES = ("ffi", "ffl", "fi", "ff", "fl", "ft", "tt", "ti", "tf", "rt", "tti")
_NARROWEST = 0.3
_CERTAIN = 4  # different words that one reading must mend before a document counts as damaged
_DAMAGED_WORD = re.compile(r"(?<![^\s(])[A-Za-z][a-z]*[!\"#$%&)*+\x00-\x08\x0e-\x1f][a-z]+\b")


@cache
def _gapped_words() -> dict[tuple[str, str], list[str]]:
    """The ligatures that make a word when put between two strings."""
    gaps = defaultdict(list)
    for word in word_list("read/data/ligature-words"):
        for ligature in LIGATURES:
            for found in re.finditer(ligature, word) if ligature in word else ():
                gaps[word[: found.start()], word[found.end() :]].append(ligature)
    return dict(gaps)


def _readings(word: str, index: int) -> list[str]:
    before = word[:index].lstrip("(“‘\"'").rpartition("-")[2]
    after = word[index + 1 :].rstrip(".,;:)”’\"'").partition("-")[0]
    return _gapped_words().get((before.lower(), after), [])


def find_ligatures(words: Iterable[Sequence[Glyph]]) -> dict[Glyph, str]:
    """The glyphs that are really ligatures, as shown by the words that they would complete."""
    uses: dict[Glyph, set[tuple[str, int]]] = defaultdict(set)
    for glyphs in set(map(tuple, words)):
        word = "".join(character for character, _ in glyphs)
        if len(word) <= 24 and sum(map(str.islower, word)) >= max(2, len(word) / 3):
            for index, glyph in enumerate(glyphs):
                if glyph[1] >= _NARROWEST:
                    uses[glyph].add((word, index))
    likely, certain = {}, False
    for glyph, places in uses.items():
        votes = Counter(reading for place in places for reading in _readings(*place))
        ligature, count = max(sorted(votes.items()), key=lambda vote: vote[1], default=("", 0))
        if count >= _CERTAIN and count >= 0.5 * len(places):
            likely[glyph], certain = ligature, True
        elif count >= 0.5 * len(places) and not glyph[0].isalpha():
            likely[glyph] = ligature
        elif count == len(places) and any(index and len(word) > 4 for word, index in places):
            # A rare letter must not pass for a ligature because "Law" could be "flaw".
            likely[glyph] = ligature
    return likely if certain else {}


def damage_warnings(text: str) -> tuple[str, ...]:
    """For damage that is left in the text, whatever its format."""
    words = dict.fromkeys(found[0] for found in _DAMAGED_WORD.finditer(text))
    broken = [
        word
        for word in words
        if any(_readings(word, i) for i in range(len(word)) if not word[i].isalpha())
    ]
    lost = text.count("\ufffd")
    if len(broken) < 2 and not lost:
        return ()
    sign = f"as in {broken[0]!r}" if len(broken) >= 2 else f"{lost} shown as \ufffd"
    return (f"some characters are damaged ({sign}); indicators that hold one are rejected.",)
