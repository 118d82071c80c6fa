"""A prompt file filled with a report's words, and the shape of its reply."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, Generic

from pydantic import BaseModel

from threatloom.agents.llm.replies import Shape

_CONTROL_TOKEN = re.compile(r"\[(/?(?:INST|THINK|SYSTEM_PROMPT|TOOL_\w+|AVAILABLE_TOOLS|gMASK))\]")
_LOOK_ALIKES = str.maketrans('<>"\\', "‹›'⧵")


def inert(text: str) -> str:
    """One line that can close no tag and spell no control token, such as `<|im_end|>`.

    Quotes and backslashes go too: models escape them badly, and OpenAI refuses them in a schema.
    """
    line = " ".join(text.encode(errors="replace").decode().split())
    return _CONTROL_TOKEN.sub(r"(\1)", line).translate(_LOOK_ALIKES)


@cache
def _file(name: str) -> str:
    return (Path(__file__).parent / "prompts" / f"{name}.txt").read_text("utf-8").strip()


@cache
def _described(shape: type[BaseModel]) -> dict[str, Any]:
    return shape.model_json_schema()


@dataclass(frozen=True)
class Prompt(Generic[Shape]):
    name: str  # of its file: the instructions, a line `---`, then a template for the data
    shape: type[Shape]
    values: Mapping[str, str]  # for the template, already inert
    limits: Mapping[str, Mapping[str, Any]]  # JSON Schema keywords, by field name
    reply_tokens: int  # more than any good reply needs
    check: Callable[[Shape], None] = field(default=lambda reply: None)  # may raise an AgentError

    def messages(self, problem: str = "") -> list[dict[str, str]]:
        """`problem` is what was wrong with the last reply. A line left without a value goes."""
        instructions, template = _file(self.name).split("\n---\n")
        lines = [Template(line) for line in template.splitlines()]
        kept = [line for line in lines if all(self.values[n] for n in line.get_identifiers())]
        data = [line.substitute(self.values) for line in kept]
        if problem:
            data.append(Template(_file("retry")).substitute(problem=inert(problem)))
        return [
            {"role": "system", "content": instructions},
            {"role": "user", "content": "\n".join(data)},
        ]

    def schema(self) -> dict[str, Any]:
        """In OpenAI's strict subset: every field required, and no others allowed."""
        return self._strict(_described(self.shape))

    def _strict(self, part: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in part:
            part = _described(self.shape)["$defs"][part["$ref"].rpartition("/")[2]]
        strict: dict[str, Any] = {key: part[key] for key in ("type", "enum") if key in part}
        if "items" in part:
            strict["items"] = self._strict(part["items"])
        if fields := part.get("properties"):
            strict["properties"] = {
                name: self._strict(inner) | dict(self.limits.get(name, {}))
                for name, inner in fields.items()
            }
            strict |= {"required": list(fields), "additionalProperties": False}
        return strict
