"""A report and the graph drawn from it. Offsets count code points in `Report.text`."""

import hashlib
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

Stage = Literal["read", "extract", "type", "verify", "curate", "conform"]
STAGES: tuple[Stage, ...] = get_args(Stage)
Tlp = Literal["clear", "green", "amber", "amber+strict", "red"]
TLP_LEVELS: tuple[Tlp, ...] = get_args(Tlp)  # from the most open
Modality = Literal["asserted", "hedged"]
Support = Literal["explicit", "entailed"]
Role = Literal["malicious", "victim", "reference", "private", "abused-service"]

DENIED = "the report denies it"  # a rejection's reason; training finds denials by it
FALLBACK_CLASS = "http://www.w3.org/2002/07/owl#Thing"
FALLBACK_RELATION = "http://www.w3.org/2000/01/rdf-schema#seeAlso"
FALLBACK_ATTRIBUTE = "http://www.w3.org/2000/01/rdf-schema#label"


def content_id(kind: str, *parts: object) -> str:
    """An id that the same content gets in every run."""
    content = "\0".join(map(str, parts)).encode("utf-8", "surrogatepass")
    return f"{kind}-{hashlib.sha256(content).hexdigest()[:16]}"


def entity_id(name: str) -> str:
    """Names that differ only in case or spacing share an id."""
    return content_id("entity", *name.casefold().split())


def fact_id(subject: str, phrase: str, object_: str | None, value: str | None = None) -> str:
    return content_id("fact", subject, phrase.casefold(), object_, value)


@dataclass(frozen=True, order=True)
class Span:
    """A stretch of the report's text; `end` is exclusive."""

    start: int
    end: int

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Report:
    id: str
    source: str
    text: str
    tlp: Tlp | None = None
    title: str | None = None
    date: str | None = None  # ISO 8601
    publisher: str | None = None
    pages: tuple[int, ...] = ()  # where each page starts; empty if the format has no pages

    def quote(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def page_of(self, span: Span) -> int | None:
        """The page on which a span starts, counted from 1."""
        return bisect_right(self.pages, span.start) or None


@dataclass(frozen=True)
class Indicator:
    type: str
    value: str  # refanged
    role: Role
    reason: str = ""  # why it has that role


@dataclass(frozen=True)
class Decision:
    """How a class or property was found."""

    route: str
    score: float | None = None


@dataclass(frozen=True)
class Entity:
    id: str
    name: str
    mentions: tuple[Span, ...]  # names, and the pronouns and descriptions that stand for them
    aliases: tuple[str, ...] = ()
    class_: str = FALLBACK_CLASS
    confidence: float | None = None  # None where the extractor gives no usable figure
    hint: str = ""  # what it is, in plain words: "ransomware"
    category: str = ""  # the same more broadly: "malware"
    external_ids: tuple[str, ...] = ()
    standard_name: str | None = None  # in a catalogue: "Russia" for "Russian Federation"
    indicator: Indicator | None = None
    origin: str = "extract"
    typing: Decision | None = None
    flags: tuple[str, ...] = ()  # why it does not conform to the ontology

    @property
    def bare_name(self) -> str:
        """The name less its common words, as in "Royal ransomware", if that is an alias."""
        return next((alias for alias in self.aliases if is_fuller(self.name, alias)), self.name)


def is_fuller(name: str, bare: str) -> bool:
    """Whether a name is another one followed by common words."""
    return name.startswith(f"{bare} ") and name.removeprefix(bare).islower()


@dataclass(frozen=True)
class Fact:
    """`subject`, `phrase` and then `object` or `value` read as the report does."""

    id: str
    subject: str
    phrase: str
    evidence: tuple[Span, ...]  # each states the fact on its own
    object: str | None = None
    value: str | None = None
    property: str = FALLBACK_RELATION
    inverse: bool = False  # `property` runs from the object to the subject
    modality: Modality = "asserted"
    confidence: float | None = None
    extractor_confidence: float | None = None
    origin: str = "extract"
    meaning: str = ""  # the phrase in plain, general words: "uses"
    meaning_inverse: bool = False  # `meaning` runs from the object to the subject
    support: Support | None = None  # None until verified
    typing: Decision | None = None
    flags: tuple[str, ...] = ()

    def between(self, subject: str, object_: str | None) -> "Fact":
        """The same statement between other ends, with the id that goes with them."""
        id_ = fact_id(subject, self.phrase, object_, self.value)
        return replace(self, id=id_, subject=subject, object=object_)


@dataclass(frozen=True)
class Rejected:
    """A dropped candidate, by name. A dropped entity has a `subject` alone."""

    stage: str
    reason: str
    subject: str
    phrase: str | None = None
    object: str | None = None
    evidence: tuple[Span, ...] = ()
    confidence: float | None = None
    meaning: str = ""
    meaning_inverse: bool = False


@dataclass(frozen=True)
class Graph:
    report: Report
    entities: tuple[Entity, ...] = ()
    facts: tuple[Fact, ...] = ()
    rejected: tuple[Rejected, ...] = ()
    warnings: tuple[str, ...] = ()
    incomplete: tuple[str, ...] = ()  # each part of the report that was not processed, and why
    stage: Stage = "read"  # the last one run
    ontology: str | None = None  # the name or path that it was typed against

    @cached_property
    def by_id(self) -> dict[str, Entity]:
        return {entity.id: entity for entity in self.entities}

    def statement(self, fact: Fact) -> tuple[str, str, str]:
        """A fact's subject, phrase, and object or value, in words."""
        end = self.by_id[fact.object].name if fact.object else fact.value or ""
        return self.by_id[fact.subject].name, fact.phrase, end

    def rejection(self, fact: Fact, stage: str, reason: str) -> Rejected:
        subject, phrase, end = self.statement(fact)
        details = fact.evidence, fact.confidence, fact.meaning, fact.meaning_inverse
        return Rejected(stage, reason, subject, phrase, end, *details)
