"""From a chat completion to a validated reply, with the probability of its words."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from threatloom.agents.llm.faults import BadReply

Shape = TypeVar("Shape", bound=BaseModel)
Place = tuple[str | int, ...]  # the path to a string in a reply: ("facts", 0, "subject")

_STRING = re.compile(rb'"((?:[^"\\]|\\.)*)"(\s*:)?', re.DOTALL)
_THOUGHT_START = re.compile(r"<think(?:ing)?>|\[THINK\]")
_THOUGHT_END = re.compile(r"</think(?:ing)?>|\[/THINK\]")
_MOST_OBJECTS = 200  # tried in one reply, which bounds the time spent on a run of braces
_NOT_COMPUTED = -9999  # OpenAI's stand-in for a log-probability that it lacks


class _Token(BaseModel):
    token: str
    logprob: float
    bytes: list[int] | None = None


class _Logprobs(BaseModel):
    content: list[_Token]


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    completion_tokens_details: dict[str, Any] | None = None


@dataclass(frozen=True)
class Completion:
    """What matters of a server's answer, whichever server it is."""

    text: str  # without reasoning
    cut_off: bool
    reasoned: bool
    tokens: Sequence[tuple[bytes, float]]  # empty unless their log-probabilities are usable
    prompt_tokens: int
    completion_tokens: int

    @classmethod
    def read(cls, answer: Mapping[str, Any]) -> "Completion":
        try:
            choice, usage = answer["choices"][0], _Usage.model_validate(answer.get("usage") or {})
            message = choice["message"]
            content = message.get("content") or ""
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            thought = _THOUGHT_START.match(content.lstrip()) is not None
            *thoughts, text = _THOUGHT_END.split(content)
        except (LookupError, TypeError, AttributeError, ValidationError):
            raise BadReply("the reply held no message") from None
        apart = message.get("reasoning_content") or message.get("reasoning")
        hidden = (usage.completion_tokens_details or {}).get("reasoning_tokens")
        return cls(
            "" if thought and not thoughts else text,
            choice.get("finish_reason") == "length",
            bool(thought or thoughts or apart or hidden),
            _usable_tokens(choice.get("logprobs")),
            usage.prompt_tokens,
            usage.completion_tokens,
        )


def _usable_tokens(logprobs: Any) -> list[tuple[bytes, float]]:
    """Some servers fill in zeros, which would read as certainty."""
    try:
        listed = _Logprobs.model_validate(logprobs).content
        tokens = [(bytes(t.bytes) if t.bytes else t.token.encode(), t.logprob) for t in listed]
    except ValueError:
        return []
    return tokens if any(logprob < 0 for _, logprob in tokens) else []


@dataclass(frozen=True)
class Reply(Generic[Shape]):
    value: Shape
    logprobs: Mapping[Place, Sequence[float]]  # of the tokens of each string

    def confidence(self, item: Place, *fields: str) -> float | None:
        """The geometric mean of the probabilities of these fields' tokens, if all are known."""
        parts = [self.logprobs.get((*item, name)) for name in fields]
        values = [logprob for part in parts for logprob in part or [math.nan]]
        if not all(_NOT_COMPUTED < logprob <= 0 for logprob in values):
            return None
        return round(math.exp(sum(values) / len(values)), 4)


def _places(item: Any, place: Place = ()) -> Iterator[Place]:
    """Where the strings are, in the order written."""
    if isinstance(item, str):
        yield place
    elif isinstance(item, dict | list):
        for name, part in item.items() if isinstance(item, dict) else enumerate(item):
            yield from _places(part, (*place, name))


def _logprobs(data: Any, source: str, completion: Completion) -> dict[Place, list[float]]:
    """The tokens may also spell reasoning or a code fence, so the JSON is looked for in them."""
    written = source.encode()
    offset = b"".join(token for token, _ in completion.tokens).rfind(written)
    strings = [match.span(1) for match in _STRING.finditer(written) if not match[2]]
    places = list(_places(data))
    if offset < 0 or len(strings) != len(places):
        return {}
    ends = list(accumulate(len(token) for token, _ in completion.tokens))
    found = {}
    for place, (start, end) in zip(places, strings, strict=True):
        first, last = bisect_right(ends, offset + start), bisect_left(ends, offset + end)
        found[place] = [logprob for _, logprob in completion.tokens[first : last + 1]]
    return found


def _objects(text: str) -> Iterator[tuple[Any, str]]:
    """Each outermost JSON object in a text, with its source."""
    end = 0
    for _ in range(_MOST_OBJECTS):
        if (start := text.find("{", end)) < 0:
            return
        try:
            data, end = json.JSONDecoder(strict=False).raw_decode(text, start)
            json.dumps(data, ensure_ascii=False).encode()  # half a surrogate pair is no text
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield data, text[start:end]


def parse(completion: Completion, shape: type[Shape]) -> Reply[Shape]:
    """The last object of the right shape; a model may quote or draft others before it."""
    problem = "was not JSON" if completion.text.strip() else "was empty"
    for data, source in reversed(list(_objects(completion.text))):
        try:
            return Reply(shape.model_validate(data), _logprobs(data, source, completion))
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"had the wrong shape ({'.'.join(map(str, first['loc']))}: {first['msg']})"
    raise BadReply(f"the reply {problem}")
