"""A record of each entity and fact, asserted or not, with its evidence.

Records point at entities and never the other way, so that closed shapes stay satisfied.
"""

from collections.abc import Mapping, Sequence

from threatloom.conformance.statements import Schema, ends_of, iri_of
from threatloom.conformance.triples import RDF, RDFS, SKOS, TYPE, XSD, Literal, Node, Triples
from threatloom.graph import Entity, Fact, Graph, Span

PREFIXES = {
    "bibo": (BIBO := "http://purl.org/ontology/bibo/"),
    "dcterms": (DCTERMS := "http://purl.org/dc/terms/"),
    "itsrdf": (ITS := "http://www.w3.org/2005/11/its/rdf#"),
    "oa": (OA := "http://www.w3.org/ns/oa#"),
    "owl": "http://www.w3.org/2002/07/owl#",
    "prov": (PROV := "http://www.w3.org/ns/prov#"),
    "rdf": RDF,
    "rdfs": RDFS,
    "skos": SKOS,
    "tl": (OWN := "urn:threatloom:"),
    "xsd": XSD,
}


def _number(number: int) -> Literal:
    return Literal(str(number), XSD + "nonNegativeInteger")


class _Recorder:
    def __init__(
        self, triples: Triples, graph: Graph, schema: Schema, flags: Mapping[str, Sequence[str]]
    ) -> None:
        self._triples, self._graph, self._schema, self._flags = triples, graph, schema, flags
        self._report = iri_of(graph)
        self._quotes: dict[Span, str] = {}

    def report(self) -> None:
        report = self._graph.report
        self._triples.add(self._report, TYPE, PROV + "Entity")
        self._texts(
            self._report,
            {
                DCTERMS + "identifier": report.id,
                DCTERMS + "title": report.title,
                DCTERMS + "issued": report.date,
                DCTERMS + "accessRights": report.tlp and f"TLP:{report.tlp.upper()}",
                OWN + "publisher": report.publisher,
                OWN + "source": report.source,
            },
        )

    def entity(self, entity: Entity) -> None:
        statement = iri_of(self._graph, entity.id), TYPE, self._schema.class_of(entity)
        record = self._record(entity, statement, entity.mentions)
        self._texts(record, {OWN + "name": entity.name, OWN + "standardName": entity.standard_name})
        for external_id in entity.external_ids:
            self._texts(record, {OWN + "externalId": external_id})
        if found := entity.indicator:
            parts = {"Type": found.type, "Value": found.value, "Role": found.role}
            self._texts(record, {f"{OWN}indicator{name}": text for name, text in parts.items()})

    def fact(self, fact: Fact) -> None:
        graph, schema = self._graph, self._schema
        start = iri_of(graph, ends_of(fact)[0])
        statement = start, schema.property_of(fact), schema.object_of(graph, fact)
        record = self._record(fact, statement, fact.evidence)
        words = " ".join(graph.statement(fact))
        self._texts(
            record,
            {
                DCTERMS + "type": fact.modality,
                DCTERMS + "description": words,
                OWN + "phrase": fact.phrase,
            },
        )
        if (relationship := iri_of(graph, fact.id, "relationship")) in self._triples.by_subject:
            self._triples.add(record, DCTERMS + "relation", relationship)

    def _texts(self, node: str, texts: Mapping[str, str | None]) -> None:
        for predicate, text in texts.items():
            if text:
                self._triples.add(node, predicate, Literal(text))

    def _record(
        self, item: Entity | Fact, statement: tuple[Node, Node, Node], spans: Sequence[Span]
    ) -> str:
        record, add = iri_of(self._graph, item.id, "record"), self._triples.add
        add(record, TYPE, RDF + "Statement")
        for place, node in zip(("subject", "predicate", "object"), statement, strict=True):
            add(record, RDF + place, node)
        add(record, DCTERMS + "identifier", Literal(item.id))
        if item.confidence is not None:
            add(record, ITS + "taConfidence", Literal(f"{item.confidence:.4f}", XSD + "double"))
        for span in spans:
            add(record, PROV + "wasDerivedFrom", self._quote(span))
        for reason in self._flags.get(item.id, ()):
            add(record, SKOS + "editorialNote", Literal(reason))
        return record

    def _quote(self, span: Span) -> str:
        if span not in self._quotes:
            graph, add = self._graph, self._triples.add
            quote = self._quotes[span] = iri_of(graph, span.start, span.end)
            selector = iri_of(graph, span.start, span.end, "selector")
            add(quote, TYPE, OA + "SpecificResource")
            add(quote, PROV + "value", Literal(graph.report.quote(span)))
            add(quote, PROV + "wasQuotedFrom", self._report)
            add(quote, OA + "hasSource", self._report)
            add(quote, OA + "hasSelector", selector)
            if page := graph.report.page_of(span):
                add(quote, BIBO + "pageStart", Literal(str(page), XSD + "integer"))
            add(selector, TYPE, OA + "TextPositionSelector")
            add(selector, OA + "start", _number(span.start))
            add(selector, OA + "end", _number(span.end))
        return self._quotes[span]


def add_records(
    triples: Triples, graph: Graph, schema: Schema, flags: Mapping[str, Sequence[str]]
) -> None:
    """`flags` gives the reasons, by id, for which items are withheld."""
    recorder = _Recorder(triples, graph, schema, flags)
    recorder.report()
    for entity in graph.entities:
        recorder.entity(entity)
    for fact in graph.facts:
        recorder.fact(fact)
