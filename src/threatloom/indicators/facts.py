"""The facts that tables and lists state by their layout."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from threatloom.graph import Entity, Fact, Graph, Span, Support, entity_id, fact_id
from threatloom.indicators.context import Place
from threatloom.indicators.sighting import Sighting
from threatloom.indicators.ties import FileRecord, Owners, column_owner

ORIGIN = "indicators"
_LONGEST_EVIDENCE = 600  # a row further from its heading quotes the two apart
_CONFIDENCE: dict[Support, float] = {"explicit": 0.95, "entailed": 0.85}  # set, not measured
_HINTS = {"malware": "malware family", "event": "campaign", "threat actor": "threat actor group"}


class LayoutFacts:
    def __init__(self, graph: Graph, indicators: Mapping[tuple[str, str], Entity]) -> None:
        self._graph = graph
        self._indicators = indicators
        self._entities = dict(graph.by_id)
        self._evidence: dict[tuple[str, str, str], dict[Span, Support]] = defaultdict(dict)

    def _name_file(self, record: FileRecord, taken: bool) -> str:
        """The named file's entity, or a new one if it has no name or another file took that."""
        if record.name and not taken:
            return self._indicators[record.name.key].id
        short = record.hashes[0].value[:12]
        name = f"{record.name.value} ({short})" if record.name else f"file {short}"
        mention = record.name.span if record.name else record.span
        entity = Entity(entity_id(name), name, (mention,), hint="file", category="file")
        return self._entities.setdefault(
            entity.id, replace(entity, origin=ORIGIN, confidence=1.0)
        ).id

    def tie_hashes(self, records: Sequence[FileRecord]) -> None:
        file_of: dict[str, str] = {}
        hashes_of: dict[str, dict[str, str]] = defaultdict(dict)
        for record in sorted(
            records, key=lambda record: (record.name is None, -len(record.hashes))
        ):
            file = next((file_of[h.value] for h in record.hashes if h.value in file_of), None)
            if file is None:
                taken = bool(record.name and self._indicators[record.name.key].id in hashes_of)
                file = self._name_file(record, taken)
            for hash_ in record.hashes:
                # A report that gives a file two MD5s, or a hash two files, has a slip in it.
                agrees = hashes_of[file].setdefault(hash_.type, hash_.value) == hash_.value
                if agrees and file_of.setdefault(hash_.value, file) == file:
                    subject = self._indicators[hash_.key].id
                    self._evidence[subject, "is a hash of", file][record.span] = "explicit"

    def _add_column_owner(self, place: Place, owners: Owners) -> None:
        if (named := column_owner(place)) and place.row and place.row.span:
            name, category = named
            start = self._graph.report.text.find(name, place.row.span.start, place.row.span.end)
            if entity_id(name) not in self._entities and start >= 0:
                mention = Span(start, start + len(name))
                entity = Entity(entity_id(name), name, (mention,), origin=ORIGIN, category=category)
                self._entities[entity.id] = replace(entity, hint=_HINTS[category])
                owners.add(self._entities[entity.id])

    def tie_rows(self, sightings: Sequence[Sighting], places: Mapping[Span, Place]) -> None:
        owners = Owners(self._graph.entities, self._graph.report.text)
        for sighting in sightings:
            place, entity = places[sighting.span], self._indicators[sighting.key]
            if sighting.implied or not (place.row and place.row.span and entity.indicator):
                continue
            if entity.indicator.role != "malicious":
                continue
            self._add_column_owner(place, owners)
            if (owner := owners.of(place)) and (named := owner[1].span):
                row = place.row.span
                both = Span(named.start, row.end)
                near = both.end - both.start <= _LONGEST_EVIDENCE or named == row
                support: Support = "explicit" if named == row else "entailed"
                for span in (both,) if near else (row, named):
                    self._evidence[entity.id, "indicates", owner[0]][span] = support

    def graph(self) -> Graph:
        facts = {fact.id: fact for fact in self._graph.facts}
        for (subject, phrase, object_), spans in self._evidence.items():
            support: Support = "explicit" if "explicit" in spans.values() else "entailed"
            fact = Fact(fact_id(subject, phrase, object_), subject, phrase, tuple(spans), object_)
            facts[fact.id] = replace(
                fact,
                confidence=_CONFIDENCE[support],
                origin=ORIGIN,
                meaning="indicates",
                support=support,
            )
        entities = tuple(self._entities.values())
        return replace(self._graph, entities=entities, facts=tuple(facts.values()))
