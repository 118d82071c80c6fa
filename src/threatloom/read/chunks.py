"""Sentences, and overlapping runs of them that fit a model's window."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from threatloom.graph import Span
from threatloom.read.tlp import LABEL
from threatloom.wordlists import word_list

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_STOP = re.compile(
    r"[.!?。](?:[\"'”’)\]]{1,3})?"
    r"(?:(?<![\[(].[\])])"  # not 10.0.0[.]92
    r"(?P<note>[1-9]\d?(?:[,–-]\d{1,2}){0,5})|[⁰¹²³⁴-⁹][⁰¹²³⁴-⁹,]{0,11}|(?:\[\d{1,3}\]){0,6})"
    r"(?P<gap>\s+)"
)
_NUMBERED = re.compile(r"(?i)(?:\d|\b(?:[a-z]|version|rev|build|no|pp))$")  # 2.1, v.2, No.2
_DOTTED_NAME = re.compile(r"\w\.[\w-]+$")  # Trojan.Heron.2
_MARKING = re.compile(
    r"(?i)\W*(?:(?:security|document|data|report) )?"
    r"(?:classification|marking|sensitivity|confidentiality|tlp)(?: level)?[*_ ]*[:：](?P<value>.*)"
)
_LAST_WORD = re.compile(r"(?<![\w.'’\\/-])[A-Za-z.]{1,9}$")
_DOTTED = re.compile(r"(?:[A-Za-z]\.)+[A-Za-z]")  # U.S, e.g
_NUMBERING = re.compile(r"(?:[A-Za-z]{1,9} )?\d{1,3}(?:\.\d{1,3}){0,4}")  # 2.1, Figure 3
_NEXT_WORD = re.compile(r"[\"'“‘(\[]?(\w{1,20})")
_PLAIN_WORD = re.compile(r"[\"'“‘(\[*_]*[^\W\d_]+(?:['’-][^\W_]+)*[\"'”’)\]*_.,;:!?]*")
_CODE = re.compile(r"[{};]$|[=!<>]=|\w\(\)|^(?:[$#>] ?)?\w+ ?=|^\s*(?://|/\*|<[/?!]?\w[^>]*>)")


@dataclass(frozen=True)
class Chunk:
    span: Span
    sentences: tuple[Span, ...]
    fresh: int  # the index of the first sentence that the previous chunk lacked


def _is_footnote(before: str, word: str) -> bool:
    """Whether a number after a full stop is a note's mark, given the text on either side."""
    if not word[:1].isalpha() or _NUMBERED.search(before):
        return False
    return not _DOTTED_NAME.search(before) or word.lower() in word_list("read/data/openers")


def _ends_sentence(text: str, start: int, stop: re.Match[str]) -> bool:
    following = _NEXT_WORD.match(text, stop.end())
    word = following[1] if following else ""
    if word.islower():  # but iOS and njRAT open sentences
        return False
    if stop["note"] and stop.start("note") == stop.start() + 1:
        before = text[max(start, stop.start() - 40) : stop.start()]
        if not _is_footnote(before, word):
            return False
    if stop[0][0] != ".":
        return True
    if _NUMBERING.fullmatch(text, start, stop.start()):
        return False
    last = _LAST_WORD.search(text, max(start, stop.start() - 10), stop.start())
    if last is None:
        return True
    if last[0].lower() in word_list("read/data/abbreviations"):
        return False
    short = last[0].lower() in word_list("read/data/final-abbreviations")
    if short or _DOTTED.fullmatch(last[0]) or (len(last[0]) == 1 and last[0].isupper()):
        return word.lower() in word_list("read/data/openers")
    return True


def sentences(text: str) -> list[Span]:
    """Every sentence, without the space around it. A line break always ends one."""
    found = []
    for line in _LINE.finditer(text):
        start = line.start()
        for stop in _STOP.finditer(text, start, line.end()):
            if _ends_sentence(text, start, stop):
                found.append(Span(start, stop.start("gap")))
                start = stop.end()
        found.append(Span(start, line.end()))
    return found


def _is_marking(line: str) -> bool:
    """Only a TLP marking or a label like "Classification: Internal"."""
    if field := _MARKING.fullmatch(line.strip()):
        longest = 4 if line.rstrip().endswith(".") else 8
        return field["value"].isupper() or len(LABEL.sub("", field["value"]).split()) <= longest
    rest, labels = LABEL.subn("", line)
    return bool(labels) and (
        not re.search(r"[^\W_]", rest) or (rest.isupper() and len(rest.split()) <= 2)
    )


def is_prose(sentence: str) -> bool:
    """False for table rows, code, markings and bare indicator lines, which state no fact."""
    tokens = sentence.split()
    words = [token for token in tokens if _PLAIN_WORD.fullmatch(token)]
    if not words or _is_marking(sentence):
        return False
    glue = sum(word.lower() in word_list("read/data/function-words") for word in words)
    if " | " in sentence or "\t" in sentence.strip() or _CODE.search(sentence):
        return glue >= 3 and len(words) >= 0.6 * len(tokens)
    if sentence.rstrip("\"'”’)").endswith((".", "!", "?")) or (glue and len(words) >= 2):
        return glue >= 3 or len(words) >= 0.25 * len(tokens)
    return sum(map(len, words)) >= 0.5 * sum(map(len, tokens))


def _pieces(text: str, sentence: Span, size: int) -> Iterator[Span]:
    """A sentence in parts of at most `size`, cut at a clause or a space where there is one."""
    start = sentence.start
    while sentence.end - start > size:
        cuts = (text.rfind(mark, start + size // 2, start + size) for mark in ("; ", ", ", " "))
        end = next((cut + 1 for cut in cuts if cut >= 0), start + size)
        yield Span(start, start + len(text[start:end].rstrip()))
        start = end
        while text[start].isspace():
            start += 1
    yield Span(start, sentence.end)


def chunks(text: str, size: int, overlap: int) -> list[Chunk]:
    """Runs of at most `size` characters that together hold every sentence.

    Each repeats the whole sentences in the last `overlap` characters of the one before, or the
    last sentence if that is longer, as far as they leave room for a new one.
    """
    parts = [part for sentence in sentences(text) for part in _pieces(text, sentence, size)]
    found: list[Chunk] = []
    fresh = 0
    while fresh < len(parts):
        first = fresh
        while first and overlap and parts[fresh].end - parts[first - 1].start <= size:
            if first < fresh and parts[fresh - 1].end - parts[first - 1].start > overlap:
                break
            first -= 1
        end = fresh + 1
        while end < len(parts) and parts[end].end - parts[first].start <= size:
            end += 1
        span = Span(parts[first].start, parts[end - 1].end)
        found.append(Chunk(span, tuple(parts[first:end]), fresh - first))
        fresh = end
    return found
