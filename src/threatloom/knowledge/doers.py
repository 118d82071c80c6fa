"""Who a sentence says did something. Without a parser, only plain constructions are trusted."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

from threatloom.graph import Entity, Graph, Span
from threatloom.knowledge.features import stem
from threatloom.knowledge.kinds import kind_of
from threatloom.knowledge.wording import cue, word_lists

_ASIDE = re.compile(r"\s*\([^()]*\)|,\s(?:an?|also|aka)\s[^,]*,")
_RELATIVE = re.compile(r",?\s+(?:which|who|that)(?=\s)")
_NEXT_WORD = re.compile(r"\s+([A-Za-z-]+)(\s+by\b)?")
_CELL_START = re.compile(r"\|\s*(?:[Tt]he\s+)?$")
_PLACE = re.compile(r"\s+(?:in|on|during|here|for|against)\b")
_AGENT = re.compile(r"([A-Za-z-]+)\s+by\s+(?:the\s+)?$")


class Doers:
    """The mentions of a graph's actors, malware and tools."""

    def __init__(self, graph: Graph) -> None:
        self._text = graph.report.text
        able = [entity for entity in graph.entities if _can_act(entity)]
        self._mentions = sorted(((m, e) for e in able for m in e.mentions), key=lambda x: x[0])

    def of(self, sentence: Span, behaviour: int) -> Entity | None:
        """Who does what the word at offset `behaviour` of the sentence describes."""
        first, last = (
            bisect_left(self._mentions, edge, key=lambda mention: mention[0].start)
            for edge in (sentence.start, sentence.end)
        )
        words = self._text[sentence.start : sentence.end]
        mentions = [
            (Span(span.start - sentence.start, span.end - sentence.start), entity)
            for span, entity in self._mentions[first:last]
        ]
        return _subject(words, mentions, behaviour) or _agent(words, mentions, behaviour)


def _can_act(entity: Entity) -> bool:
    """A tool in lower case is more often a means, or a verb's prefix: "base64 decoded"."""
    means = entity.category == "tool" and entity.name.islower()
    return kind_of(entity) in ("actor", "software") and not means


def _subject(words: str, mentions: Sequence[tuple[Span, Entity]], behaviour: int) -> Entity | None:
    """As in "X dumped LSASS", "T1055 | X injected it" and "To persist, X added a Run key"."""
    subjects = [(s, verb, e) for s, e in mentions if (verb := _active_verb(words, s)) is not None]
    if earlier := [subject for subject in subjects if subject[0].end <= behaviour]:
        _, verb, entity = earlier[-1]
        return None if cue("new-subject").search(words, verb, behaviour) else entity
    if subjects and _CELL_START.search(words, 0, subjects[0][0].start):
        return subjects[0][2]
    if subjects and cue("fronted-phrase").match(words):
        span, _, entity = subjects[0]
        return None if cue("clause-opener").search(words, 0, span.start) else entity
    return None


def _agent(words: str, mentions: Sequence[tuple[Span, Entity]], behaviour: int) -> Entity | None:
    """As in "LSASS was dumped by X"."""
    for span, entity in mentions:
        passive = _AGENT.search(words, max(0, span.start - 40), span.start)
        if passive and _is_verb(passive[1]) and not words.startswith(("'", "’"), span.end):
            between = words[behaviour : passive.start()]
            if behaviour < span.start and not re.search(
                r"[,;]|\b(?:and|but|that|which)\b", between
            ):
                return entity
    return None


def _active_verb(words: str, mention: Span) -> int | None:
    """Where the verb stands of which the mention is the subject, if it is one."""
    position = mention.end
    while (word := _NEXT_WORD.match(words, position)) and _is_description(word[1]):
        position = word.end(1)
    if aside := _ASIDE.match(words, position):
        position = aside.end()
    if relative := _RELATIVE.match(words, position):
        position = relative.end()
    elif not _opens_clause(words[: mention.start]):
        return None
    while word := _NEXT_WORD.match(words, position):
        if helper := cue("before-verb").match(words, word.start(1)):
            position = helper.end()
        else:
            return word.start(1) if _is_verb(word[1]) and not _is_passive(words, word) else None
    return None


def _is_passive(words: str, verb: re.Match[str]) -> bool:
    """A participle that only describes: "The loader dropped by X is...", "X used here was..."."""
    if verb[2] and verb[1].endswith(("ed", "en", "sent", "run")):
        return not re.match(r"\s+\w+ing\b", words[verb.end() :])  # "persisted by adding"
    placed = verb[1].endswith("ed") and _PLACE.match(words, verb.end())
    return bool(placed and (verb[1] == "used" or re.search(r"\b(?:is|was)\b", words[verb.end() :])))


def _opens_clause(before: str) -> bool:
    words = before.split()
    while words and cue("before-subject").fullmatch(words[-1]) and words[-1] != "that":
        words.pop()
    if len(words) > 1 and words[-1] == "and" and words[-2].endswith(","):
        return True
    return (
        not words or not words[-1][-1].isalnum() or bool(cue("clause-opener").fullmatch(words[-1]))
    )


def _is_description(word: str) -> bool:
    return word.lower() in word_lists("names")["descriptions"]


def _is_verb(word: str) -> bool:
    noun = word.endswith(("ion", "ions"))  # "Emotet infections" has the stem of a verb
    return word.islower() and not noun and stem(word) in _verbs()


@cache
def _verbs() -> frozenset[str]:
    return frozenset(map(stem, word_lists("cues")["verbs"].split()))
