"""Search and navigation for relations and attributes."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from threatloom.embedding import Vectors
from threatloom.ontology.glosses import Statement, Wording
from threatloom.ontology.hits import Hit
from threatloom.ontology.model import Ontology, Property
from threatloom.ontology.scoring import Table
from threatloom.ontology.values import can_hold, is_aligned
from threatloom.ontology.words import Predicate, core_of, predicate

FORWARD_BONUS, INVERSE_PENALTY = 0.10, 0.05  # the paper's
DATATYPE_BONUS = 0.1
RUNG_COST, SYNONYM_COST = 0.04, 0.04
UNCLEAR_DIRECTION_COST = 0.25  # "hosts" is near "host" and "hosted on", which run the other way
STRANGER_COST = 0.03  # restrictions mention the property, but none on this class
SHOWN_WHOLE = 12  # a larger group of properties is collapsed
ANY_CLASS = "any-class"  # the scope of the properties that have no domain


@dataclass(frozen=True)
class Ends:
    """The classes of a fact's ends. None stands for any; an attribute has a `value` instead."""

    subject: str | None = None
    object: str | None = None
    value: str | None = None


@dataclass(frozen=True)
class _Candidate:
    row: int
    inverse: bool
    scope: str  # the class, or the facet, from which its source has it
    adjustment: float


class PropertyIndex:
    """The relations of an ontology, or its attributes."""

    def __init__(self, ontology: Ontology, threshold: float, relations: bool) -> None:
        self.ontology, self.threshold, self.relations = ontology, threshold, relations
        self.properties = [
            one
            for one in ontology.properties.values()
            if (one.relation if relations else one.attribute)
            and not one.deprecated
            and one.iri != ontology.facet_link
        ]
        self.table = Table(ontology, self.properties)
        self._word = lru_cache(1024)(self._score_word)
        self._fitting = lru_cache(1024)(self._find_fitting)

    def search(
        self,
        said: Statement,
        ends: Ends,
        scope: str | None = None,
        limit: int = 5,
        exclude: Collection[str] = (),
    ) -> list[Hit]:
        """The best properties that fit the ends. The first rung to clear the threshold leads."""
        candidates = [c for c in self._candidates(ends, exclude) if scope in (None, c.scope)]
        hits = []
        for scores in self._rungs(said, candidates):
            if scores.max() >= self.threshold:
                best = int(scores.argmax())
                hits = [replace(self._hit(candidates[best], float(scores[best])), settled=True)]
                break
        if len(hits) < limit:
            taken = [(hit.iri, hit.inverse) for hit in hits]
            ranked = self._ranked(said, candidates)[:limit]
            others = (self._hit(*scored) for scored in ranked)
            hits += [hit for hit in others if (hit.iri, hit.inverse) not in taken]
        return hits[:limit]

    def navigate(
        self,
        ends: Ends,
        scope: str | None = None,
        said: Statement | None = None,
        exclude: Collection[str] = (),
    ) -> list[Hit]:
        """The properties that fit, by the class that they come from, from the nearest."""
        candidates = self._candidates(ends, exclude)
        scored = self._ranked(said, candidates) if said else [(c, None) for c in candidates]
        groups: dict[str, list[tuple[_Candidate, float | None]]] = {}
        for candidate, score in scored:
            groups.setdefault(candidate.scope, []).append((candidate, score))
        if scope is not None:
            return [self._hit(*member) for member in groups.get(scope, ())]
        owners = [*self._owners(ends.subject), *self._owners(ends.object), *sorted(groups)]
        hits = []
        for owner in filter(groups.__contains__, dict.fromkeys(owners)):
            if len(groups[owner]) <= SHOWN_WHOLE:
                hits += [self._hit(*member) for member in groups[owner]]
            else:
                hits.append(self._group(owner, groups[owner]))
        return hits

    def _hit(self, candidate: _Candidate, score: float | None) -> Hit:
        one = self.properties[candidate.row]
        return Hit(one.iri, one.label, one.description, 0, candidate.inverse, score, best=one.label)

    def _group(self, owner: str, members: Sequence[tuple[_Candidate, float | None]]) -> Hit:
        class_ = self.ontology.classes.get(owner)
        labels = list(dict.fromkeys(self.properties[member.row].label for member, _ in members))
        title = f"properties of {class_.label if class_ else 'any class'}"
        sample = f"Such as: {', '.join(labels[:SHOWN_WHOLE])}."
        return Hit(owner, title, sample, len(labels), False, members[0][1], True, labels[0])

    def _ranked(
        self, said: Statement, candidates: Sequence[_Candidate]
    ) -> list[tuple[_Candidate, float | None]]:
        rungs = [scores - RUNG_COST * n for n, scores in enumerate(self._rungs(said, candidates))]
        soft = np.max(rungs, axis=0) if rungs else np.zeros(len(candidates))
        return [(candidates[n], float(soft[n])) for n in np.argsort(-soft, kind="stable")]

    def _rungs(self, said: Statement, candidates: Sequence[_Candidate]) -> Iterator[Vectors]:
        """For each rung, a score for each candidate. One that runs against the words has none."""
        if not candidates:
            return
        rows = np.array([c.row for c in candidates])
        inverse = np.array([c.inverse for c in candidates])
        adjustment = np.array([c.adjustment for c in candidates], np.float32)
        for rung in (*self._literal(said.phrase), *said.rungs):
            scores = np.zeros(len(rows), np.float32)
            for n, wording in enumerate(rung):
                both_ways = self._word(wording.text)[(inverse != wording.inverse).astype(int), rows]
                adjusted = np.where(
                    both_ways > 0, both_ways + adjustment - SYNONYM_COST * min(n, 2), 0
                )
                scores = np.maximum(scores, adjusted)
            yield scores

    def _literal(self, phrase: str) -> list[tuple[Wording]]:
        """A rung for the phrase itself, if some property has just that name."""
        said = core_of(phrase)
        names = (text for _, name, text in self._by_stems.get(said.stems, ()) if said.same_as(name))
        return [(Wording(text, said.opposes(predicate(text))),) for text in names][:1]

    def _score_word(self, text: str) -> Vectors:
        """Two rows of scores: for a property that runs as the words do, and for the reverse."""
        said = predicate(text)
        alike = self._by_stems.get(said.stems, ())
        named = {row: name for row, name, _ in alike if said.same_as(name) or not self.relations}
        scores = self.table.scores(text, list(named))
        if not self.relations:
            return np.array([scores, 0 * scores])
        names = [named.get(row, label) for row, label in enumerate(self._labels)]
        scores[[not _comparable(said, name) for name in names]] -= UNCLEAR_DIRECTION_COST
        turned = np.array([said.opposes(name) for name in names], bool)
        either = np.array([one.symmetric for one in self.properties], bool)
        return np.asarray(scores * [~turned | either, turned | either], np.float32)

    @cached_property
    def _labels(self) -> list[Predicate]:
        return [predicate(one.label, label=True) for one in self.properties]

    @cached_property
    def _by_stems(self) -> dict[tuple[str, ...], list[tuple[int, Predicate, str]]]:
        names: dict[tuple[str, ...], list[tuple[int, Predicate, str]]] = {}
        for row, one in enumerate(self.properties):
            for text in (one.label, *one.synonyms):
                name = predicate(text, label=True)
                names.setdefault(name.stems, []).append((row, name, text))
        return names

    def _candidates(self, ends: Ends, exclude: Collection[str]) -> list[_Candidate]:
        found = self._fitting(ends.subject, ends.object)
        found = [c for c in found if self.properties[c.row].iri not in exclude]
        if (value := ends.value) is None:
            return found
        held = (c for c in found if can_hold(self.properties[c.row], value))
        return [
            replace(
                c, adjustment=DATATYPE_BONUS * is_aligned(value, self.properties[c.row].datatypes)
            )
            for c in held
        ]

    def _find_fitting(self, subject: str | None, object_: str | None) -> list[_Candidate]:
        ways = [(subject, object_, False, FORWARD_BONUS * self.relations)]
        ways += [(object_, subject, True, -INVERSE_PENALTY)] if self.relations else []
        found = []
        for source, target, inverse, bonus in ways:
            owners = self._owners(source)
            for row, one in enumerate(self.properties):
                scope = (
                    self._scope(one, owners)
                    if source
                    else (*one.domains, *one.holders, ANY_CLASS)[0]
                )
                if scope and (target is None or self._reaches(one, owners, target)):
                    cost = STRANGER_COST * bool(one.holders and scope == ANY_CLASS)
                    found.append(_Candidate(row, inverse, scope, bonus - cost))
        return found

    def _owners(self, class_: str | None) -> list[str]:
        """The classes whose properties a class has: its ancestors, and its facets and theirs."""
        own = (class_, *self.ontology.facets(class_)) if class_ else ()
        return [ancestor for iri in own for ancestor in self.ontology.ancestors(iri)]

    def _scope(self, one: Property, owners: Sequence[str]) -> str | None:
        if not one.domains and not one.holders:
            return ANY_CLASS
        if owner := next((c for c in owners if c in one.domains or c in one.holders), None):
            return owner
        # "Every process contains some image" does not keep other things from containing.
        return ANY_CLASS if self.relations and not one.domains and not one.shaped else None

    def _reaches(self, one: Property, owners: Sequence[str], target: str) -> bool:
        demands = {holder: list[str]() for holder, _ in one.pairs if holder in owners}
        for holder, allowed in one.pairs:
            demands.get(holder, []).append(allowed)
        return all(self.ontology.is_a(target, c) for c in (one.ranges, *demands.values()) if c)


def _comparable(one: Predicate, other: Predicate) -> bool:
    """Whether grammar shows how two predicates run, one to the other."""
    alike = one.form == other.form or one.opposes(other)
    return alike and (one.stems[:1] != other.stems[:1] or one.stems == other.stems)
