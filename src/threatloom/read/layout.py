"""From a page's runs to its reading order: columns one after another, tables row by row."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from threatloom.read.runs import CELL_GAP, TIGHT_CELL_GAP, Run

Block = list[Run]  # lines stacked in one paragraph or cell
_COLUMN_LINES = 4  # of prose on each side, before a gap counts as a gutter
_TALLEST_CELL = 12
_MOST_GUTTERS = 12
_MARKER = re.compile(r"[^\w\s]|[a-z]|\(?\w{1,2}[.)]|\[\d{1,3}\]")


@dataclass(frozen=True)
class Row:
    """One block, or a table's cells from left to right."""

    blocks: Sequence[Block]
    margin: float  # how far right the column's text reaches


def levels(runs: Sequence[Run]) -> list[list[Run]]:
    """The runs on each line, from the top and from the left, with neighbours joined."""
    lines: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.top + run.bottom):
        if lines and lines[-1][0].is_level_with(run):
            lines[-1].append(run)
        else:
            lines.append([run])
    return [_joined(sorted(line, key=lambda run: run.left)) for line in lines]


def _joined(line: Sequence[Run]) -> list[Run]:
    """Links and bullets are often drawn apart from the line that they belong to."""
    joined = [line[0]]
    for run in line[1:]:
        last = joined[-1]
        gap, height = run.left - last.right, max(run.height, last.height)
        is_marker = _MARKER.fullmatch(last.text) and gap < 3 * height
        if run.text == last.text and abs(run.left - last.left) < 0.3 * height:
            continue  # drawn twice, for a shadow or for bold
        widest = TIGHT_CELL_GAP if run.starts_cell else CELL_GAP
        if is_marker or -height < gap < widest * min(run.height, last.height):
            start = "•" if is_marker and len(last.text) == 1 and len(joined) == 1 else last.text
            text = start + " " * bool(is_marker or gap > 0.12 * height) + run.text
            main = max(last, run, key=lambda part: len(part.text))
            joined[-1] = replace(
                main, left=last.left, right=run.right, text=text, starts_cell=last.starts_cell
            )
        else:
            joined.append(run)
    return joined


def _is_prose(run: Run) -> bool:
    words = run.text.split()
    return len(words) >= 4 and sum(word.islower() for word in words) >= len(words) / 2


def _is_column(runs: Sequence[Run]) -> bool:
    """Prose that fills a width line after line, as a table's cells do not."""
    widths = sorted(run.right - run.left for run in runs if _is_prose(run))
    if len(widths) < _COLUMN_LINES:
        return False
    return sum(width > 0.75 * widths[len(widths) * 3 // 4] for width in widths) >= 0.35 * len(runs)


def _are_columns(left: Sequence[Run], right: Sequence[Run]) -> bool:
    if not left or not right or not (_is_column(left) or _is_column(right)):
        return False
    if _is_column(left) and _is_column(right):
        starts = [run.text[0] for run in (*left, *right) if _is_prose(run)]
        if sum(map(str.islower, starts)) >= 0.4 * len(starts):
            return True
    # A table is drawn across, row after row; a sidebar is drawn whole.
    sides = sorted([(run.order, 0) for run in left] + [(run.order, 1) for run in right])
    crossings = sum(a[1] != b[1] for a, b in pairwise(sides))
    return crossings <= 2 and len(sides) > 3 * _COLUMN_LINES


def _split_at(lines: Sequence[Sequence[Run]], gutter: float) -> list[list[Run]]:
    """Bands of the page, with those that the gutter divides into columns in two parts."""
    parts: list[list[Run]] = [[]]
    band: list[Run] = []
    for line in [*lines, []]:
        if line and not any(run.left < gutter < run.right for run in line):
            band += line
            continue
        left = [run for run in band if run.right <= gutter]
        right = [run for run in band if run.right > gutter]
        if _are_columns(left, right):
            parts += [left, right, []]
        else:
            parts[-1] += band
        parts[-1] += line
        band = []
    return [part for part in parts if part]


def _columns(runs: Sequence[Run], depth: int = 0) -> Iterator[Sequence[Run]]:
    lines = levels(runs)
    edges: dict[int, int] = {}
    for run in (run for line in lines for run in line[1:]):
        edges[int(run.left) - 2] = edges.get(int(run.left) - 2, 0) + 1
    for gutter in sorted(edges, key=lambda edge: -edges[edge])[: _MOST_GUTTERS * (depth < 3)]:
        if len(parts := _split_at(lines, gutter)) > 1:
            for part in parts:
                yield from _columns(part, depth + 1)
            return
    yield runs


def _stacks_on(above: Run, run: Run) -> bool:
    height = max(above.height, run.height)
    if above.is_level_with(run) or not -0.5 * height < run.top - above.bottom < 0.7 * height:
        return False
    centres = abs(above.left + above.right - run.left - run.right) / 2
    aligned = abs(above.left - run.left) < 3 * height or centres < height
    return aligned and run.left < above.right and min(above.height, run.height) > 0.75 * height


def _blocks(lines: Sequence[Sequence[Run]]) -> list[Block]:
    beside = {id(run): line for line in lines for run in line}

    def spans_cells(wide: Run, cell: Run) -> bool:
        return sum(wide.left < o.right and o.left < wide.right for o in beside[id(cell)][:30]) > 1

    blocks: list[Block] = []
    for run in sorted((run for line in lines for run in line), key=lambda run: run.order):
        above = blocks[-1][-1] if blocks else None
        if (
            above
            and _stacks_on(above, run)
            and not spans_cells(above, run)
            and not spans_cells(run, above)
        ):
            blocks[-1].append(run)
        else:
            blocks.append([run])
    return blocks


def rows_of(runs: Sequence[Run]) -> Iterator[Row]:
    """A page's paragraphs and table rows, in reading order."""
    for column in _columns(runs) if runs else ():
        margin = max(run.right for run in column)
        groups: list[list[Block]] = []
        bottom = 0.0
        for block in sorted(_blocks(levels(column)), key=lambda block: block[0].top):
            if groups and block[0].top + 0.4 * block[0].height < bottom:
                groups[-1].append(block)
                bottom = max(bottom, block[-1].bottom)
            else:
                groups.append([block])
                bottom = block[-1].bottom
        for group in groups:
            cells = sorted(group, key=lambda block: min(run.left for run in block))
            apart = all(
                max(r.right for r in a) <= min(r.left for r in b) for a, b in pairwise(cells)
            )
            if apart and max(map(len, group)) <= _TALLEST_CELL:
                yield Row(cells, margin)
            else:
                yield from (Row([block], margin) for block in (cells if apart else group))
