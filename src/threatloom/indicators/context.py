"""Where each indicator stands: its sentence or row, what introduces it, and its section."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from threatloom.graph import Span
from threatloom.indicators.lexicon import cue, is_function_word
from threatloom.indicators.rewritten import Rewritten
from threatloom.indicators.sighting import Sighting
from threatloom.read.chunks import sentences

MASK = "§"  # stands for a value, so that the words in it are no cues
Section = Literal["indicators", "references", "other"]
_REACH = 200
_LIST_GLUE = re.compile(r"(?::\d+)?[\s,;/&\"'“”*`•]*(?:(?:and|or)\b[\s\"'“”*`]*)?")
_CELL_BREAK = re.compile(r"[|\t]")
_WORD = re.compile(r"[^\W\d_]{2,}")
_OPENS_WITH_VALUE = re.compile(rf"[\W\d]{{0,8}}{MASK}[*`]*(?::\d+)?\s*(?:[-–—:(#]|$)")
_LONGEST_ROW = 600
_LONGEST_PREAMBLE = 1_500  # of prose with no row, after which a section has ended unannounced


@dataclass(frozen=True)
class Passage:
    """Some of the report, with `MASK` for each value."""

    text: str = ""
    span: Span | None = None  # in the report


@dataclass(frozen=True)
class Place:
    before: str  # in its sentence; the items of a list share what is before and after the list
    after: str
    sentence: Passage
    section: Section = "other"
    row: Passage | None = None  # its line, if that is a row or a list's item rather than prose
    caption: Passage = Passage()  # what introduces its list or table
    heading: Passage = Passage()  # of the indicator section
    header: tuple[str, ...] = ()  # its table's column names
    column: str = ""
    in_list: bool = False  # among other values of its kind


def cells(row: str) -> list[str]:
    return [cell.strip(" *`") for cell in _CELL_BREAK.split(row.strip(" |"))]


def _is_row(line: str) -> bool:
    if MASK not in line or len(line) > _LONGEST_ROW:
        return False
    if _CELL_BREAK.search(line.strip()):
        return any(MASK in cell and len(_WORD.findall(cell)) <= 6 for cell in cells(line))
    if _OPENS_WITH_VALUE.match(line):
        return True
    words = _WORD.findall(line)
    glue = sum(map(is_function_word, words))
    is_sentence = line.rstrip().endswith(".") and len(words) >= 2 and ":" not in line
    return len(words) <= 8 and glue <= 1 and not is_sentence


def _section(line: str) -> Section | None:
    """The section that a line opens, if it is a heading."""
    title = line.strip(" \t#*_=:-")
    if len(title) > 90 or MASK in title or (title.endswith(".") and len(title.split()) > 3):
        return None
    if cue("indicator-heading", title):
        return "indicators"
    if _CELL_BREAK.search(title):
        return None
    return (
        "references"
        if cue("reference-heading", title)
        else "other"
        if cue("other-heading", title)
        else None
    )


class _Outline:
    """Walks down the lines, keeping what the lines above say of those below."""

    def __init__(self, masked: Rewritten) -> None:
        self.masked = masked
        self.above = Place("", "", Passage())
        self.prose = 0

    def passage(self, start: int, end: int) -> Passage:
        return Passage(self.masked.text[start:end], self.masked.original(Span(start, end)))

    def read(self, line: re.Match[str]) -> Place:
        text = line[0]
        self.prose = 0 if _is_row(text) else self.prose + len(text)
        if self.prose > _LONGEST_PREAMBLE and self.above.section == "indicators":
            self.above = replace(self.above, section="other", heading=Passage())
        if _is_row(text):
            return replace(self.above, row=self.passage(*line.span()))
        if not _WORD.search(text) and MASK not in text:
            return self.above
        last = sentences(text[-_LONGEST_ROW:])[-1]
        start = line.start() + max(0, len(text) - _LONGEST_ROW)
        caption = self.passage(start + last.start, line.end())
        if _CELL_BREAK.search(text.strip()) and len(text) <= _LONGEST_ROW:
            if cue("column-name", text):
                within = _section(text) or self.above.section
                self.above = replace(self.above, header=tuple(cells(text)), section=within)
            return self.above
        if section := _section(text):
            self.prose = 0
            heading = caption if section == "indicators" else Passage()
            self.above = Place("", "", Passage(), section, caption=caption, heading=heading)
        elif not (cue("type-label", text) and self.above.caption.span):  # "MD5:" adds nothing
            self.above = replace(self.above, caption=caption, header=())
        return Place("", "", Passage(), self.above.section, heading=self.above.heading)


def _lists(text: str, marks: Sequence[Span]) -> Iterator[range]:
    """Values on one line with nothing between them but commas and "and"."""
    first = 0
    for index in range(1, len(marks) + 1):
        glue = text[marks[index - 1].end : marks[index].start] if index < len(marks) else "\n"
        if len(glue) > 20 or "\n" in glue or not _LIST_GLUE.fullmatch(glue):
            yield range(first, index)
            first = index


def places_of(text: str, sightings: Sequence[Sighting]) -> dict[Span, Place]:
    spans = [span for span, _ in groupby(sighting.span for sighting in sightings)]
    masked = Rewritten(text.replace(MASK, " "), ((span, MASK) for span in spans))
    outline = _Outline(masked)
    lines = list(re.finditer(r"\S(?:[^\n]*\S)?", masked.text))
    settings = [outline.read(line) for line in lines]
    line_starts = [line.start() for line in lines]
    parts = sentences(masked.text)
    part_starts = [part.start for part in parts]
    places: dict[Span, Place] = {}
    for items in _lists(masked.text, masked.new):
        start, end = masked.new[items[0]].start, masked.new[items[-1]].end
        number = bisect_right(line_starts, start) - 1
        part, place = parts[bisect_right(part_starts, start) - 1], settings[number]
        left, right = max(part.start, start - _REACH), max(end, min(part.end, end + _REACH))
        column = ""
        if place.row and len(cells(place.row.text)) == len(place.header):
            position = len(cells(masked.text[line_starts[number] : start + 1])) - 1
            column = place.header[position]
        neighbours = settings[max(0, number - 2) : number + 3]
        place = replace(
            place,
            before=masked.text[left:start],
            after=masked.text[end:right],
            sentence=outline.passage(left, right),
            column=column,
            in_list=len(items) > 2 or bool(place.row and sum(bool(n.row) for n in neighbours) > 2),
        )
        places |= {spans[index]: place for index in items}
    return places
