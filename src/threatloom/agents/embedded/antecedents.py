"""Which named actor, malware or flaw a bare description such as "the group" stands for.

The extractor settles that within a passage. Across a report, a logistic model weighs each name by
where and how often it occurs.
"""

import json
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import exp, log1p
from pathlib import Path

from threatloom.agents.embedded import names
from threatloom.agents.roles import Merge
from threatloom.graph import Entity, Graph
from threatloom.groups import Groups

WEIGHTS = Path("curator", "antecedents.json")
SURE = 0.7  # the chance that a name needs; the model card shows how it was set
RECENT = 2000  # characters that count as the same section
OPENING = 600  # characters in which a report says what it is about
DWELT_ON = 3  # facts of which an actor is the subject; with fewer it is often a passing mention
BESIDE = 40  # characters around a name that introduce it: "Heron is a threat actor"
LOOK_BACK = 12  # mentions of names that are searched for candidates
_PEOPLE = re.compile(r"(?:an|ese|ish|i)$")  # "Russian hackers" is no name

Features = dict[str, float]


def _opening(text: str, entity: Entity) -> list[str]:
    """The two words before an entity's first mention, and that mention's first."""
    at = entity.mentions[0].start
    return names.words_of(text[max(at - 30, 0) : at])[-2:] + names.words_of(entity.name)[:1]


def is_definite(text: str, entity: Entity) -> bool:
    *before, first = _opening(text, entity) or [""]
    after_determiner = set(before[-1:]) & names.listed("determiners") - {"that"}  # "saw that …"
    return bool(after_determiner) or first in names.listed("determiners")


def is_new(text: str, entity: Entity) -> bool:
    return bool(names.listed("indefinite").intersection(_opening(text, entity)))


def _proper_name(entity: Entity) -> str:
    """The name in "Carbanak attackers"; empty for "a Chinese crew"."""
    core = names.core(entity.name, entity.category)
    proper = names.is_proper(" ".join(entity.name.split()[: len(core.split())]))
    people = entity.category == names.ACTOR and core != entity.name.casefold()
    nameless = core in names.listed("indefinite") or (people and _PEOPLE.search(core))
    return core if proper and not nameless else ""


def _count(places: list[int], start: int, end: int) -> int:
    return bisect_left(places, end) - bisect_left(places, start)


@dataclass(frozen=True)
class _Cast:
    """Where a report mentions the things of one sort."""

    named: list[tuple[int, str]]  # in order, each with its owner
    places: dict[str, list[int]]  # of each owner
    strangers: list[int]  # of things that are described but have no name: "a Chinese crew"
    leading: list[str]  # the owners with the most mentions

    def passed(self, at: int) -> int:
        """How many mentions of names come before a place."""
        return bisect_left(self.named, (at, ""))

    def count(self, start: int, end: int) -> int:
        return self.passed(end) - self.passed(start)


class Antecedents:
    def __init__(self, graph: Graph, same: Groups) -> None:
        self._graph, self._text = graph, graph.report.text
        title = names.words_of(graph.report.title or "")
        self._doubted = bool(names.listed("doubt").intersection(title))
        self._titled: set[str] = set()
        self._kinds: dict[str, set[str]] = defaultdict(set)
        self._deeds = Counter(same.find(fact.subject) for fact in graph.facts)
        members: dict[str, list[tuple[Entity, str]]] = defaultdict(list)
        for entity in graph.entities:
            owner, name = same.find(entity.id), _proper_name(entity)
            members[names.sort_of(entity.category)].append((entity, owner if name else ""))
            self._kinds[owner] |= names.kinds(f"{entity.name} {entity.hint}")
            if name and f" {name} " in f" {' '.join(title)} ":
                self._titled.add(owner)
        self._casts = {sort: self._cast(members[sort]) for sort in names.SORTS}

    def _cast(self, members: list[tuple[Entity, str]]) -> _Cast:
        named = sorted((s.start, owner) for e, owner in members if owner for s in e.mentions)
        places = defaultdict(list)
        for at, owner in named:
            places[owner].append(at)
        strangers = sorted(
            entity.mentions[0].start
            for entity, owner in members
            if not owner and not is_definite(self._text, entity)
            if is_new(self._text, entity) or not names.is_vague(entity.name, entity.category)
        )
        leading = sorted(places, key=lambda owner: -len(places[owner]))[:2]
        return _Cast(named, places, strangers, leading)

    def candidates(self, description: Entity) -> Iterator[tuple[str, Features]]:
        """The names that a description could stand for, each with what speaks for it."""
        sort, at = names.sort_of(description.category), description.mentions[0].start
        if sort not in self._casts or not is_definite(self._text, description):
            return
        cast = self._casts[sort]
        passed = cast.passed(at)
        before = cast.named[max(passed - LOOK_BACK, 0) : passed][::-1]
        recent = list(dict.fromkeys(owner for _, owner in before))
        last = before[0][0] if before else 0
        setting = {
            "constant": 1.0,
            "strangers since": log1p(_count(cast.strangers, max(last, at - RECENT), at)),
            "rivals": log1p(len({owner for place, owner in before if place > at - RECENT})),
            "names": log1p(len(cast.places)),
            f"head {names.words_of(description.name)[-1].removesuffix('s')}": 1.0,
        }
        following = [owner for _, owner in cast.named[passed : passed + 1]]
        for owner in dict.fromkeys([*recent, *following, *cast.leading]):
            features = setting | self._standing(cast, owner, at)
            features |= {"latest": owner in recent[:1], "next": owner in following}
            if wanted := names.kinds(description.name):
                fits = wanted <= self._kinds[owner]
                features[
                    "kind fits" if fits else "kind differs" if self._kinds[owner] else "kind"
                ] = 1
            yield owner, features | {f"{sort}: {name}": x for name, x in features.items()}

    def _standing(self, cast: _Cast, owner: str, at: int) -> Features:
        places = cast.places[owner]
        passed = bisect_left(places, at)
        back = at - places[passed - 1] if passed else len(self._text)
        ahead = places[passed] - at if passed < len(places) else len(self._text)

        def share(start: int, end: int) -> float:
            return _count(places, start, end) / (cast.count(start, end) + 0.5)

        return {
            "back": exp(-back / RECENT),
            "just before": exp(-back / 300),
            "same clause": min(back, ahead) < 80,
            "ahead": exp(-ahead / RECENT),
            "unseen": not passed,
            "share": share(0, len(self._text)),
            "share so far": share(0, at),
            "share of section": share(at - RECENT, at),
            "share around": share(at - 2 * RECENT, at + RECENT),
            "mentions": log1p(min(len(places), 30)),
            "deeds": log1p(min(self._deeds[owner], 30)),
            "in title": owner in self._titled,
            "title names another": bool(self._titled & cast.places.keys() - {owner}),
            "in opening": places[0] < OPENING,
            "a tool": self._graph.by_id[owner].category == "tool",
        }

    def _is_barred(self, description: Entity, owner: str) -> bool:
        """What the report says outright counts for more than any weight."""
        at, cast = description.mentions[0].start, self._casts[names.sort_of(description.category)]
        passed = bisect_left(cast.places[owner], at)
        last = cast.places[owner][passed - 1] if passed else 0
        since = names.words_of(self._text[max(last, at - 250) : at])
        if names.listed("new subject").intersection(since):
            return True
        if description.category != names.ACTOR:
            return False
        before = cast.passed(at)
        latest = cast.named[before - 1][1] if before else owner
        own, rival = (_count(cast.places[one], at - RECENT, at) for one in (owner, latest))
        overtaken = latest != owner and rival >= own
        # In a report on a "suspected" actor, "the attackers" are not yet that actor.
        return overtaken or self._doubted

    def _only_actor(self, description: Entity, candidates: Mapping[str, Features]) -> str | None:
        """The one actor so far, if it was introduced by this word, dwelt on, or is "the group"."""
        seen = [owner for owner, features in candidates.items() if not features["unseen"]]
        if description.category != names.ACTOR or len(seen) != 1:
            return None
        head, deeds = names.words_of(description.name)[-1], self._deeds[seen[0]]
        at, name = self._casts[names.ACTOR].places[seen[0]][0], self._graph.by_id[seen[0]].name
        beside = self._text[max(at - BESIDE, 0) : at + len(name) + BESIDE].replace(name, " ")
        introduced = at < OPENING and head in names.words_of(beside)
        likely = head in names.listed("collectives") or deeds >= DWELT_ON or introduced
        return seen[0] if likely and not candidates[seen[0]]["strangers since"] else None

    def of(self, description: Entity, weights: Mapping[str, float]) -> Merge | None:
        """The one name that fits. Where two could, a missing link is better than a wrong one."""
        candidates = dict(self.candidates(description))
        odds = {
            owner: exp(sum(weights.get(name, 0) * x for name, x in features.items()))
            for owner, features in candidates.items()
        }
        if not odds:
            return None
        best: str | None = max(odds, key=odds.__getitem__)
        chance = max(odds.values()) / (1 + sum(odds.values()))
        if chance < SURE:
            best, chance = self._only_actor(description, candidates), SURE
        if not best or self._is_barred(description, best):
            return None
        return Merge(best, description.id, alias=False, confidence=chance)


def load_weights(trained: Path) -> dict[str, float]:
    return dict(json.loads((trained / WEIGHTS).read_text(encoding="utf-8")))
