"""One node for each thing and one edge for each fact, over the whole report."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

from threatloom.agents.identities import Identities
from threatloom.agents.roles import Curator, Merge, Verifier
from threatloom.graph import Entity, Fact, Graph, Rejected
from threatloom.groups import Groups
from threatloom.stages.merging import merged_entity, without_repeats
from threatloom.stages.verify import add_verified

# Between the same two things, facts with one of these meanings say the same in any words.
_EXACT_MEANINGS = frozenset(
    {"uses", "targets", "exploits", "delivers", "attributed-to", "authored-by", "variant-of"}
    | {"communicates-with", "hosts", "affects", "located-in", "originates-from", "impersonates"}
    | {"steals", "is-a", "alias-of"}
)
SURE_NAME = 0.6  # a name in no fact stays in the graph from this confidence up


def _merge_entities(graph: Graph, merges: Sequence[Merge]) -> tuple[Graph, Groups]:
    same, refused, names = Identities(graph.entities), [], []
    for merge in merges:
        ends = [graph.by_id[end] for end in (merge.keep, merge.absorb)]
        if not same.merge(merge.keep, merge.absorb):
            reason = "their identifiers differ, so they were not merged"
            refused.append(Rejected("curate", reason, ends[0].name, "is the same as", ends[1].name))
        elif merge.alias:
            names += ends
    aliases: dict[str, list[str]] = defaultdict(list)
    for entity in names:
        aliases[same.find(entity.id)].append(entity.name)
    members: dict[str, list[Entity]] = defaultdict(list)
    for entity in sorted(graph.entities, key=lambda entity: same.find(entity.id) != entity.id):
        members[same.find(entity.id)].append(entity)
    entities = tuple(
        replace(merged_entity(group, aliases[id_]), typing=None) if group[1:] else group[0]
        for id_, group in members.items()
    )
    return replace(graph, entities=entities, rejected=(*graph.rejected, *refused)), same


def _repointed(fact: Fact, same: Groups) -> Fact:
    subject, object_ = same.find(fact.subject), fact.object and same.find(fact.object)
    if (subject, object_) == (fact.subject, fact.object):
        return fact
    return replace(fact.between(subject, object_), typing=None)


def _merge(graph: Graph, merges: Sequence[Merge], drops: Mapping[str, str]) -> tuple[Graph, Groups]:
    merged, same = _merge_entities(graph, merges)
    facts, rejected = [], list(merged.rejected)
    indicators = {entity.id for entity in graph.entities if entity.indicator}
    guessed = {m.absorb: m.confidence for m in merges if same.find(m.absorb) != m.absorb}
    for fact in graph.facts:
        moved = _repointed(fact, same)
        sure = min(guessed.get(end, 1.0) for end in (fact.subject, fact.object or ""))
        if moved.confidence is not None and sure < 1:
            moved = replace(moved, confidence=round(moved.confidence * sure, 3))
        reason = drops.get(moved.subject) or drops.get(moved.object or "")
        if moved.subject == moved.object:
            reason = "its two ends are now one entity"
        elif fact.meaning == "alias-of" and {fact.subject, fact.object} <= indicators:
            reason = "one indicator is never another name for a different one"
        if reason:
            rejected.append(graph.rejection(fact, "curate", reason))
        else:
            facts.append(moved)
    return replace(merged, facts=tuple(facts), rejected=tuple(rejected)), same


def _claim(fact: Fact) -> Hashable:
    if fact.meaning not in _EXACT_MEANINGS or fact.object is None:
        return fact.id
    ends = fact.subject, fact.object
    return fact.meaning, ends[::-1] if fact.meaning_inverse else ends


def _without_strays(graph: Graph, drops: Mapping[str, str]) -> Graph:
    """Keep an entity that is in no fact only if it is a name, an indicator or a technique."""
    linked = {end for fact in graph.facts for end in (fact.subject, fact.object)}
    entities, rejected = [], list(graph.rejected)
    for entity in graph.entities:
        sure = entity.confidence is None or entity.confidence >= SURE_NAME
        named = sure and not entity.name.split()[-1].islower()
        worth = (
            entity.id in linked or entity.origin != "extract" or entity.indicator or entity.aliases
        )
        if entity.id not in drops and (worth or named):
            entities.append(entity)
        else:
            reason = drops.get(entity.id, "it is in no fact, and is not a name")
            rejected.append(
                Rejected(
                    "curate", reason, entity.name, None, None, entity.mentions, entity.confidence
                )
            )
    entities.sort(key=lambda entity: entity.mentions[0])
    return replace(graph, entities=tuple(entities), rejected=tuple(rejected))


def curate(graph: Graph, curator: Curator, verifier: Verifier) -> Graph:
    """What changes loses its `typing`, so that it is typed again."""
    curation = curator.curate(graph)
    gaps = (*graph.incomplete, *(f"curate: {gap}" for gap in curation.incomplete))
    graph = replace(graph, rejected=(*graph.rejected, *curation.rejected), incomplete=gaps)
    graph, same = _merge(graph, curation.merges, curation.drops)
    proposals = (replace(_repointed(fact, same), origin="curate") for fact in curation.bridges)
    bridges = [
        fact
        for fact in proposals
        if fact.subject != fact.object and not {fact.subject, fact.object} & curation.drops.keys()
    ]
    graph = without_repeats(add_verified(graph, bridges, verifier, "curate"), "curate", _claim)
    added = {graph.statement(fact) for fact in graph.facts if fact.origin == "curate"}
    still = tuple(r for r in graph.rejected if (r.subject, r.phrase, r.object) not in added)
    return _without_strays(replace(graph, rejected=still), curation.drops)
