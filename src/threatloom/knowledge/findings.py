"""The techniques that a text cites by id or describes in words, each with its sentences."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from threatloom.graph import DENIED, Span
from threatloom.knowledge.catalogue import Catalogue
from threatloom.knowledge.entries import parent_of
from threatloom.knowledge.model import Sign, TechniqueModel
from threatloom.knowledge.stance import sentences_and_advice, without_denials

# Set on cross-validated training reports: the strictest that cost under a point of F1.
LEAST_CONFIDENCE = 0.35  # to list a technique
LEAST_MARGIN = -0.45  # for its best sentence
CLEAR_MARGIN = -0.1  # for any further sentence
_FEWEST_WORDS = 3  # less is a heading or a tag
ADVISED = "it occurs only in advice to defenders"
CITATION = re.compile(
    r"(?<![^\W_])(?<![\\$=])(T[01]\d{3})(?:[./](\d{3}))?(?![^\W_]|\.\d|\.[a-z]{2,4}\b)"
)
_ATTACK_TALK = re.compile(r"ATT&(?:amp;)?CK|\bMITRE\b|\btechniques?\b|\bTTPs?\b", re.IGNORECASE)


@dataclass(frozen=True)
class Sighting:
    technique: str
    sentence: Span
    offset: int  # in the sentence, of the id or the most telling word
    margin: float | None  # the model's; None where the id is cited
    objection: str = ""  # why it does not count

    @property
    def is_clear(self) -> bool:
        return self.margin is None or self.margin >= CLEAR_MARGIN


@dataclass(frozen=True)
class Finding:
    technique: str
    confidence: float
    sightings: tuple[Sighting, ...]


def sightings(text: str, model: TechniqueModel, catalogue: Catalogue) -> Iterator[Sighting]:
    """Every sign of a technique, however weak. The model's ids are those it was trained on."""
    about_attack = bool(_ATTACK_TALK.search(text))
    for span, advice in sentences_and_advice(text):
        sentence = text[span.start : span.end]
        stated = "" if advice else without_denials(sentence)
        objection = ADVISED if advice else DENIED
        for match in CITATION.finditer(sentence):
            id_ = ".".join(filter(None, match.groups()))
            if about_attack or catalogue.get(match[1]):  # else "T0800" may be a part number
                heads_row = not any(map(str.isalpha, sentence[: match.start()]))
                counts = stated.startswith("T", match.start()) or (advice and heads_row)
                yield Sighting(id_, span, match.start(), None, "" if counts else objection)
        signs = _signs(stated, model)
        yield from (Sighting(s.technique, span, s.offset, s.margin) for s in signs)
        if stated != sentence:
            standing = {sign.technique for sign in signs if sign.margin >= CLEAR_MARGIN}
            lost = (sign for sign in _signs(sentence, model) if sign.technique not in standing)
            yield from (Sighting(s.technique, span, s.offset, s.margin, objection) for s in lost)


def _signs(sentence: str, model: TechniqueModel) -> list[Sign]:
    return model.signs(sentence) if len(sentence.split()) >= _FEWEST_WORDS else []


def findings(
    seen: Sequence[Sighting], model: TechniqueModel, catalogue: Catalogue
) -> list[Finding]:
    """The techniques worth listing, under their current ids, in order of id."""
    by_technique = defaultdict(list)
    for sighting in seen:
        if not sighting.objection:
            by_technique[sighting.technique].append(sighting)
    listed: dict[str, list[Finding]] = defaultdict(list)
    for technique, own in by_technique.items():
        if finding := _finding(technique, own, model, catalogue):
            listed[catalogue.current(technique)].append(finding)
    found = [
        Finding(id_, max(f.confidence for f in same), tuple(s for f in same for s in f.sightings))
        for id_, same in sorted(listed.items())
    ]
    return _most_specific(found)


def _finding(
    technique: str, seen: Sequence[Sighting], model: TechniqueModel, catalogue: Catalogue
) -> Finding | None:
    margins = [sighting.margin for sighting in seen if sighting.margin is not None]
    if len(margins) < len(seen):
        return Finding(technique, 1.0, tuple(s for s in seen if s.is_clear))
    confidence, best = model.confidence(margins), max(margins)
    if confidence < LEAST_CONFIDENCE or best < LEAST_MARGIN or not catalogue.get(technique):
        return None
    kept = tuple(s for s in seen if s.is_clear or s.margin == best)
    return Finding(technique, confidence, kept)


def _most_specific(found: Sequence[Finding]) -> list[Finding]:
    """A parent keeps only the sentences that cite it or that no sub-technique accounts for."""
    explained = {
        (parent_of(finding.technique), sighting.sentence)
        for finding in found
        if "." in finding.technique
        for sighting in finding.sightings
    }
    kept = []
    for finding in found:
        own = tuple(
            sighting
            for sighting in finding.sightings
            if sighting.margin is None or (finding.technique, sighting.sentence) not in explained
        )
        if own:
            kept.append(replace(finding, sightings=own))
    return kept
