"""Read classes from RDF, and tell those for entities from those that only serve the model."""

from collections import defaultdict
from dataclasses import replace

from rdflib import OWL, RDF, RDFS, SH, SKOS, URIRef
from rdflib.term import Node

from threatloom.ontology.annotations import Reader, iris, is_term
from threatloom.ontology.model import Class, ClassKind, Ontology, local_name
from threatloom.ontology.words import noun_key, word_list, words

MANY_CHILDREN = 5  # an "... object" with as many only groups them; "image object" is a thing


def read_classes(reader: Reader) -> dict[str, Class]:
    graph, disjoint, classes = reader.graph, _disjointness(reader), {}
    for node in sorted(_class_nodes(reader), key=str):
        shapes = sorted(graph.subjects(SH.targetClass, node), key=str)
        fields = reader.describe(node, *(shape for shape in shapes if shape != node))
        kind = _declared_kind(reader, node)
        classes[str(node)] = Class(
            **fields, parents=_parents(reader, node), kind=kind, disjoint=iris(disjoint[node])
        )
    return classes


def _class_nodes(reader: Reader) -> set[Node]:
    graph = reader.graph
    declared = reader.typed(OWL.Class, RDFS.Class, OWL.DeprecatedClass)
    declared |= set(graph.subjects(RDFS.subClassOf))
    declared = {node for node in declared if is_term(node) and not reader.is_datatype(node)}
    # Shapes may target classes that nothing declares, or the same classes in another namespace.
    names = {local_name(str(node)) for node in declared}
    targets = filter(is_term, graph.objects(None, SH.targetClass))
    targeted = {node for node in targets if local_name(str(node)) not in names}
    if not declared and not targeted:
        return set(filter(is_term, reader.typed(SKOS.Concept)))
    own = {_namespace(node) for node in declared if reader.is_described(node)}
    own |= {_namespace(node) for node in targeted}
    own |= {_namespace(node) for node in graph.objects(None, RDFS.domain)}
    parents = filter(is_term, graph.objects(None, RDFS.subClassOf))
    return targeted | {node for node in (*declared, *parents) if not own or _namespace(node) in own}


def _namespace(node: Node) -> str:
    return str(node).removesuffix(local_name(str(node)))


def _parents(reader: Reader, node: Node) -> tuple[str, ...]:
    graph = reader.graph
    stated = [*graph.objects(node, RDFS.subClassOf), *graph.objects(node, OWL.equivalentClass)]
    parents = [*graph.objects(node, RDFS.subClassOf)]
    parents += [
        part
        for one in (node, *stated)
        for part in reader.members(one, OWL.intersectionOf)
        if one == node or not is_term(one)
    ]
    if (node, RDF.type, SKOS.Concept) in graph:
        parents += [*graph.objects(node, SKOS.broader), *graph.subjects(SKOS.narrower, node)]
    # Equivalent classes are each other's subclasses, if both are this ontology's.
    same = (*graph.objects(node, OWL.equivalentClass), *graph.subjects(OWL.equivalentClass, node))
    parents += [other for other in same if reader.is_described(other)]
    return iris(parent for parent in parents if parent != node)


def _declared_kind(reader: Reader, node: Node) -> ClassKind:
    graph = reader.graph
    forms = (node, *graph.objects(node, OWL.equivalentClass))
    if any(local_name(str(type_)) == "DataType" for type_ in graph.objects(node, RDF.type)):
        return "datatype"
    if any((form, OWL.oneOf, None) in graph for form in forms):
        return "vocabulary"
    if (node, RDFS.subClassOf, SKOS.Concept) in graph:
        return "vocabulary"
    return "abstract" if "true" in map(str, reader.values(node, "abstract")) else "entity"


def _disjointness(reader: Reader) -> dict[Node, set[Node]]:
    graph = reader.graph
    groups: list[list[Node]] = [list(pair) for pair in graph.subject_objects(OWL.disjointWith)]
    groups += [reader.members(node, OWL.members) for node in reader.typed(OWL.AllDisjointClasses)]
    groups += [reader.items(head) for head in graph.objects(None, OWL.disjointUnionOf)]
    disjoint: dict[Node, set[Node]] = defaultdict(set)
    for group in groups:
        for member in group:
            disjoint[member] |= set(group) - {member}
    return disjoint


def with_kinds(ontology: Ontology) -> dict[str, Class]:
    """Vocabularies, datatypes, facets and reified relations pass their kind to subclasses."""
    own = {iri: _own_kind(ontology, class_) for iri, class_ in ontology.classes.items()}
    kinds: dict[str, ClassKind] = {}
    for iri in own:
        inherited = (own.get(ancestor, "entity") for ancestor in ontology.ancestors(iri))
        kinds[iri] = next((k for k in inherited if k not in ("entity", "abstract")), own[iri])
    for iri, class_ in ontology.classes.items():
        below = {kinds.get(child) for child in ontology.children(iri)}
        if not class_.parents and below == {"vocabulary"}:
            kinds[iri] = "vocabulary"
    return {iri: replace(class_, kind=kinds[iri]) for iri, class_ in ontology.classes.items()}


def _own_kind(ontology: Ontology, class_: Class) -> ClassKind:
    link = ontology.properties.get(ontology.facet_link or "")
    if link and class_.iri in link.ranges:
        return "facet"
    said = [word for word in words(class_.label) if word not in ontology.prefixes] or [""]
    if class_.kind != "entity":
        return class_.kind
    if said[-1] in word_list("vocabulary_heads") or " ".join(said) in word_list(
        "vocabulary_labels"
    ):
        return "vocabulary"
    if said[0] == "relationship" and set(said[1:]) <= set(word_list("abstract_heads")):
        return "relationship"
    children = len(ontology.children(class_.iri))
    grouping = children >= MANY_CHILDREN or (children and not class_.parents) or len(said) == 1
    return "abstract" if grouping and said[-1] in word_list("abstract_heads") else "entity"


def with_facets(ontology: Ontology) -> dict[str, Class]:
    """A class's facets: those that its shapes or restrictions name, and that named after it."""
    link = ontology.properties.get(ontology.facet_link or "")
    if link is None:
        return dict(ontology.classes)
    facets = {noun_key(c.label): c.iri for c in ontology.classes.values() if c.kind == "facet"}
    found: dict[str, set[str]] = defaultdict(set)
    for holder, facet in link.pairs:
        if facet not in link.ranges:
            found[holder].add(facet)
    for class_ in ontology.classes.values():
        if facet := facets.get(noun_key(f"{class_.label} facet"), ""):
            found[class_.iri].add(facet)
    claimed = set().union(*found.values())
    for own in found.values():  # a kind of one of its facets that is no other class's
        own |= {child for facet in own for child in ontology.children(facet)} - claimed
    return {
        iri: replace(class_, facets=iris(map(URIRef, found[iri])))
        for iri, class_ in ontology.classes.items()
    }
