"""Read properties from RDF: what they link, by declarations, restrictions and shapes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from rdflib import OWL, RDF, RDFS, SH, XSD, Literal
from rdflib.term import Node

from threatloom.ontology.annotations import Reader, iris, is_term
from threatloom.ontology.model import Ontology, Property, local_name

_RELATIONS = (
    OWL.ObjectProperty,
    OWL.SymmetricProperty,
    OWL.TransitiveProperty,
    OWL.InverseFunctionalProperty,
)
_OTHERS = (OWL.DatatypeProperty, RDF.Property, OWL.FunctionalProperty, OWL.DeprecatedProperty)
# schema.org's datatypes are classes. The rest of them are text.
_SCHEMA_DATATYPES = {
    "Date": XSD.date,
    "DateTime": XSD.dateTime,
    "Time": XSD.time,
    "Boolean": XSD.boolean,
    "Number": XSD.decimal,
    "Float": XSD.decimal,
    "Integer": XSD.integer,
    "URL": XSD.anyURI,
}


@dataclass(frozen=True)
class _Mention:
    """A shape or a restriction that speaks of a property."""

    node: Node
    holders: list[Node]
    targets: list[Node]
    binding: bool  # every value must be one of `targets`
    shape: bool


def read_properties(reader: Reader, ontology: Ontology) -> dict[str, Property]:
    """`ontology` has its classes already."""
    mentions: dict[Node, list[_Mention]] = defaultdict(list)
    for node, mention in (*_shapes(reader, ontology), *_restrictions(reader)):
        mentions[node].append(mention)
    graph = reader.graph
    declared = reader.typed(*_RELATIONS, *_OTHERS) | set(graph.subjects(RDFS.domain))
    declared |= set(graph.subjects(RDFS.subPropertyOf))
    declared -= reader.typed(OWL.AnnotationProperty)
    names = {local_name(str(node)) for node in declared}
    shaped = {node for node, found in mentions.items() if any(m.shape for m in found)}
    declared |= {node for node in shaped if local_name(str(node)) not in names}
    nodes = sorted(filter(is_term, declared), key=str)
    # A bare `rdf:Property` is another ontology's, which this one maps its own to.
    bare = {n for n in reader.typed(RDF.Property) if not reader.is_described(n)} - set(mentions)
    if any(reader.is_described(node) for node in nodes):
        nodes = [node for node in nodes if node not in bare]
    properties = {str(node): _property(reader, ontology, node, mentions[node]) for node in nodes}
    return _inherit(replace(ontology, properties=properties))


def _shapes(reader: Reader, ontology: Ontology) -> Iterator[tuple[Node, _Mention]]:
    graph = reader.graph
    for owner, shape in graph.subject_objects(SH.property):
        path = graph.value(shape, SH.path)
        if path is None or "0" in map(str, graph.objects(shape, SH.maxCount)):
            continue
        holders = [*graph.objects(owner, SH.targetClass)]
        holders += [owner] if str(owner) in ontology.classes else []
        inner = [
            *reader.values(shape, "class", "datatype"),
            *reader.members(shape, SH["or"], SH.xone),
        ]
        linked = [
            c for n in graph.objects(shape, SH.node) for c in graph.objects(n, SH.targetClass)
        ]
        binding = graph.value(shape, SH.severity) in (None, SH.Violation)
        yield path, _Mention(shape, holders, reader.alternatives(inner + linked), binding, True)
        if qualified := [*graph.objects(shape, SH.qualifiedValueShape)]:
            yield path, _Mention(shape, holders, reader.alternatives(qualified), False, True)


def _restrictions(reader: Reader) -> Iterator[tuple[Node, _Mention]]:
    graph = reader.graph
    for holder, node in graph.subject_objects(RDFS.subClassOf):
        for part in () if is_term(node) else (node, *reader.members(node, OWL.intersectionOf)):
            limits = reader.values(part, "maxCardinality", "cardinality")
            if (path := graph.value(part, OWL.onProperty)) and "0" not in map(str, limits):
                every = [*graph.objects(part, OWL.allValuesFrom)]
                some = reader.values(part, "someValuesFrom", "onClass", "onDataRange")
                targets = reader.alternatives(every or some)
                yield path, _Mention(part, [holder], targets, bool(every), False)


def _property(reader: Reader, ontology: Ontology, node: Node, found: list[_Mention]) -> Property:
    graph = reader.graph
    ranges = reader.alternatives(reader.values(node, "range", "rangeIncludes"))
    domains = reader.alternatives(reader.values(node, "domain", "domainIncludes"))
    classes, datatypes = _split(reader, ontology, ranges)
    shown = _split(reader, ontology, (target for mention in found for target in mention.targets))
    types = set(graph.objects(node, RDF.type))
    relation, attribute = bool(types & set(_RELATIONS)), OWL.DatatypeProperty in types
    if not relation and not attribute:
        relation, attribute = bool(classes or shown[0]), bool(datatypes or shown[1])
    shapes = sorted(
        (m.node for m in found if m.shape),
        key=lambda s: reader.texts(s, "name") + reader.texts(s, "description"),
    )
    fields = reader.describe(node, *shapes)
    facets = fields["label"].endswith("facet")  # each of a class's facets is one that it may have
    pairs = {
        (holder, target)
        for mention in found
        for holder in iris(mention.holders)
        for target in _split(reader, ontology, mention.targets)[0]
        if mention.binding or facets
    }
    inverses = [*reader.values(node, "inverseOf"), *graph.subjects(OWL.inverseOf, node)]
    return Property(
        **fields,
        parents=iris(graph.objects(node, RDFS.subPropertyOf)),
        relation=relation or not attribute,
        attribute=attribute or not relation,
        domains=() if OWL.Thing in domains else iris(domains),
        ranges=() if OWL.Thing in ranges else classes,
        datatypes=datatypes or shown[1],
        values=_listed_values(reader, node, found),
        holders=iris(holder for mention in found for holder in mention.holders),
        shaped=any(mention.shape and mention.holders for mention in found),
        pairs=tuple(sorted(pairs)),
        inverses=iris(inverses),
        symmetric=OWL.SymmetricProperty in types,
    )


def _split(
    reader: Reader, ontology: Ontology, nodes: Iterable[Node]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Classes, and datatypes."""
    classes, datatypes = [], set()
    for node in nodes:
        known = ontology.classes.get(str(node))
        line = (ontology.classes.get(iri) for iri in ontology.ancestors(str(node)))
        if known and any(class_ and class_.kind == "datatype" for class_ in line):
            datatypes.add(str(_SCHEMA_DATATYPES.get(local_name(known.iri), XSD.string)))
        elif reader.is_datatype(node):
            datatypes.add(str(node))
        else:
            classes.append(node)
    return iris(classes), tuple(sorted(datatypes))


def _listed_values(reader: Reader, node: Node, found: list[_Mention]) -> tuple[str, ...]:
    ranges = [*reader.graph.objects(node, RDFS.range)]
    listed = [item for range_ in ranges for item in reader.members(range_, OWL.oneOf)]
    listed += [item for m in found if m.binding for item in reader.members(m.node, SH["in"])]
    return tuple(sorted({str(item) for item in listed if isinstance(item, Literal)}))


def _inherit(ontology: Ontology) -> dict[str, Property]:
    """A property with no domain or range has its parent's, or its inverse's range or domain."""
    known: Mapping[str, Property] = ontology.properties
    result = {}
    for iri, property_ in known.items():
        line = [known[ancestor] for ancestor in ontology.ancestors(iri) if ancestor in known]
        inverses = [known[other] for one in line for other in one.inverses if other in known]
        domains = [one.domains for one in line] + [other.ranges for other in inverses]
        ranges = [one.ranges for one in line] + [other.domains for other in inverses]
        result[iri] = replace(
            property_,
            domains=next(filter(None, domains), ()),
            ranges=next(filter(None, ranges), ()),
        )
    return result
