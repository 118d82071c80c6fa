"""The embedded curator: which entities are one thing, and which weak facts join the graph up."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from threatloom.agents.embedded import names
from threatloom.agents.embedded.antecedents import Antecedents, is_new, load_weights
from threatloom.agents.embedded.extractor import WEAK
from threatloom.agents.embedded.published import TRAINED
from threatloom.agents.identities import Identities
from threatloom.agents.roles import Curation, Merge
from threatloom.graph import Entity, Fact, Graph, entity_id, fact_id, is_fuller
from threatloom.groups import Groups

SURE_ALIAS = 0.6  # a wrong merge spoils every fact of both, so a weaker alias stays a fact
WEAKEST_BRIDGE = 0.3


def _prominence(entity: Entity) -> tuple[bool, int, bool, bool, int]:
    """A thing goes by the name that the report uses most, but an address or a hash by itself."""
    flaw, by_rule = entity.category == names.FLAW, entity.indicator is not None
    proper, first = names.is_proper(entity.name), entity.mentions[0].start
    return by_rule or flaw, len(entity.mentions), by_rule, proper, -first


def _is_initials(short: str, long: str) -> bool:
    letters = iter(long.casefold())
    capitals = short.removesuffix("s")
    shaped = capitals.isupper() and sum(c.isdigit() for c in capitals) <= 1
    return shaped and all(c in letters for c in capitals.casefold() if c.isalpha())


def _one_sort(one: Entity, other: Entity) -> bool:
    """In "FIN12 (Mandiant)" the bracket holds a source, not an alias."""
    sorts = {names.sort_of(one.category), names.sort_of(other.category)}
    software = {one.category, other.category} == {"tool", "infrastructure"}
    # A flaw's nickname is easily taken for malware.
    nickname = "malware" in sorts and any(e.name.upper().startswith("CVE-") for e in (one, other))
    return len(sorts) == 1 or software or nickname


def _stated_aliases(graph: Graph) -> Iterator[Merge]:
    for fact in graph.facts:
        sure = fact.confidence is None or fact.confidence >= SURE_ALIAS
        if fact.meaning == "alias-of" and fact.object and fact.modality == "asserted" and sure:
            one, other = graph.by_id[fact.subject], graph.by_id[fact.object]
            short, long = sorted((one.name, other.name), key=len)
            named = names.is_proper(short) and names.is_proper(long) and _one_sort(one, other)
            if _is_initials(short, long):
                other, one = sorted((one, other), key=lambda entity: len(entity.name))
                yield Merge(one.id, other.id, alias=True)
            elif named:
                other, one = sorted((one, other), key=_prominence)
                yield Merge(one.id, other.id, alias=True)


def _spellings(graph: Graph) -> Iterator[Merge]:
    """Join "Emotet malware" with "Emotet", and "APT 28" with "APT28"."""
    alike: dict[tuple[str, str], list[Entity]] = defaultdict(list)
    for entity in graph.entities:
        core, sort = names.core(entity.name, entity.category), names.sort_of(entity.category)
        named = not entity.name.islower() and sort in (*names.SORTS, names.ORGANIZATION)
        if core and named and entity.origin == "extract" and not entity.indicator:
            alike[sort, re.sub(r"(?<=\D)[ -]|[ -](?=\D)", "", core)].append(entity)
    for group in alike.values():
        proper = [entity for entity in group if names.is_proper(entity.name)]
        kinds = {kind for entity in group for kind in names.kinds(entity.name)}
        if proper and len(kinds) <= 1:  # "X Loader" is not "X Ransomware"
            bare = max(proper, key=_prominence)
            fuller = (entity for entity in group if is_fuller(entity.name, bare.name))
            keep = max((bare, *fuller), key=_prominence)
            yield from (Merge(keep.id, e.id, alias=e is bare) for e in group if e is not keep)


def _descriptions(graph: Graph, same: Groups, weights: Mapping[str, float]) -> Iterator[Merge]:
    """Fold "the group" into what it refers to or, failing that, into the last "group"."""
    antecedents, text = Antecedents(graph, same), graph.report.text
    nameless: dict[tuple[str, ...], str] = {}
    for entity in sorted(graph.entities, key=lambda entity: entity.mentions[0]):
        if names.is_vague(entity.name, entity.category) and not names.is_pronoun(entity.name):
            key = entity.category, *names.words_of(entity.name)[-1:]
            if named := antecedents.of(entity, weights):
                yield named
            elif is_new(text, entity) or key not in nameless:
                nameless[key] = entity.id
            else:
                yield Merge(nameless[key], entity.id, alias=False)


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


def named_merges(graph: Graph) -> tuple[Identities, list[Merge]]:
    """The merges between names, and the groups that they make."""
    same, merges = Identities(graph.entities), [*_stated_aliases(graph), *_spellings(graph)]
    for merge in merges:
        same.merge(merge.keep, merge.absorb)
    return same, merges


class EmbeddedCurator:
    def __init__(self, trained: Path = TRAINED) -> None:
        self._weights = load_weights(trained)

    def curate(self, graph: Graph) -> Curation:
        same, merges = named_merges(graph)
        for merge in list(_descriptions(graph, same, self._weights)):
            merges.append(merge)
            same.merge(merge.keep, merge.absorb)
        unresolved = "a pronoun whose antecedent was not found"
        drops = {e.id: unresolved for e in graph.entities if names.is_pronoun(e.name)}
        return Curation(merges, list(_bridges(graph, same)), drops=drops)
