"""An ontology as typing needs it: classes and properties, with no RDF library behind them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import rdflib

# Only an "entity" class is given to an entity. An "abstract" one only groups others.
ClassKind = Literal["entity", "abstract", "vocabulary", "facet", "relationship", "datatype"]


@dataclass(frozen=True)
class Term:
    iri: str
    label: str  # in plain words: "threat actor"
    description: str = ""
    synonyms: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    deprecated: bool = False


@dataclass(frozen=True)
class Class(Term):
    kind: ClassKind = "entity"
    disjoint: tuple[str, ...] = ()
    facets: tuple[str, ...] = ()  # classes whose nodes hold this one's values


@dataclass(frozen=True)
class Property(Term):
    """Each tuple of classes lists alternatives; an empty one means that nothing is said."""

    relation: bool = False  # it can link two entities
    attribute: bool = False  # it can hold a literal
    domains: tuple[str, ...] = ()  # declared, on it or a parent or its inverse
    ranges: tuple[str, ...] = ()
    datatypes: tuple[str, ...] = ()  # XSD IRIs
    values: tuple[str, ...] = ()  # the only literals allowed, if they are listed
    holders: tuple[str, ...] = ()  # classes whose shapes or restrictions mention it
    shaped: bool = False  # a shape is among those, so they stand for a domain
    pairs: tuple[tuple[str, str], ...] = ()  # a holder, and a class that it must point at
    inverses: tuple[str, ...] = ()
    symmetric: bool = False


@dataclass(frozen=True, eq=False)
class Ontology:
    name: str  # the name that it was asked for by, or its absolute path
    classes: Mapping[str, Class]
    properties: Mapping[str, Property]
    folder: Path  # its entry in the cache, whose name changes with its content
    files: tuple[str, ...] = ()
    iris: tuple[str, ...] = ()  # of each owl:Ontology in it
    prefixes: Mapping[str, str] = field(default_factory=dict)  # prefix to namespace
    has_shapes: bool = False
    facet_link: str | None = None  # the property from an entity to its facets
    warnings: tuple[str, ...] = ()  # imports that are missing

    @cached_property
    def rdf(self) -> "rdflib.Graph":
        """Every triple of the source, imports included. Slow: this imports rdflib and parses."""
        import rdflib

        graph = rdflib.Graph(bind_namespaces="core").parse(self.folder / "source.nt", format="nt")
        for prefix, namespace in self.prefixes.items():
            graph.bind(prefix, namespace)
        return graph

    def term(self, iri: str) -> Term | None:
        return self.classes.get(iri) or self.properties.get(iri)

    def children(self, iri: str) -> tuple[str, ...]:
        return tuple(self._children.get(iri, ()))

    def ancestors(self, iri: str) -> tuple[str, ...]:
        """A class or property itself, then its ancestors from the nearest. Cycles are safe."""
        if iri not in self._ancestors:
            line = [iri]
            for known in line:
                term = self.term(known)
                line += [parent for parent in (term.parents if term else ()) if parent not in line]
            self._ancestors[iri] = tuple(line)
        return self._ancestors[iri]

    def is_a(self, iri: str, alternatives: Iterable[str]) -> bool:
        return not set(self.ancestors(iri)).isdisjoint(alternatives)

    def are_disjoint(self, one: str, other: str) -> bool:
        known = (self.classes[iri] for iri in self.ancestors(one) if iri in self.classes)
        return any(self.is_a(other, class_.disjoint) for class_ in known)

    def facets(self, class_: str) -> tuple[str, ...]:
        """The facet classes of a class and of its ancestors, from the nearest."""
        known = (self.classes[iri] for iri in self.ancestors(class_) if iri in self.classes)
        return tuple(dict.fromkeys(facet for ancestor in known for facet in ancestor.facets))

    def facet_for(self, class_: str, property_: str) -> str | None:
        """The facet in which a class keeps a property; None if it is on the node itself."""
        known = self.properties.get(property_)
        owners = (*known.domains, *known.holders) if known else ()
        if self.is_a(class_, owners):
            return None
        return next((facet for facet in self.facets(class_) if self.is_a(facet, owners)), None)

    def short(self, iri: str) -> str:
        """`prefix:name` if the source has a prefix for it."""
        for prefix, namespace in self.prefixes.items():
            name = iri.removeprefix(namespace)
            if name != iri and not set(name) & set("/#"):
                return f"{prefix}:{name}"
        return iri

    def find(self, name: str) -> list[Term]:
        """The terms with this IRI or prefixed name, or else with this last part or label."""
        prefix, _, rest = name.partition(":")
        if term := self.term(name) or self.term(self.prefixes.get(prefix, "") + rest):
            return [term]
        terms = (*self.classes.values(), *self.properties.values())
        exact = [term for term in terms if local_name(term.iri) == name]
        return exact or [term for term in terms if term.label.casefold() == name.casefold()]

    @cached_property
    def _ancestors(self) -> dict[str, tuple[str, ...]]:
        return {}

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children = defaultdict(list)
        for term in (*self.classes.values(), *self.properties.values()):
            for parent in term.parents:
                children[parent].append(term.iri)
        return children


def local_name(iri: str) -> str:
    return iri.rstrip("/#").replace("#", "/").replace(":", "/").rpartition("/")[2]
