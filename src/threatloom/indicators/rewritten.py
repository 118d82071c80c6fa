"""A text with parts replaced, which still knows where everything came from."""

from bisect import bisect_right
from collections.abc import Iterable

from threatloom.graph import Span


class Rewritten:
    def __init__(self, source: str, edits: Iterable[tuple[Span, str]]) -> None:
        """`edits` are in order and do not overlap."""
        self.old: list[Span] = []
        self.new: list[Span] = []
        parts, done, length = [], 0, 0
        for span, replacement in edits:
            parts += [source[done : span.start], replacement]
            length += span.start - done
            self.old.append(span)
            self.new.append(Span(length, length + len(replacement)))
            length, done = length + len(replacement), span.end
        self.text = "".join([*parts, source[done:]])
        self._starts = [span.start for span in self.new]

    def _character(self, position: int) -> Span:
        index = bisect_right(self._starts, position) - 1
        if index >= 0:
            if position < self.new[index].end:
                return self.old[index]
            position += self.old[index].end - self.new[index].end
        return Span(position, position + 1)

    def original(self, span: Span) -> Span:
        """Where a span of `text`, not empty, is in the source."""
        return Span(self._character(span.start).start, self._character(span.end - 1).end)
