"""Each question that an agent asks, and its reply. Training builds its examples from these."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from threatloom.agents.llm.faults import BadReply, TooLong
from threatloom.agents.llm.passages import Passage
from threatloom.agents.llm.prompt import Prompt, inert
from threatloom.agents.roles import Option, Question
from threatloom.graph import Span

NO_CHOICE = "none"
LONGEST_QUOTATION = 300  # characters; it only has to show which sentences are meant
Modality = Literal["asserted", "hedged", "denied"]
_LONGEST_ENUM = 240  # OpenAI allows 1,000 values in a schema, and bounds the text of over 250
_NAME, _HINT, _PHRASE = ({"minLength": 1, "maxLength": most} for most in (130, 40, 60))
_ITEM_TOKENS = 64  # for an entity or a fact in indented JSON
_DESCRIPTION = 160  # characters shown of an option's description


class _Reply(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


class Attribute(_Reply):
    phrase: str
    value: str


class Named(_Reply):
    name: str = Field(min_length=1)  # a blank form must not pass for "nothing found"
    hint: str = ""
    attributes: list[Attribute] = []


class Entities(_Reply):
    entities: list[Named]


class Reference(_Reply):
    sentence: int
    words: str
    entity: str


class References(_Reply):
    references: list[Reference]


class Statement(_Reply):
    sentence: int
    subject: str
    phrase: str
    object: str
    modality: Modality


class Facts(_Reply):
    facts: list[Statement]


class Chosen(_Reply):
    choice: str


class Judgement(_Reply):
    supported: Literal["yes", "no"]
    explicit: bool
    modality: Modality
    evidence: str


class Same(_Reply):
    keep: str
    absorb: str


class Repairs(_Reply):
    merges: list[Same]
    bridges: list[Statement]


def _room(passage: Passage) -> int:
    """More items than a passage can hold: the bound only stops a model that loops."""
    return 4 + len(passage.text.split()) // 4 + passage.text.count(",")


def _not_full(room: int) -> Callable[[BaseModel], None]:
    def check(reply: BaseModel) -> None:
        if any(len(set(map(repr, items))) == room for _, items in reply):
            raise TooLong("the reply had no room for more")

    return check


def _one_of(values: Sequence[Any]) -> dict[str, Any]:
    return {"enum": list(values)} if len(values) <= _LONGEST_ENUM else {}


def _limits(passage: Passage, names: Sequence[str], *fields: str) -> dict[str, dict[str, Any]]:
    numbers = _one_of(range(1, len(passage.sentences) + 1))
    return {"sentence": numbers, "phrase": _PHRASE} | dict.fromkeys(fields, _one_of(names))


def entities(passage: Passage) -> Prompt[Entities]:
    room = _room(passage)
    limits = {"entities": {"maxItems": room}, "attributes": {"maxItems": 8}}
    limits |= {"name": _NAME, "hint": _HINT, "phrase": _PHRASE, "value": _NAME}
    values = {"report": inert(passage.text)}
    return Prompt("entities", Entities, values, limits, room * _ITEM_TOKENS, _not_full(room))


def references(passage: Passage, names: Sequence[str]) -> Prompt[References]:
    room = 3 * len(passage.sentences)
    limits = _limits(passage, names, "entity") | {"references": {"maxItems": room}, "words": _NAME}
    values = {"report": passage.numbered(), "entities": "; ".join(names)}
    return Prompt("references", References, values, limits, room * _ITEM_TOKENS)


def facts(passage: Passage, names: Sequence[str], resolved: Mapping[Span, str]) -> Prompt[Facts]:
    room = _room(passage)
    limits = _limits(passage, names, "subject", "object") | {"facts": {"maxItems": room}}
    values = {"report": passage.numbered(resolved), "entities": "; ".join(names)}
    return Prompt("facts", Facts, values, limits, room * _ITEM_TOKENS, _not_full(room))


def option_names(options: Iterable[Option]) -> list[str]:
    """A different name for each option."""
    taken = {NO_CHOICE: NO_CHOICE}
    for number, option in enumerate(options, 1):
        name = inert(option.label) + (" (reversed)" if option.inverse else "")
        while name.casefold() in taken:
            name += f" #{number}"
        taken[name.casefold()] = name
    return list(taken.values())[1:]


def choice(question: Question, options: Sequence[Option], described: bool = True) -> Prompt[Chosen]:
    names, lines = option_names(options), []
    for name, option in zip(names, options, strict=True):
        subtypes = f" [{option.children} subtypes]" if option.children else ""
        description = inert(option.description)[:_DESCRIPTION] if described else ""
        lines.append(f"- {name}{subtypes}: {description}".removesuffix(": "))
    said = {
        "target": question.target,
        "name": question.name,
        "hint": ", ".join(filter(None, (question.hint, question.category))),
        "sentence": question.sentence[:600],
        "facts": "; ".join(question.facts[:5]),
        "feedback": question.feedback,
    }
    values = {name: inert(text) for name, text in said.items()} | {"options": "\n".join(lines)}
    allowed = [*names, NO_CHOICE]

    def check(reply: Chosen) -> None:
        if reply.choice.casefold() not in map(str.casefold, allowed):
            raise BadReply("the choice was not one of the options")

    return Prompt("choice", Chosen, values, {"choice": _one_of(allowed)}, 128, check)


def verdict(passage: Passage, claim: Sequence[str], notes: Sequence[str]) -> Prompt[Judgement]:
    """`claim` is a subject, a phrase and an object; `notes` say who "the group" is."""
    text = inert(passage.text)
    values = {"report": text, "notes": inert("; ".join(notes)), "claim": inert(" | ".join(claim))}
    limits = {"evidence": {"maxLength": min(len(text), LONGEST_QUOTATION)}}
    return Prompt("verdict", Judgement, values, limits, 128 + len(text))


def curation(passage: Passage, groups: Sequence[Sequence[str]]) -> Prompt[Repairs]:
    names = [name for group in groups for name in group]
    limits = _limits(passage, names, "subject", "object", "keep", "absorb")
    limits |= {"merges": {"maxItems": len(names) - 1}, "bridges": {"maxItems": len(groups)}}
    lines = "\n".join(f"- {'; '.join(group)}" for group in groups)
    values = {"report": passage.numbered(), "groups": lines}
    return Prompt("curation", Repairs, values, limits, (len(names) + len(groups)) * _ITEM_TOKENS)
