"""Web pages. trafilatura says where the article is; its text comes from the page's own tree.

trafilatura's text alone lacks some tables, lines of code and indicator lists.
"""

import re
import warnings
from collections.abc import Sequence
from copy import deepcopy
from itertools import takewhile

from threatloom.read.document import INDICATOR_LIKE, Document
from threatloom.read.limits import MAX_MARKUP_BYTES, check_length, check_size
from threatloom.read.markup import Line, lines_of, parse, text_of
from threatloom.read.metadata import find_date
from threatloom.read.running import article_end
from threatloom.read.tlp import LABEL

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # urllib3 warns of SOCKS support, which is not used
    import trafilatura
    from trafilatura.utils import decode_file

_PHRASE = 4  # words that must run together for a line to count as the article's
_MOST_ELEMENTS = 20_000  # above it trafilatura's time outgrows the page; real pages have 3,000
_SPELLED = re.compile(r"\w\.[a-z]{2,}\b")  # a link whose text is its address
_DOTTED = re.compile(r"[^\s.]+\.\S+")
_INDICATOR_HEADING = re.compile(r"(?i)\b(?:IOCs?|indicators?)\b")


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return set(zip(*(words[start:] for start in range(_PHRASE)), strict=False))


def _extent(lines: Sequence[Line], body: Sequence[int], extracted: str) -> range:
    """From the article's first sentence to its last, with the short lines at each end."""
    letters = re.sub(r"\W+", "", extracted)

    def belongs(line: Line) -> bool:
        return line.place == "body" and re.sub(r"\W+", "", line.text) in letters

    above = takewhile(lambda line: belongs(line) and not line.is_link, lines[: body[0]][:-4:-1])
    below = takewhile(belongs, lines[body[-1] + 1 :][:200])
    return range(body[0] - len(list(above)), body[-1] + 1 + len(list(below)))


def _article(lines: Sequence[Line], extracted: str) -> list[Line]:
    phrases = _phrases(extracted)
    chosen = {
        index: len(own & phrases) >= 0.5 * len(own)
        for index, line in enumerate(lines)
        if (own := _phrases(line.text))
    }
    body = [index for index, is_in in chosen.items() if is_in and not lines[index].is_link]
    if not body:
        return [line for line in lines if line.place == "body"]
    extent = _extent(lines, body, extracted)
    kept: set[int] = set()
    listing = False
    for index, line in enumerate(lines):
        if line.kind == "heading":
            listing = bool(_INDICATOR_HEADING.search(line.text))
        is_data = line.kind in ("row", "code") and not line.is_link
        is_listed = listing and (is_data or _DOTTED.fullmatch(line.text))
        if line.place != "furniture" and (is_listed or INDICATOR_LIKE.search(line.text)):
            above = range(max(0, index - 2), index)
            kept.update([index, *(other for other in above if _introduces(lines[other]))])
        elif index in extent and (
            chosen.get(index) or (line.is_link and _SPELLED.search(line.text))
        ):
            kept.add(index)
        elif index in extent and line.place == "body" and not line.is_link:
            is_short = index not in chosen
            if is_data or is_short or line.kind == "heading" or _SPELLED.search(line.text):
                kept.add(index)
    return [lines[index] for index in sorted(kept)]


def _introduces(line: Line) -> bool:
    return line.kind in ("heading", "row") or line.text.endswith(":")


def read_html(data: bytes) -> Document:
    check_size(len(data), MAX_MARKUP_BYTES)
    markup = decode_file(data)
    tree = parse(markup)
    lines = lines_of(tree)
    check_length(sum(len(line.text) for line in lines))
    if not lines:
        return Document("", incomplete=("holds no text; if scripts write it, print it to PDF.",))
    article = None
    if sum(1 for _ in tree.iter()) <= _MOST_ELEMENTS:
        article = trafilatura.bare_extraction(deepcopy(tree), include_comments=False)
    body = getattr(article, "body", None)
    kept = _article(lines, "" if body is None else " ".join(body.itertext()))
    kept = kept[: article_end([line.text for line in kept])]
    found = trafilatura.extract_metadata(tree, extensive=False)
    text = text_of(kept)
    left_out = set(lines) - set(kept)
    margins = [line.text for line in lines if line in left_out and not line.is_link]
    cut_short = re.search(r"(?i)<html\b", markup) and not re.search(r"(?i)</(?:html|body)", markup)
    return Document(
        text,
        margins=tuple(filter(LABEL.search, [*margins, found.title or ""])),
        title=found.title,
        date=find_date(text[:200]) or found.date,
        publisher=found.sitename,
        warnings=("the page has no closing tag, so it may be truncated.",) if cut_short else (),
    )
