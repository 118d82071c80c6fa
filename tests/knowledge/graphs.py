"""Small graphs, as an extractor would give them."""

import re

from threatloom.graph import Entity, Graph, Report, Span, entity_id


def entity(text, name, category="", **fields):
    found = re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text)
    mentions = tuple(Span(*match.span()) for match in found)
    assert mentions, name
    return Entity(entity_id(name), name, mentions, category=category, **fields)


def graph(text, categories=None):
    """A graph of the names in `categories` that the text has."""
    entities = [entity(text, n, c) for n, c in (categories or {}).items() if n in text]
    return Graph(Report("report-1", "text", text), tuple(entities))
