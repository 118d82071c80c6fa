"""The versioned JSON format of a graph."""

import json
from dataclasses import is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threatloom.errors import ThreatloomError
from threatloom.graph import Graph

if TYPE_CHECKING:
    from pydantic import TypeAdapter

FORMAT = 1
Json = dict[str, Any]


def _plain(item: Any) -> Any:
    if is_dataclass(item):
        fields = item.__dataclass_fields__
        return {name.removesuffix("_"): _plain(getattr(item, name)) for name in fields}
    return [_plain(part) for part in item] if isinstance(item, tuple) else item


def to_dict(graph: Graph) -> Json:
    data: Json = {"format": FORMAT} | _plain(graph)
    for fact, written in zip(graph.facts, data["facts"], strict=True):
        for span, evidence in zip(fact.evidence, written["evidence"], strict=True):
            evidence["page"] = graph.report.page_of(span)
    return data


def to_json(graph: Graph) -> str:
    """ASCII only, so that no control character of a report reaches a terminal."""
    return json.dumps(to_dict(graph), indent=1) + "\n"


@cache
def _adapter() -> "TypeAdapter[Graph]":
    from pydantic import TypeAdapter

    return TypeAdapter(Graph)


def schema() -> Json:
    """The format's JSON Schema."""
    text = json.dumps(_adapter().json_schema()).replace('"class_"', '"class"')
    described: Json = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | json.loads(text)
    described["properties"]["format"] = {"const": FORMAT}
    described["required"].append("format")
    described["$defs"]["Span"]["properties"]["page"] = {"type": ["integer", "null"]}
    described["$defs"]["Entity"]["properties"]["mentions"]["minItems"] = 1
    described["$defs"]["Fact"]["properties"]["evidence"]["minItems"] = 1
    return described


def _fault(graph: Graph) -> str | None:
    """The first way in which a graph of the right shape is not grounded."""
    if len(graph.by_id) < len(graph.entities):
        return "two entities share an id"
    if len({fact.id for fact in graph.facts}) < len(graph.facts):
        return "two facts share an id"
    if nameless := next((e.id for e in graph.entities if not e.name.strip()), None):
        return f"{nameless} has no name"
    items = [(e.id, e.mentions) for e in graph.entities] + [(f.id, f.evidence) for f in graph.facts]
    for id_, spans in items:
        if not spans or not all(0 <= s.start < s.end <= len(graph.report.text) for s in spans):
            return f"{id_} has no span, or one outside the report's text"
    for fact in graph.facts:
        if (fact.object is None) == (fact.value is None):
            return f"{fact.id} needs either an object or a value"
        if any(end not in graph.by_id for end in (fact.subject, fact.object) if end is not None):
            return f"{fact.id} names an entity that is not in the graph"
    return None


def from_dict(data: Any, source: str = "graph") -> Graph:
    """Check and read parsed JSON. `source` names it in messages."""
    from pydantic import ValidationError

    if not isinstance(data, dict) or "format" not in data:
        raise ThreatloomError(f"{source}: not a Threatloom graph; make one with `extract`.")
    if data["format"] != FORMAT:
        raise ThreatloomError(
            f"{source}: graph format {data['format']!r}, but this version reads {FORMAT}. "
            "Upgrade Threatloom."
        )
    if isinstance(entities := data.get("entities"), list):
        renamed = [
            e | {"class_": e["class"]} if isinstance(e, dict) and "class" in e else e
            for e in entities
        ]
        data = data | {"entities": renamed}
    try:
        graph = _adapter().validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ThreatloomError(f"{source}: {place}: {first['msg']}.") from error
    if fault := _fault(graph):
        raise ThreatloomError(f"{source}: {fault}.")
    entities = (replace(e, mentions=tuple(sorted(e.mentions))) for e in graph.entities)
    return replace(graph, entities=tuple(entities))


def from_json(content: str | bytes, source: str = "graph") -> Graph:
    try:
        return from_dict(json.loads(content), source)
    except (ValueError, RecursionError) as error:
        raise ThreatloomError(f"{source}: not valid JSON: {error}.") from error


def load_graph(path: str | Path) -> Graph:
    """Read a saved graph."""
    try:
        return from_json(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise ThreatloomError(f"{path}: {error.strerror}.") from error
