"""A PDF's rows as text: a paragraph or a table row a line, running on across pages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from threatloom.read.document import CELL_BREAK
from threatloom.read.layout import Block, Row
from threatloom.read.runs import Run
from threatloom.read.wraps import Joiner, is_new_item, reads_on

_ENDED = re.compile(r"[.!?:][\"”’)]?\d{0,2}$")


@dataclass(frozen=True)
class _Line:
    text: str
    page: int
    run: Run | None = None  # None for a table row
    room: float = 0.0  # left at its end, in characters
    ends_block: bool = True


def _room(run: Run, margin: float) -> float:
    return (margin - run.right) * len(run.text) / max(run.right - run.left, 1)


def _cell(block: Block, joiner: Joiner) -> str:
    margin, text = max(run.right for run in block), block[0].text
    for above, run in pairwise(block):
        mended = joiner.mend(text, run.text, _room(above, margin) < 2, in_cell=True)
        text = (f"{text} " if mended is None else mended) + run.text
    return text


def _lines(row: Row, page: int, joiner: Joiner) -> list[_Line]:
    if len(row.blocks) > 1:
        return [_Line(CELL_BREAK.join(_cell(block, joiner) for block in row.blocks), page)]
    block = row.blocks[0]
    # A paragraph shows its own width, which may be less than the column's; a list does not.
    own = max(run.right for run in block)
    is_paragraph = sum(_room(run, own) < 12 and run.text.count(" ") >= 3 for run in block) >= 2
    margin = own if is_paragraph else row.margin
    return [_Line(run.text, page, run, _room(run, margin), run is block[-1]) for run in block]


def _is_wrapped(line: _Line, following: _Line) -> bool:
    assert line.run and following.run
    heights = sorted((line.run.height, following.run.height))
    if heights[0] < 0.75 * heights[1] or is_new_item(following.text):
        return False
    word = following.text.split()[0]
    if _ENDED.search(line.text):
        in_aside = line.text.rfind("(") > line.text.rfind(")")
        if line.ends_block or line.room > len(word) + 2 or not (in_aside or line.text[-1] == "."):
            return False
        return reads_on(line.text, following.text)
    if word.islower() and word.rstrip(".,").isalpha() and line.room < len(word) + 25:
        return reads_on(line.text, following.text) or following.text.endswith(".")
    fits = line.room > len(word) + 6
    same_block = not line.ends_block or following.page != line.page
    return same_block and not fits and reads_on(line.text, following.text)


def write_pages(pages: Sequence[Sequence[Row]]) -> tuple[str, tuple[int, ...], tuple[str, ...]]:
    """The text, where each page starts, and warnings."""
    blocks = [block for page in pages for row in page for block in row.blocks]
    joiner = Joiner([run.text for block in blocks for run in block])
    lines = [
        line for n, page in enumerate(pages) for row in page for line in _lines(row, n, joiner)
    ]
    pieces: list[str] = []
    starts: list[int] = []
    length, value = 0, ""
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        starts += [length] * (line.page + 1 - len(starts))
        piece, mended = line.text + "\n", None
        if following is None:
            piece = line.text
        elif line.run and following.run:
            if not line.ends_block or line.text.endswith("-") or following.page != line.page:
                full = line.room < (2 if " " in line.text else 8) and len(line.text) > 30
                mended = joiner.mend(value + line.text, following.text, full)
            if mended is not None:
                piece = mended[len(value) :]
            elif _is_wrapped(line, following):
                piece = line.text + " "
        value = "" if mended is None else mended.split()[-1][:200]
        pieces.append(piece)
        length += len(piece)
    starts += [length] * (len(pages) - len(starts))
    return "".join(pieces), tuple(starts), joiner.warnings()
