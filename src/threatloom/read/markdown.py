"""Markdown, without its syntax. Windows paths and <placeholders> keep their characters."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from lxml.html.defs import tags
from markdown_it import MarkdownIt
from markdown_it.token import Token

from threatloom.read.document import Document
from threatloom.read.limits import check_length
from threatloom.read.markup import lines_of, parse, text_of
from threatloom.read.metadata import parse_date
from threatloom.read.plain import unwrap

_FRONT_MATTER = re.compile(r"---[ \t]*\n(\w+:.*\n(?:.*\n){0,60}?)---[ \t]*\n")
_FIELD = re.compile(r"^(\w+):[ \t]*[\"']?(.*?)[\"']?$", re.MULTILINE)
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)")
_IN_PATH = re.compile(r"(?:\b[A-Za-z]:|%|\\[\w $-]+|>)$")


def _raw_html(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    content = tokens[index].content
    return _TAG.sub(lambda tag: tag[0] if tag[2] in tags else escape(tag[0]), content)


def _escaped(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    token = tokens[index]
    before = "".join(other.content[-80:] for other in tokens[max(0, index - 3) : index])
    in_path = token.content in "<$%.{[" and _IN_PATH.search(before)
    starts_share = token.content == "\\" and not before[-1:].strip()
    return escape(
        token.markup if token.info == "escape" and (in_path or starts_share) else token.content
    )


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"breaks": True}).enable("table")
    parser.disable(["text_join", "reference"])  # "[C2]: 192.0.2.1" is no link definition
    parser.add_render_rule("html_inline", _raw_html)
    parser.add_render_rule("html_block", _raw_html)
    parser.add_render_rule("text_special", _escaped)
    return parser


def read_markdown(source: str) -> Document:
    check_length(len(source))
    source = re.sub(r"\r\r?\n?", "\n", source.removeprefix("\ufeff"))
    front = _FRONT_MATTER.match(source)
    fields = {name.lower(): value for name, value in _FIELD.findall(front[1] if front else "")}
    tree = parse(_parser().render(source[front.end() if front else 0 :]))
    lines = lines_of(tree)
    text, _, warnings = unwrap([text_of(lines).split("\n")])
    heading = next((line.text for line in lines[:3] if line.kind == "heading"), None)
    return Document(
        text,
        warnings=warnings,
        margins=(f"TLP:{fields['tlp']}",) if "tlp" in fields else (),
        title=fields.get("title") or heading,
        date=parse_date(fields.get("date", "")),
        publisher=fields.get("publisher") or None,
    )
