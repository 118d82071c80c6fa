"""An extractor's entity that is an indicator, or a fragment of one, becomes that indicator."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace

from threatloom.graph import Entity, Fact, Graph, Rejected, Span
from threatloom.indicators.lexicon import cue
from threatloom.indicators.refang import refang
from threatloom.indicators.sighting import Sighting

_WRAPPING = " \"'“”‘’`*()[]<>.,;:"


def _plain(name: str) -> str:
    return refang(name).text.strip(_WRAPPING).casefold()


def _holder(
    graph: Graph, entity: Entity, sightings: Sequence[Sighting], starts: Sequence[int]
) -> Sighting | None:
    """The value that the entity's name lies in, if the name is nowhere outside one."""
    name = entity.name.casefold()
    named = [span for span in entity.mentions if graph.report.quote(span).casefold() == name]
    holders = []
    for span in named or entity.mentions[:1]:
        written = graph.report.quote(span)
        start = span.start + len(written) - len(written.lstrip(_WRAPPING))
        core = Span(start, max(start + 1, span.start + len(written.rstrip(_WRAPPING))))
        index = bisect_right(starts, start) - 1
        if index < 0:
            return None
        around = sightings[index].span
        rest = graph.report.quote(Span(around.end, core.end))
        if not around.overlaps(core) or (rest and not rest.removeprefix(":").isdigit()):  # a port
            return None
        holders.append(sightings[index])
    return holders[0] if holders else None


def _absorb(indicator: Entity, entity: Entity) -> Entity:
    """The indicator gains the pronouns; a file that is the malware itself stays malware."""
    own = indicator.mentions
    outside = [
        mention
        for mention in entity.mentions
        if not mention.overlaps(own[bisect_right(own, Span(mention.end, 0)) - 1])
    ]
    merged = replace(indicator, mentions=tuple(sorted({*indicator.mentions, *outside})))
    is_whole = _plain(entity.name) == indicator.name.casefold()
    if is_whole and indicator.category == "file" and entity.category in ("malware", "tool"):
        return replace(merged, hint=entity.hint, category=entity.category)
    return merged


def fold(
    graph: Graph,
    sightings: Sequence[Sighting],
    indicators: Mapping[tuple[str, str], Entity],
) -> Graph:
    """The graph with the indicators in it, and its facts pointing at them."""
    written = [sighting for sighting in sightings if not sighting.implied]
    starts = [sighting.span.start for sighting in written]
    added = {entity.id: entity for entity in indicators.values()}
    by_value = {entity.name.casefold(): entity for entity in reversed(added.values())}
    moved: dict[str, str | None] = {}  # None: a piece of a damaged value
    kept, rejected = [], list(graph.rejected)
    for entity in graph.entities:
        target = added.get(entity.id) or by_value.get(_plain(entity.name))
        holder = None if target else _holder(graph, entity, written, starts)
        if holder and not holder.flaw:
            target = indicators[holder.key]
        if target:
            moved[entity.id] = target.id
            added[target.id] = _absorb(added[target.id], entity)
        elif holder and holder.type != "ipv4-addr":  # a version number is still a thing
            moved[entity.id] = None
            reason = f"part of a value that was rejected: {holder.flaw}"
            rejected.append(Rejected("extract", reason, entity.name, evidence=entity.mentions))
        else:
            kept.append(entity)
    facts: dict[str, Fact] = {}
    for fact in graph.facts:
        subject = moved.get(fact.subject, fact.subject)
        object_ = moved.get(fact.object, fact.object) if fact.object else None
        if subject is None or (fact.object and object_ is None):
            rejected.append(graph.rejection(fact, "extract", "an end is part of a rejected value"))
        elif subject == object_:
            rejected.append(graph.rejection(fact, "extract", "both ends are one indicator"))
        else:
            if (subject, object_) != (fact.subject, fact.object):
                fact = fact.between(subject, object_)
            if subject in added and cue("indicating", fact.phrase):
                fact = replace(fact, meaning="indicates", meaning_inverse=False)
            if same := facts.get(fact.id):
                fact = replace(same, evidence=tuple(dict.fromkeys(same.evidence + fact.evidence)))
            facts[fact.id] = fact
    entities = (*kept, *added.values())
    return replace(graph, entities=entities, facts=tuple(facts.values()), rejected=tuple(rejected))
