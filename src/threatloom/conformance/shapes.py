"""An ontology's SHACL shapes, digested into the cache so that later runs parse no RDF."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from threatloom.conformance.triples import RDF, RDFS, SH, TYPE, Literal, Node, Triples
from threatloom.ontology import Ontology
from threatloom.ontology.sources import SourceFile, content_key
from threatloom.storage import cached_folder

_SUBCLASS = RDFS + "subClassOf"
_TARGETS = ("targetClass", "targetSubjectsOf", "targetObjectsOf", "targetNode", "target")
# What shapes share without pointing at it.
_DECLARATIONS = ("ConstraintComponent", "SPARQLFunction", "SPARQLTargetType")
# Their objects are terms to compare with, whose own triples do not matter.
_NOT_FOLLOWED = frozenset(SH + name for name in ("class", "datatype", "hasValue", "rule"))
Said = dict[str, list[Node]]  # a node's objects, by predicate


class Target(NamedTuple):
    """A shape, and why it applies to a node."""

    shape: str
    kind: str  # the local name of the SHACL predicate, such as "targetClass"
    term: Node


def _decode(node: str | list[str]) -> Node:
    return node if isinstance(node, str) else Literal(*node)


class Shapes:
    def __init__(self, digest: dict[str, Any]) -> None:
        self._nodes: dict[str, dict[str, list[Any]]] = digest["nodes"]
        self._parents: dict[str, list[str]] = digest["parents"]
        self.declarations: list[str] = digest["declarations"]
        self.custom_parameters = frozenset(digest["parameters"])
        self.targets = [
            Target(shape, kind, _decode(term)) for shape, kind, term in digest["targets"]
        ]
        self._by_term: dict[tuple[str, Node], list[Target]] = defaultdict(list)
        for target in self.targets:
            self._by_term[target.kind, target.term].append(target)
        self._lines: dict[Node, list[str]] = {}
        self._implied: dict[str, list[str]] = {}
        self._within: dict[str, set[str]] = {}

    def said(self, node: Node) -> Said:
        held = self._nodes.get(node, {}) if isinstance(node, str) else {}
        return {predicate: list(map(_decode, objects)) for predicate, objects in held.items()}

    def members(self, head: Node) -> list[Node]:
        """The items of an RDF list."""
        cells = [head]
        for cell in cells:
            cells += [rest for rest in self.said(cell).get(RDF + "rest", ()) if rest not in cells]
        return [item for cell in cells for item in self.said(cell).get(RDF + "first", ())]

    def reached_from(self, nodes: Iterable[str]) -> list[str]:
        """These nodes, and the shapes, lists and queries that they are made of."""
        return _reach(self._nodes, nodes)

    def predicates_within(self, shape: str) -> set[str]:
        if shape not in self._within:
            self._within[shape] = {p for n in self.reached_from([shape]) for p in self._nodes[n]}
        return self._within[shape]

    def superclasses(self, class_: Node) -> list[str]:
        """A class and those above it by rdfs:subClassOf, the only link that SHACL follows."""
        if class_ not in self._lines:
            line = [class_] if isinstance(class_, str) else []
            for known in line:
                line += [parent for parent in self._parents.get(known, ()) if parent not in line]
            self._lines[class_] = line
        return self._lines[class_]

    def add_hierarchy(self, triples: Triples) -> None:
        """Add the subclass triples above each class in use, which SHACL looks for in the data."""
        used = {class_ for said in triples.by_subject.values() for class_ in said.get(TYPE, ())}
        for class_ in sorted({above for known in used for above in self.superclasses(known)}):
            for parent in self._parents.get(class_, ()):
                triples.add(class_, _SUBCLASS, parent)

    def of_class(self, class_: Node) -> list[Target]:
        lists = (self._by_term.get(("targetClass", c), ()) for c in self.superclasses(class_))
        return [target for targets in lists for target in targets]

    def implied_classes(self, class_: str) -> list[str]:
        """The further classes that shapes demand of every instance of a class."""
        if class_ not in self._implied:
            line = [class_]
            for known in line:
                for said in (self.said(target.shape) for target in self.of_class(known)):
                    if SH + "path" not in said and SH + "deactivated" not in said:
                        line += [str(c) for c in said.get(SH + "class", ()) if c not in line]
            self._implied[class_] = [c for c in line if c not in self.superclasses(class_)]
        return self._implied[class_]

    def datatypes(self, class_: str, property_: str) -> list[str]:
        """The datatypes that the shapes of a class ask of a property outright."""
        nodes = (self.said(target.shape) for target in self.of_class(class_))
        parts = (self.said(part) for node in nodes for part in node.get(SH + "property", ()))
        matching = (part for part in parts if part.get(SH + "path") == [property_])
        return [str(datatype) for part in matching for datatype in part.get(SH + "datatype", ())]

    def focus_nodes(self, triples: Triples) -> Iterator[tuple[Target, Node]]:
        """Each shape with each node that it targets. Targets that are queries are left out."""
        by_class: dict[Node, list[Target]] = {}
        for subject, said in triples.by_subject.items():
            for class_ in said.get(TYPE, ()):
                if class_ not in by_class:
                    by_class[class_] = self.of_class(class_)
                for target in by_class[class_]:
                    yield target, subject
            for predicate, objects in said.items():
                for target in self._by_term.get(("targetSubjectsOf", predicate), ()):
                    yield target, subject
                for target in self._by_term.get(("targetObjectsOf", predicate), ()):
                    yield from ((target, object_) for object_ in objects)
        yield from ((target, target.term) for target in self.targets if target.kind == "targetNode")


def _reach(nodes: dict[str, dict[str, list[Any]]], starts: Iterable[str]) -> list[str]:
    reached = list(dict.fromkeys(start for start in starts if start in nodes))
    seen = set(reached)
    for node in reached:
        for predicate, objects in nodes[node].items():
            if predicate not in _NOT_FOLLOWED and predicate != TYPE:
                new = [o for o in objects if isinstance(o, str) and o in nodes and o not in seen]
                reached += new
                seen.update(new)
    return reached


def _digest(triples: Triples) -> dict[str, Any]:
    parents = {
        class_: sorted(o for o in said[_SUBCLASS] if isinstance(o, str) and o[:2] != "_:")
        for class_, said in triples.by_subject.items()
        if _SUBCLASS in said and class_[:2] != "_:"
    }

    def instances(*classes: str) -> list[str]:
        kinds = [*classes, *(str(k) for c in classes for k in triples.subjects(_SUBCLASS, c))]
        return sorted({str(node) for kind in kinds for node in triples.subjects(TYPE, kind)})

    declared = instances(*(SH + name for name in _DECLARATIONS))
    declared += [node for node, said in triples.by_subject.items() if SH + "declare" in said]
    declared = [node for node in declared if not node.startswith(SH)]
    parameters = {
        str(path)
        for node in declared
        for parameter in triples.objects(node, SH + "parameter")
        for path in triples.objects(parameter, SH + "path")
    }
    targets = [
        Target(node, kind, term)
        for node in triples.by_subject
        for kind in _TARGETS
        for term in triples.objects(node, SH + kind)
    ]
    # A class that is also a shape targets its own instances.
    classes = set(instances(RDFS + "Class", "http://www.w3.org/2002/07/owl#Class"))
    for node in sorted(classes):
        said = triples.by_subject[node]
        typed = {SH + "NodeShape", SH + "PropertyShape"} & said[TYPE].keys()
        if typed or SH + "property" in said or SH + "node" in said:
            targets.append(Target(node, "targetClass", node))

    nodes = {
        node: _kept(said, parameters, with_type=node not in classes or node in declared)
        for node, said in triples.by_subject.items()
    }
    queries = [str(target.term) for target in targets if target.kind == "target"]
    for node in declared:  # pyshacl looks for the built-in kinds, of which it may be a subclass
        nodes[node][TYPE] = [*nodes[node].get(TYPE, ()), *_kinds_above(triples, node)]
    nodes = {node: said for node, said in nodes.items() if said.keys() - {TYPE} or node in queries}
    reached = _reach(nodes, [*(t.shape for t in targets), *declared, *queries])
    return {
        "nodes": {node: nodes[node] for node in reached},
        "targets": list(dict.fromkeys(target for target in targets if target.shape in nodes)),
        "declarations": declared,
        "parameters": sorted(parameters),
        "parents": parents,
    }


def _kinds_above(triples: Triples, node: str) -> list[Node]:
    kinds = (above for k in triples.objects(node, TYPE) for above in triples.objects(k, _SUBCLASS))
    return [kind for kind in kinds if str(kind).removeprefix(SH) in _DECLARATIONS]


def _kept(said: dict[str, Any], parameters: set[str], with_type: bool) -> Said:
    """What validation reads of a node. Targets are kept apart, and rules are not run."""
    dropped = {SH + name for name in (*_TARGETS, "rule", "name", "description")}
    return {
        predicate: sorted(objects, key=repr)
        for predicate, objects in said.items()
        if (predicate.startswith(SH) and predicate not in dropped)
        or predicate in (RDF + "first", RDF + "rest", *parameters)
        or (predicate == TYPE and with_type)
    }


def load_shapes(ontology: Ontology) -> Shapes:
    def build(folder: Path) -> None:
        from threatloom.conformance.rdf import from_rdflib

        triples = Triples()
        for subject, predicate, object_ in ontology.rdf:
            triples.add(str(from_rdflib(subject)), str(predicate), from_rdflib(object_))
        (folder / "shapes.json").write_text(json.dumps(_digest(triples)), encoding="ascii")

    key = content_key([SourceFile.read(Path(__file__))], ontology.folder.name)
    folder = cached_folder(f"ontologies/shapes-{key}", build)
    return Shapes(json.loads((folder / "shapes.json").read_bytes()))
