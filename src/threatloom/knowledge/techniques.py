"""Put a report's ATT&CK techniques in its graph, with who used them where that is stated."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from threatloom.graph import Entity, Fact, Graph, Modality, Rejected, Span, entity_id, fact_id
from threatloom.knowledge.catalogue import Catalogue
from threatloom.knowledge.doers import Doers
from threatloom.knowledge.entries import name_key
from threatloom.knowledge.findings import CITATION, Finding, Sighting, findings, sightings
from threatloom.knowledge.model import TechniqueModel
from threatloom.knowledge.stance import is_hedged

ORIGIN = "techniques"
_PHRASE = "uses"
_FACT_MARGIN = 0.1  # stricter than for listing: a wrong fact is worse than a missing one


def add_techniques(graph: Graph, model: TechniqueModel, catalogue: Catalogue) -> Graph:
    seen = list(sightings(graph.report.text, model, catalogue))
    found = findings(seen, model, catalogue)
    techniques = {finding.technique: _entity(finding, catalogue) for finding in found}
    graph = _without_stand_ins(graph, techniques, catalogue)
    doers = Doers(graph)
    facts = [
        fact
        for finding in found
        for fact in _facts(finding, techniques[finding.technique], doers, graph, model)
    ]
    return replace(
        graph,
        entities=(*graph.entities, *techniques.values()),
        facts=tuple({fact.id: fact for fact in (*graph.facts, *facts)}.values()),
        rejected=(*graph.rejected, *_rejections(seen, techniques, catalogue)),
    )


def _name(id_: str, catalogue: Catalogue) -> str:
    """The id is part of it, as a technique and a tool can share a name: "PowerShell"."""
    entry = catalogue.get(id_)
    return f"{entry.name} ({id_})" if entry else id_


def _entity(finding: Finding, catalogue: Catalogue) -> Entity:
    name, entry = _name(finding.technique, catalogue), catalogue.get(finding.technique)
    return Entity(
        entity_id(name),
        name,
        tuple(sorted({sighting.sentence for sighting in finding.sightings})),
        confidence=finding.confidence,
        hint="attack technique",
        category="attack behavior",
        external_ids=(finding.technique,),
        standard_name=entry.name if entry else None,
        origin=ORIGIN,
    )


def _without_stand_ins(graph: Graph, techniques: dict[str, Entity], catalogue: Catalogue) -> Graph:
    """Hand the facts of an entity such as "T1059.001", from the extractor, to its technique."""
    heirs = {}
    for entity in graph.entities:
        if match := CITATION.search(entity.name):
            heir = techniques.get(catalogue.current(".".join(filter(None, match.groups()))))
            rest = name_key(entity.name.replace(match[0], ""))
            if heir and rest in ("", "technique", name_key(heir.standard_name or "")):
                heirs[entity.id] = heir.id
    facts = []
    for fact in graph.facts:
        subject = heirs.get(fact.subject, fact.subject)
        object_ = fact.object and heirs.get(fact.object, fact.object)
        if (subject, object_) == (fact.subject, fact.object):
            facts.append(fact)
        elif subject != object_:
            id_ = fact_id(subject, fact.phrase, object_, fact.value)
            facts.append(replace(fact, id=id_, subject=subject, object=object_))
    entities = tuple(entity for entity in graph.entities if entity.id not in heirs)
    return replace(graph, entities=entities, facts=tuple(facts))


def _facts(
    finding: Finding, technique: Entity, doers: Doers, graph: Graph, model: TechniqueModel
) -> Iterator[Fact]:
    """One for each doer: asserted if any sentence asserts it, with the sentences that do."""
    stated: dict[str, dict[Modality, list[Sighting]]] = defaultdict(lambda: defaultdict(list))
    for sighting in finding.sightings:
        sure = sighting.margin is None or sighting.margin >= _FACT_MARGIN
        doer = doers.of(sighting.sentence, sighting.offset) if sure else None
        # "The PowerShell script uses PowerShell" would say nothing.
        if doer and name_key(technique.standard_name or technique.name) not in name_key(doer.name):
            hedged = is_hedged(graph.report.quote(sighting.sentence), sighting.offset)
            stated[doer.id]["hedged" if hedged else "asserted"].append(sighting)
    for subject, by_modality in stated.items():
        modality: Modality = "asserted" if "asserted" in by_modality else "hedged"
        own = by_modality[modality]
        margins = [sighting.margin for sighting in own if sighting.margin is not None]
        cited = len(margins) < len(own)
        yield Fact(
            fact_id(subject, _PHRASE, technique.id),
            subject,
            _PHRASE,
            tuple(sorted({sighting.sentence for sighting in own})),
            technique.id,
            modality=modality,
            confidence=1.0 if cited else model.confidence(margins),
            origin=ORIGIN,
            meaning="uses",
            support="explicit" if cited else "entailed",
        )


def _rejections(
    seen: Sequence[Sighting], listed: dict[str, Entity], catalogue: Catalogue
) -> Iterator[Rejected]:
    """The techniques that would be listed if their sentences were not denials or advice."""
    sentences: dict[tuple[str, str], set[Span]] = defaultdict(set)
    for sighting in seen:
        id_ = catalogue.current(sighting.technique)
        if sighting.objection and sighting.is_clear and id_ not in listed:
            sentences[id_, sighting.objection].add(sighting.sentence)
    for (id_, objection), spans in sorted(sentences.items()):
        yield Rejected("extract", objection, _name(id_, catalogue), evidence=tuple(sorted(spans)))
