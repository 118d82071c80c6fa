"""Whether a report is in English, the only language that the models know."""

import re

from threatloom.wordlists import word_list

NOT_ENGLISH = "is not in English, so only its indicators were read; translate it for the rest."
_WORD = re.compile(r"(?<!\S)[^\W\d_]+(?![^\s.,;:!?])")
_OTHER_SCRIPT = re.compile(r"[\xc0-\xff\u0370-\u1dff\u3040-\ud7af]")  # also when misread as Latin-1
_SAMPLE = 200_000


def is_english(text: str) -> bool:
    """True too for text in no language, such as a list of indicators."""
    words = _WORD.findall(text[:_SAMPLE].lower())
    english = sum(map(word_list("read/data/function-words").__contains__, words))
    foreign = sum(map(word_list("read/data/foreign-words").__contains__, words))
    # A ransom note or a lure may be quoted at length; one frequent word is worth 30 letters.
    letters = len(_OTHER_SCRIPT.findall(text, 0, _SAMPLE))
    if letters >= 20 and letters > 30 * english and letters > 0.15 * len(text[:_SAMPLE]):
        return False
    return foreign < 4 or foreign <= 1.5 * english or foreign < 0.08 * len(words)
