"""Running headers, footers and page numbers, and the links that end a printed web page."""

import re
from collections import Counter
from collections.abc import Sequence

from threatloom.read.document import INDICATOR_LIKE
from threatloom.wordlists import list_lines

_DEPTH = 5  # lines from either edge
_LONGEST = 250
_NUMBER = re.compile(r"(?<![\w.\]-])\d{1,4}(?![\w\[-]|\.\w)")
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:page\W*)?#(?: ?(?:of|/) ?#)?\W*")


def _pattern(line: str) -> str:
    return _NUMBER.sub("#", " ".join(line.split()))


def _edges(page: Sequence[str]) -> tuple[list[int], list[int]]:
    filled = [index for index, line in enumerate(page) if line.strip()]
    return filled[:_DEPTH], filled[::-1][:_DEPTH]


def running_lines(pages: Sequence[Sequence[str]]) -> list[set[int]]:
    """For each page, the lines at its top and bottom that recur there but for a number."""
    counts = Counter(
        key
        for page in pages
        for key in {
            (side, _pattern(page[index]))
            for side, edge in enumerate(_edges(page))
            for index in edge
            if len(page[index]) <= _LONGEST and not INDICATOR_LIKE.search(page[index])
        }
    )
    # A quarter allows for headers that alternate, and for front matter that has none.
    needed = max(2 if len(pages) <= 4 else 3, len(pages) / 4)
    found = []
    for page in pages:
        running = set()
        for side, edge in enumerate(_edges(page)):
            for index in edge:
                pattern = _pattern(page[index])
                numbered = len(pages) > 1 and index == edge[0] and _PAGE_NUMBER.fullmatch(pattern)
                if counts[side, pattern] < needed and not numbered:
                    break
                running.add(index)
        # Pages that are alike from top to bottom are copies, and what they hold is the report.
        alike = len(running) == sum(bool(line.strip()) for line in page)
        found.append(set() if alike and any(page[i].endswith(".") for i in running) else running)
    return found


def without_running_lines(pages: Sequence[Sequence[str]]) -> tuple[list[list[str]], list[str]]:
    """The pages' own lines, and each line that was taken out."""
    marked = list(zip(pages, running_lines(pages), strict=True))
    kept = [[line for i, line in enumerate(page) if i not in out] for page, out in marked]
    return kept, list(dict.fromkeys(page[i] for page, out in marked for i in sorted(out)))


def article_end(lines: Sequence[str]) -> int:
    """Where "Share this post" and the like start, if nothing but links comes after them."""
    openers = set(list_lines("read/data/boilerplate"))
    end = len(lines)
    for index in range(len(lines) - 1, len(lines) // 2, -1):
        line = lines[index]
        is_sentence = len(line.split()) >= 12 and line.endswith(".") and "©" not in line
        if is_sentence or INDICATOR_LIKE.search(line) or re.search(r"\w\.[a-z]{2,6}$", line):
            break
        if line.lower().strip(" :!") in openers:
            end = index
    return end
