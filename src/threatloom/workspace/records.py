"""What a workspace answers with. A *thing* is one or more reports' entities, joined."""

from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from threatloom.graph import Modality, Tlp


@dataclass(frozen=True)
class StoredReport:
    id: str
    source: str
    title: str | None
    date: str | None
    publisher: str | None
    tlp: Tlp | None
    added: str  # ISO 8601, UTC
    complete: bool  # False if a part of it was not processed
    entities: int  # after review, like `facts`
    facts: int
    decisions: int


@dataclass(frozen=True)
class Thing:
    id: str
    name: str  # the one that most reports use
    kind: str  # in plain words: "threat actor"
    class_: str
    other_names: tuple[str, ...]
    reports: int
    sources: tuple[str, ...]  # its first few reports, by file name, with the id if two share that

    @property
    def found_in(self) -> str:
        more = self.reports - len(self.sources)
        return ", ".join(self.sources) + f" and {more} more" * (more > 0)


@dataclass(frozen=True)
class Claim:
    """Why one report's entity counts as a thing."""

    report: str
    source: str
    tlp: Tlp | None
    entity: str  # its id in that report's graph
    name: str
    reason: str


@dataclass(frozen=True)
class Quote:
    text: str
    start: int
    end: int
    page: int | None


@dataclass(frozen=True)
class Citation:
    """One report's fact, in that report's words."""

    report: str
    source: str
    date: str | None
    tlp: Tlp | None
    fact: str
    subject: str
    phrase: str
    object: str  # a name, or an attribute's value
    property: str
    modality: Modality
    confidence: float | None
    accepted: bool
    evidence: tuple[Quote, ...]


@dataclass(frozen=True)
class Statement:
    """What one or more reports say of a thing. It reads `subject`, `relation`, `object`."""

    subject: Thing
    relation: str
    object: Thing | None
    value: str | None
    modality: Modality  # hedged unless a report asserts it
    reports: int
    since: str | None  # the date of the earliest dated report
    sources: tuple[Citation, ...]  # the earliest first


@dataclass(frozen=True)
class Profile:
    entity: Thing
    claims: tuple[Claim, ...]
    similar: tuple[Thing, ...]  # they share a name or a catalogue id with it, but are not joined
    statements: tuple[Statement, ...]  # the most reported first
    more: bool  # the limit left statements out
    # What the entity does have, given only if a filter has left no statement.
    relations: tuple[str, ...] = ()
    other_kinds: tuple[str, ...] = ()


@dataclass(frozen=True)
class Route:
    """A path: `steps[n]` links `entities[n]` and `entities[n + 1]`, in either direction."""

    entities: tuple[Thing, ...]
    steps: tuple[Statement, ...]


@dataclass(frozen=True)
class Passage:
    report: str
    source: str
    tlp: Tlp | None
    text: str


@dataclass(frozen=True)
class Found:
    entities: tuple[Thing, ...]
    passages: tuple[Passage, ...]  # one a report, the latest added first


@dataclass(frozen=True)
class Ruling:
    """An analyst's decision, as the log shows it."""

    number: int
    made: str  # ISO 8601, UTC
    action: str
    report: str | None  # None if it holds across reports
    item: str  # the id of the fact, entity or thing that it is about
    summary: str
    note: str


def as_json(item: Any) -> Any:
    """Records, and lists of them, as plain JSON values."""
    if is_dataclass(item):
        return {f.name.removesuffix("_"): as_json(getattr(item, f.name)) for f in fields(item)}
    return [as_json(part) for part in item] if isinstance(item, tuple | list) else item
