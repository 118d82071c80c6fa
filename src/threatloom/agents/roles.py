"""The four roles. Stages call these; the embedded team and the LLM team each fill them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from threatloom.graph import Entity, Fact, Graph, Rejected, Report, Span

Progress = Callable[[str, int, int], None]  # what is being done, parts done, parts in all


def no_progress(activity: str, done: int, total: int) -> None:
    """The default `Progress`: show nothing."""


@dataclass(frozen=True)
class Extraction:
    """Candidates. Entities may repeat, chunk by chunk; those with one id are one entity."""

    entities: Sequence[Entity] = ()
    facts: Sequence[Fact] = ()
    rejected: Sequence[Rejected] = ()  # denied statements among them
    incomplete: Sequence[str] = ()


class Extractor(Protocol):
    def extract(self, report: Report, progress: Progress = no_progress) -> Extraction: ...


@dataclass(frozen=True)
class Question:
    """Something to be typed, with what the report says about it."""

    target: Literal["class", "relation", "attribute"]
    name: str  # an entity's name, or a fact in words
    hint: str  # an entity's hint, or a fact's phrase
    category: str = ""  # an entity's category, or a fact's meaning
    sentence: str = ""
    facts: tuple[str, ...] = ()  # those that an entity takes part in, in words
    report: Report | None = None  # where the words come from, and so their TLP marking
    feedback: str = ""  # why an earlier answer was refused
    inverse: bool = False  # a fact's meaning runs from its object to its subject


@dataclass(frozen=True)
class Option:
    """A class, a property, or a group of properties."""

    iri: str
    label: str
    description: str = ""
    children: int = 0
    inverse: bool = False  # the property would run from the fact's object to its subject
    synonyms: tuple[str, ...] = ()
    members: tuple[str, ...] = ()  # labels of the best matches beneath it
    score: float | None = None  # its search score, or that of the best beneath it


@dataclass(frozen=True)
class Choice:
    index: int  # into the options shown
    score: float | None = None


class Typer(Protocol):
    def choose(self, question: Question, options: Sequence[Option]) -> Choice | None:
        """Pick one of the options, or decline. Raises `AgentError` if it could not answer."""


@dataclass(frozen=True)
class Verdict:
    support: Literal["explicit", "entailed", "none"]
    modality: Literal["asserted", "hedged", "denied"] = "asserted"
    confidence: float | None = None
    evidence: Span | None = None  # the shortest that states the fact; None keeps the fact's own
    reason: str = ""  # why the support is "none"
    failed: bool = False  # the verifier could not answer; `reason` says why


class Verifier(Protocol):
    def verify(
        self, graph: Graph, facts: Sequence[Fact], progress: Progress = no_progress
    ) -> list[Verdict]:
        """One verdict a fact, judged on its first evidence. The facts need not be in the graph."""


@dataclass(frozen=True)
class Merge:
    """Two entities are one thing."""

    keep: str
    absorb: str
    alias: bool  # `absorb` is another name, not a description such as "the group"
    confidence: float = 1.0  # scales that of the facts which move to `keep`


@dataclass(frozen=True)
class Curation:
    merges: Sequence[Merge] = ()
    bridges: Sequence[Fact] = ()  # proposals between the graph's entities, still to be verified
    rejected: Sequence[Rejected] = ()
    incomplete: Sequence[str] = ()
    drops: Mapping[str, str] = field(default_factory=dict)  # entities to remove, with the reason


class Curator(Protocol):
    def curate(self, graph: Graph) -> Curation: ...


@dataclass(frozen=True)
class Team:
    extractor: Extractor
    typer: Typer
    verifier: Verifier
    curator: Curator
