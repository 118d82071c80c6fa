"""Which words report what happened, as against denying it or advising defenders."""

import re
from collections.abc import Iterator

from threatloom.graph import Span
from threatloom.knowledge.wording import cue
from threatloom.read.chunks import chunks

_LONGEST_SENTENCE = 600  # characters; what is longer is a flattened table or list
_LONGEST_HEADING = 7  # words
_BULLET = re.compile(r"(?:[-*•▪◦·–]|\d{1,2}[.)])\s+")


def sentences_and_advice(text: str) -> Iterator[tuple[Span, bool]]:
    """Each sentence, and whether it is advice, by its words or by the heading or list it is in."""
    in_advice_section, lead_in = False, ""
    for span in (s for chunk in chunks(text, _LONGEST_SENTENCE, 0) for s in chunk.sentences):
        sentence = text[span.start : span.end]
        bullet = _BULLET.match(sentence)
        instructs = cue("instruction").match(sentence, bullet.end() if bullet else 0)
        advises = bool(cue("advice").search(sentence))
        if not instructs and _is_heading(text, span):
            in_advice_section = bool(cue("advice-heading").search(sentence))
        if sentence.endswith(":"):
            advises |= bool(cue("advice-heading").search(sentence))
            lead_in = "advice" if advises else "capabilities" * _lists_capabilities(sentence)
        elif not bullet and not instructs and sentence.endswith(".") and _opens_line(text, span):
            lead_in = ""
        advises |= bool(instructs) and lead_in != "capabilities"
        yield span, advises or in_advice_section or (bool(bullet) and lead_in == "advice")


def _lists_capabilities(sentence: str) -> bool:
    return bool(cue("capability-list").search(sentence))


def _opens_line(text: str, span: Span) -> bool:
    return span.start == 0 or text[span.start - 1] == "\n"


def _is_heading(text: str, span: Span) -> bool:
    line = text[span.start : span.end]
    alone = _opens_line(text, span) and text[span.end : span.end + 1] in ("", "\n")
    short = len(line.split()) <= _LONGEST_HEADING
    return alone and short and line[0] not in "-*•▪◦·–" and line[-1] not in ".,;"


def without_denials(sentence: str) -> str:
    """The sentence with its denied clauses blanked, so that offsets stay the same."""
    kept = sentence
    for start, end in _denied(sentence):
        kept = kept[:start] + " " * (end - start) + kept[end:]
    return kept


def _denied(sentence: str) -> Iterator[tuple[int, int]]:
    for match in cue("exclusion").finditer(sentence):
        yield match.start(), _clause_end(sentence, match.end(), at_comma=True)
    for match in cue("negation").finditer(sentence):
        yield match.start(), _clause_end(sentence, match.end(), _in_aside(sentence, match.start()))
    for match in cue("passive-negation").finditer(sentence):  # "Keylogging was not observed"
        yield _clause_start(sentence, match.start()), match.end()


def _clause_start(sentence: str, position: int) -> int:
    breaks = (match.start() for match in cue("clause-break").finditer(sentence, 0, position))
    start = max(breaks, default=0)
    relative = re.search(r"\bthat\s+$", sentence[:position])  # "steals files that are not open"
    return relative.start() if relative else start


def _in_aside(sentence: str, position: int) -> bool:
    """In "If it does not exist, ..." the denial ends at the comma; in a list it runs on."""
    since_comma = sentence[sentence.rfind(",", 0, position) + 1 : position].lstrip()
    opening = sentence[_clause_start(sentence, position) : position]
    return bool(cue("subordinate").match(since_comma) or cue("subordinate").match(opening))


def _clause_end(sentence: str, position: int, at_comma: bool) -> int:
    following = cue("clause-break").search(sentence, position)
    comma = sentence.find(",", position) if at_comma else -1
    end = following.start() if following else len(sentence)
    return min(end, comma) if comma >= 0 else end


def is_hedged(sentence: str, position: int) -> bool:
    """Whether the behaviour at `position` is in doubt, and not just its purpose or its result."""
    for hedge in cue("hedge").finditer(sentence):
        aside = cue("purpose").match(sentence, hedge.end() + 1) or cue("relative").search(
            sentence, position, hedge.start()
        )
        if hedge.start() < position or not aside:
            return True
    return False
