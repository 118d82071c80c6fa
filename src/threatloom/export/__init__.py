"""Output formats. Each is a module with `render(graphs) -> str`, imported when asked for."""

from collections.abc import Sequence
from importlib import import_module
from typing import Literal

from threatloom.errors import UsageError
from threatloom.graph import Graph

Format = Literal["json", "stix", "turtle", "jsonld", "cypher", "misp", "csv", "navigator", "html"]
SUFFIXES: dict[Format, str] = {
    "json": ".json",
    "stix": ".json",
    "turtle": ".ttl",
    "jsonld": ".jsonld",
    "cypher": ".cypher",
    "misp": ".json",
    "csv": ".csv",
    "navigator": ".json",
    "html": ".html",
}


def render_all(graphs: Sequence[Graph], format: Format) -> str:
    """One file's text for one graph, or for several, such as a workspace's."""
    if format not in SUFFIXES:
        raise UsageError(f"{format!r} is not a format; choose from {', '.join(SUFFIXES)}.")
    text: str = import_module(f"{__name__}.{format}").render(graphs)
    return text
