"""Finding a model's words in the report. What is not there does not enter the graph."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from threatloom.agents.llm.passages import Passage
from threatloom.agents.llm.prompt import inert
from threatloom.agents.llm.tasks import Statement
from threatloom.graph import DENIED, Entity, Fact, Rejected, Span, fact_id
from threatloom.wordlists import list_lines, word_list

_RUN = re.compile(r"[^\W\d_]+|\d+")
_LETTER = r"[0-9A-Za-zÀ-ÖØ-öø-ԯ]"  # scripts that put spaces between words
_ARTICLE = re.compile(r"^(?:the|an?)\s+(?=\S)", re.IGNORECASE)
_SUFFIX = re.compile(r"(?<=..)(?:(?:ation|ion|ment|er|or|ie|e)?s?|ing|i?ed|y)$")
_LOOK_BACK = 2  # sentences before the cited one in which an end may be named


class Ungrounded(Exception):
    """The message says what the report lacks."""

    def __init__(self, reason: str, evidence: Span | None = None) -> None:
        super().__init__(reason)
        self.evidence = evidence

    def rejected(self, stage: str, passage: Passage, *statement: str) -> Rejected:
        """The candidate in the model's words, with its sentence or else its passage."""
        subject, phrase, end = (*(words[:200] for words in statement), None, None)[:3]
        evidence = self.evidence or passage.span
        return Rejected(stage, str(self), subject or "", phrase, end, (evidence,))


def _loosely(words: str) -> str:
    """A pattern for the same letters and digits, however they are spaced and punctuated."""
    runs, pattern = _RUN.findall(words), ""
    for previous, run in zip(["", *runs], runs, strict=False):
        apart = previous.isdigit() and run.isdigit()  # 1.2 is not 12
        pattern += (rf"[\W_]{{{apart:d},6}}?" if previous else "") + re.escape(run)
    return pattern


def find(words: str, passage: Passage, within: Sequence[Span] | None = None) -> list[Span]:
    """Where whole words occur in the passage's sentences, or else in `within`."""
    if not _RUN.search(words):
        return []
    for pattern in (r"\s+".join(map(re.escape, words.split())), _loosely(words)):
        whole = re.compile(f"(?<!{_LETTER}){pattern}(?!{_LETTER})", re.IGNORECASE)
        text, places = passage.report.text, passage.sentences if within is None else within
        if found := [m for s in places for m in whole.finditer(text, s.start, s.end)]:
            return [Span(*match.span()) for match in found]
    return []


def find_name(name: str, passage: Passage, elsewhere: bool = False) -> list[Span]:
    """As `find`, but "US" is not "us". A name from `elsewhere` is never its lower-case twin."""
    found = find(name, passage)
    if name.islower() or " " in name:
        return found
    capitalised = [span for span in found if not passage.report.quote(span).islower()]
    return capitalised if capitalised or elsewhere else found


def bare(name: str) -> str:
    return _ARTICLE.sub("", name.strip())


def key(name: str) -> str:
    """What a name shares with the model's ways of writing it."""
    return " ".join(_RUN.findall(bare(name).casefold()) + re.findall(r"(?<=\w)[+#]+", name))  # C#


def is_proper(name: str) -> bool:
    """A name of its own, unlike "the backdoor"."""
    return not bare(name).islower()


def check_phrase(phrase: str, evidence: str) -> None:
    """A phrase says what its evidence says: a word of it is there, or it only links."""
    said = set(map(_stem, _RUN.findall(evidence.casefold())))
    words = _RUN.findall(phrase.casefold())
    telling = [word for word in words if word not in word_list("agents/llm/data/linking-words")]
    if not words or (telling and said.isdisjoint(map(_stem, telling))):
        raise Ungrounded("the phrase is not in the sentence")


@cache
def _irregular() -> dict[str, str]:
    verbs = map(str.split, list_lines("agents/llm/data/irregular-verbs"))
    return {form: forms[0] for forms in verbs for form in forms}


def _stem(word: str) -> str:
    """One for "steals" and "stolen", and for "encrypts" and "encryption"."""
    stem = _SUFFIX.sub("", _irregular().get(word, word))
    return re.sub(r"(.)\1$", r"\1", stem).removesuffix("at")


def evidence_for(passage: Passage, number: int, *ends: Entity) -> Span:
    """The cited sentence, with as few before it as it takes to mention every end."""
    if not 1 <= number <= len(passage.sentences):
        raise Ungrounded("the sentence that it cites does not exist")
    cited = passage.sentences[number - 1]
    if any(cited.overlaps(mention) for end in ends for mention in end.mentions):
        for first in reversed(passage.sentences[max(number - 1 - _LOOK_BACK, 0) : number]):
            evidence = Span(first.start, cited.end)
            if all(any(map(evidence.overlaps, end.mentions)) for end in ends):
                return evidence
    raise Ungrounded("the sentence that it cites does not mention both ends")


class Roster:
    """The entities that a prompt lists, by the names that it gives them."""

    def __init__(self, entities: Iterable[Entity]) -> None:
        self.shown = {inert(entity.name): entity for entity in entities}
        self._alike: defaultdict[str, list[Entity]] = defaultdict(list)
        for name, entity in self.shown.items():
            self._alike[key(name)].append(entity)

    def __getitem__(self, name: str) -> Entity:
        alike = [self.shown[name]] if name in self.shown else self._alike.get(key(name), [])
        if len(alike) != 1:
            raise Ungrounded(f"{name[:80]!r} is not one of the entities found")
        return alike[0]


def ground(said: Statement, passage: Passage, roster: Roster, confidence: float | None) -> Fact:
    """A statement as a fact between listed entities, with its evidence. Raises `Ungrounded`."""
    subject, object_ = roster[said.subject], roster[said.object]
    if subject.id == object_.id:
        raise Ungrounded("both ends are the same entity")
    evidence, phrase = evidence_for(passage, said.sentence, subject, object_), inert(said.phrase)
    check_phrase(phrase, passage.report.quote(evidence))
    if said.modality == "denied":
        raise Ungrounded(DENIED, evidence)
    return Fact(
        fact_id(subject.id, phrase, object_.id),
        subject.id,
        phrase,
        (evidence,),
        object_.id,
        modality=said.modality,
        confidence=confidence,
        extractor_confidence=confidence,
    )
