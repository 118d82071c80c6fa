"""TACTIC-KG's metrics (its section 5.1), and a strict F1 that needs both ends, in order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from threatloom.evaluate.assignment import best_assignment
from threatloom.evaluate.names import share_a_name
from threatloom.evaluate.similarity import cosines
from threatloom.evaluate.triples import Triple

SIMILAR = 0.6  # the paper's threshold
FIGURES = ("P", "R", "F1", "GraphSim", "FTA", "PTA", "strictP", "strictR", "strictF1")
_NAMING = re.compile(r"(?:known|tracked|referred to) as|\balias|\baka\b")


@dataclass(frozen=True)
class Counts:
    """One report's result."""

    expected: int
    found: int
    matched: int = 0
    strictly_matched: int = 0
    typed: int | None = 0  # found triples with an end that the key has; None if it gives no types
    both_types_right: int = 0
    one_type_right: int = 0
    missed: tuple[Triple, ...] = ()  # the key's triples that have no strict match
    extra: tuple[Triple, ...] = ()  # likewise, the found ones

    def figures(self) -> dict[str, float]:
        """Percentages, by the names in FIGURES. Finding nothing where nothing is scores 100."""
        total = self.expected + self.found
        ratios: dict[str, tuple[float, int]] = {}
        for prefix, hits in (("", self.matched), ("strict", self.strictly_matched)):
            ratios[f"{prefix}P"] = hits, self.found
            ratios[f"{prefix}R"] = hits, self.expected
            ratios[f"{prefix}F1"] = 2 * hits, total
        ratios["GraphSim"] = self.matched, total - self.matched
        if self.typed is not None:
            ratios["FTA"] = self.both_types_right, self.typed
            ratios["PTA"] = self.both_types_right + self.one_type_right / 2, self.typed
        return {
            name: 100 * ratios[name][0] / max(ratios[name][1], 1) if total else 100.0
            for name in FIGURES
            if name in ratios
        }


def mean_figures(reports: Iterable[Counts]) -> dict[str, float]:
    """Each figure's mean over the reports that have it, as the paper gives them."""
    rows = [counts.figures() for counts in reports]
    columns = {name: [row[name] for row in rows if name in row] for name in FIGURES}
    return {name: fmean(values) for name, values in columns.items() if values}


def score_triples(expected: Sequence[Triple], found: Sequence[Triple]) -> Counts:
    """Match one report's triples with its key's, one to one."""
    has_types = any(triple.subject_type or triple.object_type for triple in expected)
    if not expected or not found:
        typed = 0 if has_types else None
        return Counts(len(expected), len(found), 0, 0, typed, 0, 0, (*expected,), (*found,))
    similarity = cosines([*map(str, expected)], [*map(str, found)])
    strict = similarity >= SIMILAR
    for row, column in np.argwhere(strict):
        strict[row, column] = _ends_agree(expected[row], found[column])
    pairs = [pair for pair in zip(*best_assignment(strict), strict=True) if strict[pair]]
    rows, columns = {row for row, _ in pairs}, {column for _, column in pairs}
    right = _right_types(expected, found).tolist() if has_types else []
    return Counts(
        expected=len(expected),
        found=len(found),
        matched=int((similarity[best_assignment(similarity)] >= SIMILAR).sum()),
        strictly_matched=len(pairs),
        typed=len(right) if has_types else None,
        both_types_right=right.count(2),
        one_type_right=right.count(1),
        missed=tuple(triple for row, triple in enumerate(expected) if row not in rows),
        extra=tuple(triple for column, triple in enumerate(found) if column not in columns),
    )


def _ends_agree(expected: Triple, found: Triple) -> bool:
    wanted, given = _doer_first(expected), _doer_first(found)
    symmetric = _NAMING.search(expected.relation) and _NAMING.search(found.relation)
    orders = (given, given[::-1]) if symmetric else (given,)
    return any(all(map(share_a_name, wanted, order)) for order in orders)


def _doer_first(triple: Triple) -> list[tuple[str, ...]]:
    """The names of each end, so that "A uses B" and "B is used by A" agree."""
    ends = [(triple.subject, *triple.subject_aliases), (triple.object, *triple.object_aliases)]
    return ends[::-1] if triple.relation.lower().endswith(" by") else ends


def _right_types(expected: Sequence[Triple], found: Sequence[Triple]) -> NDArray[np.int64]:
    """How many ends are typed right, for each found triple that has an end in the key."""
    known, right = _judge_ends(
        [(t.subject, t.subject_type) for t in expected],
        [(t.subject, t.subject_type) for t in found],
    )
    also_known, also_right = _judge_ends(
        [(t.object, t.object_type) for t in expected], [(t.object, t.object_type) for t in found]
    )
    counts: NDArray[np.int64] = right.astype(np.int64) + also_right
    return counts[known | also_known]


def _judge_ends(
    expected: Sequence[tuple[str, str]], found: Sequence[tuple[str, str]]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each found name and type: whether the key has a like name, and one of that type."""
    types = {name.lower(): type_ for name, type_ in expected}
    alike = cosines([name for name, _ in found], list(types)) >= SIMILAR
    fitting = [[_type_fits(wanted, given) for wanted in types.values()] for _, given in found]
    return np.asarray(alike.any(axis=1)), np.asarray((alike & np.array(fitting)).any(axis=1))


def _type_fits(expected: str, found: str) -> bool:
    """Subtypes do not count: a key writes one "Indicator: File", an ontology `Indicator_File`."""
    if expected.startswith(("http://", "https://")):
        expected = re.split("[#/]", expected)[-1]
    wanted, *given = (
        re.sub(r"[\W_]", "", name.lower())
        for name in (expected.partition(":")[0], found, re.split("[_:]", found)[0])
    )
    return wanted in given
