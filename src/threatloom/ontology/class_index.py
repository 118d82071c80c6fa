"""Search and navigation for classes."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from threatloom.embedding import Vectors
from threatloom.ontology.glosses import Rung, Thing, category_names, realms
from threatloom.ontology.hits import Hit
from threatloom.ontology.model import Class, Ontology
from threatloom.ontology.scoring import KEYWORD_BONUS, Table
from threatloom.ontology.words import nouns, word_list

# These costs were set by reading what training passages get under STIX, D3FEND and schema.org.
RUNG_COST = 0.04  # for each broader rung, where no rung settles the search
SYNONYM_COST = 0.02  # for each place down a list of synonyms
LONGER_NAME_COST = 0.1  # an "archive file" is near any file, and true of few
OTHER_HEAD_COST = 0.25  # neither "malware analysis" nor a "malware feature" is malware
HEAD_COST = 0.1  # the last word of a hint may have another sense alone: "date range"
ASTRAY_COST = 0.5  # for a class outside the entity's strict category, or in another realm
# A class this near to a category's own words is another name for it, and gets the keyword bonus.
# Unrelated classes of STIX, D3FEND and schema.org reach 0.68.
PARAPHRASE = 0.72
# The same for a class named as the category itself. That fails search, but the chooser may still
# take it: some ontologies do list malware under techniques.
HOMONYM_COST = 0.35
UNFIT = -1.0  # an excluded class
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]


class ClassIndex:
    def __init__(self, ontology: Ontology, threshold: float) -> None:
        self.ontology, self.threshold = ontology, threshold
        offered = [c for c in ontology.classes.values() if c.kind == "entity" and not c.deprecated]
        self.table = Table(ontology, offered)
        self._word = lru_cache(1024)(self._score_word)
        self._rung = lru_cache(1024)(self._score_rung)
        self._ladder = lru_cache(256)(self._score_ladder)
        self._beneath = lru_cache(None)(self._find_beneath)

    def search(self, thing: Thing, limit: int = 5, exclude: Collection[str] = ()) -> list[Hit]:
        """The best classes. The first rung to clear the threshold settles which comes first."""
        if not self.table.terms:
            return []
        rungs = self._scores(thing, exclude)
        soft = self._soft(rungs)
        rung = next((rung for rung in rungs if rung.max() >= self.threshold), None)
        hits = [] if rung is None else [self._found(int(rung.argmax()), rung, settled=True)]
        if len(hits) < limit:
            rows = np.argsort(-soft, kind="stable")[:limit]
            others = (self._found(int(row), soft) for row in rows if soft[row] > UNFIT)
            hits += [hit for hit in others if not hits or hit.iri != hits[0].iri]
        return hits[:limit]

    def navigate(
        self, parent: str | None, thing: Thing | None = None, exclude: Collection[str] = ()
    ) -> list[Hit]:
        """The classes under a parent, or the roots. With a `thing`, the most promising lead."""
        tier = self._roots if parent is None else self._tier(parent)
        if thing is None:
            return [self._hit(self.ontology.classes[iri]) for iri in tier]
        soft, hits = self._soft(self._scores(thing, exclude)), []
        for iri in tier:
            rows = self._beneath(iri)
            best = int(rows[soft[rows].argmax()])
            if soft[best] > UNFIT:
                label = self.table.terms[best].label
                hits.append(self._hit(self.ontology.classes[iri], float(soft[best]), label))
        return sorted(hits, key=lambda hit: -(hit.score or 0))

    def score(self, iri: str, thing: Thing, exclude: Collection[str] = ()) -> Hit | None:
        """One class on its own, if an entity may have it."""
        row, soft = self.table.row.get(iri), self._soft(self._scores(thing, exclude))
        return None if row is None or soft[row] <= UNFIT else self._found(row, soft)

    def narrowed(self, iri: str, name: str, exclude: Collection[str] = ()) -> str:
        """A subclass that an entity's name ends with, as "Conti ransomware" does; else `iri`."""
        said = nouns(name)[-4:]
        rows = (row for n in range(len(said)) for row in self.table.named(" ".join(said[n:])))
        named = (self.table.terms[row].iri for row in rows)
        return next((c for c in named if c not in exclude and self.ontology.is_a(c, [iri])), iri)

    def _found(self, row: int, scores: Vectors, settled: bool = False) -> Hit:
        class_ = self.ontology.classes[self.table.terms[row].iri]
        return self._hit(class_, float(scores[row]), class_.label, settled)

    def _hit(
        self, class_: Class, score: float | None = None, best: str = "", settled: bool = False
    ) -> Hit:
        about = class_.iri, class_.label, class_.description, len(self._tier(class_.iri))
        return Hit(*about, score=score, best=best, settled=settled)

    def _scores(self, thing: Thing, exclude: Collection[str]) -> Vectors:
        """A row of scores for each rung."""
        rungs = self._ladder(thing)
        if rows := [self.table.row[iri] for iri in exclude if iri in self.table.row]:
            rungs = rungs.copy()
            rungs[:, rows] = UNFIT
        return rungs

    @staticmethod
    def _soft(rungs: Vectors) -> Vectors:
        return np.asarray((rungs - RUNG_COST * np.arange(len(rungs))[:, None]).max(axis=0))

    def _score_ladder(self, thing: Thing) -> Vectors:
        context = thing.general[0][0] if thing.general else ""
        specific = [
            self._rung(rung, context) - HEAD_COST * (rung in thing.heads) for rung in thing.specific
        ]
        general = [self._rung(rung, context) for rung in thing.general]
        own = self._within(general[:1])
        if thing.strict and own.any():
            specific = [rung - ASTRAY_COST * ~own for rung in specific]
        rungs = np.array(specific + general or [np.zeros(len(own))], np.float32)
        if thing.realm is not None:
            foreign = np.any(list(self._realms.values()), axis=0)
            foreign &= ~self._realms.get(thing.realm, np.zeros_like(own))
            rungs -= foreign * np.where(own, HOMONYM_COST, ASTRAY_COST)
        return np.maximum(rungs, 0)

    def _within(self, rungs: Iterable[Vectors]) -> Mask:
        """The class that the first rung to clear the threshold names, and all beneath it."""
        inside = np.zeros(len(self.table.terms), bool)
        for rung in rungs:
            if len(rung) and rung.max() >= self.threshold:
                inside[self._beneath(self.table.terms[int(rung.argmax())].iri)] = True
                break
        return inside

    @cached_property
    def _realms(self) -> dict[str, Mask]:
        def within(thing: Thing) -> Mask:
            context = thing.general[0][0]
            return self._within(self._rung(rung, context) for rung in thing.general)

        return {name: np.any([*map(within, held)], axis=0) for name, held in realms().items()}

    def _score_rung(self, rung: Rung, context: str) -> Vectors:
        scores = [self._word(word, context) - SYNONYM_COST * n for n, word in enumerate(rung)]
        best = np.asarray(np.max(scores, axis=0))
        named = {row for word in rung for row in self.table.named(word)}
        costs = np.zeros(len(best), np.float32)
        for word in rung:
            for row, cost in self._near_misses(nouns(word)):
                costs[row] = 0 if row in named else max(costs[row], cost)
        best -= costs
        paraphrased = len(best) and PARAPHRASE <= best.max() < self.threshold
        if paraphrased and rung in category_names() and int(best.argmax()) not in named:
            best[best.argmax()] += KEYWORD_BONUS
        return best

    def _score_word(self, word: str, context: str) -> Vectors:
        return self.table.scores(word, self.table.named(word), context)

    def _near_misses(self, said: tuple[str, ...]) -> Iterator[tuple[int, float]]:
        """Classes that share words with a query, which embeddings take for more than it is."""
        for row in set.intersection(*(self._with_noun.get(noun, set()) for noun in said or [""])):
            head = nouns(self.table.terms[row].label)[-1]
            same_head = head in (said[-1], *word_list("empty_heads"), *word_list("abstract_heads"))
            yield row, LONGER_NAME_COST if same_head else OTHER_HEAD_COST
        for length in range(1, len(said)):
            for row in self.table.named(" ".join(said[:length])):
                yield row, OTHER_HEAD_COST

    @cached_property
    def _with_noun(self) -> dict[str, set[int]]:
        rows: dict[str, set[int]] = {}
        for row, term in enumerate(self.table.terms):
            for noun in nouns(term.label):
                rows.setdefault(noun, set()).add(row)
        return rows

    def _tier(self, parent: str) -> list[str]:
        return [iri for iri in self.ontology.children(parent) if len(self._beneath(iri))]

    def _find_beneath(self, iri: str) -> Rows:
        """The rows of a class and of all its descendants."""
        line, seen = [iri], {iri}
        for known in line:
            line += (new := [child for child in self.ontology.children(known) if child not in seen])
            seen.update(new)
        return np.array([self.table.row[c] for c in line if c in self.table.row], np.intp)

    @cached_property
    def _roots(self) -> list[str]:
        classes = self.ontology.classes
        tops = (c.iri for c in classes.values() if not any(p in classes for p in c.parents))
        roots = [iri for iri in tops if len(self._beneath(iri))]
        reached = np.zeros(len(self.table.terms), bool)
        for iri in roots:
            reached[self._beneath(iri)] = True
        cyclic = [self.table.terms[row].iri for row in np.flatnonzero(~reached).tolist()]
        for iri in sorted(cyclic, key=lambda iri: -len(self._beneath(iri))):
            if not reached[self.table.row[iri]]:
                roots.append(iri)
                reached[self._beneath(iri)] = True
        return roots
