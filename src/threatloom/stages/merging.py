"""Making one entity or fact out of several that are the same."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from threatloom.graph import Entity, Fact, Graph, Rejected


def merged_entity(entities: Sequence[Entity], aliases: Iterable[str] = ()) -> Entity:
    """The first entity, with the mentions, aliases and ids of all."""
    first = entities[0]
    names = [first.name, *(alias for entity in entities for alias in entity.aliases), *aliases]
    spellings = {name.casefold(): name for name in reversed(names)}
    confidences = [entity.confidence for entity in entities if entity.confidence is not None]
    return replace(
        first,
        mentions=tuple(sorted({span for entity in entities for span in entity.mentions})),
        aliases=tuple(dict.fromkeys(spellings[name.casefold()] for name in names))[1:],
        external_ids=tuple(dict.fromkeys(id_ for e in entities for id_ in e.external_ids)),
        confidence=max(confidences, default=None),
        indicator=next((entity.indicator for entity in entities if entity.indicator), None),
    )


def without_repeats(
    graph: Graph, stage: str, key: Callable[[Fact], Hashable] = lambda fact: fact.id
) -> Graph:
    """One fact for each key: the surest, with the evidence of all that share its modality."""
    alike: dict[Hashable, list[Fact]] = defaultdict(list)
    for fact in graph.facts:
        alike[key(fact)].append(fact)
    facts: list[Fact] = []
    rejected: list[Rejected] = []
    for group in alike.values():
        group.sort(key=lambda fact: (fact.modality != "asserted", -(fact.confidence or 0)))
        best = group[0]
        evidence = (span for f in group if f.modality == best.modality for span in f.evidence)
        facts.append(replace(best, evidence=tuple(dict.fromkeys(evidence))))
        hedged = [fact for fact in group if fact.modality != best.modality]
        rejected += [
            graph.rejection(f, stage, "a hedged repeat of an asserted fact") for f in hedged
        ]
    return replace(graph, facts=tuple(facts), rejected=(*graph.rejected, *rejected))
