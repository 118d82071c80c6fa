"""An HTML tree as lines of text: a paragraph, a table row or a line of code each."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from lxml import etree, html

from threatloom.read.document import CELL_BREAK

Kind = Literal["prose", "heading", "item", "row", "code"]
Place = Literal["body", "hidden", "furniture"]

_UNREAD = {"head", "script", "style", "svg", "template", "noscript", "select", "button", "iframe"}
_KINDS: dict[str, Kind] = {"li": "item", "pre": "code", "textarea": "code", "tr": "row"}
_KINDS |= {f"h{level}": "heading" for level in range(1, 7)}
_BLOCKS = {
    *_KINDS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details"),
    *("div", "dl", "dt", "figcaption", "figure", "footer", "form", "header", "hr", "main", "nav"),
    *("ol", "p", "section", "summary", "table", "td", "th", "ul"),
}
_FURNITURE = re.compile(r"(?:^|\s)(?:comments?(?:-list|-area|-body)?|commentlist|sidebar)(?:\s|$)")
_NOT_XML = re.compile(
    r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#(?:[xX]0*(?P<hex>[0-9a-fA-F]{1,8})|0*(?P<decimal>[0-9]{1,8}));?"
)
_LONGEST_ROW = 3_000  # a longer one lays out the page


@dataclass(frozen=True)
class Line:
    text: str
    kind: Kind
    place: Place
    is_link: bool  # nothing but links
    after_break: bool  # it follows a <br>, within one paragraph


def _allowed(found: re.Match[str]) -> str:
    """lxml parses control characters, but raises when text that holds one is moved."""
    code = int(found["hex"], 16) if found["hex"] else int(found["decimal"] or ord(found[0][0]))
    is_allowed = code in (9, 10, 13) or (code >= 32 and code not in (0xFFFE, 0xFFFF))
    return found[0] if is_allowed else " " * (code != 0)


def parse(markup: str) -> html.HtmlElement:
    """Any text parses. Nothing that it names is loaded."""
    parser = html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    tree = etree.fromstring(_NOT_XML.sub(_allowed, markup).encode("utf-8", "replace"), parser)
    return html.Element("html") if tree is None else tree


def _place(element: html.HtmlElement, outer: Place) -> Place:
    names = f"{element.get('class', '')} {element.get('id', '')}"
    is_page = element.tag in ("html", "body")
    if element.tag in ("nav", "aside", "footer") or (_FURNITURE.search(names) and not is_page):
        return "furniture"
    style = element.get("style", "").replace(" ", "")
    hidden = element.get("hidden") is not None or "display:none" in style
    return "hidden" if hidden and outer == "body" and not is_page else outer


def _is_data_row(row: html.HtmlElement) -> bool:
    inner = next(row.iterdescendants("table", "pre", "h1", "h2", "h3"), None)
    return inner is None and len(row) > 1 and sum(map(len, row.itertext())) <= _LONGEST_ROW


class _Writer:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.states: list[tuple[Kind, Place]] = [("prose", "body")]
        self.parts: list[str] = []
        self.links = 0
        self.unlinked = False
        self.after_break = False

    def write(self, text: str | None) -> None:
        if text:
            self.parts.append(text)
            self.unlinked |= not self.links and any(map(str.isalnum, text))

    def end_line(self) -> None:
        kind, place = self.states[-1]
        text = "".join(self.parts)
        texts = text.splitlines() if kind == "code" else [" ".join(text.split())]
        for text in texts:
            if text.strip(" |\t\xa0"):
                self.lines.append(
                    Line(text.rstrip(), kind, place, not self.unlinked, self.after_break)
                )
        self.parts, self.unlinked = [], False

    def divide(self, tag: str) -> None:
        if tag in _BLOCKS or tag == "br":
            self.write(" ") if self.states[-1][0] == "row" else self.end_line()
            self.after_break = tag == "br"

    def open(self, element: html.HtmlElement) -> None:
        tag, (kind, place) = element.tag, self.states[-1]
        self.divide(tag)
        if tag in ("td", "th") and kind == "row" and element.getprevious() is not None:
            self.write(CELL_BREAK)
        if kind != "row" and (tag != "tr" or _is_data_row(element)):
            kind = _KINDS.get(tag, kind)
        self.states.append((kind, _place(element, place)))
        self.links += tag == "a"
        self.write(element.text)

    def close(self, element: html.HtmlElement) -> None:
        self.links -= element.tag == "a"
        if element.tag == "tr" and self.states[-2][0] != "row":
            self.end_line()
        elif element.tag != "br":
            self.divide(element.tag)
        self.states.pop()


def lines_of(tree: html.HtmlElement) -> list[Line]:
    writer = _Writer()
    walk = etree.iterwalk(tree, events=("start", "end"))
    for event, element in walk:
        unread = element.tag in _UNREAD or (
            element.tag not in _BLOCKS and _place(element, "body") == "hidden"
        )
        if event == "start":
            walk.skip_subtree() if unread else writer.open(element)
            continue
        if not unread:
            writer.close(element)
        writer.write(element.tail)
    writer.end_line()
    return writer.lines


def text_of(lines: Iterable[Line]) -> str:
    """A blank line goes around each paragraph, heading, list, table and code block."""
    parts: list[str] = []
    previous: Kind | None = None
    for line in lines:
        if previous:
            in_block = line.kind == previous and previous in ("item", "row", "code")
            parts.append("\n" if in_block or line.after_break else "\n\n")
        parts.append(line.text)
        previous = line.kind
    return "".join(parts)
