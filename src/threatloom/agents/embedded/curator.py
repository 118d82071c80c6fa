"""The embedded curator: which entities are one thing, and which weak facts join the graph up."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator

from threatloom.agents.embedded import names
from threatloom.agents.embedded.extractor import WEAK
from threatloom.agents.identities import Identities
from threatloom.agents.roles import Curation, Merge
from threatloom.graph import Entity, Fact, Graph, Span, entity_id, fact_id
from threatloom.groups import Groups

SURE_ALIAS = 0.6  # a wrong merge spoils every fact of both, so a weaker alias stays a fact
WEAKEST_BRIDGE = 0.15
RECENT = 2000  # characters within which a name can still be what "the group" refers to
DOMINANT = 0.7  # further back, only a name with this share of its category's mentions so far
_SORTS = (  # categories that two names of one thing are often given
    {"malware", "malware variant", "malware payload", "tool"},
    {"vulnerability", "exploit target"},
    {"tool", "infrastructure"},
)
_PEOPLE = re.compile(r"(?:an|ese|ish|i)$")  # "Russian hackers" is no name
ACTOR = "threat actor"
_FOLDED = (ACTOR, "malware", "vulnerability")


def _prominence(entity: Entity) -> tuple[bool, bool, int, int]:
    identifier = entity.indicator is not None
    return identifier, names.is_proper(entity.name), len(entity.mentions), -entity.mentions[0].start


def _is_initials(short: str, long: str) -> bool:
    letters = iter(long.casefold())
    capitals = short.removesuffix("s")
    shaped = capitals.isupper() and sum(c.isdigit() for c in capitals) <= 1
    return shaped and all(c in letters for c in capitals.casefold() if c.isalpha())


def _one_sort(one: Entity, other: Entity) -> bool:
    """In "FIN12 (Mandiant)" the bracket holds a source, not an alias."""
    categories = {one.category, other.category}
    return len(categories) == 1 or any(categories <= sort for sort in _SORTS)


def _stated_aliases(graph: Graph) -> Iterator[Merge]:
    for fact in graph.facts:
        sure = fact.confidence is None or fact.confidence >= SURE_ALIAS
        if fact.meaning == "alias-of" and fact.object and fact.modality == "asserted" and sure:
            one, other = graph.by_id[fact.subject], graph.by_id[fact.object]
            short, long = sorted((one.name, other.name), key=len)
            named = names.is_proper(short) and names.is_proper(long) and _one_sort(one, other)
            if named or _is_initials(short, long):
                other, one = sorted((one, other), key=_prominence)
                yield Merge(one.id, other.id, alias=True)


def _spellings(graph: Graph) -> Iterator[Merge]:
    """Join "Emotet malware" with "Emotet", and "APT 28" with "APT28"."""
    alike: dict[tuple[str, str], list[Entity]] = defaultdict(list)
    for entity in graph.entities:
        core = names.core(entity.name, entity.category)
        named = not entity.name.islower() and entity.category in (*_FOLDED, "tool", "organization")
        if core and named and entity.origin == "extract" and not entity.indicator:
            alike[entity.category, re.sub(r"(?<=\D)[ -]|[ -](?=\D)", "", core)].append(entity)
    for group in alike.values():
        keep = max(group, key=_prominence)
        kinds = {kind for entity in group for kind in names.kinds(entity.name)}
        if names.is_proper(keep.name) and len(kinds) <= 1:  # "X Loader" is not "X Ransomware"
            yield from (Merge(keep.id, e.id, alias=False) for e in group if e is not keep)


def _opening(text: str, entity: Entity) -> list[str]:
    """The two words before an entity's first mention, and that mention's first."""
    at = entity.mentions[0].start
    return names.words_of(text[max(at - 30, 0) : at])[-2:] + names.words_of(entity.name)[:1]


def _is_definite(text: str, entity: Entity) -> bool:
    *before, first = _opening(text, entity) or [""]
    after_determiner = set(before[-1:]) & names.listed("determiners") - {"that"}  # "saw that …"
    return bool(after_determiner) or first in names.listed("determiners")


def _is_new(text: str, entity: Entity) -> bool:
    return bool(names.listed("indefinite").intersection(_opening(text, entity)))


class _Antecedents:
    """The actors, malware and flaws that a bare description could refer back to."""

    def __init__(self, graph: Graph, same: Groups) -> None:
        self._graph = graph
        self._mentions: dict[str, list[tuple[Span, str]]] = defaultdict(list)
        for entity in graph.entities:
            vague = names.is_vague(entity.name, entity.category)
            if entity.category in _FOLDED and not (
                vague and _is_definite(graph.report.text, entity)
            ):
                owner = same.find(entity.id)  # "a Chinese crew" is a rival, though it is no name
                self._mentions[entity.category] += [(span, owner) for span in entity.mentions]
        for mentions in self._mentions.values():
            mentions.sort()
        self._leaders = {c: list(self._leading(found)) for c, found in self._mentions.items()}
        title = names.words_of(graph.report.title or "")
        self._doubted = bool(names.listed("doubt").intersection(title))
        owners = {owner for _, owner in self._mentions[ACTOR]}
        self._named = {owner for owner in owners if self._name(owner)}
        titled = [o for o in self._named if f" {self._name(o)} " in f" {' '.join(title)} "]
        self._titled = titled[0] if len(titled) == 1 else None

    def _name(self, actor: str) -> str:
        """The proper name in "Carbanak attackers"; empty for "a Chinese crew"."""
        name = self._graph.by_id[actor].name
        core = names.core(name, ACTOR)
        proper = names.is_proper(" ".join(name.split()[: len(core.split())]))
        return core if proper and not (core != name.casefold() and _PEOPLE.search(core)) else ""

    @staticmethod
    def _leading(mentions: list[tuple[Span, str]]) -> Iterator[str | None]:
        """After each mention, its owner if that owner dominates the text so far."""
        counts: Counter[str] = Counter()
        for total, (_, owner) in enumerate(mentions, 1):
            counts[owner] += 1
            yield owner if counts[owner] >= DOMINANT * total else None

    def _is_other_party(self, span: Span, actor: str) -> bool:
        """Whether a mention is of someone other than the title's actor, unlike bare "criminals"."""
        entity, titled = self._graph.by_id[actor], self._graph.by_id[self._titled or ""]
        bare = names.is_vague(entity.name, ACTOR) and not _is_new(self._graph.report.text, entity)
        later = span > titled.mentions[0] and not bare
        return entity is not titled and (actor in self._named or later)

    def of(self, description: Entity) -> str | None:
        """The one thing that fits. Where two could, a missing link is better than a wrong one."""
        at, mentions = description.mentions[0].start, self._mentions[description.category]
        before = bisect_left(mentions, (Span(at, at), ""))
        recent = mentions[bisect_left(mentions, (Span(at - RECENT, 0), "")) : before]
        rivals, text = {owner for _, owner in recent}, self._graph.report.text
        since = names.words_of(text[max(recent[-1][0].end if recent else 0, at - 250) : at])
        actor = description.category == ACTOR
        # In a report on a "suspected" actor, "the attackers" are not yet that actor.
        if names.listed("new subject").intersection(since) or (actor and self._doubted):
            return None
        latest = recent or mentions[before - 1 : before]
        if actor and self._titled and not any(self._is_other_party(*other) for other in latest):
            return self._titled
        if not before:
            return None
        owner = mentions[before - 1][1]
        known = self._graph.by_id[owner]
        if not names.kinds(description.name) <= names.kinds(f"{known.name} {known.hint}"):
            return None
        return owner if len(rivals) == 1 else self._leaders[description.category][before - 1]


def _descriptions(graph: Graph, same: Groups) -> Iterator[Merge]:
    """Fold "the group" into what it refers to or, failing that, into the last "group"."""
    antecedents, text = _Antecedents(graph, same), graph.report.text
    nameless: dict[tuple[str, ...], str] = {}
    for entity in sorted(graph.entities, key=lambda entity: entity.mentions[0]):
        if names.is_vague(entity.name, entity.category) and not names.is_pronoun(entity.name):
            key = entity.category, *names.words_of(entity.name)[-1:]
            keep = antecedents.of(entity) if _is_definite(text, entity) else None
            if keep is None:
                if _is_new(text, entity):
                    nameless[key] = entity.id
                keep = nameless.setdefault(key, entity.id)
            if keep != entity.id:
                yield Merge(keep, entity.id, alias=False)


def _bridges(graph: Graph, same: Groups) -> Iterator[Fact]:
    """Of the candidates that the extractor doubted, the fewest that join separate parts."""
    for fact in graph.facts:
        same.join(fact.subject, fact.object or fact.subject)
    doubted = [r for r in graph.rejected if r.reason == WEAK and r.meaning != "alias-of"]
    for weak in sorted(doubted, key=lambda weak: -(weak.confidence or 0)):
        subject, object_, phrase = (
            entity_id(weak.subject),
            entity_id(weak.object or ""),
            weak.phrase,
        )
        known = subject in graph.by_id and object_ in graph.by_id
        if (
            phrase
            and known
            and (weak.confidence or 0) >= WEAKEST_BRIDGE
            and same.join(subject, object_)
        ):
            yield Fact(
                fact_id(subject, phrase, object_),
                subject,
                phrase,
                weak.evidence,
                object_,
                confidence=weak.confidence,
                extractor_confidence=weak.confidence,
                meaning=weak.meaning,
                meaning_inverse=weak.meaning_inverse,
            )


class EmbeddedCurator:
    def curate(self, graph: Graph) -> Curation:
        same, merges = Identities(graph.entities), [*_stated_aliases(graph), *_spellings(graph)]
        for merge in merges:
            same.merge(merge.keep, merge.absorb)
        for merge in list(_descriptions(graph, same)):
            merges.append(merge)
            same.merge(merge.keep, merge.absorb)
        unresolved = "a pronoun whose antecedent was not found"
        drops = {e.id: unresolved for e in graph.entities if names.is_pronoun(e.name)}
        return Curation(merges, list(_bridges(graph, same)), drops=drops)
