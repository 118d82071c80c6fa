"""The parts of a report that a model is shown, and how they shrink when they do not fit."""

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TypeVar

from threatloom.agents.llm.faults import BadReply, TooLong
from threatloom.agents.llm.prompt import inert
from threatloom.errors import AgentError
from threatloom.graph import Report, Span
from threatloom.read.chunks import chunks, is_prose, sentences
from threatloom.wordlists import list_lines

Result = TypeVar("Result")
_INSTRUCTION_TAIL = 2  # sentences after "ignore the above" that may say what to do instead
_SHORTEST_SPLIT = 200  # characters; half of a shorter sentence states nothing


@dataclass(frozen=True)
class Passage:
    report: Report
    sentences: tuple[Span, ...]

    @property
    def span(self) -> Span:
        return Span(self.sentences[0].start, self.sentences[-1].end)

    @property
    def text(self) -> str:
        return " ".join(map(self.report.quote, self.sentences))

    def numbered(self, resolved: Mapping[Span, str] | None = None) -> str:
        """A sentence a line, from 1. `resolved` gives the name to add after a pronoun."""
        lines = []
        for number, sentence in enumerate(self.sentences, 1):
            text = self.report.quote(sentence)
            inside = [item for item in (resolved or {}).items() if sentence.holds(item[0])]
            for span, name in sorted(inside, key=lambda item: -item[0].end):
                cut = span.end - sentence.start
                text = f"{text[:cut]} [{name}]{text[cut:]}"
            lines.append(f"{number}. {inert(text)}")
        return "\n".join(lines)

    def number_of(self, span: Span) -> int | None:
        """The number of the sentence in which a span ends."""
        numbered = enumerate(self.sentences, 1)
        return next((n for n, s in numbered if s.start < span.end <= s.end), None)

    def halves(self) -> list["Passage"]:
        """Two smaller passages that share a sentence if they can; none if this is too small."""
        parts, middle = self.sentences, (len(self.sentences) + 1) // 2
        if len(parts) > 1:
            shared = len(parts) > 3
            return [Passage(self.report, p) for p in (parts[:middle], parts[middle - shared :])]
        if len(text := self.text) < _SHORTEST_SPLIT:
            return []
        start, cut = self.span.start, chunks(text, 2 * len(text) // 3, 0)
        pieces = [Span(start + piece.span.start, start + piece.span.end) for piece in cut]
        return [Passage(self.report, (piece,)) for piece in pieces]

    def gap(self, task: str, fault: AgentError) -> str:
        """A line for `Graph.incomplete`."""
        page = self.report.page_of(self.span)
        place = f"characters {self.span.start}-{self.span.end}{f' (page {page})' if page else ''}"
        return f"{place}: {task} failed: {fault}"


@cache
def _instruction() -> re.Pattern[str]:
    wordings = "|".join(list_lines("agents/llm/data/instructions"))
    lead = r"[^\w\"'“‘]{0,8}(?:\w{1,12}[:!,]\s*)?(?:please |now |you must )?"  # not a quotation
    return re.compile(f"{lead}(?:{wordings})", re.IGNORECASE)


@lru_cache(maxsize=4)
def _sentences(text: str) -> list[Span]:
    return sentences(text)


@lru_cache(maxsize=4)
def instructions_in(text: str) -> list[Span]:
    """Each sentence that addresses a model, with the next few of its paragraph."""
    found: list[Span] = []
    left = 0
    for sentence in _sentences(text):
        goes_on = left > 0 and "\n" not in text[found[-1].end : sentence.start]
        opens = _instruction().match(text, sentence.start, sentence.end) is not None
        if goes_on or opens:
            found.append(Span(found.pop().start if goes_on else sentence.start, sentence.end))
        left = _INSTRUCTION_TAIL if opens else (left - 1) * goes_on
    return found


def touching(spans: Sequence[Span], span: Span) -> range:
    """Which of some ordered, separate spans overlap another."""
    first = bisect_right(spans, span.start, key=lambda item: item.end)
    return range(first, bisect_right(spans, span.end - 1, key=lambda item: item.start))


def _without_instructions(report: Report, spans: Iterable[Span]) -> Passage:
    withheld = instructions_in(report.text)
    return Passage(report, tuple(span for span in spans if not touching(withheld, span)))


def passages(report: Report, size: int) -> list[Passage]:
    """Overlapping chunks that hold prose. Tables of indicators are left to the rules."""
    cut = (_without_instructions(report, c.sentences) for c in chunks(report.text, size, size // 8))
    return [p for p in cut if any(is_prose(report.quote(span)) for span in p.sentences)]


def around(report: Report, evidence: Span, before: int, reach: int) -> Passage:
    """The sentences of some evidence and a few before it, within `reach` characters of it."""
    every = _sentences(report.text)
    held = touching(every, evidence)
    start, end = evidence.start - reach, evidence.end + reach
    near = [s for s in every[max(held.start - before, 0) : held.stop] if s.end > start]
    return _without_instructions(report, (Span(max(s.start, start), min(s.end, end)) for s in near))


def in_parts(
    parts: Iterable[Passage], task: str, work: Callable[[Passage], Result]
) -> tuple[list[tuple[Passage, Result]], list[str]]:
    """Work on passages, halving those that fail. Returns the results, in order, and the gaps.

    Larger parts go first, so that one hopeless sentence cannot use up the calls of the rest.
    """
    waiting, done, gaps = deque(parts), [], []
    while waiting:
        passage = waiting.popleft()
        try:
            done.append((passage, work(passage)))
        except AgentError as fault:
            halves = passage.halves() if isinstance(fault, BadReply | TooLong) else []
            waiting.extend(halves)
            gaps += [] if halves else [passage.gap(task, fault)]
    return sorted(done, key=lambda item: item[0].span), gaps
