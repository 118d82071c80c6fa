"""A chunk as the network reads it: prose only, with each list run into its opening sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from threatloom.agents.embedded.published import base_tokenizer
from threatloom.agents.embedded.words import Words, split_words
from threatloom.graph import Report, Span
from threatloom.read.chunks import Chunk, is_prose

MOST_TOKENS = 512
LONGEST_ITEM = 80  # characters; a longer line stands as a sentence of its own
_FOOTNOTE = re.compile(r"(?<=[a-z)]\.)\d{1,3}$")
_BULLET = re.compile(r"(?:[-*•●▪◦–]|\d{1,2}[.)])\s+")


@dataclass(frozen=True)
class Passage:
    sentences: Sequence[Span]
    fresh: int  # the first sentence that no earlier passage had
    words: Words  # offsets count from the first sentence's start


def _is_item(report: Report, before: Span, line: Span) -> bool:
    text, gap = report.quote(line), report.text[before.end : line.start]
    bare = gap == "\n" or report.text[before.end - 1] == ":"
    listed = _BULLET.match(text) or (bare and not text.endswith((".", "!", "?")))
    return bool(listed) and "\n" in gap and len(text) <= LONGEST_ITEM and not text.endswith(":")


def _prose(report: Report, sentences: Sequence[Span]) -> list[tuple[Span, str]]:
    """Each sentence, and text of the same length in which "tools:\\n- A\\n- B" is "tools: A, B"."""
    kept: list[tuple[Span, str]] = []
    listing = False
    for sentence in sentences:
        text = _FOOTNOTE.sub(lambda mark: " " * len(mark[0]), report.quote(sentence))
        if not is_prose(text):
            listing = False
        elif listing and _is_item(report, kept[-1][0], sentence):
            opening, so_far = kept.pop()
            so_far += "" if so_far.endswith((":", ",", ";", ".")) else ","
            item = text[bullet.end() :] if (bullet := _BULLET.match(text)) else text
            whole = Span(opening.start, sentence.end)
            kept.append((whole, so_far.ljust(whole.end - whole.start - len(item)) + item))
        else:
            kept.append((sentence, text))
            listing = text.endswith(":")
    return kept


def _halves(span: Span, text: str) -> list[tuple[Span, str]]:
    """One sentence as two, cut at a space near its middle if there is one."""
    cut = text.rfind(" ", len(text) // 4, len(text) // 2) + 1 or len(text) // 2
    middle = span.start + cut
    return [(Span(span.start, middle), text[:cut]), (Span(middle, span.end), text[cut:])]


def _fitting(prose: Sequence[tuple[Span, str]], new_from: int) -> Iterator[Passage]:
    """Halve the sentences until they fit the encoder."""
    spans = [span for span, _ in prose]
    fresh = sum(span.end <= new_from for span in spans)
    if fresh == len(spans):
        return
    text = ""
    for span, reading in prose:
        text = text.ljust(span.start - spans[0].start) + reading
    words = split_words(base_tokenizer(), text, [span.start - spans[0].start for span in spans])
    if len(words.tokens) > MOST_TOKENS:
        parts = prose if len(prose) > 1 else _halves(*prose[0])
        yield from _fitting(parts[: len(parts) // 2], new_from)
        yield from _fitting(parts[len(parts) // 2 :], new_from)
    elif len(words):
        yield Passage(spans, fresh, words)


def passages(report: Report, chunk: Chunk) -> Iterator[Passage]:
    return _fitting(_prose(report, chunk.sentences), chunk.sentences[chunk.fresh].start)
