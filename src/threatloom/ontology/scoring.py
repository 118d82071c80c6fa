"""ANCHOR's equation 1: how well some words match each term's name and description."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from threatloom.embedding import Vectors, embed, embed_once
from threatloom.ontology.glosses import vocabulary
from threatloom.ontology.model import Ontology, Term
from threatloom.ontology.words import noun_key

KEYWORD_BONUS = 0.3  # the paper's, for a term whose name is the query
# For a term whose description merely holds it. The paper gives 0.3 here too, and so types
# "malware" as "malware analysis".
MENTION_BONUS = 0.05
CONTEXT_WEIGHT = 0.5  # of the category beside the hint, which tells a "loader" from a boot loader
MAX_WORDS = 24  # of a description: what follows its first sentence is seldom about the term
_SENTENCE_END = re.compile(r"(?<=[a-z)]{2}\.) (?=[A-Z])")


class Table:
    """Some terms of an ontology, embedded. Scores come in the order of `terms`."""

    def __init__(self, ontology: Ontology, terms: Sequence[Term]) -> None:
        self.ontology, self.terms = ontology, terms
        self.row = {term.iri: row for row, term in enumerate(terms)}

    def scores(self, query: str, named: list[int], context: str = "") -> Vectors:
        """Equation 1. The `named` terms have the query for a name, in some form of its words."""
        if not self.terms:
            return np.zeros(0, np.float32)
        names, starts, descriptions = self._vectors
        asked, setting = embed([query, context or query])
        situated = asked + CONTEXT_WEIGHT * setting
        situated /= np.linalg.norm(situated)
        by_name = np.maximum.reduceat(names @ asked, starts)
        by_name[named] = 1
        scores = (by_name + descriptions @ situated) / 2
        scores[named] += KEYWORD_BONUS
        word = re.compile(rf"(?<!\w){re.escape(query)}(?!\w)")
        found = (row for row, text in enumerate(self._descriptions) if query in text)
        scores[[row for row in found if word.search(self._descriptions[row])]] += MENTION_BONUS
        return np.asarray(scores, np.float32)

    def named(self, query: str) -> list[int]:
        """The terms that have this name, whatever its number and spacing."""
        return self._by_name.get(noun_key(query), [])

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, term in enumerate(self.terms):
            for key in set(map(noun_key, (term.label, *term.synonyms))):
                rows.setdefault(key, []).append(row)
        return rows

    @cached_property
    def _descriptions(self) -> list[str]:
        return [term.description.lower() for term in self.terms]

    @cached_property
    def _vectors(self) -> tuple[Vectors, list[int], Vectors]:
        embed_once(vocabulary())
        names, starts = list[str](), []
        for term in self.terms:
            starts.append(len(names))
            names += [term.label, *term.synonyms]
        vectors = embed_once([*names, *map(self._summary, self.terms)])
        return vectors[: len(names)], starts, vectors[len(names) :]

    def _summary(self, term: Term) -> str:
        """The label leads, so that terms with and without a description score alike."""
        if term.description:
            sentence = _SENTENCE_END.split(term.description, maxsplit=1)[0]
            return f"{term.label}: {' '.join(sentence.split()[:MAX_WORDS])}"
        parent = next(filter(None, map(self.ontology.term, term.parents)), None)
        return f"{term.label}: a kind of {parent.label}" if parent else term.label
