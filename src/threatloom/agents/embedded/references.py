"""Which names the pronouns and descriptions of one passage stand for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from threatloom.agents.embedded.names import (
    ORGANIZATION,
    is_plural,
    is_proper,
    is_vague,
    listed,
    words_of,
)
from threatloom.agents.embedded.words import Floats, Ints

# Of judged facts whose antecedent had a close rival, a quarter named the wrong thing.
LIKELY_ANTECEDENT, CLOSE_RIVAL = 0.4, 0.4  # a chance; a share of that chance
SURE_PLURAL = 0.7
LONGEST_CHAIN = 4  # "it" to "the backdoor" to a name


@dataclass(frozen=True)
class Reference:
    names: tuple[int, ...]  # mentions; a plural has several, and a name has only itself
    confidence: float


def _endings(antecedents: Floats) -> Floats:
    """For each mention, the chance that its chain of antecedents ends at each mention."""
    own = np.diag(antecedents.diagonal())
    endings = own
    for _ in range(LONGEST_CHAIN):
        endings = own + (antecedents - own) @ endings
    return endings


def _alike(
    wordings: Sequence[str], categories: Sequence[str], aliases: NDArray[np.bool_]
) -> Floats:
    """Which mentions are no rivals: aliases, and "Royal" beside "Royal ransomware"."""
    bags = [set(words_of(wording)) for wording in wordings]
    same = np.array([[one == other for other in bags] for one in bags], np.float32)
    within = np.array([[one <= other for other in bags] for one in bags])
    linked = aliases | (within & np.equal.outer(categories, categories))
    return np.asarray(same + same @ (linked | linked.T) @ same > 0, np.float32)


def references(
    wordings: Sequence[str],
    categories: Sequence[str],
    antecedents: Floats,
    covers: Floats,
    aliases: NDArray[np.bool_],
) -> list[Reference]:
    """`antecedents` are shares of each row, `covers` are chances on their own.

    A mention whose name is in doubt stands for itself, which leaves it to the curator.
    """
    is_name = antecedents.diagonal() >= 0.5
    named = is_name & np.array([is_proper(wording) for wording in wordings])
    endings, alike = _endings(antecedents) * is_name, _alike(wordings, categories, aliases)
    found = []
    for n, wording in enumerate(wordings):
        chosen = [int((endings[n] @ alike * is_name + endings[n]).argmax())]
        covered = named & np.equal(categories, categories[chosen[0]]) & (covers[n] >= SURE_PLURAL)
        if covered[chosen[0]] and is_plural(wording):
            for other in np.flatnonzero(covered).tolist():
                if not alike[other, chosen].any():
                    chosen.append(other)
        own = alike[chosen].any(0)
        sure, rivals = endings[n, own].sum(), endings[n, named & ~own].sum()
        # "The vendor" is not the attacker, nor its own product, for want of another name.
        firm = listed(ORGANIZATION).intersection(words_of(wording)[-1:])
        unfit = firm and categories[chosen[0]] != ORGANIZATION
        if is_name[n] or unfit or sure < LIKELY_ANTECEDENT or rivals > CLOSE_RIVAL * sure:
            found.append(Reference((n,), 1.0))
        else:
            found.append(Reference(tuple(chosen), float(sure / (sure + rivals))))
    return found


def with_titles(
    meant: Sequence[Reference], wordings: Sequence[str], categories: Sequence[str], spans: Ints
) -> list[Reference]:
    """Give a description to the name that directly follows it, as in "the group Heron"."""
    found = list(meant)
    for n in np.flatnonzero(spans[:-1, 1] + 1 == spans[1:, 0]).tolist():
        title = is_vague(wordings[n], categories[n]) and categories[n] == categories[n + 1]
        if title and is_proper(wordings[n + 1]) and meant[n + 1].names == (n + 1,):
            found[n] = meant[n + 1]
    return found
